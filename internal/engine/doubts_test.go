package engine_test

import (
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
)

// leaking has the worker outgrow its limit while its probe still passes, and watches until it has been restarted.
func leaking(t *testing.T, spec sim.Spec, onRestart func(*rig, *sim.Service)) *rig {
	r := newRig(t, `
watched_services: [worker]
probes: [{url: "http://127.0.0.1:9000/"}]
remediation_allowlist: {restart_services: [worker]}
auto_remediate: true
consecutive_breaches_required: 4`)
	spec.Name, spec.Port, spec.MemoryMax = "worker", 9000, 1000*sim.MiB
	worker := r.Run(spec)
	r.watch(3 * time.Minute)
	worker.Main().Leak(sim.MiB / 2)
	for end := r.Now().Add(time.Hour); len(r.Actions()) == 0 && r.Now().Before(end); {
		r.watch(time.Second)
	}
	r.did("restart worker.service")
	onRestart(r, worker)
	return r
}

func TestARestartThatBreaksAProbeIsNoRecovery(t *testing.T) {
	r := leaking(t, sim.Spec{}, func(_ *rig, worker *sim.Service) { worker.FailRequests(500, "ERROR schema 41 is too old") })
	r.watch(5 * time.Minute)
	r.count(1)
	r.newest(incident.Escalated, incident.Failed)
}

func TestARestartedServiceMustFinishWarmingUp(t *testing.T) {
	r := leaking(t, sim.Spec{Type: "simple", StartTakes: 80 * time.Second}, func(*rig, *sim.Service) {})
	r.watch(time.Minute)
	r.newest(incident.Open, incident.Running)
	r.watch(time.Minute)
	r.newest(incident.Resolved, incident.Verified)
}

func TestAServerWithNoProbeMustListenAgain(t *testing.T) {
	r := newRig(t, "watched_services: [worker]\nprobes: []\nremediation_allowlist: {restart_services: [worker]}\nauto_remediate: true")
	worker := r.Run(sim.Spec{Name: "worker", Port: 9000, Type: "simple", StartTakes: 10 * time.Minute})
	r.watch(12 * time.Minute)
	worker.Kill()
	r.watch(8 * time.Minute)
	stuck := r.newest(incident.Escalated, incident.UnknownOutcome)
	contains(t, stuck.Fixes[0].Detail, "worker is running, but does not listen on 0.0.0.0:9000")

	r.watch(5 * time.Minute)
	r.newest(incident.Resolved, incident.UnknownOutcome)
	r.did("restart worker.service")
}

func TestAServiceNeedNotListenWhereOnlyItsJobDid(t *testing.T) {
	r := newRig(t, "watched_services: [worker]\nprobes: []\nremediation_allowlist: {restart_services: [worker]}\nauto_remediate: true")
	worker := r.Run(sim.Spec{Name: "worker"})
	r.watch(5 * time.Minute)
	worker.Main().Fork(sim.Program{Name: "job"}).Listen(9000)
	r.watch(2 * time.Minute)
	worker.Kill()
	r.watch(2 * time.Minute)
	r.newest(incident.Resolved, incident.Verified)
}

func TestAnUnrelatedProbeDoesNotHoldARecoveryUp(t *testing.T) {
	r := newRig(t, "watched_services: [worker]\nprobes: [{url: 'http://127.0.0.1/'}]\nremediation_allowlist: {restart_services: [worker]}")
	r.Run(sim.Spec{Name: "worker"}).Kill()
	r.watch(time.Minute)
	r.Redis.Stop()
	r.approve()
	r.newest(incident.Resolved, incident.Verified)
}

func TestAnApprovalDoesNotUndoALaterMask(t *testing.T) {
	r := awaiting(t, shopSettings, killRedis)
	shown := r.incidents()[0].Waiting().Fingerprint()
	r.Redis.Mask()
	_, err := r.engine.Approve(r.ctx, api.Answer{ID: "INC-1", Shown: shown})
	isProblem(t, err, api.NotNow, "masked")
	r.did()
	r.watch(time.Minute)
	contains(t, r.newest(incident.AwaitingApproval, incident.Expired, incident.Waiting).Next, "masked it")
}

func TestAWaitingRequestOutlastsAPackageUpgrade(t *testing.T) {
	upgrading := func(r *rig, what string) { r.Set(func(f *sim.Facts) { f.Maintenance = what }) }
	r := awaiting(t, shopSettings, killRedis)
	upgrading(r, "a package upgrade")
	r.watch(10 * time.Minute)
	r.newest(incident.AwaitingApproval, incident.Waiting)
	upgrading(r, "")
	r.approve()
	r.newest(incident.Resolved, incident.Verified)

	r = awaiting(t, shopSettings, killRedis)
	upgrading(r, "a package upgrade")
	_, err := r.engine.Approve(r.ctx, api.Answer{ID: "INC-1"})
	isProblem(t, err, api.NotNow, "a package upgrade is under way, so nothing was done")
	r.did()
	r.watch(time.Minute)
	r.approve()
	r.newest(incident.Resolved, incident.Expired, incident.Verified)
}

func TestADenialIsNotAnsweredWithAHarsherFix(t *testing.T) {
	r := newRig(t, `
probes: [{url: "https://127.0.0.1:8443/"}]
remediation_allowlist: {restart_services: [front], reload_services: [front]}
auto_remediate: true
ask_first: [reload_service]`)
	const file = "/etc/front/site.pem"
	r.WriteCertificate(file, "shop.example", r.Now().Add(-time.Hour), r.Now().Add(time.Minute))
	r.Run(sim.Spec{Name: "front", Port: 8443, Certificate: file})
	r.WriteCertificate(file, "shop.example", r.Now(), r.Now().Add(time.Hour))
	r.watch(3 * time.Minute)
	r.newest(incident.AwaitingApproval, incident.Waiting)
	must(r.engine.Deny(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.watch(5 * time.Minute)
	r.did()
	contains(t, r.newest(incident.AwaitingApproval, incident.Denied, incident.Waiting).Next, "restart_service", "denied")
}
