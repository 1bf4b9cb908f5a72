package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/archive"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// Diagnose serves op.Diagnose. The fleet is asked last, when the incidents are recorded and their plans are made.
func (e *Engine) Diagnose(ctx context.Context, request api.DiagnoseRequest) (api.Diagnosis, error) {
	diagnosis, err := e.responder.Diagnose(ctx, request)
	e.AddElsewhere(ctx, &diagnosis)
	return diagnosis, err
}

// FleetBriefing serves op.FleetBriefing. A fault is told once, by the host that it was on.
func (e *Engine) FleetBriefing(ctx context.Context, _ api.Nothing) ([]api.Briefing, error) {
	return archive.ReadFleet(ctx, e.Archive, func(ctx context.Context, db *fleet.DB) ([]api.Briefing, error) {
		status, err := db.Status(ctx)
		if err != nil {
			return nil, err
		}
		now := e.clock.Now().UTC().Truncate(time.Second)
		copies, err := db.ActiveSince(ctx, now.Add(-briefingPeriod))
		if err != nil {
			return nil, err
		}
		recorded, faults := byHost(copies), byHost(incident.Fold(copies))
		briefings := []api.Briefing{}
		for _, member := range status.Hosts {
			b := briefingOfCopies(member, faults[member.Host], now)
			if member.Host == e.config().HostName {
				b = e.withOwnBriefing(ctx, b, recorded[member.Host])
			}
			briefings = append(briefings, b)
		}
		return briefings, nil
	})
}

func byHost(incidents []*incident.Incident) map[string][]*incident.Incident {
	on := map[string][]*incident.Incident{}
	for _, i := range incidents {
		on[i.Host] = append(on[i.Host], i)
	}
	return on
}

func briefingOfCopies(member api.FleetHost, faults []*incident.Incident, now time.Time) api.Briefing {
	b := api.Briefing{
		Host: member.Host, From: now.Add(-briefingPeriod), At: now, Status: api.Healthy, Open: []api.Brief{}, Ended: []api.Brief{},
		Trends: []api.Trend{}, Certificates: []api.Certificate{}, Unwatched: []api.Period{},
		Silences: []incident.Silence{}, Blind: []incident.Blind{},
	}
	if member.State != api.HostAlive {
		unwatched := api.Period{From: b.From, Until: now}
		if member.LastSeen != nil && member.LastSeen.After(b.From) {
			unwatched.From = *member.LastSeen
		}
		b.Status, b.Unwatched = api.Blind, []api.Period{unwatched}
	}
	if member.State == api.HostDead {
		b.Unreachable = "it has not reported since " + human.Stamp(*member.LastSeen)
	}
	if member.OpenCount > 0 {
		b.Status = api.Unhealthy
	}
	for _, i := range faults {
		if i.Ended() {
			b.Ended = append(b.Ended, briefOf(i))
		} else {
			b.Open = append(b.Open, briefOf(i))
		}
	}
	slices.SortStableFunc(b.Open, func(a, b api.Brief) int { return cmp.Compare(a.Severity, b.Severity) })
	return b
}

// withOwnBriefing prefers this host's own briefing, which is measured, and leaves its victims out as the copy does.
func (e *Engine) withOwnBriefing(ctx context.Context, copied api.Briefing, recorded []*incident.Incident) api.Briefing {
	own, err := e.Briefing(ctx, api.Nothing{})
	if err != nil {
		return copied
	}
	isVictim := map[string]bool{}
	for _, i := range recorded {
		isVictim[i.ID] = true
	}
	for _, fault := range slices.Concat(copied.Open, copied.Ended) {
		delete(isVictim, fault.ID)
	}
	own.Open = slices.DeleteFunc(own.Open, func(b api.Brief) bool { return isVictim[b.ID] })
	own.Ended = slices.DeleteFunc(own.Ended, func(b api.Brief) bool { return isVictim[b.ID] })
	return own
}
