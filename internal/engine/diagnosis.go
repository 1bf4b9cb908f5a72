package engine

import (
	"context"
	"slices"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/verify"
)

// similarShown is how many earlier incidents a diagnosis lists.
const similarShown = 3

// Diagnose is the part of op.Diagnose that needs only this host.
func (r *responder) Diagnose(ctx context.Context, request api.DiagnoseRequest) (api.Diagnosis, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.Diagnosis, error) {
		loop, wanted := r.newLoop(callerOf(ctx), advise, ""), &incident.Incident{}
		if request.IncidentID != "" {
			var err error
			wanted, err = r.ledger.Incident(ctx, api.IncidentRef{ID: request.IncidentID})
			if err != nil {
				return api.Diagnosis{}, err
			}
			loop.only = wanted.UID
		}
		tried := r.trySubject(ctx, request.Subject)
		round, err := loop.confirmOrRecheck(ctx)
		if round == nil {
			return api.Diagnosis{}, err
		}
		diagnosis := api.Diagnosis{
			Host: r.config().HostName, Incidents: []api.Finding{}, Blind: distinct(round.Blind),
			Passing: textsOf(slices.Concat(round.Unconfirmed, round.Excused)), Runbooks: allowedRunbooks(r.config()),
			Trial: tried.trial, NotTried: tried.refusal,
		}
		if err != nil {
			diagnosis.Blind = append(diagnosis.Blind, incident.Blind{Source: "history", Reason: err.Error()})
		}
		incidents := slices.Clone(round.Incidents)
		if loop.only != "" && round.get(loop.only) == nil {
			incidents = append(incidents, wanted)
		}
		slices.SortStableFunc(incidents, bySeverity)
		for _, i := range incidents {
			switch {
			case i.UID == loop.only || (loop.only == "" && !i.Ended() && tried.concerns(i)):
				diagnosis.Incidents = append(diagnosis.Incidents, r.findingOf(ctx, round, i))
			case !i.Ended():
				diagnosis.Others++
			}
		}
		return diagnosis, nil
	})
}

// subject is what a diagnosis was asked about.
type subject struct {
	// names are what an incident may call it.
	names   []string
	trial   *api.Trial
	refusal string
}

// trySubject tries a URL. That opens no incident, or whoever picks the URL could bring about a fix.
func (r *responder) trySubject(ctx context.Context, asked string) subject {
	s := subject{names: []string{asked}}
	if lower := strings.ToLower(asked); !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://") {
		return s
	}
	trial, err := r.tryURL(ctx, api.URLQuery{URL: asked})
	if err != nil {
		s.refusal = err.Error()
		return s
	}
	s.trial = &trial
	related := []string{trial.Probe}
	if !trial.OK {
		related = append(related, trial.Unit, trial.Container, trial.Address)
	}
	s.names = append(s.names, slices.DeleteFunc(related, func(name string) bool { return name == "" })...)
	return s
}

// concerns reads a name as a silence would: a unit, a path, a URL, a category or a glob.
func (s subject) concerns(i *incident.Incident) bool {
	return slices.ContainsFunc(s.names, func(name string) bool { return incident.Silence{Subject: name}.Covers(i.Finding) })
}

func (r *responder) findingOf(ctx context.Context, round *Round, i *incident.Incident) api.Finding {
	finding := api.Finding{Incident: i, Verdicts: []api.Verdict{}}
	state := &ledger.State{Now: r.clock.Now(), Incidents: round.Incidents, Silences: round.Silences}
	if silence, ok := state.SilenceOver(i); ok {
		finding.Silence = &silence
	}
	if s := round.assessments[i.UID]; s != nil && s.result == verify.Present {
		finding.Verdicts = r.fixer.verdicts(ctx, state, i, i.Plan)
	}
	similar, _ := r.store.WithRoot(ctx, i.Root, similarShown+1) // if they cannot be read, they are left out
	similar = slices.DeleteFunc(similar, func(other *incident.Incident) bool { return other.UID == i.UID })
	finding.Similar = similar[:min(len(similar), similarShown)]
	finding.Lesson = r.monitor.lessons.WithPlaybook(i.Lesson)
	return finding
}
