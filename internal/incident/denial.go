package incident

import (
	"fmt"
	"time"
)

// Denial keeps one fix from being offered or run for one cause on one culprit, until it is lifted.
type Denial struct {
	Action Action `json:"action"`
	// Target is the step's Subject, so that it outlasts a process's ID.
	Target string `json:"target"`
	// Cause and Culprit are the engine's own, since those are what it finds when the fault comes back.
	Cause   string `json:"cause"`
	Culprit string `json:"culprit"`
	// Incident is the id of the incident in which the fix was denied.
	Incident string    `json:"incident"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
}

// DenialOf denies a step for the cause of an incident.
func DenialOf(i *Incident, step Step, by string, now time.Time) Denial {
	return Denial{step.Action, step.Subject(), i.Cause.Kind, i.Cause.Culprit, i.ID, by, whole(now)}
}

// Covers reports whether the denial is of this step for this cause.
func (d Denial) Covers(c Cause, step Step) bool {
	return d.Action == step.Action && d.Target == step.Subject() && d.Cause == c.Kind && d.Culprit == c.Culprit
}

// Detail says who denied the fix, and how that is lifted.
func (d Denial) Detail() string {
	return fmt.Sprintf("denied for this cause by %s on %s (`hermes-sre deny lift %s` lifts that)", d.By, d.At.Format(time.DateOnly), d.Incident)
}

// Deniable returns the fix that a lasting denial is about: the one that waits, or else the last that was requested or ran,
// or else the first of the plan.
func (i *Incident) Deniable() *Fix {
	switch {
	case i.Waiting() != nil:
		return i.Waiting()
	case len(i.Fixes) > 0:
		return &i.Fixes[len(i.Fixes)-1]
	case len(i.Plan) > 0:
		return &Fix{Step: i.Plan[0]}
	}
	return nil
}

// ApplyDenial records the step as denied, so that the next plan passes over it.
func (i *Incident) ApplyDenial(now time.Time, d Denial, step Step) {
	if i.Ended() {
		return
	}
	switch waiting, earlier := i.Waiting(), i.Earlier(step); {
	case waiting != nil && waiting.Same(step):
		waiting.Outcome, waiting.Detail, waiting.DeniedIn = Denied, d.Detail(), d.Incident
	case earlier == nil:
		i.Fixes = append(i.Fixes, Fix{Step: step, Outcome: Denied, RequestedBy: ByPolicy, At: whole(now), Detail: d.Detail(), DeniedIn: d.Incident})
	case earlier.Outcome == Denied:
		earlier.Detail, earlier.DeniedIn = d.Detail(), d.Incident
	default:
		return
	}
	i.Record(now, "denied", d.By, fmt.Sprintf("%s: %s", step, d.Detail()))
	i.Escalate(now, i.Obstacle(i.Earlier(step)))
}

// LiftDenial allows again what ApplyDenial has recorded.
func (i *Incident) LiftDenial(now time.Time, by string, d Denial) {
	for _, fix := range i.FixesWith(Denied) {
		if fix.DeniedIn != d.Incident || fix.Retried || fix.Action != d.Action || fix.Subject() != d.Target {
			continue
		}
		fix.Retried = true
		i.Record(now, "denial_lifted", by, fix.String())
		if i.Status == Escalated {
			i.Status, i.Next = Open, ""
		}
	}
}
