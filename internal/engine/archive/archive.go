// Package archive serves the stored incidents of this host and of its fleet: search, statistics, post-mortems,
// import, pruning and repair.
package archive

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

const longestNote = 4000 // characters

// Archive reads and maintains the history. It changes no incident but for its notes.
type Archive struct {
	ledger   *ledger.Ledger
	store    *history.Store
	clock    host.Clock
	config   func() *config.Config
	metricOf ledger.MetricSource
	readers  *semaphore.Weighted
}

// searcher is this host's history, or the fleet's.
type searcher interface {
	Search(context.Context, history.Query) (history.Found, error)
}

// New returns the Archive of the ledger's store.
func New(l *ledger.Ledger, from ledger.Sources) *Archive {
	return &Archive{
		ledger: l, store: from.Store, clock: from.Clock, config: from.Config, metricOf: from.Metric, readers: semaphore.NewWeighted(fleetReaders),
	}
}

// Incidents serves op.Incidents.
func (a *Archive) Incidents(ctx context.Context, query api.IncidentQuery) (api.IncidentList, error) {
	return a.search(ctx, a.store, query)
}

func (a *Archive) search(ctx context.Context, in searcher, query api.IncidentQuery) (api.IncidentList, error) {
	if query.Limit < 0 {
		return api.IncidentList{}, api.BadRequest.Errorf("the limit must be 0, for all, or more")
	}
	filter, err := a.filterOf(ctx, in, query.Filter)
	if err != nil {
		return api.IncidentList{}, err
	}
	if query.Text != "" {
		query.Limit = cmp.Or(query.Limit, history.Ranked)
	}
	found, err := in.Search(ctx, history.Query{Text: query.Text, Filter: filter, ActiveOnly: query.ActiveOnly, Limit: query.Limit})
	list := api.IncidentList{Host: a.config().HostName, Incidents: found.Incidents, More: found.More, Snippets: found.Snippets}
	switch {
	case found.Shallow:
		list.Note = fmt.Sprintf("Parts of words were looked for in the newest %s only; end a word with * to match its beginning in all.",
			human.Count(history.Ranked, "incident"))
	case found.Capped:
		list.Note = fmt.Sprintf("Only the newest %s were ranked; add a word or a filter to reach older ones.",
			human.Count(found.Ranked, "match"))
	}
	return list, err
}

// Postmortem serves op.Postmortem.
func (a *Archive) Postmortem(ctx context.Context, request api.PostmortemRequest) (api.Postmortem, error) {
	i, err := a.Annotate(ctx, request)
	if err != nil {
		return api.Postmortem{}, err
	}
	return a.WritePostmortem(i)
}

// Annotate is the part of Postmortem that stores the notes, if there are any.
func (a *Archive) Annotate(ctx context.Context, request api.PostmortemRequest) (*incident.Incident, error) {
	return ledger.Within(ctx, func(ctx context.Context) (*incident.Incident, error) {
		i, err := a.ledger.Incident(ctx, api.IncidentRef{ID: request.IncidentID})
		if err != nil || request.Analysis+request.Prevention == "" {
			return i, err
		}
		if len([]rune(request.Analysis)) > longestNote || len([]rune(request.Prevention)) > longestNote {
			return nil, api.BadRequest.Errorf("the analysis and the prevention may have %d characters each; shorten them", longestNote)
		}
		state, err := a.ledger.Transact(ctx, func(state *ledger.State) error {
			notes := &state.Get(i.UID).Notes
			notes.By = api.CallerOf(ctx).String()
			notes.Analysis = cmp.Or(redact.CleanLines(request.Analysis, longestNote), notes.Analysis)
			notes.Prevention = cmp.Or(redact.CleanLines(request.Prevention, longestNote), notes.Prevention)
			return nil
		}, i.UID)
		if err != nil {
			return nil, err
		}
		return state.Get(i.UID), nil
	})
}

// WritePostmortem writes the post-mortem from the record, in place of any earlier one.
func (a *Archive) WritePostmortem(i *incident.Incident) (api.Postmortem, error) {
	markdown, err := render.Postmortem(i)
	if err != nil {
		return api.Postmortem{}, err
	}
	path, err := a.store.Keep(history.ReportName(i.ID), []byte(markdown))
	return api.Postmortem{Host: i.Host, ID: i.ID, Path: path, Markdown: markdown}, err
}
