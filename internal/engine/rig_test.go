package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/engine/learn"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/verify"
	"hermes-sre/internal/software/all"
)

const shopSettings = `
watched_services: [nginx, gateway, redis-server]
probes: [{url: "http://127.0.0.1/"}]
remediation_allowlist: {restart_services: [nginx, gateway, redis-server], clean_log_dirs: [/data], block_addresses: [203.0.113.0/24]}
`

const unattended = shopSettings + "auto_remediate: true\n"

// rig is a shop with an engine on default timings.
type rig struct {
	*sim.Shop
	t                    *testing.T
	ctx                  context.Context
	stateDir, runtimeDir string
	options              engine.Options
	engine               *engine.Engine
	loop                 *engine.Loop

	mu    sync.Mutex
	heard []string
}

// newRig keeps the history in memory. SQLite would take most of a test's time, and far more under the race detector.
func newRig(t *testing.T, settings string) *rig { return rigWith(t, settings, history.InMemory()) }

// newRigOnDisk is for a test about what is stored, or about processes that share the history.
func newRigOnDisk(t *testing.T, settings string) *rig { return rigWith(t, settings, nil) }

func rigWith(t *testing.T, settings string, store *history.Store) *rig {
	r := &rig{Shop: sim.NewShop(), t: t, stateDir: t.TempDir() + "/state", runtimeDir: t.TempDir() + "/run"}
	r.ctx = api.WithCaller(t.Context(), api.Caller{Account: "tester"})
	r.options = engine.Options{
		Machine: r.Machine, Clock: r.Machine, Store: store, Config: parse(t, settings), Observer: r.hear, SkillStore: learn.SkillDirIn(r.stateDir),
	}
	r.start()
	return r
}

func parse(t *testing.T, settings string) *config.Config {
	cfg, _, err := all.Schema().Parse("config.yaml", []byte("host_name: web1\n"+settings))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func (r *rig) hear(_ *incident.Incident, events []incident.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range events {
		r.heard = append(r.heard, fmt.Sprintf("%s after %d actions", event.Kind, len(r.Actions())))
	}
}

// start is a new watchdog process on the same history.
func (r *rig) start() {
	r.engine = r.another(r.options.Machine)
	r.loop = r.engine.Watchdog()
}

// another is a further process on the same history.
func (r *rig) another(machine host.Machine) *engine.Engine {
	options := r.options
	options.Machine = machine
	if options.Store == nil {
		options.Store = history.New(r.stateDir, r.runtimeDir)
		r.t.Cleanup(func() { _ = options.Store.Close() })
	}
	return engine.New(options)
}

// watch runs the watchdog's rounds for a while.
func (r *rig) watch(d time.Duration) {
	r.t.Helper()
	var polledAt time.Time
	for end := r.Now().Add(d); r.Now().Before(end); {
		take, interval := r.loop.Recheck, r.engine.Config().PollInterval.Duration()
		if r.Now().Sub(polledAt) >= interval {
			take, polledAt = r.loop.Poll, r.Now()
		}
		if round := must(take(r.ctx))(r.t); round.Busy {
			interval = verify.Cadence
		}
		r.Advance(interval)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) incidents() []*incident.Incident {
	r.t.Helper()
	return must(r.engine.Incidents(r.ctx, api.IncidentQuery{}))(r.t).Incidents
}

// newest checks the newest incident's status and the outcomes of its fixes.
func (r *rig) newest(status incident.Status, outcomes ...incident.Outcome) *incident.Incident {
	r.t.Helper()
	all := r.incidents()
	if len(all) == 0 {
		r.t.Fatal("there is no incident")
	}
	var got []incident.Outcome
	for _, fix := range all[0].Fixes {
		got = append(got, fix.Outcome)
	}
	if all[0].Status != status || !slices.Equal(got, outcomes) {
		r.t.Fatalf("%s is %s with fixes %v, want %s with %v\n%+v", all[0].ID, all[0].Status, got, status, outcomes, all[0].Timeline)
	}
	return all[0]
}

func (r *rig) did(actions ...string) {
	r.t.Helper()
	if !slices.Equal(r.Actions(), actions) {
		r.t.Fatalf("did %q, want %q", r.Actions(), actions)
	}
}

func (r *rig) count(want int) {
	r.t.Helper()
	if got := len(r.incidents()); got != want {
		r.t.Fatalf("%d incidents, want %d", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func isProblem(t *testing.T, err error, kind api.ProblemKind, part string) {
	t.Helper()
	var problem *api.Problem
	if !errors.As(err, &problem) || problem.Kind != kind || !strings.Contains(problem.Message, part) {
		t.Fatalf("got %v, want a problem %s about %q", err, kind, part)
	}
}

const restartRedis, restartGateway = "restart redis-server.service", "restart gateway.service"

var first = api.IncidentRef{ID: "INC-1"}
