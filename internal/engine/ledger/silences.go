package ledger

import (
	"context"
	"path"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// longestSilence makes sure that a forgotten one ends.
const longestSilence = 30 * 24 * time.Hour

// Silences returns the silences that are in force.
func (l *Ledger) Silences(ctx context.Context, _ api.Nothing) ([]incident.Silence, error) {
	silences := []incident.Silence{}
	err := l.store.LoadFact(ctx, history.Silences, &silences)
	now := l.clock.Now()
	return slices.DeleteFunc(silences, func(s incident.Silence) bool { return !s.InForce(now) }), err
}

// StartSilence silences a subject and the units that it groups. It replaces an earlier silence of the same subject.
func (l *Ledger) StartSilence(ctx context.Context, request api.SilenceRequest, members []string) (incident.Silence, error) {
	silence, err := l.newSilence(ctx, request.Seconds, longestSilence, request.Reason)
	if err != nil {
		return silence, err
	}
	if _, err := path.Match(request.Subject, ""); err != nil || request.Subject != redact.Clean(request.Subject, incident.MaxCulprit) {
		return incident.Silence{}, api.BadRequest.Errorf("the subject must be a unit, a path, a probe's URL, a category, or a glob of those")
	}
	silence.Subject, silence.Members = request.Subject, members
	return Within(ctx, func(ctx context.Context) (incident.Silence, error) {
		_, err := l.Transact(ctx, func(state *State) error { return l.addSilence(ctx, state, silence) })
		return silence, err
	})
}

// SilenceIncident serves op.SilenceIncident. It replaces an earlier silence of the incident.
func (l *Ledger) SilenceIncident(ctx context.Context, request api.IncidentSilenceRequest) (incident.Silence, error) {
	silence, err := l.newSilence(ctx, request.Seconds, incident.LongestIncidentSilence, request.Reason)
	if err != nil {
		return silence, err
	}
	_, err = l.Change(ctx, request.ID, func(state *State, i *incident.Incident) error {
		silence.Subject, silence.Incident, silence.Severity = i.ID, i.UID, i.Severity
		i.Record(state.Now, "silenced", silence.By, "No pages and no unattended fixes until "+human.Stamp(silence.Until)+".")
		i.AskInstead(state.Now, silence.AskBecause())
		return l.addSilence(ctx, state, silence)
	})
	return silence, err
}

func (l *Ledger) newSilence(ctx context.Context, seconds float64, longest time.Duration, reason string) (incident.Silence, error) {
	if !(seconds >= 1 && seconds <= longest.Seconds()) {
		return incident.Silence{}, api.BadRequest.Errorf("a silence must last between a second and %s", human.Duration(longest))
	}
	from := l.clock.Now().UTC().Round(time.Second)
	return incident.Silence{
		By: api.CallerOf(ctx).String(), Reason: redact.Clean(reason, incident.MaxReason),
		From: from, Until: from.Add(time.Duration(seconds * float64(time.Second))).Round(time.Second),
	}, nil
}

func (l *Ledger) addSilence(ctx context.Context, state *State, added incident.Silence) error {
	kept := slices.DeleteFunc(state.Silences, func(s incident.Silence) bool { return s.Subject == added.Subject })
	return l.store.SaveFact(ctx, history.Silences, append(kept, added))
}

// EndSilences serves op.EndSilences.
func (l *Ledger) EndSilences(ctx context.Context, request api.EndSilenceRequest) ([]incident.Silence, error) {
	return Within(ctx, func(ctx context.Context) ([]incident.Silence, error) {
		ended, kept := []incident.Silence{}, []incident.Silence{}
		_, err := l.Transact(ctx, func(state *State) error {
			for _, silence := range state.Silences {
				if request.Subject == "" || human.Unit(silence.Subject) == human.Unit(request.Subject) {
					ended = append(ended, silence)
				} else {
					kept = append(kept, silence)
				}
			}
			if len(ended) == 0 && request.Subject != "" {
				return api.NotFound.Errorf("%q is not silenced; `hermes-sre silence list` shows what is",
					redact.Clean(request.Subject, incident.MaxCulprit))
			}
			return l.store.SaveFact(ctx, history.Silences, kept)
		})
		return ended, err
	})
}
