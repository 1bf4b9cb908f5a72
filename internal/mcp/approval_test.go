package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host/hosttest"
)

// person answers an elicitation.
type person func(message string) mcp.ElicitationResponseAction

func (p person) Elicit(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: p(request.Params.Message)}}, nil
}

const firstIncident = `{"incident_id": "INC-1"}`

func askFirst(cfg *config.Config) { cfg.AutoRemediate = false }

func (r *rig) leaveAFixWaiting() {
	r.Redis.Kill()
	r.call("diagnose", "")
	r.call("apply_fix", firstIncident, "waits for approval", "request_approval")
}

func TestOnlyAYesToThePlanShownRunsIt(t *testing.T) {
	for name, test := range map[string]struct {
		answer    mcp.ElicitationResponseAction
		overtaken bool
		says      string
		did       []string
	}{
		"yes":          {answer: mcp.ElicitationResponseActionAccept, says: `approved by \w+ \(chat\)`, did: []string{"restart redis-server.service"}},
		"no":           {answer: mcp.ElicitationResponseActionDecline, says: "still waits for approval"},
		"no answer":    {answer: mcp.ElicitationResponseActionCancel, says: "still waits for approval"},
		"another plan": {answer: mcp.ElicitationResponseActionAccept, overtaken: true, says: "no longer the one that waits"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newShop(t, askFirst)
			asked := person(func(message string) mcp.ElicitationResponseAction {
				if !strings.HasPrefix(message, "INC-1 on web1, 1 step: restart_service redis-server.service\n") {
					t.Errorf("the person was shown %q", message)
				}
				if test.overtaken {
					r.Advance(2 * time.Hour)
					hosttest.Must(r.engine.Question(t.Context(), api.IncidentRef{ID: "INC-1"}))(t)
				}
				return test.answer
			})
			r.start(client.NewClient(transport.NewInProcessTransportWithOptions(newServer(r.engine, nil, "test"), transport.WithElicitationHandler(asked)), client.WithElicitationHandler(asked)))
			r.leaveAFixWaiting()
			r.call("request_approval", firstIncident, test.says)
			if !slices.Equal(r.Actions(), test.did) {
				t.Errorf("did %q", r.Actions())
			}
		})
	}
}

func TestAClientThatCannotAskApprovesNothing(t *testing.T) {
	r := newRig(t, askFirst)
	r.leaveAFixWaiting()
	r.call("request_approval", firstIncident, "cannot put a question", "hermes-sre approve INC-1")
	r.call("request_approval", `{"incident_id": "INC-1", "inputResponses": {"approval": {"action": "accept"}}}`, "no argument")
	if len(r.Actions()) > 0 {
		t.Errorf("did %q", r.Actions())
	}
}

func TestAnAnswerCountsOnlyWithTheStateOfItsQuestion(t *testing.T) {
	r := newRig(t, askFirst)
	r.leaveAFixWaiting()
	waiting := hosttest.Must(r.engine.Question(t.Context(), api.IncidentRef{ID: "INC-1"}))(t).Waiting()
	for _, state := range []string{"", waiting.Fingerprint(), "00.99999999999." + waiting.Fingerprint()} {
		var request mcp.CallToolRequest
		call := fmt.Sprintf(`{"arguments": %s, "requestState": %q, "inputResponses": {"approval": {"action": "accept"}}}`, firstIncident, state)
		if err := json.Unmarshal([]byte(call), &request.Params); err != nil {
			t.Fatal(err)
		}
		approval := requestApproval(r.engine)
		approval.failures = &failures{}
		approval.call(t.Context(), r.engine, request)
		if len(r.Actions()) > 0 {
			t.Fatalf("the state %q approved %q", state, r.Actions())
		}
	}
}
