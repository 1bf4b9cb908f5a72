package discover

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/phase/detect"
)

// Service is what is remembered of a unit that is meant to run.
type Service struct {
	// Enabled means that it was enabled while it ran, so that disabling it retires it.
	Enabled bool `json:"enabled,omitempty"`
	// Serves means that it has listened, or is a program that we know. Such a unit is never a job that has finished.
	Serves bool `json:"serves,omitempty"`
	// Dismissed means that a person has accepted that it is stopped.
	Dismissed bool `json:"dismissed,omitempty"`
}

var (
	// neverWatched come and go with logins, or are this program.
	neverWatched = []string{"user@*", "*getty*", "hermes-sre*"}
	// onDemand are parts of the system that listen, and that it starts and stops as it needs them.
	onDemand = []string{"systemd-*", "dbus*"}
)

// bootJobTime is how soon after a boot a job of that boot has ended.
const bootJobTime = 3 * time.Minute

// services follows every unit, or only those of web servers if the settings list the services themselves.
func (s Search) services(ctx context.Context, running []web.Server) map[string]Service {
	listed, err := s.Observer().Units(ctx)
	if !s.Saw("systemd", err) {
		return s.Before.Services
	}
	found := map[string]Service{}
	for _, name := range s.candidates(listed, running) {
		unit := s.Unit(name)
		before, known := s.Before.Services[name]
		if s.BlindTo("systemd") {
			return s.Before.Services
		}
		if unit.Name != name || !s.mayBeWatched(unit) {
			continue
		}
		service, expected := s.assess(unit, before, known || slices.Contains(s.Missed, name))
		if expected && !isScaledDown(unit, listed) {
			found[name] = service
		}
	}
	return found
}

func (s Search) candidates(listed []host.UnitStatus, running []web.Server) []string {
	names := slices.AppendSeq(slices.Clone(s.Missed), maps.Keys(s.Before.Services))
	for _, server := range running {
		names = append(names, server.Unit)
	}
	for _, unit := range listed {
		mayRun := unit.Sub != "exited" && (unit.State != host.Inactive || s.Thorough)
		if mayRun && (s.Settings.DiscoversServices() || unit.Down()) {
			names = append(names, unit.Name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !strings.HasSuffix(name, ".service") })
}

func (s Search) mayBeWatched(unit host.Unit) bool {
	isJob := unit.Type == "oneshot" || (len(unit.Timers) > 0 && !unit.Enabled)
	return !isJob && !config.MatchUnit(neverWatched, unit.Name) && !detect.Named(s.Settings.IgnoreUnits, unit)
}

// assess brings a service up to date, and reports whether it is meant to run.
func (s Search) assess(unit host.Unit, service Service, known bool) (Service, bool) {
	if !unit.Down() {
		listens := !service.Serves && s.listens(unit)
		// `systemctl disable --now` disables a unit before it stops it, and a search may fall between the two.
		service = Service{Enabled: unit.Enabled || service.Enabled, Serves: service.Serves || listens}
		return service, known || unit.Enabled || listens
	}
	switch {
	case unit.Load == host.NotFound, unit.Load == host.Masked, service.Enabled && !unit.Enabled:
		return service, false
	case known:
		return service, service.Serves || !s.hasFinished(unit)
	case !unit.Enabled || unit.StartedAt.IsZero():
		return service, false
	}
	service = Service{Enabled: true, Serves: s.runsKnownProgram(unit)}
	return service, unit.State == host.Failed || (!unit.Triggered && (service.Serves || unit.Exit.Signal != ""))
}

// listens goes by the program for a user who may not see the sockets of others.
func (s Search) listens(unit host.Unit) bool {
	if config.MatchUnit(onDemand, unit.Name) || unit.Type == "dbus" {
		return false
	}
	return slices.ContainsFunc(s.SocketsOf(s.ProcessesOf(unit.Name)), survey.IsListener) ||
		(s.BlindTo(survey.SourceOpenFiles) && s.runsKnownProgram(unit))
}

func (s Search) runsKnownProgram(unit host.Unit) bool {
	return len(s.Programs.InUnit(s.Survey, unit.Name)) > 0
}

// hasFinished recognises a unit that is meant to end: one that D-Bus starts when it is called, or a job of the boot.
func (s Search) hasFinished(unit host.Unit) bool {
	if unit.State == host.Failed || unit.Exit.Signal != "" || unit.Exit.Status != 0 {
		return false
	}
	ofTheBoot := !unit.Exit.At.IsZero() && unit.Exit.At.Sub(s.Observer().Identity().BootedAt) < bootJobTime
	return unit.Type == "dbus" || (ofTheBoot && !s.wasStopped(unit))
}

func (s Search) wasStopped(unit host.Unit) bool {
	return slices.ContainsFunc(s.Journal(unit.Name), func(entry host.JournalEntry) bool {
		return entry.Event == host.UnitStopping && entry.At.After(unit.StartedAt)
	})
}

// isScaledDown recognises an instance of a template that has made way for another, as in a blue-green deployment.
func isScaledDown(unit host.Unit, listed []host.UnitStatus) bool {
	template, _, isInstance := strings.Cut(unit.Name, "@")
	return isInstance && unit.State == host.Inactive && !unit.Enabled && slices.ContainsFunc(listed, func(other host.UnitStatus) bool {
		return other.Up() && strings.HasPrefix(other.Name, template+"@")
	})
}
