package api

import (
	"time"

	"hermes-sre/internal/incident"
)

// Stats sums up the incidents that a filter picks.
type Stats struct {
	// Host is empty for a whole fleet.
	Host       string    `json:"host"`
	At         time.Time `json:"at"`
	Total      int       `json:"total"`
	Active     int       `json:"active"`
	Last7Days  int       `json:"last_7_days"`
	Last30Days int       `json:"last_30_days"`

	BySeverity map[incident.Severity]int `json:"by_severity"`
	ByCategory map[incident.Category]int `json:"by_category"`
	ByEnding   map[incident.Ending]int   `json:"by_ending"`
	// Measured counts the ended incidents, less those of the predecessor, which verified nothing.
	Measured int `json:"measured"`
	// FixedAutomaticallyPercent is the share of those whose fix ran unattended, was verified and lasted. It is null if there are none.
	FixedAutomaticallyPercent *float64 `json:"fixed_automatically_percent"`

	TimeToDetect  Spread `json:"time_to_detect"`
	TimeToRecover Spread `json:"time_to_recover"`
	// Days holds the last 14 days in UTC, today last.
	Days            []Day      `json:"days"`
	RepeatOffenders []Offender `json:"repeat_offenders"`
	// SetAside lists the directories that hold a damaged database, whose incidents may be missing here.
	SetAside []string `json:"set_aside,omitempty"`

	// Fleet marks figures from the fleet's history. There, a fault counts once, for the host that it was on.
	Fleet  bool           `json:"fleet,omitempty"`
	ByHost map[string]int `json:"by_host,omitempty"`
	// Victims counts the incidents that are in no other figure, since their cause is an incident on another host.
	Victims int `json:"victims,omitempty"`
}

// Spread describes lengths of time. With a count of zero, its figures are null.
type Spread struct {
	Count         int      `json:"count"`
	MedianSeconds *float64 `json:"median_seconds"`
	P90Seconds    *float64 `json:"p90_seconds"`
}

// Day counts the incidents that were opened on a date.
type Day struct {
	Date       string                    `json:"date"`
	BySeverity map[incident.Severity]int `json:"by_severity"`
}

// Offender is a thing that was at fault more than once.
type Offender struct {
	// Host is set in a fleet's figures.
	Host   string    `json:"host,omitempty"`
	Name   string    `json:"name"`
	Root   string    `json:"root"`
	Count  int       `json:"count"`
	LastID string    `json:"last_id"`
	LastAt time.Time `json:"last_at"`
	// Cure is the fix that held most often, and Cured how often.
	Cure  string `json:"cure,omitempty"`
	Cured int    `json:"cured"`
}

// Overview is what the dashboard shows.
type Overview struct {
	Stats Stats `json:"stats"`
	// Incidents holds all that are going on, and then the newest of the others.
	Incidents []*incident.Incident `json:"incidents"`
	Silences  []incident.Silence   `json:"silences"`
	// SilencedHost is where the silences of a fleet's overview are in force. Those of the other hosts are not known.
	SilencedHost string `json:"silenced_host,omitempty"`
	// Absent names the hosts of the fleet that are not reporting.
	Absent []string `json:"absent,omitempty"`
}

// Fingerprints identify the texts that records were read from, so that an unchanged one need not be read again.
type Fingerprints struct {
	Values []int64 `json:"values"`
}

// ImportRequest is one batch.
type ImportRequest struct {
	Records []ImportRecord `json:"records"`
}

// ImportRecord is a record as it was read from a file.
type ImportRecord struct {
	Incident    *incident.Incident `json:"incident"`
	Fingerprint int64              `json:"fingerprint"`
	// Cleaned spares the engine the redaction. Only an importer in the same process can say so.
	Cleaned bool `json:"-"`
}

// Imported says what came of a batch. The rest of its records were there already.
type Imported struct {
	Added   int `json:"added"`
	Updated int `json:"updated"`
	// Refused holds the reasons, by place in the batch.
	Refused map[int]string `json:"refused,omitempty"`
}

// Repair is what became of a damaged database. It is zero for a sound one.
type Repair struct {
	// SetAside is the directory that holds it now.
	SetAside string `json:"set_aside"`
	// Rescued counts the incidents that were carried over into the new database.
	Rescued int `json:"rescued"`
}
