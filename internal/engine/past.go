package engine

import (
	"context"
	"reflect"
	"sync"
	"time"

	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/detect"
)

const (
	// diagnosisPast is how far back a diagnosis looks for growth.
	diagnosisPast = 6 * time.Hour
	// A sample goes to disk, and the service map is learned again, this often.
	storeEvery, learnEvery = time.Minute, time.Minute
	// A service that has just started opens its ports a little later, so the map is learned more often meanwhile.
	youngService, learnYoungEvery = 30 * time.Second, 2 * time.Second
)

// past is what the machine was like before: its samples, its service map and its boots.
// A diagnosis works without any of it, so errors of the history are ignored here.
type past struct {
	machine  host.Observer
	clock    host.Clock
	store    *history.Store
	recorder recorder.Recorder
	clients  clientSampler

	mu                             sync.Mutex
	sampledAt, storedAt, learnedAt time.Time
}

func (p *past) samples(ctx context.Context, since time.Time) recorder.Series {
	stored, _ := p.store.Samples(ctx, since, p.clock.Now(), recorder.Capacity)
	return p.recorder.After(stored).Since(since)
}

func (p *past) serviceMap(ctx context.Context) (known survey.Map) {
	_ = p.store.LoadFact(ctx, history.ServiceMap, &known)
	return known
}

func (p *past) boots(ctx context.Context) (boots []changes.Boot) {
	_ = p.store.LoadFact(ctx, history.Boots, &boots)
	return boots
}

func (p *past) seenUnits(ctx context.Context) (seen detect.SeenUnits) {
	_ = p.store.LoadFact(ctx, history.SeenUnits, &seen)
	return seen
}

// due reports whether the interval has passed since last, or the clock was set back by as much. If so, it sets last to now.
func (p *past) due(last *time.Time, now time.Time, every time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !last.IsZero() && now.Sub(*last).Abs() < every {
		return false
	}
	*last = now
	return true
}

// note records a poll. The quick rechecks of a verification are thinned, or they would push older samples out.
func (p *past) note(ctx context.Context, poll *detect.Poll, pollInterval time.Duration) {
	if p.due(&p.sampledAt, poll.At, min(pollInterval/2, storeEvery)) {
		sample := poll.Sample()
		p.recorder.Add(sample)
		if sample.Owners != nil && p.due(&p.storedAt, poll.At, storeEvery) {
			_ = p.store.AddSample(ctx, sample)
		}
	}
	if trusted, goBack := p.clients.note(poll); goBack {
		known := p.serviceMap(ctx)
		known.Traffic = trusted
		p.save(ctx, history.ServiceMap, known)
	}
	if poll.SeenChanged {
		p.save(ctx, history.SeenUnits, poll.Seen)
	}
	if poll.JobsChanged {
		p.save(ctx, history.Jobs, poll.JobRecords)
	}
	every := learnEvery
	for _, unit := range poll.Units {
		if unit.Watched && unit.Up() && poll.At.Sub(unit.StartedAt) < youngService+pollInterval {
			every = learnYoungEvery
		}
	}
	for _, c := range poll.Containers {
		if c.HostNetwork && c.State == host.ContainerRunning && c.Restarts == 0 && poll.At.Sub(c.StartedAt) < youngService+pollInterval {
			every = learnYoungEvery
		}
	}
	if p.due(&p.learnedAt, poll.At, every) || p.clients.wantsFirstSample(poll) {
		p.learn(ctx, poll)
	}
}

func (p *past) learn(ctx context.Context, poll *detect.Poll) {
	known := p.serviceMap(ctx)
	machine := poll.Seed(survey.New(ctx, p.machine, p.clock, known))
	learned := machine.Learn(len(poll.Symptoms()) == 0)
	learned.Traffic = p.clients.sample(machine, poll)
	if !reflect.DeepEqual(known, learned) {
		p.save(ctx, history.ServiceMap, learned)
	}
	var before []changes.Boot
	if p.store.LoadFact(ctx, history.Boots, &before) == nil && len(before) == 0 {
		p.save(ctx, history.FirstPoll, poll.At.UTC())
	}
	if boots, rebooted := changes.Note(before, poll.Identity, poll.At); rebooted {
		p.save(ctx, history.Boots, boots)
	}
}

func (p *past) save(ctx context.Context, name history.Fact, value any) {
	if unlock, err := p.store.Lock(ctx); err == nil {
		defer unlock()
		_ = p.store.SaveFact(ctx, name, value)
	}
}
