package api

import (
	"time"

	"hermes-sre/internal/incident"
)

// HostState is what a host's last heartbeat says of it.
type HostState string

// The states of a host.
const (
	HostAlive HostState = "alive"
	// HostDead has sent no heartbeat for its dead_after_seconds, and did not say that it was stopping.
	HostDead HostState = "dead"
	// HostStopped had its watchdog stopped, and HostShutDown was shut down cleanly.
	HostStopped   HostState = "stopped"
	HostShutDown  HostState = "shutdown"
	HostNeverSeen HostState = "never_seen"
)

// FleetStatus lists the members of the fleet.
type FleetStatus struct {
	// At is the time by the database's clock, as LastSeen is.
	At            time.Time   `json:"at"`
	SchemaVersion int         `json:"schema_version"`
	Hosts         []FleetHost `json:"hosts"`
}

// FleetHost is one member.
type FleetHost struct {
	Host     string     `json:"host"`
	State    HostState  `json:"state"`
	LastSeen *time.Time `json:"last_seen"`
	Release  string     `json:"release,omitempty"`
	// Open holds the worst of its open incidents, and OpenCount counts them all.
	Open      []OpenIncident `json:"open"`
	OpenCount int            `json:"open_count"`
}

// OpenIncident is the headline of an incident that has not ended.
type OpenIncident struct {
	ID       string            `json:"id"`
	UID      string            `json:"uid"`
	Severity incident.Severity `json:"severity"`
	Status   incident.Status   `json:"status"`
	Title    string            `json:"title"`
	OpenedAt time.Time         `json:"opened_at"`
}
