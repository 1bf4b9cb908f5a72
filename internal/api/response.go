package api

import (
	"time"

	"hermes-sre/internal/incident"
)

// HealthStatus is the verdict on a whole host.
type HealthStatus string

// The verdicts.
const (
	Healthy   HealthStatus = "healthy"
	Unhealthy HealthStatus = "unhealthy"
	// Blind means that nothing was found, and something that should be watched could not be read.
	Blind HealthStatus = "blind"
	// Unsettled means that nothing was found, and something is not up but still has time to start or stop.
	Unsettled HealthStatus = "unsettled"
)

// Health is one look at the host.
type Health struct {
	Host     string           `json:"host"`
	Status   HealthStatus     `json:"status"`
	At       time.Time        `json:"at"`
	Findings []Finding        `json:"findings"`
	Blind    []incident.Blind `json:"blind"`
	Watched  Watched          `json:"watched"`
	// Vitals are the main figures in words: "CPU is 3% busy".
	Vitals []string `json:"vitals"`
	// Excused holds the symptoms of units that are starting or stopping.
	Excused  []string           `json:"excused"`
	Silences []incident.Silence `json:"silences"`
	// Runbooks are those on the allow-list.
	Runbooks []Runbook `json:"runbooks,omitempty"`
	// Unfinished holds the incidents that have not ended, and that match no finding.
	Unfinished []*incident.Incident `json:"unfinished"`
}

// Watched is what must be up, besides the machine itself.
type Watched struct {
	Services  []string `json:"services"`
	Workloads []string `json:"workloads"`
	Probes    []string `json:"probes"`
	Checks    []string `json:"checks,omitempty"`
	Jobs      []string `json:"jobs,omitempty"`
	// Discovered names the settings that were left out, and so were filled in from the host.
	Discovered []string `json:"discovered"`
	// SitesLeftOut counts the discovered sites that are too many to be probed.
	SitesLeftOut int `json:"sites_left_out,omitempty"`
}

// Runbook is one of the owner's own fixes, which run_runbook takes by its name.
type Runbook struct {
	Name  string `json:"name"`
	About string `json:"about,omitempty"`
}

// Finding is an incident with policy's verdict on each step of its plan. It has no id until it is recorded.
type Finding struct {
	*incident.Incident
	Verdicts []Verdict `json:"verdicts"`
	// Similar holds earlier incidents in which the same thing was at fault, newest first. Only Diagnose fills it in.
	Similar []*incident.Incident `json:"similar,omitempty"`
	// Elsewhere holds incidents with the same fault on other hosts of the fleet. They are untrusted, and only for reading.
	Elsewhere []*incident.Incident `json:"elsewhere,omitempty"`
	// Silence is set by Diagnose when one covers the incident.
	Silence *incident.Silence `json:"silence,omitempty"`
	// Lesson is set by Diagnose when the same fault was seen before.
	Lesson *Lesson `json:"lesson,omitempty"`
}

// Decision is what policy says to a step.
type Decision string

// The decisions.
const (
	Run Decision = "run" // it may run unattended
	Ask Decision = "ask" // it waits for approval
	// Hold means not now: a silence, another fix or a running verification is in the way.
	Hold   Decision = "hold"
	Refuse Decision = "refuse"
)

// Verdict is a step, resolved, with what it would do and whether it may.
type Verdict struct {
	incident.Step
	Decision Decision `json:"decision"`
	// Reason is a clause with no full stop. It is empty for Run.
	Reason  string `json:"reason,omitempty"`
	Preview string `json:"preview,omitempty"`
	// ConfigLine is the YAML that would allow a step that is not on the allow-list.
	ConfigLine string `json:"config_line,omitempty"`
}

// DiagnoseRequest narrows the answer to one incident, or to those that bear on a unit, a path or a URL.
type DiagnoseRequest struct {
	IncidentID string `json:"incident_id,omitempty"`
	Subject    string `json:"subject,omitempty"`
}

// Diagnosis holds the incidents that are going on, worst first.
type Diagnosis struct {
	// Runbooks are those on the allow-list.
	Runbooks  []Runbook `json:"runbooks,omitempty"`
	Host      string    `json:"host"`
	Incidents []Finding `json:"incidents"`
	// Trial is what came of trying a subject that is a URL. NotTried says why that was refused.
	Trial    *Trial `json:"trial,omitempty"`
	NotTried string `json:"not_tried,omitempty"`
	// Others counts the incidents that the request left out.
	Others int `json:"others"`
	// Passing holds the symptoms that did not last through the rechecks, or that are excused.
	Passing []string         `json:"passing"`
	Blind   []incident.Blind `json:"blind"`
}

// IncidentRef takes an id or a uid.
type IncidentRef struct {
	ID string `json:"id"`
}

// FixRequest names a step. With no action and no target, it means the next step of the engine's plan.
type FixRequest struct {
	IncidentID string          `json:"incident_id"`
	Action     incident.Action `json:"action,omitempty"`
	Target     string          `json:"target,omitempty"`
}

// FixResult is what came of asking for a step.
type FixResult struct {
	Incident *incident.Incident `json:"incident"`
	Verdict  Verdict            `json:"verdict"`
	// Fix is the record of the step if this request ran it, or left it waiting for approval.
	// One that ran has the outcome "running" until it is verified.
	Fix *incident.Fix `json:"fix,omitempty"`
}

// Progress is where a verification stands.
type Progress struct {
	Incident *incident.Incident `json:"incident"`
	// Pending is set when the wait ran out first, so that asking again will tell more.
	Pending bool `json:"pending"`
	// Reading is the measurement that stands in the way of "resolved", if any does.
	Reading         string  `json:"reading,omitempty"`
	RequiredSeconds float64 `json:"required_seconds"`
	// Next is the verdict on the next step of the plan, if the symptoms remain and one is left.
	Next *Verdict `json:"next,omitempty"`
}
