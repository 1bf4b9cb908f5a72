package api

import (
	"time"

	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/logs"
)

// ServiceQuery names a unit.
type ServiceQuery struct {
	Unit string `json:"unit"`
}

// Service is a unit and its surroundings. It holds nothing of the unit's environment, and no text of its files.
type Service struct {
	Reading
	Unit   string `json:"unit"`
	Load   string `json:"load"`
	State  string `json:"state"`
	Sub    string `json:"sub"`
	Result string `json:"result,omitempty"`
	// Since is when it came into that state. For a unit that runs, that is its start, however often it was reloaded.
	Since time.Time `json:"since,omitzero"`
	// ReloadedAt is the last time that it read its config again in this run. ReloadFailed is about the last attempt.
	ReloadedAt   time.Time `json:"reloaded_at,omitzero"`
	ReloadFailed bool      `json:"reload_failed,omitempty"`
	Watched      bool      `json:"watched"`
	User         string    `json:"user,omitempty"`
	// LastExit says how the last main process ended, if it ended badly.
	LastExit    string   `json:"last_exit,omitempty"`
	Restarts    int      `json:"restarts"`
	Commands    []string `json:"commands"`
	Main        *Process `json:"main,omitempty"`
	Processes   int      `json:"processes"`
	Memory      Usage    `json:"memory"`
	Tasks       Usage    `json:"tasks"`
	Descriptors Usage    `json:"descriptors"` // of the process that is nearest to its limit
	// Needs holds the units that it depends on, and TalksTo the addresses that it connects to.
	Needs     []Dependency `json:"needs"`
	Listeners []Listener   `json:"listeners"`
	// ListenedOn holds the addresses that it had while all was well, and has no longer.
	ListenedOn  []string     `json:"listened_on"`
	TalksTo     []Link       `json:"talks_to"`
	ConfigFiles []File       `json:"config_files"` // newest first
	LogFiles    []string     `json:"log_files"`
	LastLines   []logs.Entry `json:"last_lines"`
	// Server holds what a known program in the unit says of its own state.
	Server []string `json:"server,omitempty"`
}

// Dependency is a unit that another needs.
type Dependency struct {
	Unit  string `json:"unit"`
	State string `json:"state"`
}

// Listener is a listening socket.
type Listener struct {
	Address string `json:"address"`
	Owner   string `json:"owner,omitempty"`
	// Queued counts the connections that wait to be accepted, and Connections those that are open.
	Queued      int      `json:"queued"`
	Connections int      `json:"connections"`
	TopClients  []Client `json:"top_clients"`
}

// Client is an address with open connections to a listener.
type Client struct {
	Address     string `json:"address"`
	Connections int    `json:"connections"`
}

// Link is the connections from one owner to one address. With none open, it is remembered from when all was well.
type Link struct {
	From string `json:"from,omitempty"`
	To   string `json:"to"`
	// Owner is who listens there, for an address on this host.
	Owner      string `json:"owner,omitempty"`
	Open       int    `json:"open"`
	Connecting int    `json:"connecting"`
}

// File is a file's name and figures.
type File struct {
	Path     string    `json:"path"`
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified"`
	HeldBy   string    `json:"held_by,omitempty"`
}

// ConfigQuery names a unit or a container, one of their config files, or both.
type ConfigQuery struct {
	Unit      string `json:"unit,omitempty"`
	Container string `json:"container,omitempty"`
	File      string `json:"file,omitempty"`
	// Contains keeps only the lines that have some text, in any case. It is compared after redaction.
	Contains string `json:"contains,omitempty"`
}

// Config is what a service is configured with on disk, redacted.
type Config struct {
	Reading
	Subject string `json:"subject"`
	// Files and Changes are newest first. RecordedSince is when the oldest version on record ran well, and zero if there is none.
	Files         []knowngood.Text `json:"files"`
	Changes       []changes.Change `json:"changes"`
	RecordedSince time.Time        `json:"recorded_since,omitzero"`
}

// URLQuery names a page of a site on this host.
type URLQuery struct {
	URL string `json:"url"`
}

// Trial is what came of one GET request. It holds nothing of the body.
type Trial struct {
	Reading
	URL     string `json:"url"`
	OK      bool   `json:"ok"`
	Outcome string `json:"outcome"`
	// Address is where it was sent. Status is zero if no answer came.
	Address string  `json:"address,omitempty"`
	Status  int     `json:"status,omitempty"`
	Seconds float64 `json:"seconds"`
	// Partial means that the body goes on beyond Bytes.
	Bytes   int64 `json:"bytes"`
	Partial bool  `json:"partial,omitempty"`
	// RedirectsTo was not followed.
	RedirectsTo        string    `json:"redirects_to,omitempty"`
	CertificateExpires time.Time `json:"certificate_expires,omitzero"`
	// Probe names the probe that asks for this very URL, if it was sent as that one is.
	Probe string `json:"probe,omitempty"`
	// Unit or Container is the web server, and Route says what its config does with the request.
	Unit      string `json:"unit,omitempty"`
	Container string `json:"container,omitempty"`
	Route     string `json:"route,omitempty"`
}

// DiskQuery picks the file system that holds a path. With no path, it is the fullest.
type DiskQuery struct {
	Path string `json:"path,omitempty"`
}

// Disks lists the file systems, fullest first, and what fills one of them.
type Disks struct {
	Reading
	Mounts []Mount `json:"mounts"`
	// Missing holds the mount points of fstab where nothing is mounted.
	Missing []string `json:"missing"`
	// Searched is the mount that the lists below describe. It is empty if that mount does not answer.
	Searched string `json:"searched,omitempty"`
	// Partial is set when the search ran out of time, or could not enter a directory.
	Partial     bool        `json:"partial"`
	Directories []Directory `json:"folders"`
	Largest     []File      `json:"largest"`
	// Deleted holds the files that are gone from their directories and still take space, because a process has them open.
	Deleted []File `json:"deleted"`
	// OldLogs tallies the logs that are older than max_log_age_days, and that clean_logs could delete.
	OldLogs []Directory `json:"old_logs"`
}

// Mount is a file system.
type Mount struct {
	Path   string `json:"path"`
	Type   string `json:"type"`
	Bytes  Usage  `json:"bytes"`
	Inodes Usage  `json:"inodes"`
	// Condition is empty for one that answers and is writable.
	Condition     string  `json:"condition,omitempty"`
	FullInSeconds float64 `json:"full_in_seconds,omitempty"`
}

// Directory is a directory and what it holds.
type Directory struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// NetworkQuery may narrow the answer to one TCP port. Only the probes in the config are ever tried.
type NetworkQuery struct {
	Port int `json:"port,omitempty"`
}

// Network is who listens, who talks to whom, and what stands in the way.
type Network struct {
	Reading
	Probes    []Probe    `json:"probes"`
	Listeners []Listener `json:"listeners"`
	Links     []Link     `json:"links"`
	// States counts the TCP sockets by state.
	States    map[string]int `json:"states"`
	Conntrack Usage          `json:"conntrack"`
	// Firewall words the rules that drop or reject. With a port, it words all that bear on it, in order.
	Firewall  []string `json:"firewall"`
	Blocked   []string `json:"blocked"`
	Addresses []string `json:"addresses"`
	Gateways  []string `json:"gateways"`
	Resolvers []string `json:"resolvers"`
}

// Probe is a configured probe, tried just now.
type Probe struct {
	URL                string    `json:"url"`
	OK                 bool      `json:"ok"`
	Outcome            string    `json:"outcome"`
	CertificateExpires time.Time `json:"certificate_expires,omitzero"`
}
