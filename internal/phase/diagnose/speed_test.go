package diagnose_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
)

// longestWait leaves the rest of five seconds for the work itself.
const longestWait = 3500 * time.Millisecond

// confirm takes the three polls that confirm a symptom, and returns their diagnosis with the time for which it waited.
func (r *rig) confirm() (diagnose.Report, time.Duration) {
	r.watch(2 * r.cfg.PollInterval.Duration())
	return r.explainTimed()
}

func (r *rig) explainTimed() (diagnose.Report, time.Duration) {
	in := r.input()
	began := r.Now()
	report := hosttest.Must(diagnose.Explain(r.t.Context(), in, in.Poll.Symptoms()))(r.t)
	return report, r.Now().Sub(began)
}

// fullPool runs a php-fpm whose workers each hold a request for good, with as many clients that still wait.
func (r *rig) fullPool(waiting int, program sim.Program) (workers []*sim.Process) {
	fpm := r.add(sim.Spec{Name: "php-fpm", Port: 9001})
	program.Name, program.Command = "php-fpm", []string{"php-fpm: pool shop"}
	for range 2 {
		workers = append(workers, fpm.Worker(program, 0))
	}
	fpm.Clients(netip.MustParseAddr("127.0.0.1"), waiting, host.Established)
	fpm.Main().Hang()
	return workers
}

func TestASilentServerIsNotWaitedOutTwice(t *testing.T) {
	hungBehindAPI := func(spec sim.Spec) func(*rig) {
		return func(r *rig) {
			server, _ := r.behindAPI(spec)
			server.Main().Hang()
		}
	}
	for _, f := range []fault{
		{name: "a hung application", arrange: func(r *rig) { r.Gateway.Main().Hang() }, kind: "hung", culprit: gateway},
		{name: "two hops behind the proxy", arrange: func(r *rig) { r.Redis.Main().Hang() }, kind: "hung", culprit: redis},
		{name: "threads that are stuck", arrange: func(r *rig) { r.add(sim.Spec{Name: "api", Port: 9000}).Main().Slow(time.Hour) },
			kind: "hung", culprit: "api.service"},
		{name: "MariaDB", arrange: hungBehindAPI(sim.Spec{Name: "mariadb", Socket: "/run/mysqld/mysqld.sock"}),
			kind: "hung", culprit: "mariadb.service"},
		{name: "PostgreSQL", arrange: hungBehindAPI(sim.Spec{Name: "postgres", Socket: "/run/postgresql/.s.PGSQL.5432"}),
			kind: "hung", culprit: "postgres.service"},
		{name: "memcached", arrange: hungBehindAPI(sim.Spec{Name: "memcached", Port: 11211}), kind: "hung", culprit: "memcached.service"},
		{name: "a stopped server", arrange: func(r *rig) { r.Redis.Main().Freeze() }, kind: "frozen", culprit: redis},
		{name: "a server behind four probes", arrange: func(r *rig) {
			for n := range uint16(3) {
				r.add(sim.Spec{Name: fmt.Sprint("site", n), Port: 9000 + n, Backend: r.Redis.Address()})
			}
			r.Redis.Main().Hang()
		}, kind: "hung", culprit: redis},
		{name: "workers whose clients have left", arrange: func(r *rig) { r.fullPool(0, sim.Program{}) },
			kind: "workers_stuck", culprit: "pool shop in php-fpm"},
		{name: "workers whose clients still wait", arrange: func(r *rig) { r.fullPool(5, sim.Program{}) },
			kind: "workers_stuck", culprit: "pool shop in php-fpm"},
		{name: "workers that wait for a hung service", arrange: func(r *rig) {
			api := r.Run(sim.Spec{Name: "api", Port: 7000})
			for _, worker := range r.fullPool(0, sim.Program{WaitingIn: "do_sys_poll"}) {
				worker.Connect(api.Address(), 1)
			}
			api.Main().Hang()
			api.Queue(2)
		}, kind: "hung", culprit: "api.service"},
	} {
		t.Run(f.name, func(t *testing.T) {
			r := newRig(t)
			f.arrange(r)
			report, waited := r.confirm()
			if len(report.Findings) != 1 || report.Findings[0].Cause.Kind != f.kind || report.Findings[0].Cause.Culprit != f.culprit {
				t.Errorf("want %s of %s, got %s", f.kind, f.culprit, show(report.Findings))
			}
			if waited > longestWait {
				t.Errorf("the diagnosis waited for %s", waited)
			}
		})
	}
}

