package engine_test

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
)

func TestACascadeIsOneIncidentFixedAtItsCause(t *testing.T) {
	r := newRigOnDisk(t, unattended)
	r.watch(time.Minute)
	r.count(0)
	r.Redis.Kill()
	r.watch(2 * time.Minute)

	i := r.newest(incident.Resolved, incident.Verified)
	r.count(1)
	r.did(restartRedis)
	if fix := i.Fixes[0]; fix.RequestedBy != "watchdog" || fix.ApprovedBy != "policy" || i.ResolvedAt.Sub(fix.At) < 30*time.Second {
		t.Errorf("fix = %+v, resolved at %s", fix, i.ResolvedAt)
	}
	contains(t, i.Symptoms[0].After.Text, "answers 200")
	contains(t, string(must(os.ReadFile(r.stateDir+"/reports/INC-1.md"))(t)), "redis-server", "SIGKILL")
	if want := []string{"detected after 0 actions", "diagnosed after 0 actions", "applying after 0 actions", "applied after 1 actions"}; !slices.Equal(r.heard[:4], want) {
		t.Errorf("the observer heard %q", r.heard)
	}
}

func TestABlipOpensNothing(t *testing.T) {
	r := newRig(t, unattended)
	r.Redis.Kill()
	r.After(20*time.Second, r.Redis.Restart)
	r.watch(2 * time.Minute)
	r.count(0)
}

func TestAFixThatDoesNotHoldIsNotRepeated(t *testing.T) {
	r := newRig(t, unattended)
	r.Redis.CrashAfter(10*time.Second, 1, "FATAL assertion failed")
	r.watch(30 * time.Minute)
	contains(t, r.newest(incident.Escalated, incident.Failed).Next, "hermes-sre retry INC-1")
	r.did(restartRedis)

	r.Redis.Mend()
	must(r.engine.Retry(r.ctx, first))(t)
	r.watch(time.Minute)
	r.newest(incident.Resolved, incident.Failed, incident.Verified)
}

func TestAFailedStartRevealsTheRealCause(t *testing.T) {
	r := newRig(t, unattended)
	r.Nginx.Break(1, `nginx: [emerg] unknown directive "lisen" in /etc/nginx/nginx.conf:12`)
	r.Nginx.Kill()
	r.watch(4 * time.Minute)
	contains(t, r.newest(incident.Escalated, incident.Failed).Cause.Summary, "/etc/nginx/nginx.conf:12")
	r.count(1)
}

func TestAnEscalatedIncidentResolvesByMeasurement(t *testing.T) {
	r := newRig(t, "watched_services: [nginx]\nauto_remediate: true")
	r.Nginx.Kill()
	r.watch(time.Minute)
	contains(t, r.newest(incident.Escalated).Next, "remediation_allowlist.restart_services")
	r.Nginx.Restart()
	r.watch(time.Minute)
	r.newest(incident.Resolved)
	r.did()
}

func TestNewSettingsTakeEffectOnAnEscalatedIncident(t *testing.T) {
	r := newRig(t, "watched_services: [redis-server]")
	r.Redis.Kill()
	r.watch(time.Hour)
	r.engine.Reconfigure(parse(t, unattended))
	r.watch(time.Minute)
	r.newest(incident.Resolved, incident.Verified)
}

func TestBlindIsNotResolved(t *testing.T) {
	r := newRig(t, "watched_services: [nginx]")
	r.Nginx.Kill()
	r.watch(time.Minute)
	r.Blind(sim.Systemd, errors.New("the bus is down"))
	r.watch(10 * time.Minute)
	r.newest(incident.Escalated)
}

func TestASubjectNoLongerWatchedIsClosed(t *testing.T) {
	r := newRig(t, `probes: [{url: "http://127.0.0.1/"}, {url: "http://127.0.0.1:9/"}]`)
	r.watch(time.Minute)
	r.engine.Reconfigure(parse(t, `probes: [{url: "http://127.0.0.1/"}]`))
	r.watch(time.Minute)
	if i := r.newest(incident.Closed); i.ResolvedAt != nil {
		t.Error("it counts as a recovery")
	}
}

func TestAPlanOfSeveralStepsRunsInOrder(t *testing.T) {
	r := newRig(t, unattended)
	r.Mount("/data", 100*sim.MiB)
	r.WriteLog("/data/old.log.1", 100*sim.MiB, 30*sim.Day)
	r.Gateway.Crash(1, "OSError: [Errno 28] No space left on device: '/data/orders'")
	r.watch(3 * time.Minute)
	r.did("remove /data/old.log.1", "restart gateway.service")
	if i := r.newest(incident.Resolved, incident.Verified, incident.Verified); i.Cause.Kind != "old_logs" {
		t.Errorf("cause = %+v", i.Cause)
	}
	r.count(1)
}

