package api

import (
	"time"

	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/incident"
)

// Reading says where and when an answer was read, and what could not be.
type Reading struct {
	Host  string           `json:"host"`
	At    time.Time        `json:"at"`
	Blind []incident.Blind `json:"blind"`
}

// Usage is a count and its limit. A zero Limit means none.
type Usage struct {
	Used  uint64 `json:"used"`
	Limit uint64 `json:"limit"`
}

// MetricsQuery says how far back a trend goes. Zero means an hour.
type MetricsQuery struct {
	SinceSeconds float64 `json:"since_seconds,omitempty"`
}

// Metrics are the figures of the host, now and over time.
type Metrics struct {
	Reading
	// Samples counts the recorded samples behind the trends, and Since is the time of the oldest.
	Samples int       `json:"samples"`
	Since   time.Time `json:"since,omitzero"`
	Gauges  []Gauge   `json:"gauges"`
	// Consumers are the owners that are watched, or among the largest or the busiest.
	Consumers []Consumer `json:"consumers"`
}

// Scale is what a gauge counts.
type Scale string

// The scales.
const (
	InPercent Scale = "percent"
	InBytes   Scale = "bytes"
	InNumbers Scale = "number"
)

// Gauge is one figure, now and over time.
type Gauge struct {
	Name  string  `json:"name"`
	Scale Scale   `json:"scale"`
	Now   float64 `json:"now"`
	Limit float64 `json:"limit,omitempty"`
	Note  string  `json:"note,omitempty"`
	// Trend holds a few points that end with the present one, or none when nothing was recorded. Peak is the highest of all.
	Trend         []recorder.Point `json:"trend"`
	Peak          recorder.Point   `json:"peak,omitzero"`
	Growth        Growth           `json:"growth,omitzero"`
	FullInSeconds float64          `json:"full_in_seconds,omitempty"`
}

// Growth is a rise that led up to the present figure.
type Growth struct {
	Since  time.Time `json:"since"`
	Amount float64   `json:"amount"`
	// Steps is one for a single allocation, and many for a leak.
	Steps  int  `json:"steps"`
	Rising bool `json:"rising"`
}

// Consumer is a unit, or all the processes of one name outside any unit. Its gauge is its resident memory.
type Consumer struct {
	Gauge
	Processes  int     `json:"processes"`
	CPUPercent float64 `json:"cpu_percent"` // of one core
}

// ProcessQuery picks the processes of a unit, or one process with its descendants, or else all.
type ProcessQuery struct {
	Unit string `json:"unit,omitempty"`
	PID  int    `json:"pid,omitempty"`
	// SortBy is "cpu" or "memory". With none, half of the limit goes to each.
	SortBy string `json:"sort_by,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// ProcessTree holds the heaviest of the picked processes and their ancestors, each after its parent.
type ProcessTree struct {
	Reading
	Processes []Process `json:"processes"`
	// Matched counts the picked processes, Zombies the dead among them, and Omitted those beyond the limit.
	Matched int `json:"matched"`
	Zombies int `json:"zombies"`
	Omitted int `json:"omitted"`
}

// Process is a row of a process tree.
type Process struct {
	PID        int       `json:"pid"`
	Parent     int       `json:"parent"`
	Depth      int       `json:"depth"`
	Name       string    `json:"name"`
	State      string    `json:"state"`
	WaitingIn  string    `json:"waiting_in,omitempty"` // the kernel function, for one that waits for I/O
	Unit       string    `json:"unit,omitempty"`
	Container  string    `json:"container,omitempty"`
	CPUPercent float64   `json:"cpu_percent"` // of one core
	Resident   uint64    `json:"resident"`
	Threads    int       `json:"threads"`
	Started    time.Time `json:"started"`
	Command    string    `json:"command,omitempty"`
}

// LogQuery names one of Unit, File, Kernel, Container, Pod and LogGroup.
type LogQuery struct {
	Unit   string `json:"unit,omitempty"`
	File   string `json:"file,omitempty"`
	Kernel bool   `json:"kernel,omitempty"`
	// Pod is namespace/pod, or a workload for several of its pods.
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	LogGroup  string `json:"log_group,omitempty"`
	// SinceSeconds of zero reads all that is kept.
	SinceSeconds float64 `json:"since_seconds,omitempty"`
	// Contains is plain text, in any case. It is compared after redaction, so it cannot be used to guess a secret.
	Contains string     `json:"contains,omitempty"`
	Level    logs.Level `json:"level,omitempty"` // the mildest to keep
	Limit    int        `json:"limit,omitempty"` // of patterns
}

// Logs is a log, condensed into patterns.
type Logs struct {
	Reading
	Subject string    `json:"subject"`
	Since   time.Time `json:"since,omitzero"`
	Sources []string  `json:"sources"`
	logs.Summary
	// Jumps are the client errors that became common. Their lines count as warnings.
	Jumps []logs.Jump `json:"jumps,omitempty"`
	// Filtered counts the entries that Contains and Level left out.
	Filtered int `json:"filtered"`
	// Partial says which sources were not read in full, and why.
	Partial []string `json:"partial"`
}

// ChangeQuery covers the whole host, or what bears on one unit. A SinceSeconds of zero means a day.
type ChangeQuery struct {
	Unit         string  `json:"unit,omitempty"`
	SinceSeconds float64 `json:"since_seconds,omitempty"`
	Limit        int     `json:"limit,omitempty"`
}

// Changes lists what was done to the host, newest first.
type Changes struct {
	Reading
	Since   time.Time        `json:"since"`
	Changes []changes.Change `json:"changes"`
	Omitted int              `json:"omitted"`
}
