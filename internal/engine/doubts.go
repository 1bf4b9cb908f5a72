package engine

import (
	"context"
	"slices"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/verify"
)

// inDoubt reports whether an incident whose symptoms are gone may have left users worse off: a restart can cure a leak
// and break a probe, and a block can cut off the real clients. A new symptom may take longer to be confirmed than
// the fix takes to be verified, so it is diagnosed before the incident ends.
func inDoubt(state *ledger.State, i *incident.Incident, s *snapshot) bool {
	units, active, running := i.Units(), state.Active(), i.FixesWith(incident.Running)
	if slices.ContainsFunc(running, func(fix *incident.Fix) bool { return fix.Action == incident.BlockAddress }) {
		return true
	}
	return slices.ContainsFunc(s.Symptoms(), func(symptom incident.Symptom) bool {
		ofItsUnits := len(units) > 0 && (symptom.Kind == incident.ProbeFailed || slices.Contains(units, symptom.Subject))
		return (ofItsUnits || len(running) > 0 && verify.IsOutage(symptom)) && !owns(active, symptom)
	})
}

// failHarmfulFixes fails each fix that has left users worse off, so that the next round undoes it.
// The symptoms that it caused join its incident. Harm that is not yet confirmed only keeps the incident from ending.
func (l *Loop) failHarmfulFixes(ctx context.Context, state *ledger.State, s *snapshot, round *Round, findings []incident.Finding) {
	for _, i := range state.Active() {
		assessment, running := round.assessments[i.UID], i.FixesWith(incident.Running)
		if assessment == nil || len(running) == 0 || !s.isCurrentFor(i) || slices.ContainsFunc(i.Fixes, incident.Fix.InFlight) {
			continue
		}
		fix, machine := running[len(running)-1], survey.New(ctx, l.machine, l.clock, l.monitor.past.serviceMap(ctx))
		for _, finding := range findings {
			if hasIncident(state, finding) || !verify.Caused(machine, fix, finding) {
				continue
			}
			assessment.doubted = false
			if slices.ContainsFunc(finding.Symptoms, l.confirmed) {
				i.Symptoms, i.Proof = append(i.Symptoms, finding.Symptoms...), incident.Proof{}
				i.Record(state.Now, "joined", "", finding.Title)
				i.Conclude(state.Now, fix, incident.Failed, "it made things worse: "+finding.Title)
				break
			}
		}
		if !assessment.doubted {
			continue
		}
		if harm := verify.CutsOffClients(machine, fix); harm != "" {
			assessment.doubted = false
			if s.sinceEndOf(fix) >= l.config().Settle.Duration() {
				i.Proof = incident.Proof{}
				i.Conclude(state.Now, fix, incident.Failed, harm)
			}
		}
	}
}

func hasIncident(state *ledger.State, finding incident.Finding) bool {
	return slices.ContainsFunc(state.Active(), func(i *incident.Incident) bool {
		return i.Root == finding.Root || i.SharesSymptom(finding) || slices.Contains(i.Units(), finding.Cause.Culprit)
	})
}

// resolveCleared ends the doubted incidents that the diagnosis added nothing to. A symptom that is excused
// has no culprit yet, so they wait until its unit has started.
func (l *Loop) resolveCleared(state *ledger.State, round *Round) {
	for _, i := range state.Active() {
		if s := round.assessments[i.UID]; s != nil && s.doubted && !s.diagnosed && len(round.Excused) == 0 {
			i.Resolve(state.Now, l.config().Verify.Duration())
		}
	}
}
