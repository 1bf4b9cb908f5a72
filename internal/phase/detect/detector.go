package detect

import (
	"cmp"
	"context"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
)

// Detector polls a machine. It remembers the previous poll, since rates and restart counts need two. It is for one goroutine.
type Detector struct {
	// Continuous is set for the watchdog, whose polls do not wait for a slow check. A single look has no later poll to leave it to.
	Continuous bool

	machine host.Observer
	clock   host.Clock

	cpu       cpuBaseline
	lastCPU   *CPU
	processes processTable
	crashes   crashLog
	probes    map[string]probeRecord // by name
	seen      SeenUnits
	units     *SteadyUnits
	platforms platforms
	servers   servers
	routes    routes
	jobs      jobs
	hermes    lastExamination
	sockets   SocketSample
}

// New returns a detector that has not polled yet. It reads Docker, and any further platforms that it is given.
func New(machine host.Observer, clock host.Clock, known ...*Platform) *Detector {
	return &Detector{machine: machine, clock: clock, units: &SteadyUnits{Observer: machine, Refreshes: 3}, platforms: platforms{known: known}}
}

// Scope holds what a poll measures besides what the settings name.
type Scope struct {
	Units []string // to measure besides the watched and the failed ones
	// Seen is what was last stored. After its first poll, a detector trusts its own memory.
	Seen      SeenUnits
	Answers   UsualAnswers
	HostCrash HostCrash
	// Raised replaces the settings in judging the host's CPU and memory. It may be nil.
	Raised *config.Config
	// Workloads count even if they ended long ago.
	Workloads []incident.SymptomKey
	Processes bool // read the process table even if it is not due
	Servers   ServerScope
	Routes    RouteScope
	Checks    CheckScope
	// Jobs is what was last stored, as Seen is.
	Jobs   JobRecords
	Hermes HermesScope
}

// rateWindow is the shortest time over which a CPU share means anything.
const rateWindow = 250 * time.Millisecond

// usualReadings is room for a host with a few watched services.
const usualReadings = 48

// Poll measures everything once. Its only error is that of ctx.
func (d *Detector) Poll(ctx context.Context, cfg *config.Config, scope Scope) (*Poll, error) {
	poll := &Poll{Identity: d.machine.Identity(), At: d.clock.Now(), readings: make(map[incident.SymptomKey]Reading, usualReadings)}
	poll.Continuous = d.Continuous
	if d.cpu.at.IsZero() {
		d.processes.read(ctx, d.machine, poll.At, nil)
		d.cpu.read(ctx, d.machine, d.clock.Now())
	}
	awaitProbes := d.startProbes(ctx, cfg.Probes, scope.Answers)
	awaitChecks := d.startChecks(ctx, cfg, scope.Checks, poll.At)
	awaitPlatforms := d.startPlatforms(ctx, cfg, scope.Workloads)

	d.measureMemory(ctx, poll, cmp.Or(scope.Raised, cfg))
	d.measureTables(poll)
	measureHostCrash(poll, cfg, scope.HostCrash)
	d.measureDisks(ctx, poll, cfg)
	d.readUnits(ctx, poll, cfg, scope)
	awaitPlatforms(poll)
	awaitProbes(poll)
	awaitChecks(poll)
	d.measureUnits(poll, cfg, scope.Units)
	d.measureJobs(ctx, poll, cfg, scope.Jobs)

	if wait := rateWindow - d.clock.Now().Sub(d.cpu.at); wait > 0 && d.lastCPU == nil {
		if err := d.clock.Sleep(ctx, min(wait, rateWindow)); err != nil {
			return nil, err
		}
	}
	d.measureCPU(ctx, poll, cmp.Or(scope.Raised, cfg))
	poll.OpenTroubles, poll.Levels = scope.Servers.Open, scope.Servers.Levels
	due := d.servers.dueOwners(poll, cfg, scope.Servers)
	d.measureProcesses(ctx, poll, scope.Processes || len(due) > 0 || d.routes.isDue(poll, scope.Routes))
	d.servers.measure(ctx, poll, due, scope.Servers)
	d.measureRoutes(ctx, poll, cfg, scope.Routes)
	d.measureHermes(ctx, poll, cfg, scope.Hermes)
	symptoms := poll.Symptoms()
	d.sampleSockets(ctx, poll, symptoms)
	// A poll that was cut short shows failures that are not real.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(symptoms) > 0 {
		d.units.Forget()
	}
	return poll, nil
}
