package mcp

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host/hosttest"
)

// chatWith connects a client that puts questions to a person.
func (r *rig) chatWith(asked person) {
	connection := transport.NewInProcessTransportWithOptions(newServer(r.engine, nil, "test"), transport.WithElicitationHandler(asked))
	r.start(client.NewClient(connection, client.WithElicitationHandler(asked)))
}

func decide(decision string) string {
	return fmt.Sprintf(`{"incident_id": "INC-1", "decision": %q}`, decision)
}

func (r *rig) claimACause() {
	r.call("record_finding", `{"incident_id": "INC-1", "kind": "cause", "text": "a job\nkills redis", "culprit": "cleanup", `+
		`"remedy": "Drop the job.", "evidence": "e1"}`, "Next: .*request_decision with the decision approve_cause")
}

func TestADecisionNeedsThePersonsYes(t *testing.T) {
	for decision, test := range map[string]struct{ question, says, command string }{
		"acknowledge": {"acknowledge it", `acknowledged by \w+ \(chat\)`, "ack INC-1"},
		"deny":        {"deny restart_service redis-server.service", `was denied by \w+ \(chat\)`, "deny INC-1"},
		"deny_always": {"always deny restart_service redis-server.service when", "neither offered nor run", "deny INC-1 --always"},
		"silence":     {"silence it for 1 h", "is silenced until", "silence INC-1 --for 60m"},
		"approve_cause": {
			"approve this cause.*only if you see all 4 lines below.\nCause: a job kills redis\nCulprit: cleanup\nRemedy: Drop the job.\n.+$",
			`(?s)a job kills redis \(found by .*approved by \w+ \(chat\).*Next: .*an action and a target`, "cause approve INC-1",
		},
	} {
		t.Run(decision, func(t *testing.T) {
			r, answer := newShop(t, askFirst), mcp.ElicitationResponseActionDecline
			r.chatWith(func(message string) mcp.ElicitationResponseAction {
				if !regexp.MustCompile("^INC-1 on web1: " + test.question).MatchString(message) {
					t.Errorf("the person was shown %q", message)
				}
				return answer
			})
			r.leaveAFixWaiting()
			if decision == "approve_cause" {
				r.claimACause()
			}
			before := hosttest.Must(r.engine.Incident(t.Context(), api.IncidentRef{ID: "INC-1"}))(t)
			r.call("request_decision", decide(decision), "Nothing was changed", "hermes-sre "+test.command)
			if after := hosttest.Must(r.engine.Incident(t.Context(), api.IncidentRef{ID: "INC-1"}))(t); len(after.Timeline) != len(before.Timeline) {
				t.Errorf("a no led to %+v", after.Timeline[len(before.Timeline):])
			}
			answer = mcp.ElicitationResponseActionAccept
			r.call("request_decision", decide(decision), test.says)
			if len(r.Actions()) > 0 {
				t.Errorf("did %q", r.Actions())
			}
		})
	}
}

func TestTheApprovalShowsTheConfirmedCauseAndThePersonCanRejectIt(t *testing.T) {
	r, shown := newShop(t, askFirst), ""
	r.chatWith(func(message string) mcp.ElicitationResponseAction {
		shown = message
		return mcp.ElicitationResponseActionAccept
	})
	r.leaveAFixWaiting()
	r.claimACause()
	r.call("request_decision", decide("approve_cause"))
	r.call("apply_fix", `{"incident_id": "INC-1", "action": "restart_service", "target": "gateway"}`, "waits for approval")
	r.call("request_approval", firstIncident, "not yet verified")
	if !regexp.MustCompile(`\nCause: a job kills redis \(found by `).MatchString(shown) {
		t.Errorf("the approver was shown %q", shown)
	}
	r.call("request_decision", decide("reject_cause"), "cause +redis-server was killed")
}

func TestNoArgumentDecidesAnything(t *testing.T) {
	r := newRig(t, askFirst)
	r.leaveAFixWaiting()
	before := r.records()
	r.call("request_decision", decide("silence"), "cannot put a question", "hermes-sre silence INC-1")
	r.call("request_decision", decide("approve_cause"), "no cause that waits")
	r.call("request_decision", decide("approve"), "must be one of")
	r.call("request_decision", `{"incident_id": "INC-1", "decision": "silence", "minutes": 241}`, "from 1 to 240")
	r.call("request_decision", `{"incident_id": "INC-1", "decision": "deny", "confirmed": true}`, "no argument")
	if r.records() != before {
		t.Error("the incident has changed")
	}
}
