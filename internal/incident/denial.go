package incident

import (
	"fmt"
	"slices"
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
	return Denial{step.Action, step.Subject(), i.Cause.Kind, withoutPID(i.Cause.Culprit), i.ID, by, whole(now)}
}

// IsOf reports whether the denial is of the step, for whatever cause.
func (d Denial) IsOf(step Step) bool { return d.Action == step.Action && d.Target == step.Subject() }

// Blames reports whether the denial is about that culprit. A process counts by its name, since it has another ID the next time.
func (d Denial) Blames(culprit string) bool { return withoutPID(d.Culprit) == withoutPID(culprit) }

// Detail says who denied the fix, and how that is lifted.
func (d Denial) Detail() string {
	return fmt.Sprintf("denied for this cause by %s on %s, until `hermes-sre deny lift %s`", d.By, d.At.Format(time.DateOnly), d.Incident)
}

// Deniable returns the fix that a lasting denial is about: the one that waits, or else the last that was requested or ran,
// or else the first of the plan. An imported record bears on no fix.
func (i *Incident) Deniable() *Fix {
	switch {
	case i.Imported != nil:
		return nil
	case i.Waiting() != nil:
		return i.Waiting()
	case len(i.Fixes) > 0:
		return &i.Fixes[len(i.Fixes)-1]
	case len(i.Plan) > 0:
		return &Fix{Step: i.Plan[0]}
	}
	return nil
}

// ApplyDenial records a step as denied, so that the next plan passes over it.
func (i *Incident) ApplyDenial(now time.Time, d Denial, step Step) {
	if i.Ended() || i.Earlier(step) != nil {
		return
	}
	fix := i.Waiting()
	if fix == nil || !fix.Same(step) {
		if fix != nil && slices.ContainsFunc(fix.Then, step.Same) {
			i.Withdraw(now, "a later step of it was denied")
		}
		i.Fixes = append(i.Fixes, Fix{Step: step, RequestedBy: ByPolicy, At: whole(now)})
		fix = &i.Fixes[len(i.Fixes)-1]
	}
	fix.Outcome, fix.Detail, fix.DeniedIn = Denied, d.Detail(), d.Incident
	i.Record(now, "denied", d.By, fmt.Sprintf("%s: %s", step, d.Detail()))
	if len(i.FixesWith(Running)) == 0 {
		i.EscalateAt(now, Impasse{Step: step}, i.Obstacle(fix))
	}
}

// DeniedForGood returns a fix that a denial keeps out of this incident, or nil.
func (i *Incident) DeniedForGood() *Fix {
	for _, fix := range i.FixesWith(Denied) {
		if fix.DeniedIn != "" && !fix.Retried {
			return fix
		}
	}
	return nil
}

// LiftDenials allows again what ApplyDenial has recorded.
func (i *Incident) LiftDenials(now time.Time, by string, lifted []Denial) {
	for _, fix := range i.FixesWith(Denied) {
		if fix.Retried || !slices.ContainsFunc(lifted, func(d Denial) bool { return d.Incident == fix.DeniedIn && d.IsOf(fix.Step) }) {
			continue
		}
		fix.Retried = true
		i.Record(now, "denial_lifted", by, fix.String())
		if i.Status == Escalated {
			i.Status, i.Next = Open, ""
		}
	}
}
