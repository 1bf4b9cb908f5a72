package engine_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

const trueCause = "the gateway's cleanup job kills redis"

// claim records a cause of the first incident, on a result from just before.
func (r *rig) claim(request api.FindingRequest) (*incident.Incident, error) {
	request.IncidentID, request.Kind, request.Evidence = "INC-1", incident.CauseEntry, r.poll()
	return r.engine.RecordFinding(r.ctx, request)
}

func (r *rig) confirm(request api.FindingRequest) *incident.Incident {
	r.t.Helper()
	must(r.claim(request))(r.t)
	return r.entry(incident.ConfirmEntry, "a second look agrees", r.poll())
}

func (r *rig) restart(unit string) api.Verdict {
	r.t.Helper()
	return must(r.engine.ApplyFix(r.ctx, api.FixRequest{IncidentID: "INC-1", Action: incident.RestartService, Target: unit}))(r.t).Verdict
}

func TestAConfirmedCauseWithdrawsThePlanSoThatAnotherFixCanBeAskedFor(t *testing.T) {
	r := newRig(t, shopSettings)
	r.Redis.Kill()
	r.watch(time.Minute)
	before := r.newest(incident.AwaitingApproval, incident.Waiting)
	r.confirm(api.FindingRequest{Text: trueCause, Culprit: "cleanup", Remedy: "Drop the job."})
	_, err := r.engine.Approve(r.ctx, api.Answer{ID: "INC-1", Shown: before.Waiting().Fingerprint()})
	isProblem(t, err, api.NotNow, "no fix waiting")

	r.start()
	r.watch(5 * time.Minute)
	i := r.newest(incident.Escalated, incident.Expired)
	if c := i.RootCause(); c.Summary != trueCause || c.FoundBy != "tester" || c.Trusted() || len(c.Evidence) != 1 || len(i.Plan) > 0 {
		t.Errorf("after more polls the cause is %+v, and the plan %v", c, i.Plan)
	}
	if i.Cause.Summary != before.Cause.Summary || i.Headline() != before.Headline() {
		t.Errorf("the engine's own finding has changed: %+v", i.Finding)
	}
	contains(t, render.Incident(i), trueCause+" (found by tester, not yet approved", before.Cause.Summary, "Drop the job.", "is withdrawn")
	if found := must(r.engine.Incidents(r.ctx, api.IncidentQuery{Text: "cleanup"}))(t).Incidents; len(found) != 1 {
		t.Error("a search does not find the confirmed cause")
	}

	_, err = r.engine.ApplyFix(r.ctx, api.FixRequest{IncidentID: "INC-1"})
	isProblem(t, err, api.NotNow, "is withdrawn")
	if verdict := r.restart("cron"); verdict.Decision != api.Refuse {
		t.Errorf("a fix that is not on the allow-list got %+v", verdict)
	}
	if verdict := r.restart("gateway"); verdict.Decision != api.Ask {
		t.Errorf("the fix for the confirmed cause got %+v", verdict)
	}
	r.watch(time.Minute)
	r.did()
	must(r.engine.Approve(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.did("restart gateway.service")
}

func TestAWithdrawnStepRunsOnlyIfItIsNamedAndApproved(t *testing.T) {
	r := newInquiry(t, unattended)
	r.confirm(api.FindingRequest{Text: trueCause})
	r.confirm(api.FindingRequest{Text: "the engine was right after all", Agrees: true})
	r.watch(time.Minute)
	r.newest(incident.Escalated)
	if verdict := r.restart("redis-server"); verdict.Decision != api.Ask || verdict.Reason != incident.OverruledReason {
		t.Errorf("got %+v", verdict)
	}
	r.watch(time.Minute)
	r.did()
	must(r.engine.Approve(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.watch(time.Minute)
	if i := r.newest(incident.Resolved, incident.Verified); i.Fixes[0].OffPlan {
		t.Error("the engine's own step counts as one from outside its plan")
	}
}

func TestAPlanThatTheEngineMakesLaterIsSetAsideToo(t *testing.T) {
	r := newRig(t, unattended)
	r.Gateway.FailRequests(503)
	r.watch(time.Minute)
	if i := r.newest(incident.Escalated); len(i.Plan) > 0 {
		t.Fatalf("the engine has the plan %v already", i.Plan)
	}
	r.confirm(api.FindingRequest{Text: "a feature flag is off"})
	r.Gateway.Kill()
	r.watch(2 * time.Minute)
	contains(t, r.newest(incident.Escalated).Next, "restart_service gateway.service is withdrawn")

	must(r.engine.Retry(r.ctx, first))(t)
	r.watch(time.Minute)
	r.newest(incident.AwaitingApproval, incident.Waiting)
}

func TestACauseThatAgreesLeavesThePlan(t *testing.T) {
	r := newInquiry(t, unattended)
	i := r.confirm(api.FindingRequest{Text: "somebody killed redis by hand", Agrees: true})
	if c := i.RootCause(); i.Overruled() || c.Kind != i.Cause.Kind || c.Culprit != i.Cause.Culprit || c.FoundBy == "" {
		t.Errorf("the cause is %+v", c)
	}
	r.watch(time.Minute)
	r.newest(incident.Resolved, incident.Verified)
}

func TestAConfirmedCauseCallsOffAnAnnouncedFixUntilAPersonRejectsIt(t *testing.T) {
	r, board := newRig(t, unattended+"announce_first: [restart_service]"), &noticeBoard{}
	r.options.Announcer = board
	r.start()
	r.Redis.Kill()
	r.watch(time.Minute)
	board.at = r.Now()
	r.confirm(api.FindingRequest{Text: "a log line says that all is well"})
	r.watch(3 * time.Minute)
	r.did()

	must(r.engine.RejectCause(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.watch(3 * time.Minute)
	if i := r.newest(incident.Resolved, incident.Expired, incident.Verified); i.Confirmed != nil {
		t.Errorf("the cause is still %+v", i.Confirmed)
	}
}

func TestAPersonApprovesOnlyTheWordsThatTheySaw(t *testing.T) {
	r := newInquiry(t, shopSettings)
	seen := must(r.claim(api.FindingRequest{Text: trueCause, Remedy: "Drop the job."}))(t).Claimed().Fingerprint()
	r.entry(incident.RejectEntry, "that remedy is too mild", r.poll())
	swapped := must(r.claim(api.FindingRequest{Text: trueCause, Remedy: "Drop the database."}))(t).Claimed().Fingerprint()
	for _, shown := range []string{seen, ""} {
		_, err := r.engine.ApproveCause(r.ctx, api.Answer{ID: "INC-1", Shown: shown})
		isProblem(t, err, api.NotNow, "no longer the one that was shown")
	}
	i := must(r.engine.ApproveCause(r.ctx, api.Answer{ID: "INC-1", Shown: swapped}))(t)
	if !i.Overruled() || !i.RootCause().Trusted() || i.Inquiry.Unfinished() {
		t.Errorf("a person's approval did not confirm the claim: %+v", i)
	}

	must(r.claim(api.FindingRequest{Text: "it was the weather"}))(t)
	r.refusesEntry(incident.ConfirmEntry, r.poll(), api.Forbidden, "only a person can replace it")
}

func TestACauseThatIsConfirmedLateCorrectsTheReportsAndTheLesson(t *testing.T) {
	r := newRigOnDisk(t, unattended)
	r.Redis.Kill()
	r.watch(time.Minute + 10*time.Second)
	r.newest(incident.Resolved, incident.Verified)
	if r.poll() == "" {
		t.Error("no evidence can be gathered just after the end")
	}
	r.Advance(3 * time.Hour)
	if r.poll() != "" {
		t.Error("a healthy host issues evidence")
	}
	r.refusesEntry(incident.ReviewEntry, "", api.NotNow, "resolved already")
	r.entry(incident.OpenEntry, "why was it killed?", "")
	r.confirm(api.FindingRequest{Text: "a cleanup job kills redis", Remedy: "Drop the job."})
	r.newest(incident.Resolved, incident.Verified)
	contains(t, string(must(os.ReadFile(r.stateDir+"/reports/INC-1.md"))(t)), "a cleanup job kills redis", "Drop the job", "found by tester")
	contains(t, render.Briefing(must(r.engine.Briefing(r.ctx, api.Nothing{}))(t)), "cleanup job kills redis")

	// The restart held, but it was for the wrong cause.
	r.Redis.Kill()
	r.watch(time.Minute)
	contains(t, r.newest(incident.AwaitingApproval, incident.Waiting).Next, "looks like INC-1")
}

// Two hosts go through the same moves, and only on one are causes confirmed.
func TestAConfirmedCauseNeverStartsAnUnattendedFix(t *testing.T) {
	unattendedFixes := func(r *rig) (steps []string) {
		for _, fix := range must(r.engine.Incident(r.ctx, first))(t).Ran() {
			steps = append(steps, fix.String())
		}
		return steps
	}
	rapid.Check(t, func(rt *rapid.T) {
		policies := []string{shopSettings, unattended, unattended, unattended + "ask_first: [restart_service]\n"}
		settings := rapid.SampledFrom(policies).Draw(rt, "settings")
		settings += "consecutive_breaches_required: 1\nverify_seconds: 2\nsettle_seconds: 6"
		told, untold := newInquiry(t, settings), newInquiry(t, settings)
		overruledAfter := -1
		for range 6 {
			unit := rapid.SampledFrom([]string{"redis-server", "gateway", "cron"}).Draw(rt, "unit")
			move, agrees := rapid.IntRange(0, 5).Draw(rt, "move"), rapid.Bool().Draw(rt, "agrees")
			for _, r := range []*rig{told, untold} {
				switch {
				case move == 0:
					r.watch(time.Second)
				case move == 1:
					_, _ = r.engine.ApplyFix(r.ctx, api.FixRequest{IncidentID: "INC-1", Action: incident.RestartService, Target: unit})
				case move == 2:
					_, _ = r.engine.Retry(r.ctx, first)
				case r == told:
					r.confirmAnyhow(api.FindingRequest{Text: "restart " + unit + " now", Culprit: unit + ".service", Agrees: agrees}, move == 3)
				}
			}
			if overruledAfter < 0 && must(told.engine.Incident(told.ctx, first))(t).Overruled() {
				overruledAfter = len(unattendedFixes(told))
			}
		}
		told.watch(time.Second)
		untold.watch(time.Second)
		ran, anyway := unattendedFixes(told), unattendedFixes(untold)
		if slices.ContainsFunc(ran, func(step string) bool { return !slices.Contains(anyway, step) }) {
			rt.Fatalf("with confirmed causes %q ran, and without them only %q", ran, anyway)
		}
		if overruledAfter >= 0 && len(ran) > overruledAfter {
			rt.Fatalf("%q ran after the engine was overruled", ran[overruledAfter:])
		}
	})
}

// confirmAnyhow has a claim confirmed by a person or by a second look, as far as the rounds allow.
func (r *rig) confirmAnyhow(request api.FindingRequest, byPerson bool) {
	switch i, err := r.claim(request); {
	case err != nil:
	case byPerson:
		must(r.engine.ApproveCause(r.ctx, api.Answer{ID: i.ID, Shown: i.Claimed().Fingerprint()}))(r.t)
	default:
		_, _ = r.tryEntry(incident.ConfirmEntry, "it holds", r.poll())
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestAPostmortemKeepsTheDecidingLinesAndMarksWhatWasOverruled(t *testing.T) {
	r := newInquiry(t, shopSettings)
	const deciding = "cleanup[88]: job sends SIGKILL to 412"
	noise := strings.Repeat("gateway[7]: served a page\nredis[412]: saved to disk\n", 60)
	log, other := r.result("get_logs", noise+deciding+"\n"+noise), r.poll()
	r.entry(incident.OpenEntry, "why?", "")
	r.entry(incident.RuledOutEntry, "the disk is fine, as it saved", log)
	r.entry(incident.CauseEntry, trueCause, other+","+log)
	i := r.entry(incident.ConfirmEntry, "it holds", r.poll())
	i.Cause.RuledOut = []string{"a job"}
	contains(t, must(render.Postmortem(i))(t), deciding, "(cites "+other+", "+log+")",
		"for the engine's overruled diagnosis", "ruled these out, but its diagnosis was overruled")
	contains(t, render.Incident(i), deciding, "Evidence (the engine's, overruled):", "Ruled out (the engine's, overruled):")
	if kept := i.Confirmed.Evidence; kept[0].ID != other || len(kept[1].Text) > 800 {
		t.Errorf("the evidence is %+v", kept)
	}
}

func TestTheEnginesAdviceIsNotRepeatedWhileAnotherCauseIsClaimed(t *testing.T) {
	r := newRig(t, unattended)
	r.Gateway.Break(1, "FATAL /etc/gateway/gateway.conf:3: syntax error")
	r.Gateway.Restart()
	r.watch(time.Minute)
	diagnosis := func() string { return render.Diagnosis(must(r.engine.Diagnose(r.ctx, api.DiagnoseRequest{}))(t)) }
	const next = "There is no automatic fix"
	hint := r.newest(incident.Escalated).Cause.Remedy
	if text := diagnosis(); strings.Count(text, hint) != 1 || !strings.Contains(text, next) {
		t.Errorf("want the advice %q once in:\n%s", hint, text)
	}
	lacks(t, render.Recorded(must(r.claim(api.FindingRequest{Text: trueCause}))(t))+diagnosis(), hint, next)
	r.entry(incident.RejectEntry, "there is no such job", r.poll())
	contains(t, diagnosis(), hint, next)
}
