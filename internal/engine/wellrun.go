package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
)

// wellRun decides which services are well enough to have their versions recorded.
type wellRun struct {
	mu     sync.Mutex
	keeper knowngood.Keeper
	// listedAt is when the units that are not watched were last included. A walk may pass through any of them.
	listedAt time.Time
	// troubledAt is when a service last showed a symptom that had no incident.
	troubledAt time.Time
}

func (c *core) knownGood() knowngood.Archive {
	return knowngood.Archive{Directory: c.store.Directory("known-good")}
}

// isOfService tells the symptoms that a bad change can bring about at once from gauges of the machine.
func isOfService(symptom incident.Symptom) bool {
	places := []incident.Place{incident.AtProbe, incident.AtUnit, incident.AtContainer, incident.AtServer, incident.AtCheck}
	return slices.Contains(places, symptom.Kind.Spec().Start)
}

// noteWellRun records what the services that are well run with.
func (m *monitor) noteWellRun(ctx context.Context, s *snapshot, state *ledger.State) {
	w := &m.wellRun
	w.mu.Lock()
	defer w.mu.Unlock()
	active := state.Active()
	// Until a symptom has been diagnosed, any service may be at fault.
	if slices.ContainsFunc(s.Symptoms(), func(symptom incident.Symptom) bool { return isOfService(symptom) && !owns(active, symptom) }) {
		w.troubledAt = s.At
		return
	}
	proof := knowngood.Proof{Lasting: m.config().Verify.Duration()}
	if s.At.Sub(w.troubledAt).Abs() < proof.Lasting {
		proof.Doubted = s.At
	}
	var involved []string
	for _, i := range active {
		if slices.ContainsFunc(i.Symptoms, isOfService) {
			involved = slices.Concat(involved, i.Units(), i.Cause.Chain)
			proof.Doubted = slices.MaxFunc([]time.Time{proof.Doubted, i.OpenedAt}, time.Time.Compare)
		}
	}
	subjects := slices.DeleteFunc(m.running(ctx, s), func(each knowngood.Running) bool {
		return slices.ContainsFunc(involved, func(name string) bool { return each.Subject == name || each.Subject == knowngood.OfContainer(name) })
	})
	programs := all.Programs.Facts()
	machine := s.Seed(survey.New(ctx, m.machine, m.clock, survey.Map{})).Knowing(programs.Layout)
	w.keeper.Note(&knowngood.Reader{Survey: machine, Archive: m.knownGood(), Roots: programs.DocumentRoots}, subjects, proof)
}

// running lists the watched units and containers that run, and then the other units that listen.
func (m *monitor) running(ctx context.Context, s *snapshot) (subjects []knowngood.Running) {
	for _, name := range slices.Sorted(maps.Keys(s.Units)) {
		if unit := s.Units[name]; unit.Watched && isServing(unit.Unit, s) {
			subjects = append(subjects, runOf(unit.Unit))
		}
	}
	for _, c := range s.Containers {
		if c.Selected && c.State == host.ContainerRunning {
			subjects = append(subjects, knowngood.Running{Subject: knowngood.OfContainer(c.Name), StartedAt: c.StartedAt})
		}
	}
	// These are read from systemd, so they are left out of most polls.
	if !m.past.due(&m.wellRun.listedAt, s.At, learnEvery) {
		return subjects
	}
	known := m.past.serviceMap(ctx).Units
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if !s.Units[name].Watched && len(known[name].Listens) > 0 && !isPartOfSystemd(name) {
			if unit, err := m.past.machine.Unit(ctx, name); err == nil && isServing(unit, s) {
				subjects = append(subjects, runOf(unit))
			}
		}
	}
	return subjects
}

func isPartOfSystemd(name string) bool {
	return strings.HasPrefix(name, "systemd-") || strings.HasPrefix(name, "user@") || name == "dbus.service"
}

// isServing also leaves out this program, whose settings are never kept or put back.
func isServing(unit host.Unit, s *snapshot) bool {
	return unit.State == host.Active && unit.Sub != "exited" && unit.MainPID != s.Identity.SelfPID
}

func runOf(unit host.Unit) knowngood.Running {
	return knowngood.Running{Subject: unit.Name, StartedAt: unit.StartedAt, StateSince: unit.StateSince}
}