func TestALaterSymptomJoinsAndAnUnrelatedFaultStaysApart(t *testing.T) {
	r := newRig(t, "watched_services: [gateway, worker]\nprobes: [{url: 'http://127.0.0.1/'}]")
	worker := r.Run(sim.Spec{Name: "worker"})
	r.Mount("/data", 100*sim.MiB)
	r.WriteData("/data/orders.db", 100*sim.MiB, 0)
	r.watch(2 * time.Minute)
	r.Gateway.Crash(1, "OSError: [Errno 28] No space left on device: '/data/orders.db'")
	r.watch(2 * time.Minute)
	if i := r.newest(incident.Escalated); len(i.Symptoms) != 3 || i.Severity != incident.P0 {
		t.Errorf("%s with symptoms %+v", i.Severity, i.Symptoms)
	}
	r.count(1)
	worker.Kill()
	r.watch(2 * time.Minute)
	r.count(2)
}

func TestABlockThatDoesNotHelpIsUndone(t *testing.T) {
	r := newRig(t, unattended)
	r.watch(time.Second)
	r.Nginx.Clients(netip.MustParseAddr("203.0.113.9"), 150, host.Established)
	for len(r.Actions()) == 0 && len(r.incidents()) == 0 {
		r.watch(time.Second)
	}
	r.Nginx.FailRequests(500)
	r.watch(150 * time.Second)
	r.newest(incident.Escalated, incident.Undone)
	r.did("block 203.0.113.9", "unblock 203.0.113.9")
}

// breakInTurns kills and freezes the gateway in turns, so that its restart does not relapse twice for one fault.
func (r *rig) breakInTurns(turn int) {
	if turn%2 == 0 {
		r.Gateway.Kill()
	} else {
		r.Gateway.Main().Freeze()
	}
}

func TestThreeAttemptsStopUnattendedFixesForEveryCaller(t *testing.T) {
	r := newRig(t, unattended)
	for turn := range 4 {
		r.breakInTurns(turn)
		r.watch(3 * time.Minute)
		r.start()
	}
	r.did(restartGateway, restartGateway, restartGateway)
	contains(t, r.newest(incident.Escalated).Next, "3 attempts", "retry INC-4")
	if fix := r.incidents()[2].Fixes[0]; fix.Outcome != incident.Relapsed {
		t.Errorf("the fix before is %s", fix.Outcome)
	}
	r.watch(2 * time.Hour)
	if result := must(r.engine.ApplyFix(r.ctx, api.FixRequest{IncidentID: "INC-4"}))(t); result.Verdict.Decision != api.Refuse {
		t.Errorf("verdict = %+v", result.Verdict)
	}
	must(r.engine.Retry(r.ctx, api.IncidentRef{ID: "INC-4"}))(t)
	r.watch(time.Minute)
	r.newest(incident.Resolved, incident.Verified)
}

func TestTenAttemptsStopTheHost(t *testing.T) {
	r := newRigOnDisk(t, "auto_remediate: true\nremediation_allowlist: {restart_services: ['job-*']}")
	for _, name := range "abcdefghijkl" {
		r.Run(sim.Spec{Name: "job-" + string(name)}).Kill()
	}
	r.watch(3 * time.Minute)
	if len(r.Actions()) != 10 {
		t.Errorf("did %q", r.Actions())
	}
	contains(t, r.newest(incident.Escalated).Next, "10 attempts on this host", "INC-12")
	if _, err := os.Stat(r.runtimeDir + "/spool"); err == nil {
		t.Error("incidents that opened together did not all fit in the database")
	}
}

func TestASilenceRecordsAndHoldsUntilItExpires(t *testing.T) {
	r := newRig(t, unattended)
	must(r.engine.Silence(r.ctx, api.SilenceRequest{Subject: "redis-server", Seconds: 600}))(t)
	r.Redis.Kill()
	r.watch(9 * time.Minute)
	contains(t, r.newest(incident.Open).Next, "tester silenced redis-server")
	if result := must(r.engine.ApplyFix(r.ctx, api.FixRequest{IncidentID: "INC-1"}))(t); result.Verdict.Decision != api.Hold {
		t.Errorf("verdict = %+v", result.Verdict)
	}
	r.did()
	r.watch(3 * time.Minute)
	r.newest(incident.Resolved, incident.Verified)
}

func TestAFloodSeenJustBeforeItBitesIsNotLearnedAsUsual(t *testing.T) {
	r, flooder := newRig(t, unattended), netip.MustParseAddr("203.0.113.9")
	r.watch(time.Minute)
	r.Nginx.Clients(flooder, 90, host.Established)
	r.watch(time.Second)
	r.Nginx.Clients(flooder, 30, host.Established)
	r.watch(2 * time.Minute)
	r.did("block 203.0.113.9")
}

func TestAGuessMadeWhileBlindGivesWayToTheCause(t *testing.T) {
	r := newRig(t, `probes: [{url: "http://127.0.0.1/"}]`)
	r.Blind(sim.Systemd, errors.New("the bus is down"))
	r.Nginx.Kill()
	r.watch(time.Minute)
	guess := r.newest(incident.Escalated).Cause
	r.Blind(sim.Systemd, nil)
	r.watch(time.Minute)
	if cause := r.newest(incident.Escalated).Cause; guess.Confidence == incident.High || cause.Kind != "killed" || cause.Culprit != "nginx.service" {
		t.Errorf("it guessed %+v, and ended with %+v", guess, cause)
	}
	r.count(1)
}
