package engine_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

// newInquiry has an incident whose plan may run unattended, and no watchdog yet.
func newInquiry(t *testing.T, settings string) *rig {
	r := newRig(t, settings)
	r.Redis.Kill()
	must(r.engine.Diagnose(r.ctx, api.DiagnoseRequest{}))(t)
	return r
}

func (r *rig) poll() string {
	r.t.Helper()
	return r.result("get_logs", "a line")
}

func (r *rig) result(tool, text string) string {
	r.t.Helper()
	r.Advance(time.Second)
	return must(r.engine.RecordToolCall(r.ctx, api.ToolCall{Tool: tool, Result: text}))(r.t).EvidenceID
}

func (r *rig) tryEntry(kind incident.EntryKind, text, evidence string) (*incident.Incident, error) {
	request := api.FindingRequest{IncidentID: "INC-1", Kind: kind, Text: text, Evidence: evidence}
	request.Plan = incident.PlanID(must(r.engine.Incident(r.ctx, first))(r.t).Inquiry.Review.Steps)
	return r.engine.RecordFinding(r.ctx, request)
}

func (r *rig) entry(kind incident.EntryKind, text, evidence string) *incident.Incident {
	r.t.Helper()
	return must(r.tryEntry(kind, text, evidence))(r.t)
}

func (r *rig) refusesEntry(kind incident.EntryKind, evidence string, problem api.ProblemKind, part string) {
	r.t.Helper()
	before := must(r.engine.Incident(r.ctx, first))(r.t).Revision
	_, err := r.tryEntry(kind, "a refused entry", evidence)
	isProblem(r.t, err, problem, part)
	if must(r.engine.Incident(r.ctx, first))(r.t).Revision != before {
		r.t.Error("a refused entry was stored")
	}
}

func (r *rig) applyGives(want api.Decision, reason string) {
	r.t.Helper()
	if got := must(r.engine.ApplyFix(r.ctx, api.FixRequest{IncidentID: "INC-1"}))(r.t).Verdict; got.Decision != want {
		r.t.Fatalf("apply gave %+v, want %s", got, want)
	} else {
		contains(r.t, got.Reason, reason)
	}
}

func TestAHealthyHostGetsNoEvidenceAndNoHistory(t *testing.T) {
	r := newRigOnDisk(t, unattended)
	if id := r.poll(); id != "" {
		t.Errorf("got the id %s with no incident to cite it for", id)
	}
	for _, dir := range []string{r.stateDir, r.runtimeDir} {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s was created", dir)
		}
	}
}

func TestAClaimNeedsRealEvidence(t *testing.T) {
	r := newInquiry(t, unattended)
	early := r.poll()
	r.refusesEntry(incident.ObservationEntry, early, api.BadRequest, "no open round")
	r.entry(incident.OpenEntry, "why?", "")
	r.refusesEntry(incident.CauseEntry, "", api.BadRequest, "needs evidence")
	r.refusesEntry(incident.CauseEntry, early+", ev-abcd2345", api.BadRequest, `"ev-abcd2345" is not evidence`)
	r.refusesEntry(incident.OutsideEntry, "", api.BadRequest, "needs a source")
	r.refusesEntry(incident.ConfirmEntry, early, api.BadRequest, "no cause to judge")
	read := must(r.engine.RecordFinding(r.ctx, api.FindingRequest{IncidentID: "INC-1", Kind: incident.OutsideEntry, Text: "a known bug", Source: "the manual"}))(t)
	outside := read.Inquiry.Entries[1].Cites[0]
	r.refusesEntry(incident.CauseEntry, outside, api.BadRequest, "outside evidence alone")

	// Another process takes over, as after an interruption.
	unused := r.poll()
	r.start()
	r.Advance(time.Second)
	for range 2 {
		r.entry(incident.CauseEntry, "redis has that bug", "e1 "+early+","+outside)
	}
	r.refusesEntry(incident.CauseEntry, early, api.BadRequest, "has a cause already")
	r.refusesEntry(incident.ConfirmEntry, early+" "+unused, api.BadRequest, "from after the cause")
	i := r.entry(incident.ConfirmEntry, "it survived", r.poll())
	if i.Status != incident.Escalated || i.Cause.Culprit != "redis-server.service" || len(i.Inquiry.Entries) != 4 {
		t.Errorf("a confirmed claim changed the engine's own record, or a repeat was stored: %+v", i)
	}
	contains(t, render.Incident(i), "investigation confirmed in round 1", "redis has that bug", early+", from get_logs", "outside, unchecked: the manual")
}

