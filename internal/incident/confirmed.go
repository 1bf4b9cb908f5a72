package incident

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// FoundCause is the kind of a confirmed cause that is not the engine's. Only its summary says what it is.
const FoundCause = "confirmed"

// MaxClaim is the limit on an entry of an investigation, and so on the summary and the remedy of a confirmed cause.
const MaxClaim = 800 // characters

// OverruledReason says why a step of the engine's plan waits for a person.
const OverruledReason = "a confirmed cause has replaced the engine's"

// RootCause is the cause that people are told: the confirmed one, or else the engine's.
// The engine itself goes by Cause, so that a model's words choose no fix and fall under no silence.
func (i *Incident) RootCause() Cause {
	if i.Confirmed != nil {
		return *i.Confirmed
	}
	return i.Cause
}

// Overruled reports whether a confirmed cause says that the engine's is wrong.
func (i *Incident) Overruled() bool {
	return i.Confirmed != nil && (i.Confirmed.Kind != i.Cause.Kind || i.Confirmed.Culprit != i.Cause.Culprit)
}

// Credit says who found a confirmed cause, and who approved its words. It is empty for the engine's own.
func (c Cause) Credit() string {
	switch {
	case c.FoundBy == "":
		return ""
	case c.ApprovedBy == "":
		return "found by " + c.FoundBy + ", not yet approved by a person"
	case c.ApprovedBy == c.FoundBy:
		return "found by " + c.FoundBy
	}
	return "found by " + c.FoundBy + ", approved by " + c.ApprovedBy
}

// Trusted reports whether the words are the engine's, or a person has approved them. No others may enter a skill.
func (c Cause) Trusted() bool { return c.FoundBy == "" || c.ApprovedBy != "" }

// Fingerprint identifies the words that a person is asked to approve.
func (c Cause) Fingerprint() string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", c.Kind, c.Culprit, c.Summary, c.Remedy))
	return fmt.Sprintf("%x", digest[:8])
}

// Claimed returns the newest cause that agents have recorded and no person has approved, or nil.
func (i *Incident) Claimed() *Cause {
	if v := i.Inquiry.Investigation; v.Cause.Text != "" && v.Stage == UnderWay {
		return new(i.causeOf(v.Cause))
	}
	if i.Confirmed != nil && !i.Confirmed.Trusted() {
		return new(*i.Confirmed)
	}
	return nil
}

func (i *Incident) causeOf(claim Entry) Cause {
	c := Cause{
		Kind: FoundCause, Culprit: claim.Culprit, Confidence: Medium, Summary: claim.Text, Evidence: []Evidence{},
		Remedy: claim.Remedy, FoundBy: claim.By,
	}
	// Once the engine is overruled, no later claim restores it. If one could, a claim could start an unattended fix.
	if claim.Agrees && i.Cause.Kind != UnknownCause && !i.Overruled() {
		c.Kind, c.Culprit, c.Confidence, c.Chain = i.Cause.Kind, i.Cause.Culprit, i.Cause.Confidence, i.Cause.Chain
		c.Remedy = cmp.Or(c.Remedy, i.Cause.Remedy)
	}
	for _, id := range claim.Cites {
		if at := slices.IndexFunc(i.Inquiry.Evidence, func(e Evidence) bool { return e.ID == id }); at >= 0 {
			c.Evidence = append(c.Evidence, i.Inquiry.Evidence[at])
		}
	}
	return c
}

// Confirm makes a cause the one that counts, also after the incident has ended.
// If it overrules the engine, the steps that were planned for the engine's cause are withdrawn.
func (i *Incident) Confirm(now time.Time, by string, c Cause) {
	isKnown, event := i.Confirmed != nil && i.Confirmed.Fingerprint() == c.Fingerprint(), "claim_confirmed"
	if c.Trusted() {
		event = "cause_approved"
	}
	i.Confirmed = &c
	i.Record(now, event, by, c.Summary)
	if !isKnown && c.Kind == FoundCause {
		i.withdrawPlan(now)
	}
}

// RejectCause drops the confirmed cause, so that the engine's own cause and plan count again.
func (i *Incident) RejectCause(now time.Time, by string) {
	if i.Confirmed == nil {
		return
	}
	i.Record(now, "cause_rejected", by, i.Confirmed.Summary)
	if i.Overruled() && i.Status == Escalated {
		i.Status, i.Next = Open, ""
	}
	i.Confirmed, i.SetAside, i.Inquiry.Reinstated = nil, nil, nil
}