func TestAServerThatFinishedARequestSinceThePreviousPollIsNotHung(t *testing.T) {
	r := newRig(t)
	r.add(sim.Spec{Name: "api", Port: 9000}).Main().Slow(14 * time.Second)
	report, _ := r.confirm()
	if len(report.Findings) != 1 || report.Findings[0].Cause.Kind != "slow" || len(report.Findings[0].Plan) > 0 {
		t.Errorf("got %s", show(report.Findings))
	}
}

func TestAnotherPlanCostsNoFurtherWaiting(t *testing.T) {
	r := newRig(t)
	r.cfg.Runbooks = []config.Runbook{{Name: "thaw", When: config.When{Cause: "hung"}}}
	r.Gateway.Main().Hang()
	report, _ := r.confirm()
	began := r.Now()
	again := report.Replan(func(step incident.Step) bool { return !step.Same(report.Findings[0].Plan[0]) })
	if len(again) != 1 || again[0].Cause.Summary != report.Findings[0].Cause.Summary || planOf(again[0]) == planOf(report.Findings[0]) {
		t.Errorf("first %s\nthen %s", show(report.Findings), show(again))
	}
	if waited := r.Now().Sub(began); waited > 0 {
		t.Errorf("it waited for %s", waited)
	}
}

func TestTheWatchdogLeavesLongRequestsToItsNextPoll(t *testing.T) {
	r := newRig(t)
	r.detector.Continuous = true
	r.fullPool(5, sim.Program{})
	for _, want := range []string{"workers_busy", "workers_stuck"} {
		report, waited := r.explainTimed()
		if len(report.Findings) != 1 || report.Findings[0].Cause.Kind != want || waited > longestWait {
			t.Errorf("want %s, got after %s: %s", want, waited, show(report.Findings))
		}
		r.Advance(r.cfg.PollInterval.Duration())
	}
}

func TestWorkersThatHaveWaitedSinceThePollAreNotWatchedAgain(t *testing.T) {
	r := newRig(t)
	api := r.Run(sim.Spec{Name: "api", Port: 7000})
	for _, worker := range r.fullPool(0, sim.Program{WaitingIn: "do_sys_poll"}) {
		worker.Connect(api.Address(), 1)
	}
	api.Main().Freeze()
	in := r.input()
	// The queue forms only after the poll.
	for n := range in.Poll.Sockets.ByContainer[""] {
		in.Poll.Sockets.ByContainer[""][n].Queued = 0
	}
	began := r.Now()
	report := hosttest.Must(diagnose.Explain(t.Context(), in, in.Poll.Symptoms()))(t)
	if waited := r.Now().Sub(began); waited > 3*time.Second || report.Findings[0].Cause.Culprit != "api.service" {
		t.Errorf("got after %s: %s", waited, show(report.Findings))
	}
}

func TestASlowServerWhoseQueueHasOverflowedByTheThirdPollIsNamed(t *testing.T) {
	r := newRig(t)
	api := r.add(sim.Spec{Name: "api", Port: 9000})
	api.Worker(sim.Program{Name: "api"}, time.Second)
	api.Main().Hang()
	in := r.input()
	probe := in.Poll.Probes[api.URL()]
	probe.Failure = host.ConnectTimeout
	in.Poll.Probes[api.URL()] = probe
	report := hosttest.Must(diagnose.Explain(t.Context(), in, in.Poll.Symptoms()))(t)
	if len(report.Findings) != 1 || report.Findings[0].Cause.Kind != "slow" || len(report.Findings[0].Plan) > 0 {
		t.Errorf("got %s", show(report.Findings))
	}
}