func TestEvidenceIsBoundedAndEndsWithItsIncident(t *testing.T) {
	r := newInquiry(t, unattended)
	forgotten, cited := r.poll(), r.poll()
	r.entry(incident.OpenEntry, "why?", "")
	r.entry(incident.ObservationEntry, "seen", cited)
	r.Advance(incident.RoundLife)
	var newest string
	for range 2 * incident.CallBudget {
		newest = r.poll()
	}
	r.refusesEntry(incident.ObservationEntry, forgotten, api.BadRequest, "too old")
	if i := r.entry(incident.ObservationEntry, "seen again", cited); i.Inquiry.Calls != 0 {
		t.Errorf("%d calls were counted against a round that nobody worked on", i.Inquiry.Calls)
	}

	r.watch(2 * time.Minute)
	r.Gateway.Kill()
	must(r.engine.Diagnose(r.ctx, api.DiagnoseRequest{}))(t)
	_, err := r.engine.RecordFinding(r.ctx, api.FindingRequest{IncidentID: "INC-2", Kind: incident.OpenEntry, Text: "why?", Evidence: newest})
	isProblem(t, err, api.BadRequest, "not evidence for INC-2")
}

func TestThreeRejectedRoundsBlock(t *testing.T) {
	r := newRig(t, unattended)
	r.Gateway.Break(1, "it will not say why")
	r.Gateway.Kill()
	r.watch(4 * time.Minute)
	r.entry(incident.OpenEntry, "why?", "")
	r.entry(incident.RuledOutEntry, "memory is at 20%", r.poll())
	var i *incident.Incident
	for n := range incident.MostRounds {
		r.entry(incident.CauseEntry, fmt.Sprint("guess ", n), r.poll())
		i = r.entry(incident.RejectEntry, fmt.Sprint("not guess ", n), r.poll())
	}
	contains(t, i.Next, "blocked: 3 rounds", "Ruled out: memory is at 20%; not guess 0; not guess 1; not guess 2.")
	r.refusesEntry(incident.OpenEntry, "", api.Forbidden, "hermes-sre retry INC-1")
	r.watch(time.Minute)
	i = r.incidents()[0]
	if i.Status != incident.Escalated {
		t.Fatalf("%s is %s", i.ID, i.Status)
	}
	contains(t, i.Next, "blocked: 3 rounds")

	must(r.engine.Retry(r.ctx, first))(t)
	contains(t, render.Incident(r.entry(incident.OpenEntry, "once more", "")), "under way in round 1", "memory is at 20%")
}

func TestASpentBudgetBlocks(t *testing.T) {
	r := newInquiry(t, unattended)
	r.entry(incident.OpenEntry, "why?", "")
	must(r.engine.RecordToolCall(r.ctx, api.ToolCall{Tool: "get_incident", IncidentID: "INC-7"}))(t)
	for n := 1; n <= incident.CallBudget; n++ {
		if spent := must(r.engine.RecordToolCall(r.ctx, api.ToolCall{Tool: "get_logs"}))(t).Spent; (len(spent) == 1) != (n == incident.CallBudget) {
			t.Fatalf("call %d spent %v", n, spent)
		}
	}
	contains(t, r.newest(incident.Escalated).Next, "blocked: its 120 tool calls are spent")
	r.refusesEntry(incident.ReviewEntry, "", api.Forbidden, "are spent")
	r.watch(2 * time.Minute)
	r.newest(incident.Resolved, incident.Verified)
}

