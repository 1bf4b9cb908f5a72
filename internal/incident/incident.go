// Package incident is the vocabulary that every other package shares, and the states of an incident. It does no I/O.
package incident

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Status is where an incident stands.
type Status string

// The statuses. Resolved and Closed are final.
const (
	Open             Status = "open"
	AwaitingApproval Status = "awaiting_approval"
	Escalated        Status = "escalated"
	Resolved         Status = "resolved"
	Closed           Status = "closed"
)

// Severity sorts with the worst first.
type Severity string

// The severities.
const (
	P0 Severity = "P0"
	P1 Severity = "P1"
	P2 Severity = "P2"
	P3 Severity = "P3"
)

// Category is the layer at fault.
type Category string

// The categories.
const (
	CPU     Category = "cpu"
	Memory  Category = "memory"
	Disk    Category = "disk"
	Service Category = "service"
	Network Category = "network"
	Hermes  Category = "hermes"
)

// Finding is a fault with its cause and its plan. It becomes an Incident once it is recorded.
type Finding struct {
	Host           string    `json:"host"`
	Severity       Severity  `json:"severity"`
	SeverityReason string    `json:"severity_reason"`
	Category       Category  `json:"category"`
	Subject        string    `json:"subject"`
	Title          string    `json:"title"`
	Symptoms       []Symptom `json:"symptoms"`
	Cause          Cause     `json:"cause"`
	// Root is the node of the service map that is at fault. Findings with one root are one incident.
	Root string `json:"root"`
	// Plan holds steps that are all needed, in order.
	Plan []Step `json:"plan"`
	// Server is the node of the unit or the container that serves a root which is an address, if it has explained the fault.
	Server string `json:"server,omitempty"`
	// Limits holds, by name, the settings that a lasting remedy would raise, as they were during the fault.
	Limits map[string]uint64 `json:"limits,omitempty"`
	// Lesson is nil for a fault that is new.
	Lesson *Lesson `json:"lesson,omitempty"`
}

// Incident is the record of one fault.
type Incident struct {
	ID     string `json:"id,omitempty"`
	UID    string `json:"uid,omitempty"`
	Status Status `json:"status"`
	Finding
	OpenedAt   time.Time  `json:"opened_at"`
	ResolvedAt *time.Time `json:"resolved_at"`
	Fixes      []Fix      `json:"fixes"`
	// Next says what the incident waits for, and what a person can do about it.
	Next     string  `json:"next,omitempty"`
	Impasse  Impasse `json:"impasse,omitzero"` // set if that is why the incident was escalated
	Proof    Proof   `json:"proof,omitzero"`
	Acked    Mark    `json:"acked,omitzero"`
	Closed   Mark    `json:"closed,omitzero"`
	Retried  Mark    `json:"retried,omitzero"`
	Locked   bool    `json:"locked,omitempty"` // too many attempts: nothing runs unattended until a retry
	Notes    Notes   `json:"notes,omitzero"`
	Timeline []Event `json:"timeline,omitempty"`
	Metric   *Metric `json:"metric,omitempty"`
	Imported *Import `json:"imported,omitempty"`
	// FailedRequests counts the visitors' requests that have failed, as far as an access log shows them.
	FailedRequests int `json:"failed_requests,omitempty"`
	// RequestsCounted is set once a log was read that shows such failures, so that none means none. NotCounted says why some are missing.
	RequestsCounted bool   `json:"requests_counted,omitempty"`
	NotCounted      string `json:"requests_not_counted,omitempty"`
	// Worst is the first headline at the worst severity so far. It is set while the incident goes on under another.
	Worst Headline `json:"worst,omitzero"`
	// RelapsedAs is the id of the incident in which the cause came back within an hour.
	RelapsedAs string `json:"relapsed_as,omitempty"`
	// FirstDiagnosis is set once the engine has changed its mind. A recurrence will look like that again at first.
	FirstDiagnosis Diagnosis `json:"first_diagnosis,omitzero"`
	// Alerts names the alerts of other systems that have fired about the same fault.
	Alerts []string `json:"alerts,omitempty"`
	// Affected holds the victims on the hosts of the fleet.
	Affected []Victim `json:"affected,omitempty"`
	// Attended says how things stood when an agent last acted on the incident or reported it.
	Attended string `json:"attended,omitempty"`
	// Flapping and Advice are remarks: neither changes what is done.
	Flapping Flapping `json:"flapping,omitzero"`
	Advice   Advice   `json:"advice,omitzero"`
	// Inquiry is the work of a team of agents.
	Inquiry Inquiry `json:"inquiry,omitzero"`
	// Confirmed is a cause that agents or a person have found, and SetAside holds the engine's steps that it withdrew. See RootCause.
	Confirmed *Cause `json:"confirmed_cause,omitempty"`
	SetAside  []Step `json:"set_aside,omitempty"`
	// Revision grows with every save, so that the newer of two copies is known.
	Revision int `json:"revision,omitempty"`
}

// Mark records who did something.
type Mark struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

