package detect

import (
	"context"
	"maps"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/match"
)

// Unit is a unit, with what the settings say about it.
type Unit struct {
	host.Unit
	Watched, Critical bool
}

// Named reports whether any entry covers the unit. A glob matches canonical names, and an exact entry an alias too.
// An entry for a unit that only groups others covers those others.
func Named(entries []string, unit host.Unit) bool {
	matches := func(name string) bool { return config.MatchUnit(entries, name) }
	return matches(unit.Name) || slices.ContainsFunc(unit.Groups, matches) || namedExactly(entries, unit)
}

// namedExactly reports whether an entry is the unit's own name or one of its aliases.
func namedExactly(entries []string, unit host.Unit) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		return host.UnitName(entry) == unit.Name || slices.Contains(unit.Aliases, host.UnitName(entry))
	})
}

// unitReader fills in the units of one poll.
type unitReader struct {
	services host.Services
	cfg      *config.Config
	poll     *Poll
	// watched holds the entries of both lists, since a critical service is watched too.
	watched []string
	// wanted holds the units that systemd keeps loaded under a watched glob, and those that a watched group starts.
	wanted map[string]bool
	// before holds the units that earlier polls saw running.
	before SeenUnits
}

// readUnits fills in poll.Units. It leaves that nil if systemd cannot be read.
func (d *Detector) readUnits(ctx context.Context, poll *Poll, cfg *config.Config, scope Scope) {
	r := unitReader{
		services: d.units, cfg: cfg, poll: poll, watched: slices.Concat(cfg.WatchedServices, cfg.CriticalServices),
		wanted: map[string]bool{}, before: d.seen,
	}
	if r.before == nil {
		r.before = scope.Seen
	}
	names, err := r.list(ctx)
	if !r.saw(err) {
		return
	}
	poll.Units, poll.Seen = map[string]Unit{}, SeenUnits{}
	r.read(ctx, slices.Concat(names, r.before.names(), scope.Units))
	poll.sawOptional(sourceJournal, d.crashes.update(ctx, d.machine, poll))
	r.read(ctx, d.crashes.looping(poll.At))
	d.seen, poll.SeenChanged = poll.Seen, !maps.Equal(poll.Seen, scope.Seen)
}

// saw lets a machine without systemd be healthy, as long as no unit is watched.
func (r unitReader) saw(err error) bool {
	if len(r.watched) == 0 {
		return r.poll.sawOptional(incident.SourceUnits, err)
	}
	return r.poll.saw(incident.SourceUnits, err)
}

// list names the watched units and those in trouble. It asks for the whole list only when a glob needs it.
func (r unitReader) list(ctx context.Context) ([]string, error) {
	troubled := []host.UnitState{host.Failed, host.Activating}
	states := troubled
	var names []string
	for _, entry := range r.watched {
		if match.IsGlob(entry) {
			states = nil
		} else {
			names = append(names, host.UnitName(entry))
		}
	}
	listed, err := r.services.Units(ctx, states...)
	for _, unit := range listed {
		if unit.Load != host.NotFound && config.MatchUnit(r.watched, unit.Name) {
			r.wanted[unit.Name] = true
		}
		if r.wanted[unit.Name] || slices.Contains(troubled, unit.State) {
			names = append(names, unit.Name)
		}
	}
	return names, err
}

func (r unitReader) read(ctx context.Context, names []string) {
	for _, name := range names {
		if _, done := r.poll.Units[name]; done {
			continue
		}
		unit, err := r.services.Unit(ctx, name)
		if !r.saw(err) {
			r.poll.Seen.keep(name, r.before)
			continue
		}
		if Named(r.cfg.IgnoreUnits, unit) {
			continue
		}
		watched := r.isWatched(unit)
		r.poll.Units[unit.Name] = Unit{Unit: unit, Watched: watched, Critical: watched && Named(r.cfg.CriticalServices, unit)}
		if watched && unit.IsGroup() {
			r.readMembers(ctx, unit)
		}
	}
}

func (r unitReader) readMembers(ctx context.Context, group host.Unit) {
	for _, member := range group.Members {
		if slices.Contains(group.Wants, member) || slices.Contains(group.Requires, member) {
			r.wanted[member] = true
			delete(r.poll.Units, member) // it may have been read before its group
		}
	}
	r.read(ctx, group.Members)
}

// isWatched reports whether the unit must be running. Where only a glob or a group covers it, something must also show
// that it is meant to run.
func (r unitReader) isWatched(unit host.Unit) bool {
	if namedExactly(r.watched, unit) {
		return true
	}
	if !Named(r.watched, unit) {
		return false
	}
	stillExpected := r.poll.Seen.update(unit, r.before, r.poll.At)
	return stillExpected || r.wanted[unit.Name] || unit.State != host.Inactive
}

// measureUnits needs the results of the probes, which shorten the time that a unit may take to start.
func (d *Detector) measureUnits(poll *Poll, cfg *config.Config, asked []string) {
	for _, unit := range poll.Units {
		poll.note(incident.UnitDown, unit.Name, runState(unit, poll))
		poll.note(incident.UnitLooping, unit.Name, d.crashes.reading(unit, poll.At))
		if unit.Watched || slices.Contains(asked, unit.Name) {
			d.measureUnitLimits(poll, cfg, unit)
		}
	}
}

func runState(unit Unit, poll *Poll) Reading {
	name := human.Unit(unit.Name)
	finishedWell := unit.IsJob() && unit.Load == host.Loaded && unit.Result == "success"
	var reading Reading
	switch {
	case unit.Up():
		reading = newReading(Absent, "%s is running", name)
	case unit.InTransition():
		return transitionState(unit, poll)
	case unit.State == host.Failed:
		reading = newReading(Present, "%s has failed (%s)", name, unit.Result)
	case unit.IsGroup() && unit.Load == host.Loaded:
		reading = newReading(Absent, "%s only groups other units", name)
	// An unwatched job has recovered only if it ran again, and not if its failure was only reset.
	case finishedWell && (unit.Watched || (!unit.StartedAt.IsZero() && unit.Exit == host.Exit{})):
		reading = newReading(Absent, "%s finished well", name)
	case unit.Triggered:
		reading = newReading(Absent, "%s waits to be started on demand", name)
	case !unit.Watched:
		reading = newReading(Gone, "%s is not running, and is not watched", name)
	case unit.Load == host.NotFound:
		reading = newReading(Present, "%s does not exist", name)
	default:
		reading = newReading(Present, "%s is not running", name)
	}
	reading.Since = unit.StateSince
	return reading
}

// NotListeningYet withdraws the reading that a unit is running, which does not show that a server has recovered.
func (p *Poll) NotListeningYet(name string, before survey.Endpoint) {
	if p.Measure(incident.SymptomKey{Kind: incident.UnitDown, Subject: name}).State == Absent {
		p.note(incident.UnitDown, name, newReading(Unmeasured, "%s is running, but does not listen on %s as it did", human.Unit(name), before))
	}
}

// HalfRestarted marks a unit whose restart was interrupted as down.
// A restart first clears the failed state, which is all that marks an unwatched unit as broken.
func (p *Poll) HalfRestarted(name string) {
	state := p.Measure(incident.SymptomKey{Kind: incident.UnitDown, Subject: name}).State
	if p.Units[name].Load == host.Loaded && state == Gone {
		p.note(incident.UnitDown, name, newReading(Present, "%s is not running, and its restart was cut short", human.Unit(name)))
	}
}
