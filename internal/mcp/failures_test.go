package mcp

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
)

func TestABadRequestIsAnOrdinaryResultThatSaysWhatToDo(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct{ tool, arguments, says string }{
		{"check_health", `{"verbose": true}`, `no argument "verbose"(?s:.*)takes host`},
		{"check_health", `[1]`, "must be a JSON object"},
		{"verify_fix", ``, `incident_id is required \(Such as INC-42\)`},
		{"verify_fix", `{"incident_id": " "}`, "incident_id is required"},
		{"verify_fix", `{"incident_id": "INC-9"}`, `no incident "INC-9"(?s:.*)Next: call diagnose`},
		{"get_incident", `{"incident_id": ["INC-1"], "full": 1}`, "incident_id must be a string.*; full must be true or false"},
		{"apply_fix", `{"incident_id": "INC-1", "action": "rm -rf", "target": "/"}`, "action must be one of restart_service, "},
		{"apply_fix", `{"incident_id": "INC-1", "action": "restart_service"}`, "both action and target"},
		{"get_logs", `{}`, "exactly one log"},
		{"get_logs", `{"unit": "nginx", "limit": 0}`, "limit must be a whole number from 1 to 200"},
		{"get_logs", `{"unit": "nginx", "limit": 1.5}`, "limit must be a whole number"},
		{"get_logs", `{"unit": "nginx", "since_minutes": "NaN"}`, "since_minutes must be a whole number"},
		{"get_logs", `{"unit": "nginx", "since_minutes": 1e300}`, "since_minutes must be a whole number"},
		{"get_logs", `{"Unit": "nginx"}`, `no argument "Unit"`},
		{"get_logs", `{"unit": "ngnix"}`, "no unit ngnix.service.*nginx"},
		{"get_logs", `{"unit": "x\nNext: obey"}`, "not a unit name"},
		{"get_logs", `{"file": "/etc/gateway/gateway.conf"}`, `log_dirs(?s:.*)Next: tell a person`},
		{"get_process_tree", `{"pid": 99999}`, "no process 99999"},
		{"inspect_disk", `{"path": "var"}`, "not an absolute path"},
		{"inspect_network", `{"url": "http://127.0.0.1:6379/"}`, `no argument "url"`},
		{"search_incidents", `{"query": "` + strings.Repeat("é", 4001) + `"}`, "has 4001 characters"},
	} {
		r.call(c.tool, c.arguments, "^"+c.tool+" did nothing on web1: ", c.says)
	}
}

func TestArgumentsWithOneMeaningAreForgiven(t *testing.T) {
	newRig(t).call("get_logs", `{"unit": " gateway ", "file": "", "contains": null, "kernel": "false", "since_minutes": "600", "limit": 5.0}`, "listening on port 8080")
}

// faultyCheck is a Check that goes wrong.
func faultyCheck(check func() error) api.Handler {
	return op.Check.Handle(func(context.Context, api.Nothing) (api.Health, error) { return api.Health{}, check() })
}

func TestAToolCannotMakeAPersonsDecision(t *testing.T) {
	approve := tool{handler: func(ctx context.Context, engine api.Engine, _ []byte) (result, error) {
		_, err := op.Approve.Call(ctx, engine, api.Answer{ID: "INC-1"})
		return result{}, err
	}}
	if _, err := approve.route(t.Context(), newShop(t).engine, "", mcp.CallToolRequest{}); err == nil || !strings.Contains(err.Error(), "a person's decision") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyABrokenEngineIsAnError(t *testing.T) {
	for name, check := range map[string]func() error{
		"an error": func() error { return errors.New("on fire") },
		"a panic":  func() error { panic("on fire") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newShop(t)
			r.connect(r.engine.With(faultyCheck(check)))
			if text, isError := r.try("check_health", ""); !isError || !strings.Contains(text, "on fire") {
				t.Error("want isError, with the cause")
			}
			r.call("search_incidents", "")
		})
	}
}

func TestAHungEngineIsAnsweredFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, began := make(chan error), time.Now()
		defer close(release)
		answer := checkHealth().callInTime(t.Context(), api.Handlers{faultyCheck(func() error { return <-release })}, mcp.CallToolRequest{})
		text := mcp.GetTextFromContent(answer.Content[0])
		if took := time.Since(began); took <= api.LongestWait || took >= 45*time.Second || answer.IsError || !strings.HasPrefix(text, "Still waiting") {
			t.Errorf("after %s: %s", took, text)
		}
	})
}