func TestAnOpenRoundHoldsOnlyAnAgentAndNotForEver(t *testing.T) {
	for _, kind := range []incident.EntryKind{incident.OpenEntry, incident.ReviewEntry} {
		r := newInquiry(t, unattended)
		r.entry(kind, "first look", "")
		r.applyGives(api.Hold, "round 1 of a")
		r.did()
		r.Advance(incident.RoundLife)
		r.applyGives(api.Run, "")
	}

	r := newInquiry(t, unattended)
	r.entry(incident.OpenEntry, "why?", "")
	r.watch(time.Minute)
	r.newest(incident.Resolved, incident.Verified)

	r = newInquiry(t, shopSettings)
	r.applyGives(api.Ask, "")
	r.entry(incident.ReviewEntry, "is it safe?", "")
	must(r.engine.Approve(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.did(restartRedis)
}

func TestAgreementAllowsNothing(t *testing.T) {
	r := newInquiry(t, shopSettings)
	for _, target := range []string{"gateway", "cron"} {
		fix := api.FixRequest{IncidentID: "INC-1", Action: incident.RestartService, Target: target}
		must(r.engine.RecordFinding(r.ctx, api.FindingRequest{IncidentID: "INC-1", Kind: incident.ReviewEntry, Text: "mild", Action: fix.Action, Target: target}))(t)
		r.refusesEntry(incident.BriefEntry, "", api.BadRequest, "no verdict")
		r.entry(incident.AgreeEntry, "safe", r.poll())
		if stage := r.entry(incident.BriefEntry, "restart "+target, "").Inquiry.Review.Stage; stage != incident.Agreed {
			t.Errorf("the review is %s", stage)
		}
		result := must(r.engine.ApplyFix(r.ctx, fix))(t)
		if shown := render.Review(result.Incident); (len(shown) == 1) != (target == "gateway") {
			t.Errorf("after a review of %s, the approver of the gateway's restart is shown %q", target, shown)
		}
	}
	r.newest(incident.AwaitingApproval, incident.Waiting)
	r.did()
}

func TestDissentSendsThePlanToAPerson(t *testing.T) {
	r := newInquiry(t, unattended)
	r.entry(incident.ReviewEntry, "the engine's plan", "")
	_, err := r.engine.RecordFinding(r.ctx, api.FindingRequest{IncidentID: "INC-1", Kind: incident.AgreeEntry, Text: "safe", Evidence: "e1", Plan: "plan-00000000"})
	isProblem(t, err, api.BadRequest, "the plan under review is")
	contains(t, r.entry(incident.DissentEntry, "it loses the queue", r.poll()).Next, "A person must decide", "it loses the queue")
	for n := range 2 {
		r.entry(incident.ReviewEntry, fmt.Sprint("again ", n), "")
		r.entry(incident.AgreeEntry, "safe after all", r.poll())
	}
	r.refusesEntry(incident.ReviewEntry, "", api.Forbidden, "3 rounds of review")
	r.entry(incident.BriefEntry, "it is disputed", "")

	r.watch(time.Minute)
	r.applyGives(api.Ask, "dissent")
	r.did()
	contains(t, fmt.Sprint(render.Review(r.newest(incident.AwaitingApproval, incident.Waiting))), "(disputed;", "Dissent: it loses the queue")
	must(r.engine.Approve(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.did(restartRedis)
}

func TestAVerdictOnAPlanThatHasMovedOnIsVoid(t *testing.T) {
	r := newInquiry(t, shopSettings)
	r.applyGives(api.Ask, "")
	r.entry(incident.ReviewEntry, "the waiting plan", "")
	must(r.engine.Deny(r.ctx, api.Answer{ID: "INC-1"}))(t)
	r.refusesEntry(incident.AgreeEntry, "e1", api.BadRequest, "no longer what the engine proposes")
	if r.entry(incident.BriefEntry, "overtaken", "").Inquiry.Unfinished() {
		t.Error("the round cannot be ended")
	}
}

func TestDissentCallsOffAnAnnouncedFix(t *testing.T) {
	r, board := newRig(t, unattended+"announce_first: [restart_service]"), &noticeBoard{}
	r.options.Announcer = board
	r.start()
	r.Redis.Kill()
	r.watch(time.Minute)
	board.at = r.Now()
	r.entry(incident.ReviewEntry, "the announced plan", "")
	r.entry(incident.DissentEntry, "it loses the queue", "e1")
	r.watch(2 * time.Minute)
	contains(t, r.newest(incident.AwaitingApproval, incident.Waiting).Next, "met dissent")
	r.did()
}
