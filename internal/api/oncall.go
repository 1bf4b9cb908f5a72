package api

import (
	"time"

	"hermes-sre/internal/incident"
)

// SkillsDirectoryRequest may ask for the directory to be made, since Hermes passes over one that is missing when it starts.
type SkillsDirectoryRequest struct {
	Make bool `json:"make,omitempty"`
}

// Gate is one host's answer to "is there work for the agent?". It holds ids and fixed vocabulary, and no text from the host.
type Gate struct {
	Host string `json:"host"`
	Due  []Due  `json:"due"`
	// Blind is set, once a day, while something that should be watched cannot be read.
	Blind bool `json:"blind"`
	// Unreachable is set by whoever asked, and got no answer.
	Unreachable bool `json:"unreachable"`
	// Pending means that a recovery is being measured, so asking again at once will tell more.
	Pending bool `json:"pending"`
}

// Wakes reports whether the agent is needed.
func (g Gate) Wakes() bool { return len(g.Due) > 0 || g.Blind || g.Unreachable }

// Due is an incident that needs an agent. One that could not be stored has no id.
type Due struct {
	ID       string            `json:"id"`
	Severity incident.Severity `json:"severity"`
	Category incident.Category `json:"category"`
	Status   incident.Status   `json:"status"`
}

// Briefing is one host's last day.
type Briefing struct {
	Host string    `json:"host"`
	From time.Time `json:"from"`
	At   time.Time `json:"at"`
	// Unreachable says why there is nothing else. It is set by whoever asked.
	Unreachable string       `json:"unreachable,omitempty"`
	Status      HealthStatus `json:"status"`
	// Open holds what has not ended, worst first, and Ended what ended in the period, newest first.
	Open         []Brief            `json:"open"`
	Ended        []Brief            `json:"ended"`
	Trends       []Trend            `json:"trends"`
	Certificates []Certificate      `json:"certificates"`
	Unwatched    []Period           `json:"unwatched"`
	Silences     []incident.Silence `json:"silences"`
	Blind        []incident.Blind   `json:"blind"`
	// WatchedSince is the time of the first poll ever, if that is known. NeverWatched is set while there has been none.
	WatchedSince time.Time `json:"watched_since,omitzero"`
	NeverWatched bool      `json:"never_watched,omitempty"`
	// ApproveInChat is set if a reply to Hermes can approve a fix.
	ApproveInChat bool `json:"approve_in_chat,omitempty"`
	// Remedies has the most frequent fault first.
	Remedies []OpenRemedy `json:"remedies,omitempty"`
	// Victims holds the ids of the incidents that a fleet's briefing tells only under their culprit, on another host.
	Victims []string `json:"victims,omitempty"`
}

// Brief is an incident in a line. A fault that only the briefing has seen has no id.
type Brief struct {
	Due
	Title string `json:"title"`
	// Cause is the kind of its cause, and Summary the first sentence that adds to the title. Credit says who found a confirmed one.
	Cause   string `json:"cause"`
	Culprit string `json:"culprit"`
	Summary string `json:"summary,omitempty"`
	Credit  string `json:"credit,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Remedied is set once the settings that prevent its fault are in force.
	Remedied bool `json:"remedied,omitempty"`
	// AtFault is the same each time that one thing is at fault.
	AtFault        string `json:"at_fault,omitempty"`
	FailedRequests int    `json:"failed_requests,omitempty"`
	// Affected names the other hosts that suffered.
	Affected []string `json:"affected,omitempty"`
	// Ran holds every fix that ran, oldest first. Blocked is the step that cannot be taken.
	Ran     []FixRun      `json:"ran,omitempty"`
	Blocked incident.Step `json:"blocked,omitzero"`
	// Fix is the step that waits for approval, or whose request ran out, or that was verified.
	Fix incident.Step `json:"fix,omitzero"`
	// LastRun is the last step that ran for an incident that has ended, whatever its outcome.
	LastRun     incident.Step    `json:"last_run,omitzero"`
	LastOutcome incident.Outcome `json:"last_outcome,omitempty"`
	Acked       string           `json:"acked_by,omitempty"`
	OpenedAt    time.Time        `json:"opened_at"`
	EndedAt     time.Time        `json:"ended_at,omitzero"`
	// BeganAt is the time of the first symptom, and RecoveredAt when a proven recovery began.
	BeganAt     time.Time `json:"began_at,omitzero"`
	RecoveredAt time.Time `json:"recovered_at,omitzero"`
}

// FixRun is a fix that ran, whatever came of it.
type FixRun struct {
	incident.Step
	At         time.Time        `json:"at"`
	ApprovedBy string           `json:"approved_by"`
	Outcome    incident.Outcome `json:"outcome"`
}

// Trend is the course of the CPU, the memory or a disk, in percent. A disk is named by its mount point.
type Trend struct {
	Name          string  `json:"name"`
	First         float64 `json:"first"`
	Now           float64 `json:"now"`
	Average       float64 `json:"average"`
	Peak          float64 `json:"peak"`
	FullInSeconds float64 `json:"full_in_seconds,omitempty"`
}

// Certificate is one that a probe was served, and that is near its end.
type Certificate struct {
	Probe   string    `json:"probe"`
	Expires time.Time `json:"expires"`
}

// Period is a stretch of time.
type Period struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Skill is a prevention skill on disk.
type Skill struct {
	Host     string `json:"host"`
	Name     string `json:"name"`
	Path     string `json:"path"`
	Markdown string `json:"markdown"`
	// Edited is set when it holds a person's words, which were kept.
	Edited bool `json:"edited"`
}

// Lesson is an incident's lesson, with the body of its prevention skill.
type Lesson struct {
	incident.Lesson
	Playbook string `json:"playbook,omitempty"`
}

// OpenRemedy is a lasting remedy that has not been applied, for a fault that recurs.
type OpenRemedy struct {
	// Cause is the kind of the fault's cause.
	Cause   string `json:"cause"`
	Culprit string `json:"culprit"`
	// Times counts the fault's incidents in the last 30 days, and Last is the id of the newest.
	Times int    `json:"times"`
	Last  string `json:"last"`
	// Change is what to do, in whole sentences.
	Change string `json:"change"`
	// Found is the setting as it stands, such as "Restart=no". It is empty for a remedy that cannot be checked.
	Found string `json:"found,omitempty"`
}
