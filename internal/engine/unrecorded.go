package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/verify"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/redact"
)

// storeAgainAfter is how soon a fault that could not be recorded is diagnosed and offered to the history again.
const storeAgainAfter = 30 * time.Second

// unrecorded holds the incidents that the history would not take. Nothing is fixed for them, and a person is still told.
type unrecorded struct {
	incidents []*incident.Incident
	triedAt   time.Time
}

func (u *unrecorded) covers(symptom incident.Symptom, now time.Time) bool {
	return owns(u.incidents, symptom) && now.Sub(u.triedAt).Abs() < storeAgainAfter
}

// name gives a new incident its ids. One that was reported while the history was down keeps its uid, so that it is not paged anew.
func (l *Loop) name(ctx context.Context, i *incident.Incident) error {
	if err := l.store.Name(ctx, i); err != nil {
		return err
	}
	for _, earlier := range l.unrecorded.incidents {
		if earlier.Root == i.Root {
			i.UID, i.OpenedAt = earlier.UID, earlier.OpenedAt
		}
	}
	return nil
}

// keepUnrecorded takes in the findings of a round whose store failed, and returns the incidents that live only in memory.
func (l *Loop) keepUnrecorded(state *ledger.State, s *snapshot, findings []incident.Finding, storeErr error) []*incident.Incident {
	u := &l.unrecorded
	u.incidents = slices.DeleteFunc(u.incidents, func(i *incident.Incident) bool { return i.Ended() || state.Get(i.UID) != nil })
	for _, i := range u.incidents {
		before := ledger.VersionOf(i)
		// With nothing fixed, a symptom that can no longer be seen has ended without proof.
		switch result, reading := verify.Measure(i, s.Poll, all.Actions()); {
		case result == verify.Gone:
			i.Close(s.At, "hermes-sre", reading)
		case result == verify.Absent && !i.Resolve(s.At, l.config().Verify.Duration()) && s.At.Sub(i.Proof.Since) >= l.config().Settle.Duration():
			i.Close(s.At, "hermes-sre", "the symptoms were away at every poll")
		}
		l.ledger.Publish(i, before.EventsSince(i))
	}
	for _, finding := range findings {
		if storeErr == nil || !slices.ContainsFunc(finding.Symptoms, l.confirmed) || homeOf(state, finding, findings, l.confirmed) != nil {
			continue
		}
		u.triedAt = s.At
		isSame := func(i *incident.Incident) bool { return i.Root == finding.Root || i.SharesSymptom(finding) }
		if at := slices.IndexFunc(u.incidents, isSame); at >= 0 {
			known := u.incidents[at]
			before := ledger.VersionOf(known)
			known.Symptoms = finding.Symptoms
			if finding.Severity <= known.Severity {
				known.Follow(s.At, finding.Headline())
			}
			l.ledger.Publish(known, before.EventsSince(known))
			continue
		}
		i := incident.New(finding, l.by, s.At)
		i.UID = ulid.Make().String()
		i.Escalate(s.At, fmt.Sprintf("Nothing is fixed while the history cannot be written: %s.", redact.Clean(storeErr.Error(), 300)))
		u.incidents = append(u.incidents, i)
		l.ledger.Publish(i, i.Timeline)
	}
	return u.incidents
}
