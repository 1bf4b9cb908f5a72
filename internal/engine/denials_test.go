package engine_test

import (
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
)

func TestALastingDenialKeepsOneFixFromOneCauseUntilItIsLifted(t *testing.T) {
	r := newRig(t, unattended)
	r.Redis.Kill()
	r.watch(2 * time.Minute)
	r.newest(incident.Resolved, incident.Verified)
	for range 2 {
		must(r.engine.DenyAlways(r.ctx, api.Answer{ID: "INC-1"}))(t)
	}
	if denials := must(r.engine.Denials(r.ctx, api.Nothing{}))(t); len(denials) != 1 {
		t.Fatalf("the denials are %+v", denials)
	}

	r.Gateway.Kill()
	r.watch(2 * time.Minute)
	r.newest(incident.Resolved, incident.Verified)

	r.Advance(2 * time.Hour)
	r.Redis.Kill()
	const why = "denied for this cause by tester"
	contains(t, must(r.engine.Check(r.ctx, api.Nothing{}))(t).Findings[0].Verdicts[0].Reason, why)
	must(r.engine.Diagnose(r.ctx, api.DiagnoseRequest{}))(t)
	must(r.engine.Retry(r.ctx, api.IncidentRef{ID: "INC-3"}))(t)
	if verdict := must(r.engine.ApplyFix(r.ctx, api.FixRequest{IncidentID: "INC-3"}))(t).Verdict; verdict.Decision != api.Refuse {
		t.Errorf("asking for it gave %+v", verdict)
	}
	must(r.engine.Close(r.ctx, api.CloseRequest{ID: "INC-3", Reason: "later"}))(t)
	r.watch(2 * time.Minute)
	contains(t, r.newest(incident.Escalated, incident.Denied).Next, why, "hermes-sre deny lift INC-1")
	r.did(restartRedis, "restart gateway.service")

	_, err := r.engine.LiftDenials(r.ctx, api.LiftRequest{ID: "INC-1", Action: incident.CleanLogs})
	isProblem(t, err, api.NotFound, "deny list")
	must(r.engine.LiftDenials(r.ctx, api.LiftRequest{ID: "inc-1"}))(t)
	r.watch(2 * time.Minute)
	r.newest(incident.Resolved, incident.Denied, incident.Verified)
}

func TestALastingDenialLeavesTheFixToOtherCauses(t *testing.T) {
	r := newRig(t, shopSettings)
	r.Gateway.Kill()
	r.watch(time.Minute)
	must(r.engine.DenyAlways(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.newest(incident.Escalated, incident.Denied)
	r.Gateway.Restart()
	r.watch(2 * time.Minute)

	r.Gateway.Stop()
	r.watch(time.Minute)
	r.newest(incident.AwaitingApproval, incident.Waiting)
}

func TestASilencedIncidentWaitsForAPersonAndNoOtherDoes(t *testing.T) {
	r := newInquiry(t, unattended)
	_, err := r.engine.SilenceIncident(r.ctx, api.IncidentSilenceRequest{ID: "INC-1", Seconds: (4*time.Hour + time.Second).Seconds()})
	isProblem(t, err, api.BadRequest, "4 h")
	must(r.engine.SilenceIncident(r.ctx, api.IncidentSilenceRequest{ID: "INC-1", Seconds: (4 * time.Hour).Seconds()}))(t)
	r.watch(time.Minute)
	contains(t, r.newest(incident.AwaitingApproval, incident.Waiting).Next, "tester has silenced the incident")
	must(r.engine.Approve(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.watch(2 * time.Minute)

	r.Gateway.Kill()
	r.watch(2 * time.Minute)
	r.did(restartRedis, "restart gateway.service")
}

func TestASilenceOfAGroupCoversItsMembers(t *testing.T) {
	r := newRig(t, unattended)
	for group, member := range map[string]string{"backend": "stores.service", "stores": r.Redis.Name()} {
		r.Install(sim.Spec{Name: group, Type: "oneshot"}).Set(func(u *host.Unit) { u.Members = []string{member} })
	}
	must(r.engine.Silence(r.ctx, api.SilenceRequest{Subject: "backend", Seconds: 600}))(t)
	r.Redis.Kill()
	r.watch(2 * time.Minute)
	contains(t, r.newest(incident.Open).Next, "silenced backend")
}

func TestAnIncidentIsSilencedByItsIDInEitherCase(t *testing.T) {
	r := newInquiry(t, unattended)
	if silence := must(r.engine.Silence(r.ctx, api.SilenceRequest{Subject: "inc-1", Seconds: 600}))(t); !silence.Holds(r.incidents()[0]) {
		t.Errorf("the silence is %+v", silence)
	}
}
