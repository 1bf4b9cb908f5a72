package engine

import (
	"context"
	"fmt"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/engine/peers"
	"hermes-sre/internal/engine/policy"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/human"
)

// These are the places at which a round meets the rest of the fleet. Only the watchdog's engine has peers.

// Join must come before the first round.
func (e *Engine) Join(fleet *peers.Peers) { e.peers = fleet }

func (m *monitor) noteSilentHosts(s *snapshot) {
	if m.peers != nil {
		s.NoteFleet(m.peers.Readings())
	}
}

// withFleet links the findings to other hosts, and adds one for each silent host.
func (m *monitor) withFleet(findings []incident.Finding, symptoms []incident.Symptom) []incident.Finding {
	if m.peers == nil {
		return findings
	}
	for n := range findings {
		m.peers.Link(&findings[n].Cause)
	}
	for _, symptom := range symptoms {
		if symptom.IsOfSilentHost() {
			findings = append(findings, m.peers.Explain(symptom))
		}
	}
	return findings
}

func (l *Loop) tellPeers(ctx context.Context, round *Round) {
	if l.peers == nil {
		return
	}
	open, known := (&ledger.State{Incidents: round.Incidents}).Active(), survey.Map{}
	if len(open) > 0 {
		known = l.serviceMap(ctx)
	}
	l.peers.Observe(open, known, round.Poll.Containers)
}

func (c *core) noteVictims(state *ledger.State, i *incident.Incident) {
	if c.peers != nil {
		i.Affect(state.Now, c.peers.Victims(i.UID))
	}
}

func (c *core) linkKey(i *incident.Incident) string {
	if c.peers == nil {
		return ""
	}
	return c.peers.LinkKey(i.Cause)
}

// relinks decides whether a finding's cause replaces the recorded one, where another host is concerned.
// A link stays while the fleet cannot be asked, and goes once the fault at its far end is over.
func (c *core) relinks(old, found incident.Cause) (replaces, decided bool) {
	switch {
	case old.Address != "" && old.Address == found.Address && (old.Host != "" || found.Host != ""):
		same := old.Host == found.Host && old.HostState == found.HostState && old.Incident == found.Incident && old.Culprit == found.Culprit
		return found.Host != "" && !same, true
	case old.Host != "" && c.peers != nil && c.peers.Outdates(old):
		return true, true
	}
	return false, false
}

// askForTurn joins the fleet's queue if the step would run unattended now. It may wait for the database, so no lock may be held.
// A plan that has begun goes on to its end.
func (f *fixer) askForTurn(ctx context.Context, a attempt, prepared remediate.Prepared) peers.Turn {
	if f.peers == nil || a.approval != nil || a.adviseOnly {
		return peers.Turn{}
	}
	state, err := f.ledger.Read(ctx)
	i := state.Get(a.incident.UID)
	if err != nil || i == nil || len(i.FixesWith(incident.Running)) > 0 {
		return peers.Turn{}
	}
	if r := f.policy.Rule(state, i, prepared, a.assessment.plan, ""); !isUnattended(r) {
		return peers.Turn{}
	}
	return f.peers.Turn(ctx, i.UID, prepared.Step)
}

func isUnattended(r policy.Ruling) bool {
	return r.Decision == api.Run && r.Approver == incident.ByPolicy
}

// brake can only hold a fix back. Nothing that another host says lets one run.
func brake(state *ledger.State, i *incident.Incident, r *policy.Ruling, turn peers.Turn) {
	switch {
	case !isUnattended(*r):
	case len(turn.FailedOn) > 0:
		r.Decision, r.Approver = api.Ask, ""
		r.Reason = fmt.Sprintf("it has failed on %s", human.List(slices.Sorted(slices.Values(turn.FailedOn)), 3))
		i.AskInstead(state.Now, r.Reason)
	case turn.Behind != "":
		r.Decision, r.Approver, r.Reason = api.Hold, "", "hosts take turns at it, and it is the turn of "+turn.Behind
	}
}
