package engine_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

func TestAConfirmedCauseReplacesTheSkillOnceItsWordsAreApproved(t *testing.T) {
	r := newRigOnDisk(t, unattended)
	r.Gateway.Kill()
	r.watch(2 * time.Minute)
	path, text := r.onlySkill()
	if err := os.WriteFile(path, []byte(text+"\nCall Sam.\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	const remedy = "Set Restart=on-failure, and drop the job."
	claim := r.confirm(api.FindingRequest{Text: trueCause, Culprit: "gateway", Remedy: remedy}).Claimed()
	path, text = r.onlySkill()
	contains(t, path+text, "-confirmed-", ": a confirmed cause", "once a person has approved", "Call Sam.")
	for _, stale := range []string{"cleanup", "drop the job", "gateway-down", "A signal ended", "Restart="} {
		if strings.Contains(path+text, stale) {
			t.Errorf("%q is in:\n%s", stale, text)
		}
	}

	must(r.engine.ApproveCause(r.ctx, api.Answer{ID: "INC-1", Shown: claim.Fingerprint()}))(t)
	_, text = r.onlySkill()
	contains(t, text, "found by `tester`", trueCause, remedy, "`Restart=no`", "Call Sam.")

	must(r.engine.RejectCause(r.ctx, api.Answer{ID: "INC-1"}))(t)
	if path, text = r.onlySkill(); !strings.Contains(path, "prevent-gateway-down") || strings.Contains(text, "cleanup") {
		t.Errorf("after the cause was rejected, %s has:\n%s", path, text)
	}
}

func TestAFixThatFailedIsNotRunForAFaultThatLooksLikeAConfirmedOne(t *testing.T) {
	r := newRig(t, unattended)
	r.Gateway.Break(1, "FATAL cannot go on")
	r.Gateway.Kill()
	r.watch(5 * time.Minute)
	r.newest(incident.Escalated, incident.Failed)
	r.confirm(api.FindingRequest{Text: trueCause})
	r.Gateway.Mend()
	r.Gateway.Restart()
	r.watch(2 * time.Minute)
	path, text := r.onlySkill()
	if err := os.WriteFile(path, []byte(text+"- Call Sam.\n"), 0o644); err != nil {
		t.Fatal(err)
	}

	r.Gateway.Break(1, "FATAL cannot go on")
	r.Gateway.Kill()
	r.watch(5 * time.Minute)
	i := r.newest(incident.AwaitingApproval, incident.Waiting)
	r.did(restartGateway)
	contains(t, i.Next, "looks like INC-1", "1 failed")
	if lesson := i.Lesson; lesson.Cause != trueCause || lesson.Note != "Call Sam." || i.Confirmed != nil {
		t.Errorf("the lesson is %+v", lesson)
	}
	diagnosis := render.Diagnosis(must(r.engine.Diagnose(r.ctx, api.DiagnoseRequest{}))(t))
	contains(t, strings.Join(strings.Fields(diagnosis), " "),
		"confirmed then (found by tester, not yet approved by a person): "+trueCause, "The owner's note: Call Sam.")

	r.Gateway.Mend()
	r.Gateway.Restart()
	r.watch(2 * time.Minute)
	_, text = r.onlySkill()
	contains(t, text, "Seen 2 times", "The engine takes it for `")
}

func TestARelapseIsTakenBackWhenTheLaterFaultHasAnotherCause(t *testing.T) {
	r := newRig(t, unattended+"ask_first: [restart_service]")
	r.Gateway.Kill()
	r.watch(time.Minute)
	must(r.engine.Approve(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.watch(2 * time.Minute)
	r.Gateway.Kill()
	r.watch(time.Minute)
	before := r.incidents()[1].Fixes[0].Outcome
	must(r.engine.SetCause(r.ctx, api.CauseRequest{ID: "INC-2", Summary: "Sam killed it to test the page."}))(t)
	r.watch(time.Minute)
	if after := r.incidents()[1].Fixes[0].Outcome; before != incident.Relapsed || after != incident.Verified {
		t.Errorf("the first fix was %s, and is %s", before, after)
	}
}

func TestTheSkillOfAConfirmedCauseGoesByTheSymptomAndTheTrueCulprit(t *testing.T) {
	r := newRigOnDisk(t, unattended)
	r.Gateway.Kill()
	r.watch(2 * time.Minute)
	changes, config := r.result("get_changes", "nothing has changed"), r.result("read_config", "kill gateway")
	must(r.engine.RecordFinding(r.ctx, api.FindingRequest{
		IncidentID: "INC-1", Kind: incident.CauseEntry, Text: trueCause, Culprit: "cleanup.service", Evidence: config + "," + changes,
	}))(t)
	claim := r.entry(incident.ConfirmEntry, "it holds", r.poll()).Claimed()
	path, text := r.onlySkill()
	contains(t, path+text, "/prevent-probe-failed-confirmed-", `description: "Use when 127.0.0.1 fails, as in INC-1."`)

	must(r.engine.ApproveCause(r.ctx, api.Answer{ID: "INC-1", Shown: claim.Fingerprint()}))(t)
	path, text = r.onlySkill()
	contains(t, path, "/prevent-cleanup-confirmed-")
	contains(t, text, "name: prevent-cleanup-confirmed-", `description: "Use when 127.0.0.1 fails; cause: cleanup"`,
		"does not apply.\n- Whatever it answers, look for the confirmed cause itself", "cited `read_config`, `get_changes`, to show it or")
	lacks(t, text, "signs of a true", "probe-failed")

	long := strings.Repeat("a `long` story ", 12)
	must(r.engine.SetCause(r.ctx, api.CauseRequest{ID: "INC-1", Summary: long}))(t)
	_, text = r.onlySkill()
	contains(t, text, `description: "Use when 127.0.0.1 fails; cause: a 'long' story a 'long' st…"`)
}
