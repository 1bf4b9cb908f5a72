package archive

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/stats"
	"hermes-sre/internal/incident"
)

const (
	mostSimilar    = 5
	mostInOverview = 2000
)

// Similar serves op.Similar.
func (a *Archive) Similar(ctx context.Context, ref api.IncidentRef) ([]*incident.Incident, error) {
	i, err := a.ledger.Incident(ctx, ref)
	if err != nil {
		return nil, err
	}
	return a.store.Similar(ctx, i, mostSimilar)
}

// Stats serves op.Stats.
func (a *Archive) Stats(ctx context.Context, typed api.Filter) (api.Stats, error) {
	filter, err := a.filterOf(ctx, a.store, typed)
	if err != nil {
		return api.Stats{}, err
	}
	tally := stats.New(a.clock.Now())
	if err := a.store.Outlines(ctx, filter, tally.Add); err != nil {
		return api.Stats{}, err
	}
	s := tally.Stats()
	s.Host, s.SetAside = a.config().HostName, a.store.SetAsideDirectories()
	nameOffenders(s.RepeatOffenders)
	return s, nil
}

// nameOffenders goes by the root, which is a kind and a name. The culprit would not do: it may hold one incident's PID.
func nameOffenders(offenders []api.Offender) {
	for n := range offenders {
		kind, name, _ := strings.Cut(offenders[n].Root, ":")
		offenders[n].Name = cmp.Or(name, kind)
	}
}

// Overview serves op.Overview.
func (a *Archive) Overview(ctx context.Context, _ api.Nothing) (overview api.Overview, err error) {
	overview.Stats, err = a.Stats(ctx, api.Filter{})
	if err != nil {
		return api.Overview{}, err
	}
	overview.Silences, err = a.ledger.Silences(ctx, api.Nothing{})
	if err != nil {
		return api.Overview{}, err
	}
	overview.Incidents, err = activeThenNewest(ctx, a.store)
	for _, i := range overview.Incidents {
		if !i.Ended() {
			i.Metric = a.metricOf(ctx, i)
		}
	}
	return overview, err
}

func activeThenNewest(ctx context.Context, in searcher) ([]*incident.Incident, error) {
	active, err := in.Search(ctx, history.Query{ActiveOnly: true})
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, i := range active.Incidents {
		listed[incident.Ref(i.Host, i.UID)] = true
	}
	newest, err := in.Search(ctx, history.Query{Limit: mostInOverview})
	others := slices.DeleteFunc(newest.Incidents, func(i *incident.Incident) bool { return listed[incident.Ref(i.Host, i.UID)] })
	return append(active.Incidents, others...), err
}
