package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/discover"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/verify"
	"hermes-sre/internal/software/all"
)

// The host is searched again after this many polls, or after this long if that is sooner.
const (
	pollsPerSearch = 8
	searchEvery    = time.Minute
)

// discovery keeps the settings in force: those that were written, with what was found for each list that they leave out.
// The rest of the engine cannot tell the two apart.
type discovery struct {
	*core
	past *past

	mu      sync.Mutex
	written *config.Config
	found   discover.Found
	// unsaved is set while found is newer than the history. Otherwise another process may have stored something newer.
	unsaved    bool
	searchedAt time.Time
	// missedWatched is what the last poll said.
	missedWatched bool
}

func (d *discovery) configure(written *config.Config) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.written, d.searchedAt = written, time.Time{}
	d.settings.Store(d.found.Apply(written))
}

// refresh searches the host if that is due, and reports whether it was.
func (d *discovery) refresh(ctx context.Context) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	every := min(pollsPerSearch*d.written.PollInterval.Duration(), searchEvery)
	due := d.searchedAt.IsZero() || d.clock.Now().Sub(d.searchedAt).Abs() >= every
	if due {
		d.search(ctx)
	}
	return due
}

// current returns the settings in force for a request that takes no poll.
func (d *discovery) current(ctx context.Context) *config.Config {
	d.refresh(ctx)
	return d.config()
}

// reconsider searches at once if a poll shows a new outage, which may be of something that was removed on purpose.
// It reports whether that has changed what is watched.
func (d *discovery) reconsider(ctx context.Context, s *snapshot) bool {
	active := s.before.Active()
	isNew := func(symptom incident.Symptom) bool { return verify.IsOutage(symptom) && !owns(active, symptom) }
	d.mu.Lock()
	defer d.mu.Unlock()
	missesMore := s.MissesWatched && !d.missedWatched
	d.missedWatched = s.MissesWatched
	return (missesMore || slices.ContainsFunc(s.Symptoms(), isNew)) && d.search(ctx)
}

// search reports whether it has found something else than the last one. The caller holds the lock.
func (d *discovery) search(ctx context.Context) bool {
	if !d.written.Discovers() {
		return false
	}
	before := d.found
	var stored *discover.Found
	if !d.unsaved && d.store.LoadFact(ctx, history.Discovered, &stored) == nil && stored != nil {
		before = *stored
	}
	found := discover.Search{
		Survey: survey.New(ctx, d.past.machine, d.clock, survey.Map{}).Knowing(all.Programs.Facts().Layout), Programs: all.Programs.Facts(),
		Settings: d.written, Before: before, Thorough: d.searchedAt.IsZero(), Missed: d.missedUnits(ctx),
	}.Run(ctx)
	if ctx.Err() != nil {
		return false
	}
	d.searchedAt, d.unsaved = d.clock.Now(), d.unsaved || !found.Equal(before)
	return d.adopt(found)
}

// missedUnits lists the watched units that open incidents are about, when new settings may have stopped naming them.
func (d *discovery) missedUnits(ctx context.Context) (units []string) {
	if !d.searchedAt.IsZero() {
		return nil
	}
	open, _ := d.store.Active(ctx) // with no history there is no such unit
	for _, i := range open {
		if i.Severity <= incident.P1 {
			units = append(units, i.SubjectsOf(incident.UnitDown)...)
		}
	}
	return units
}

// adopt leaves the settings as they are unless something has changed, since new ones make every incident due for a diagnosis.
func (d *discovery) adopt(found discover.Found) bool {
	changed := !found.Equal(d.found)
	if changed {
		d.found = found
		d.settings.Store(found.Apply(d.written))
	}
	return changed
}

func (d *discovery) save(ctx context.Context) {
	d.mu.Lock()
	found, unsaved := d.found, d.unsaved
	d.unsaved = false
	d.mu.Unlock()
	if unsaved {
		d.past.save(ctx, history.Discovered, found)
	}
}

// dismiss stops watching what an incident shows to be stopped, until that runs again. It reports whether there was any such thing.
func (d *discovery) dismiss(ctx context.Context, i *incident.Incident, s *snapshot) bool {
	units := slices.DeleteFunc(i.SubjectsOf(incident.UnitDown), func(name string) bool { return s.Units[name].State != host.Inactive })
	var probes []host.Probe
	for _, name := range i.SubjectsOf(incident.ProbeFailed) {
		if probe := s.Probes[name]; probe.Failure == host.Refused {
			probes = append(probes, probe.Request)
		}
	}
	d.mu.Lock()
	changed := d.adopt(d.found.Without(units, probes))
	d.unsaved = d.unsaved || changed
	d.mu.Unlock()
	d.save(ctx)
	return changed
}
