// Package ledger is the only way to change an incident or a silence. Each change is one short transaction under a lock
// that all processes share, so the watchdog, the CLI and the MCP server can each resume what another began.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// RecentPast is how long an ended incident still bears on new ones, as a relapse or as attempts.
const RecentPast = time.Hour

// Sources are what a Ledger reads and writes.
type Sources struct {
	Store  *history.Store
	Clock  host.Clock
	Config func() *config.Config
	// Metric gives the curve that is stored with an incident when it ends.
	Metric MetricSource
}

// MetricSource returns the course of the figure that an incident is about, or nil if it is about none.
type MetricSource func(context.Context, *incident.Incident) *incident.Metric

// Observer is given an incident's new events, outside the lock and before any action that follows from them.
type Observer func(*incident.Incident, []incident.Event)

// Ledger is safe for concurrent use.
type Ledger struct {
	store    *history.Store
	clock    host.Clock
	config   func() *config.Config
	metricOf MetricSource
	observer Observer
}

// New does no I/O.
func New(from Sources, observer Observer) *Ledger {
	return &Ledger{store: from.Store, clock: from.Clock, config: from.Config, metricOf: from.Metric, observer: observer}
}

// Read takes no lock. With an error, it still returns as much of the state as could be read.
func (l *Ledger) Read(ctx context.Context) (*State, error) {
	now := l.clock.Now()
	incidents, incidentsErr := l.store.ActiveSince(ctx, now.Add(-RecentPast))
	// After the clock was set back, what ended long ago may lie in the future.
	incidents = slices.DeleteFunc(incidents, func(i *incident.Incident) bool { return i.Ended() && i.OpenedAt.Sub(now) > RecentPast })
	silences, silencesErr := l.Silences(ctx, api.Nothing{})
	return &State{Now: now, Incidents: incidents, Silences: silences}, cmp.Or(incidentsErr, silencesErr)
}

// Incident returns one stored incident, by its id or its uid.
func (l *Ledger) Incident(ctx context.Context, ref api.IncidentRef) (*incident.Incident, error) {
	i, err := l.store.Get(ctx, ref.ID)
	if errors.Is(err, history.ErrNotFound) {
		return nil, api.NotFound.Errorf("there is no incident %q on %s; an id looks like INC-42, and `hermes-sre history list` shows them",
			redact.Clean(ref.ID, 40), l.config().HostName)
	}
	return i, err
}

// Ongoing is Incident for a request that makes no sense once the incident has ended.
func (l *Ledger) Ongoing(ctx context.Context, id string) (*incident.Incident, error) {
	i, err := l.Incident(ctx, api.IncidentRef{ID: id})
	if err == nil && i.Ended() {
		return nil, ErrEnded(i)
	}
	return i, err
}

// ErrEnded refuses a request about an incident that has ended.
func ErrEnded(i *incident.Incident) error {
	return api.NotNow.Errorf("%s on %s is %s already, so there is nothing left to do for it", i.ID, i.Host, i.Status)
}

// ErrOvertaken refuses an answer to a request that has been replaced.
func ErrOvertaken(i *incident.Incident) error {
	return api.NotNow.Errorf("the request is no longer the one that waits for %s; see `hermes-sre history show %s`", i.ID, i.ID)
}

// Change makes one decision about an incident that has not ended.
func (l *Ledger) Change(ctx context.Context, id string, decide func(*State, *incident.Incident) error) (*incident.Incident, error) {
	return l.Amend(ctx, id, func(state *State, i *incident.Incident) error {
		if i.Ended() {
			return ErrEnded(i)
		}
		return decide(state, i)
	})
}

// Amend is Change for a decision that also applies to an incident that has ended.
func (l *Ledger) Amend(ctx context.Context, id string, decide func(*State, *incident.Incident) error) (*incident.Incident, error) {
	return Within(ctx, func(ctx context.Context) (*incident.Incident, error) {
		i, err := l.Incident(ctx, api.IncidentRef{ID: id})
		if err != nil {
			return nil, err
		}
		_, err = l.Transact(ctx, func(state *State) error {
			i = state.Get(i.UID)
			return decide(state, i)
		}, i.UID)
		return i, err
	})
}

// Transact makes a read, a decision and a write one step for all processes, and returns the state after it.
// It saves the incidents that decide changed. Those that ended long ago are loaded only if their uids are given.
func (l *Ledger) Transact(ctx context.Context, decide func(*State) error, uids ...string) (*State, error) {
	unlock, err := l.store.Lock(ctx)
	if err != nil {
		return nil, err
	}
	// A caller that hangs up must not leave half of a decision behind.
	state, saved, err := l.decideAndSave(context.WithoutCancel(ctx), decide, uids)
	unlock()
	for _, each := range saved {
		l.Publish(each.incident, each.events)
	}
	return state, err
}

// change is a saved incident with the events that are new in it.
type change struct {
	incident *incident.Incident
	events   []incident.Event
}

func (l *Ledger) decideAndSave(ctx context.Context, decide func(*State) error, uids []string) (*State, []change, error) {
	state, err := l.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, uid := range uids {
		if state.Get(uid) == nil {
			old, err := l.store.Get(ctx, uid)
			if err != nil {
				return nil, nil, err
			}
			state.Incidents = append(state.Incidents, old)
		}
	}
	before := map[*incident.Incident]Version{}
	for _, i := range state.Incidents {
		before[i] = VersionOf(i)
	}
	if err := decide(state); err != nil {
		return nil, nil, err
	}
	var saved []change
	for _, i := range slices.Backward(state.Incidents) {
		if !before[i].differsFrom(i) {
			continue
		}
		if i.Ended() && !before[i].ended {
			i.Metric = l.metricOf(ctx, i)
		}
		if err := l.store.Save(ctx, i); err != nil {
			return nil, saved, err
		}
		saved = append(saved, change{i, before[i].EventsSince(i)})
	}
	return state, saved, nil
}

// Publish tells the observer of new events. Only an incident that could not be stored needs it called from outside.
func (l *Ledger) Publish(i *incident.Incident, events []incident.Event) {
	if len(events) > 0 {
		l.observer(i, events)
	}
}

// MergeSpool moves what was spooled while the disk was full into the database, once that can be written again.
func (l *Ledger) MergeSpool(ctx context.Context) error {
	if !l.store.Spooling() {
		return nil
	}
	unlock, err := l.store.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := l.store.Merge(ctx); errors.Is(err, history.ErrNewerFormat) {
		return err
	}
	return nil
}
