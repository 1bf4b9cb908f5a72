package mcp

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"hermes-sre/internal/incident"
)

var evidenceID = regexp.MustCompile(`\nEvidence id: (ev-\w{8})\nNext: `)

func (r *rig) evidence(name, arguments string) string {
	r.t.Helper()
	match := evidenceID.FindStringSubmatch(r.call(name, arguments))
	if match == nil {
		r.t.Fatalf("the result of %s has no evidence id", name)
	}
	return match[1]
}

func finding(kind, evidence string) string {
	return fmt.Sprintf(`{"incident_id": "INC-1", "kind": %q, "text": "redis was killed", "evidence": %q}`, kind, evidence)
}

func TestAnInvestigationResumesInAnotherConversation(t *testing.T) {
	r := newRig(t)
	if evidenceID.MatchString(r.call("check_health", "")) {
		t.Error("a healthy host issued evidence")
	}
	r.Redis.Kill()
	diagnosed := r.evidence("diagnose", "")
	if evidenceID.MatchString(r.call("record_finding", finding("open", ""), "under way in round 1 of 3")) {
		t.Error("a model's own words became evidence")
	}
	r.call("record_finding", finding("cause", "ev-abcd2345"), "did nothing.*is not evidence")
	claim := finding("cause", diagnosed+","+r.evidence("get_logs", `{"unit": "redis-server"}`))
	r.call("record_finding", strings.Replace(claim, "{", `{"agrees": true, `, 1), "Next: make a call that could refute")

	next := &rig{Shop: r.Shop, t: t, engine: r.engine}
	next.connect(next.engine)
	next.call("apply_fix", `{"incident_id": "INC-1"}`, "round 1 of an investigation is open", "Next: make a call that could refute")
	next.call("diagnose", "", "investigation under way in round 1", `claim +redis was killed \(cites ev-`, "calls +5 of 120", "Next: make a call")
	next.call("get_incident", `{"incident_id": "INC-1"}`, "round 1, cause: redis was killed", diagnosed+", from diagnose")
	next.call("record_finding", finding("confirm", next.evidence("inspect_service", `{"unit": "redis-server"}`)),
		"confirmed in round 1", "Next: call plan_fix.*approve_cause")
	next.call("apply_fix", `{"incident_id": "INC-1"}`, "not yet verified")
	next.call("write_postmortem", `{"incident_id": "INC-1"}`, `Confirmed cause \(found by .*redis was killed`, "Agents.*not measurement")
}

func TestTheLastCallOfTheBudgetSaysStop(t *testing.T) {
	r := newRig(t)
	r.Redis.Kill()
	r.call("diagnose", "")
	r.call("record_finding", finding("open", ""))
	for range incident.CallBudget - 2 {
		r.try("get_logs", `{"lines": "many"}`)
	}
	r.call("get_metrics", "", "Next: stop. The tool calls for INC-1 are spent")
	r.call("get_incident", `{"incident_id": "INC-1"}`, "is escalated", "investigation blocked")
}

func TestARepeatedFailureIsToldToStop(t *testing.T) {
	r := newRig(t)
	const stop = "Next: stop. This same call has now failed 2 times.*Do this instead: "
	if strings.Contains(r.call("get_incident", `{"incident_id": "INC-1", "full": true}`), "stop.") {
		t.Error("the first failure was told to stop")
	}
	r.call("get_incident", `{"full": true, "incident_id": "INC-1"}`, stop+"call diagnose")
	r.Redis.Kill()
	r.call("diagnose", "")
	r.call("get_incident", `{"full": true, "incident_id": "INC-1"}`, "Next: call plan_fix")

	const refused = `{"incident_id": "INC-1", "action": "restart_service", "target": "nginx"}`
	r.call("apply_fix", refused, "Next: seek no other way")
	r.call("apply_fix", refused, stop+"seek no other way")
}
