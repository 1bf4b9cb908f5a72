// Package engine runs the phases. Every change to an incident or to the host goes through it.
//
// Three parts do the work. The monitor polls and diagnoses (snapshot.go). The fixer runs and verifies the steps of a plan
// (attempt.go, measure.go), as far as package policy allows. A Loop joins the two in rounds, and groups the findings into
// incidents (loop.go, admit.go). The other parts answer requests, and Engine only gathers them.
//
// All that matters is stored through package ledger, so any process can resume what another began.
package engine

import (
	"context"
	"sync/atomic"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/archive"
	"hermes-sre/internal/engine/doctor"
	"hermes-sre/internal/engine/inspect"
	"hermes-sre/internal/engine/learn"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/engine/peers"
	"hermes-sre/internal/engine/policy"
	"hermes-sre/internal/engine/team"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/all"
)

// Options are what an Engine works with. Only the first four are required.
type Options struct {
	Machine host.Machine
	Clock   host.Clock
	Store   *history.Store
	Config  *config.Config
	// SkillStore keeps the learned skills in place of the state directory.
	SkillStore learn.SkillStore
	// Observer is given an incident's new events, even if it could not be stored. It must not block, or change the incident.
	Observer ledger.Observer
	// Announcer lets announce_first run a fix after its notice. Without one, such a fix waits for approval.
	Announcer policy.Announcer
	// ReadHermes reads the Hermes that the settings name. Without it, Hermes is not watched.
	ReadHermes doctor.Reader
}

// Engine implements api.Engine in this process. It is safe for concurrent use.
type Engine struct {
	api.Handlers

	*core
	*inspect.Inspector
	*ledger.Ledger
	*archive.Archive
	*team.Team
	*learn.Lessons
	*monitor
	*responder
	*controls
	*reporter
	*alertReceiver

	fixer    *fixer
	observer ledger.Observer
}

var _ api.Engine = (*Engine)(nil)

// New does no I/O.
func New(o Options) *Engine {
	shared := &core{machine: o.Machine, clock: o.Clock, store: o.Store}
	e := &Engine{core: shared, observer: o.Observer}

	past := &past{machine: &detect.SteadyUnits{Observer: o.Machine, Refreshes: 10}, clock: o.Clock, store: o.Store}
	shared.serviceMap = past.serviceMap
	discovery := &discovery{core: shared, past: past}
	discovery.configure(o.Config)
	stored := ledger.Sources{Store: o.Store, Clock: o.Clock, Config: e.Config, Metric: past.metricOf}
	e.Ledger = ledger.New(stored, e.afterChange)
	shared.ledger = e.Ledger
	e.Archive = archive.New(e.Ledger, stored)
	e.Lessons = learn.NewLessons(e.Ledger, stored, o.Machine, o.SkillStore)

	e.monitor = &monitor{
		core: shared, past: past, discovery: discovery, lessons: e.Lessons, readHermes: o.ReadHermes, checks: detect.NewCheckRunner(o.Machine),
	}
	e.fixer = &fixer{core: shared, background: newBackground(), policy: &policy.Policy{Config: e.Config, Announcer: o.Announcer}}

	e.responder = &responder{core: shared, monitor: e.monitor, fixer: e.fixer, newLoop: e.loop}
	e.controls = &controls{core: shared, monitor: e.monitor, fixer: e.fixer, responder: e.responder}
	e.reporter = &reporter{core: shared, monitor: e.monitor, newLoop: e.loop}
	e.alertReceiver = &alertReceiver{core: shared, monitor: e.monitor, newLoop: e.loop}
	e.Team = team.New(e.Ledger, o.Store, e.fixer.resolve)
	e.Inspector = inspect.New(inspect.Sources{
		Machine: o.Machine, Clock: o.Clock, Config: discovery.current, Past: past.samples, Known: past.serviceMap, Boots: past.boots,
		Answers: past.usualAnswers,
		Layouts: all.Programs.Facts().Layout, Roots: all.Programs.Facts().DocumentRoots, Archive: shared.knownGood(),
	})
	e.tryURL = e.TryURL
	e.Handlers = e.handlers()
	return e
}

// Config returns the settings in force, with what has been discovered so far. Nobody may change them.
func (e *Engine) Config() *config.Config { return e.settings.Load() }

// Reconfigure puts new settings in force.
func (e *Engine) Reconfigure(cfg *config.Config) { e.discovery.configure(cfg) }

// Watchdog returns a Loop that takes every step that policy allows.
func (e *Engine) Watchdog() *Loop {
	loop := e.loop("watchdog", act, "")
	loop.detector.Continuous = true
	return loop
}

// loopMaker returns a Loop that runs in somebody's name. Given a uid in only, the Loop attends to that incident alone.
type loopMaker func(by string, mode mode, only string) *Loop

func (e *Engine) loop(by string, mode mode, only string) *Loop {
	return &Loop{
		core: e.core, monitor: e.monitor, fixer: e.fixer, archive: e.Archive,
		by: by, mode: mode, only: only, detector: all.Detector(e.machine, e.clock), backoff: backoff{},
	}
}

// afterChange tells the observer, keeps the post-mortem up to date, and learns from an incident that has ended.
func (e *Engine) afterChange(i *incident.Incident, events []incident.Event) {
	if e.observer != nil {
		e.observer(i, events)
	}
	if i.ID != "" && e.store.KeepsFiles() && (i.Ended() || i.Status == incident.Escalated) {
		_, _ = e.WritePostmortem(i) // it can be written again from the record at any time
	}
	if i.ID != "" && i.Ended() {
		e.LearnFrom(i, events)
	}
}

// core is what every part of the engine shares.
type core struct {
	machine  host.Machine
	clock    host.Clock
	store    *history.Store
	ledger   *ledger.Ledger
	peers    *peers.Peers
	settings atomic.Pointer[config.Config]
	// serviceMap returns what was seen while all was well.
	serviceMap func(context.Context) survey.Map
}

func (c *core) config() *config.Config { return c.settings.Load() }

func (c *core) fixEnv() remediate.Env {
	return remediate.Env{
		Machine: c.machine, Clock: c.clock, Config: c.config(), Keep: c.store.Keep,
		Actions: all.Actions(), Programs: all.Programs.Facts(), Known: c.serviceMap, Archive: c.knownGood(),
	}
}

func callerOf(ctx context.Context) string { return api.CallerOf(ctx).String() }
