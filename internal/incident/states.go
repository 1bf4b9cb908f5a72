package incident

import (
	"fmt"
	"slices"
	"time"
)

// Every change of status is a method in this file. An incident that has ended ignores them all, but for Relapse and Unrelapse.

// maxEvents bounds the record of an incident that goes on for weeks.
const maxEvents = 200

// New opens an incident. The store gives it its ids.
func New(finding Finding, by string, now time.Time) *Incident {
	i := &Incident{Status: Open, Finding: finding, OpenedAt: whole(now), Fixes: []Fix{}}
	i.Record(now, "detected", by, fmt.Sprintf("%s (%s: %s)", finding.Title, finding.Severity, finding.SeverityReason))
	i.Record(now, "diagnosed", "", finding.Cause.Summary)
	return i
}

func whole(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

// Record adds to the timeline. A full timeline keeps its beginning and its end.
func (i *Incident) Record(now time.Time, kind, by, text string) {
	if len(i.Timeline) >= maxEvents {
		i.Timeline = slices.Delete(i.Timeline, maxEvents/2, maxEvents/2+1)
	}
	i.Timeline = append(i.Timeline, Event{At: now.UTC().Truncate(time.Millisecond), Kind: kind, By: by, Text: text})
}

// Hold leaves the incident open, and says what it waits for.
func (i *Incident) Hold(now time.Time, why string) { i.stand(now, Open, "held", why) }

// Escalate hands the incident to a person.
func (i *Incident) Escalate(now time.Time, why string) { i.stand(now, Escalated, "escalated", why) }

// EscalateAt hands the incident to a person because of a step that cannot be taken.
func (i *Incident) EscalateAt(now time.Time, impasse Impasse, why string) {
	i.Escalate(now, why)
	if i.Status == Escalated {
		i.Impasse = impasse
	}
}

// stand does not hide a waiting request, which a person can still answer.
func (i *Incident) stand(now time.Time, status Status, kind, why string) {
	if i.Ended() || i.Waiting() != nil || (i.Status == status && i.Next == why) {
		return
	}
	i.Status, i.Next, i.Impasse = status, why, Impasse{}
	i.Record(now, kind, "", why)
}

// Request asks for approval, unless another request is waiting: what a person has read is never swapped for something else.
func (i *Incident) Request(now time.Time, fix Fix, why string) {
	if i.Ended() || i.Waiting() != nil {
		return
	}
	fix.Outcome, fix.At, fix.ApprovedBy, fix.Reason = Waiting, whole(now), "", why
	i.Fixes = append(i.Fixes, fix)
	i.Status, i.Next = AwaitingApproval, i.asking(fix.Step, why)
	i.Record(now, "requested", fix.RequestedBy, fmt.Sprintf("%s: %s", fix.Step, why))
}

func (i *Incident) asking(step Step, why string) string {
	return fmt.Sprintf("%s waits for approval: %s. Run `hermes-sre approve %s` or `hermes-sre deny %s`.", step, why, i.ID, i.ID)
}

// AskInstead makes an announced fix wait for approval like any other.
func (i *Incident) AskInstead(now time.Time, why string) {
	if fix := i.Waiting(); fix != nil && fix.Announced {
		fix.Announced, fix.Reason, i.Next = false, why, i.asking(fix.Step, why)
		i.Record(now, "requested", fix.RequestedBy, fmt.Sprintf("%s: %s", fix.Step, why))
	}
}

// Deny refuses the waiting request for good.
func (i *Incident) Deny(now time.Time, by string) {
	if fix := i.Waiting(); fix != nil {
		fix.Outcome, fix.Detail = Denied, "denied by "+by
		i.Record(now, "denied", by, fix.String())
		i.EscalateAt(now, Impasse{Step: fix.Step}, i.Obstacle(fix))
	}
}

// ExpireRequest ends a request that nobody answered in time.
func (i *Incident) ExpireRequest(now time.Time) {
	if fix := i.Waiting(); fix != nil && now.Sub(fix.At).Abs() >= RequestLife {
		fix.Outcome, fix.Detail = Expired, "nobody answered within an hour"
		i.Record(now, "expired", "", fix.String())
		i.EscalateAt(now, Impasse{Step: fix.Step}, i.Obstacle(fix))
	}
}

// Withdraw ends a request that events have overtaken. The same step may be asked for again.
func (i *Incident) Withdraw(now time.Time, why string) {
	if fix := i.Waiting(); fix != nil {
		fix.Outcome, fix.Detail, fix.Retried = Expired, why, true
		i.Status, i.Next = Open, ""
		i.Record(now, "withdrawn", "", fmt.Sprintf("%s: %s", fix.Step, why))
	}
}

// Obstacle says why an earlier fix keeps its step from being taken again, and what a person can do.
func (i *Incident) Obstacle(fix *Fix) string {
	switch fix.Outcome {
	case Denied:
		if fix.DeniedIn != "" {
			return fmt.Sprintf("%s is not offered: it was %s.", fix.Step, fix.Detail)
		}
		return fmt.Sprintf("%s was %s, and is not offered again.", fix.Step, fix.Detail)
	case Expired:
		return fmt.Sprintf("The request to %s ran out. `hermes-sre approve %s` diagnoses again, and runs it if it still applies.", fix.Step, i.ID)
	default:
		return fmt.Sprintf("%s was tried and did not help (%s). Run `hermes-sre retry %s` to allow another attempt.", fix.Step, fix.Detail, i.ID)
	}
}

// Begin records the intent to act. It takes over the waiting request for the same step, and withdraws any other.
func (i *Incident) Begin(now time.Time, fix Fix) {
	if i.Ended() {
		return
	}
	fix.Outcome, fix.At, fix.BeganAt = Running, whole(now), now.UTC()
	if waiting := i.Waiting(); waiting != nil && waiting.Same(fix.Step) {
		*waiting = fix
	} else {
		i.Withdraw(now, "another fix ran first")
		i.Fixes = append(i.Fixes, fix)
	}
	i.Status, i.Proof = Open, Proof{}
	i.Next = fmt.Sprintf("%s is being applied.", fix.Step)
	i.Record(now, "applying", fix.ApprovedBy, fmt.Sprintf("%s: %s", fix.Step, fix.Detail))
}

// Finish records the end of an action. One that worked stays running until it is verified.
func (i *Incident) Finish(now time.Time, step Step, detail string, worked bool) {
	// The newest attempt is meant: an earlier one that a crash cut short has no end either.
	for n := range slices.Backward(i.Fixes) {
		fix := &i.Fixes[n]
		if !fix.Same(step) || fix.BeganAt.IsZero() || !fix.EndedAt.IsZero() {
			continue
		}
		fix.EndedAt, fix.Detail = now.UTC(), detail
		if !worked {
			i.Conclude(now, fix, Failed, detail)
			return
		}
		i.Record(now, "applied", "", fmt.Sprintf("%s: %s", step, detail))
		if i.Status == Open {
			i.Next = fmt.Sprintf("%s was applied, and is being verified.", step)
		}
		return
	}
}

// Conclude gives a running fix an outcome other than verified.
func (i *Incident) Conclude(now time.Time, fix *Fix, outcome Outcome, why string) {
	fix.Outcome, fix.Detail = outcome, why
	i.Record(now, "fix_"+string(outcome), "", fmt.Sprintf("%s: %s", fix.Step, why))
}

// Resolve ends the incident if its proof has lasted long enough, and reports whether it did.
func (i *Incident) Resolve(now time.Time, required time.Duration) bool {
	inFlight := slices.ContainsFunc(i.Fixes, Fix.InFlight)
	if i.Ended() || inFlight || i.Proof.Since.IsZero() || i.Proof.HeldSeconds < required.Seconds() {
		return false
	}
	i.Withdraw(now, "the symptoms went away")
	for _, fix := range i.FixesWith(Running) {
		fix.Outcome = Verified
	}
	at := whole(now)
	i.Status, i.ResolvedAt, i.Next, i.Impasse = Resolved, &at, "", Impasse{}
	i.rememberAtWorst()
	i.Record(now, "resolved", "", fmt.Sprintf("The symptoms stayed away for %.0f s.", i.Proof.HeldSeconds))
	return true
}

// Close ends the incident without proof.
func (i *Incident) Close(now time.Time, by, reason string) {
	if i.Ended() {
		return
	}
	i.Withdraw(now, "the incident was closed")
	for _, fix := range i.FixesWith(Running) {
		i.Conclude(now, fix, UnknownOutcome, "the incident was closed before the fix was verified")
	}
	i.Status, i.Closed, i.Next, i.Impasse = Closed, Mark{By: by, At: whole(now), Reason: reason}, "", Impasse{}
	i.rememberAtWorst()
	i.Record(now, "closed", by, reason)
}

// Ack stops unattended fixes, since a person has the incident.
func (i *Incident) Ack(now time.Time, by string) {
	if i.Ended() {
		return
	}
	i.Acked = Mark{By: by, At: whole(now)}
	i.Record(now, "acked", by, "A person has it: no unattended fixes.")
}

// Retry hands the incident back to the engine: it lifts the lock and the acknowledgement,
// and allows every step again that was not denied.
func (i *Incident) Retry(now time.Time, by string) {
	if i.Ended() {
		return
	}
	for n := range i.Fixes {
		if fix := &i.Fixes[n]; fix.Outcome != Denied && fix.Outcome != Running && fix.Outcome != Waiting {
			fix.Retried = true
		}
	}
	i.Inquiry.Renew()
	if len(i.SetAside) > 0 {
		i.Reinstate(i.SetAside[0])
	}
	i.Locked, i.Acked, i.Retried = false, Mark{}, Mark{By: by, At: now.UTC()}
	if i.Status == Escalated {
		i.Status, i.Next = Open, ""
	}
	i.Record(now, "retried", by, "Fixes may be tried again.")
}

// Relapse marks the fixes of a resolved incident whose cause came back.
func (i *Incident) Relapse(now time.Time, as string) {
	for _, fix := range i.FixesWith(Verified) {
		fix.Outcome, i.RelapsedAs = Relapsed, as
		i.Record(now, "relapsed", "", fmt.Sprintf("%s did not last: the cause came back as %s.", fix.Step, as))
	}
}

// Unrelapse takes a relapse back, when the later incident turns out to have another cause.
func (i *Incident) Unrelapse(now time.Time) {
	for _, fix := range i.FixesWith(Relapsed) {
		fix.Outcome = Verified
		i.Record(now, "held_after_all", "", fmt.Sprintf("%s did last: %s has another cause.", fix.Step, i.RelapsedAs))
	}
	i.RelapsedAs = ""
}
