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
		faults, victims := foldByHost(copies)
		briefings := []api.Briefing{}
		for _, member := range status.Hosts {
			b := briefingOfCopies(member, faults[member.Host], now)
			b.Victims = victims[member.Host]
			if member.Host == e.config().HostName {
				b = e.withOwnBriefing(ctx, b)
			}
			briefings = append(briefings, b)
		}
		return briefings, nil
	})
}

// foldByHost gives each host's faults, and the ids of its victims. A victim for which a fix ran is told as a fault too.
func foldByHost(all []*incident.Incident) (faults map[string][]*incident.Incident, victims map[string][]string) {
	folded := map[string]*incident.Incident{}
	for _, i := range incident.Fold(all) {
		folded[incident.Ref(i.Host, i.UID)] = i
	}
	faults, victims = map[string][]*incident.Incident{}, map[string][]string{}
	for _, i := range all {
		if fault := folded[incident.Ref(i.Host, i.UID)]; fault != nil || len(i.Ran()) > 0 {
			faults[i.Host] = append(faults[i.Host], cmp.Or(fault, i))
		} else {
			victims[i.Host] = append(victims[i.Host], i.ID)
		}
	}
	return faults, victims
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
func (e *Engine) withOwnBriefing(ctx context.Context, copied api.Briefing) api.Briefing {
	own, err := e.Briefing(ctx, api.Nothing{})
	if err != nil {
		return copied
	}
	isVictim := func(b api.Brief) bool { return slices.Contains(copied.Victims, b.ID) }
	own.Open, own.Ended, own.Victims = slices.DeleteFunc(own.Open, isVictim), slices.DeleteFunc(own.Ended, isVictim), copied.Victims
	return own
}