// Proof is the progress of a verification.
type Proof struct {
	// Since is when the symptoms were first measured to be away, and zero while any is present.
	Since      time.Time `json:"since,omitzero"`
	MeasuredAt time.Time `json:"measured_at,omitzero"`
	// HeldSeconds counts only the time that somebody was watching.
	HeldSeconds float64 `json:"held_seconds"`
	// Runs identifies the runs of the units involved. If one restarts, the stretch begins again.
	Runs string `json:"runs,omitempty"`
}

// Notes are an author's additions to the post-mortem. They are opinion, not measurement.
type Notes struct {
	By         string `json:"by"`
	Analysis   string `json:"analysis,omitempty"`
	Prevention string `json:"prevention,omitempty"`
}

// Event is a line of the timeline.
type Event struct {
	At   time.Time `json:"at"`
	Kind string    `json:"kind"`
	By   string    `json:"by,omitempty"`
	Text string    `json:"text"`
}

// Ends reports whether the incident ended with this event.
func (e Event) Ends() bool { return e.Kind == string(Resolved) || e.Kind == string(Closed) }

// FormatID gives the id of the nth incident on a host.
func FormatID(n int64) string { return "INC-" + strconv.FormatInt(n, 10) }

// ParseID reads INC-42, inc-42 or 42.
func ParseID(id string) (n int64, ok bool) {
	n, err := strconv.ParseInt(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(id)), "INC-"), 10, 64)
	return n, err == nil && n > 0
}

// Ended reports whether the incident is resolved or closed.
func (i *Incident) Ended() bool { return i.Status == Resolved || i.Status == Closed }

// Onset is when the first symptom began, as far as is known.
func (f Finding) Onset() time.Time {
	var first time.Time
	for _, symptom := range f.Symptoms {
		if first.IsZero() || symptom.Since.Before(first) {
			first = symptom.Since
		}
	}
	return first
}

var processID = regexp.MustCompile(` \(pid \d+\)$`)

func withoutPID(name string) string { return processID.ReplaceAllString(name, "") }

// AtFault is the root without a process's ID, so it is the same each time that one thing is at fault.
func (f Finding) AtFault() string { return withoutPID(f.Root) }

// Has reports whether the symptom is one of the finding's.
func (f Finding) Has(key SymptomKey) bool {
	return slices.ContainsFunc(f.Symptoms, func(s Symptom) bool { return s.Key() == key })
}

// FixesWith returns the fixes that have an outcome, for reading or changing.
func (i *Incident) FixesWith(outcome Outcome) []*Fix {
	var found []*Fix
	for n := range i.Fixes {
		if i.Fixes[n].Outcome == outcome {
			found = append(found, &i.Fixes[n])
		}
	}
	return found
}

// Ran returns the fixes whose action has begun, whatever came of it, oldest first.
func (i *Incident) Ran() []Fix {
	return slices.DeleteFunc(slices.Clone(i.Fixes), func(fix Fix) bool { return fix.BeganAt.IsZero() })
}

// Lapsed returns the last fix if that is a request that nobody answered in time.
func (i *Incident) Lapsed() *Fix {
	if n := len(i.Fixes) - 1; n >= 0 && i.Fixes[n].Outcome == Expired && !i.Fixes[n].Retried && i.Waiting() == nil {
		return &i.Fixes[n]
	}
	return nil
}

// Waiting returns the fix that waits for approval. There is at most one.
func (i *Incident) Waiting() *Fix {
	if waiting := i.FixesWith(Waiting); len(waiting) > 0 {
		return waiting[0]
	}
	return nil
}

// Earlier returns the newest fix that stands in the way of taking the step again:
// one that ran, was denied, or whose request ran out.
func (i *Incident) Earlier(step Step) *Fix {
	for n, fix := range slices.Backward(i.Fixes) {
		if fix.Same(step) && fix.Outcome != Waiting && !fix.Retried {
			return &i.Fixes[n]
		}
	}
	return nil
}

// ApproverOf names the person whose approval of an earlier step covers this one, or returns "".
func (i *Incident) ApproverOf(step Step) string {
	for _, fix := range i.FixesWith(Running) {
		if fix.ApprovedBy != ByPolicy && slices.ContainsFunc(fix.Then, step.Same) {
			return fix.ApprovedBy
		}
	}
	return ""
}

// Units lists the units that must be measured to tell whether the incident is over.
func (i *Incident) Units() []string {
	var units []string
	for _, symptom := range i.Symptoms {
		if symptom.Kind.OfUnit() {
			units = append(units, symptom.Subject)
		}
	}
	units = append(units, i.TouchedUnits()...)
	slices.Sort(units)
	return slices.Compact(units)
}

// SubjectsOf lists those of its symptoms of one kind.
func (i *Incident) SubjectsOf(kind SymptomKind) (subjects []string) {
	for _, symptom := range i.Symptoms {
		if symptom.Kind == kind {
			subjects = append(subjects, symptom.Subject)
		}
	}
	return subjects
}

// TouchedUnits lists the units that a fix restarted or reloaded. They must be running before the incident is over:
// a leak is not cured by a service that never came back.
func (i *Incident) TouchedUnits() []string {
	var units []string
	for _, fix := range i.Fixes {
		if (fix.Action == RestartService || fix.Action == ReloadService) && !fix.BeganAt.IsZero() {
			units = append(units, fix.Target)
		}
	}
	return units
}
