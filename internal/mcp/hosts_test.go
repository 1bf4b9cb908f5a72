package mcp

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
)

// otherHost is a second shop with its own server, at the far end of a pipe in place of ssh.
type otherHost struct {
	*rig
	down     error
	sessions []net.Conn
}

func (h *otherHost) Name() string { return "db1.example" }

func (h *otherHost) ServeMCP() (io.ReadWriteCloser, error) {
	if h.down != nil {
		return nil, h.down
	}
	near, far := net.Pipe()
	h.sessions = append(h.sessions, far)
	ctx := api.WithCaller(context.Background(), api.Caller{Account: "oncall", Via: "mcp"})
	go func() { _ = ServeStdio(ctx, h.engine, nil, "test", far, far) }()
	return near, nil
}

// twoHosts connects a client to web1, with db1 registered. The operations replace those of web1's engine.
func twoHosts(t *testing.T, asked person, operations ...api.Handler) (*rig, *otherHost) {
	web, db := newShop(t), &otherHost{rig: newShop(t, askFirst, func(cfg *config.Config) { cfg.HostName = "db1" })}
	others := newRelay(func() ([]Host, error) { return []Host{db}, nil }, "test")
	t.Cleanup(others.close)
	served := newServer(web.engine.With(operations...), others, "test")
	if asked == nil {
		web.start(client.NewClient(transport.NewInProcessTransport(served)))
	} else {
		connection := transport.NewInProcessTransportWithOptions(served, transport.WithElicitationHandler(asked))
		web.start(client.NewClient(connection, client.WithElicitationHandler(asked)))
	}
	return web, db
}

// says is call for a result that need not name web1.
func (r *rig) says(name, arguments string, parts ...string) {
	r.t.Helper()
	text, isError := r.try(name, arguments)
	for _, part := range parts {
		if isError || !strings.Contains(text, part) || strings.Count(text, "\nNext: ") != 1 {
			r.t.Errorf("%s gave isError, not exactly one next step, or no %q", name, part)
		}
	}
}

const incidentOnDB = `{"host": "db1", "incident_id": "INC-1"}`

func TestAFixOnAnotherHostFollowsThatHostsPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		answer mcp.ElicitationResponseAction
		says   string
		did    []string
	}{
		"yes":        {mcp.ElicitationResponseActionAccept, "approved by oncall (chat)", []string{"restart redis-server.service"}},
		"no":         {mcp.ElicitationResponseActionDecline, "still waits for approval", nil},
		"cannot ask": {"", "cannot put a question", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var asked person
			if test.answer != "" {
				asked = func(message string) mcp.ElicitationResponseAction {
					if !strings.Contains(message, "INC-1 on db1") {
						t.Errorf("the person was shown %q", message)
					}
					return test.answer
				}
			}
			web, db := twoHosts(t, asked)
			web.Redis.Kill()
			db.Redis.Kill()
			web.call("diagnose", `{"host": "web1"}`, "INC-1")
			web.says("diagnose", `{"host": "db1"}`, "db1 has 1 incident", "Evidence id", `Give host "db1"`)
			web.says("apply_fix", `{"incident_id": "db1/INC-1"}`, "waits for approval")
			web.says("request_approval", incidentOnDB, test.says)
			if !slices.Equal(db.Actions(), test.did) || len(web.Actions()) > 0 || len(db.sessions) != 1 {
				t.Errorf("did %q on db1 and %q on web1, in %d sessions", db.Actions(), web.Actions(), len(db.sessions))
			}
		})
	}
}

func TestOnlyARegisteredHostIsReached(t *testing.T) {
	web, db := twoHosts(t, nil)
	for _, name := range []string{"db2", "-oProxyCommand=id", "root@db1", "db1.example;id"} {
		web.says("check_health", `{"host": "`+name+`"}`, "did nothing", "registered: db1.example")
	}
	web.says("apply_fix", `{"host": "db1", "incident_id": "web1/INC-1"}`, "different hosts")
	if len(db.sessions) > 0 {
		t.Error("db1 was reached")
	}
}

func TestAHostThatWentAwayIsReachedAgain(t *testing.T) {
	web, db := twoHosts(t, nil)
	web.says("check_health", `{"host": "db1"}`, "db1 is healthy")
	db.down = errors.New("Connection refused")
	_ = db.sessions[0].Close()
	web.says("check_health", `{"host": "db1"}`, "no answer from db1")
	web.says("apply_fix", incidentOnDB, "Connection refused", "may have arrived")
	db.down = nil
	web.says("check_health", `{"host": "db1"}`, "db1 is healthy")
}

func TestHistoryComesFromTheFleetWhileThatAnswers(t *testing.T) {
	var down error
	copied := &incident.Incident{ID: "INC-1", Status: incident.Resolved, Finding: incident.Finding{Host: "db1", Title: "a copied fault"}}
	web, db := twoHosts(t, nil,
		op.FleetIncidents.Handle(func(_ context.Context, query api.IncidentQuery) (api.IncidentList, error) {
			return api.IncidentList{Host: query.Filter.Host, Fleet: true, Incidents: []*incident.Incident{copied}}, down
		}),
		op.FleetBriefing.Handle(func(context.Context, api.Nothing) ([]api.Briefing, error) {
			if down != nil {
				return nil, down
			}
			return []api.Briefing{{Host: "web1", Status: api.Healthy}, {Host: "db2", Unreachable: "it is down"}}, nil
		}),
		op.FleetIncident.Handle(func(_ context.Context, ref api.IncidentRef) (*incident.Incident, error) {
			if ref.ID != "db1/INC-1" {
				t.Errorf("the fleet was asked for %s", ref.ID)
			}
			return copied, down
		}))
	web.says("search_incidents", "", "a copied fault")
	web.says("search_incidents", `{"host": "db1"}`, "a copied fault")
	web.says("get_incident", incidentOnDB, "a copied fault", "the fleet's copy")
	web.says("get_briefing", "", "web1", "db2")
	web.says("get_briefing", `{"host": "db2"}`, "it is down")
	web.says("get_incident", firstIncident, "did nothing on web1")
	if len(db.sessions) > 0 {
		t.Error("db1 was reached")
	}

	down = api.NotNow.Errorf("the fleet's database does not answer")
	db.Redis.Kill()
	web.says("diagnose", `{"host": "db1"}`, "INC-1")
	web.says("get_incident", incidentOnDB, "redis-server")
	web.says("search_incidents", `{"host": "db1"}`, "INC-1")
	web.says("search_incidents", `{"host": "db2"}`, "did nothing on db2", "does not answer")
	web.says("search_incidents", "", "covers web1 alone", "No incidents")
	web.says("get_briefing", "", "covers web1 alone")
}

func TestAHostWithNoFleetMissesNoOthers(t *testing.T) {
	t.Setenv(config.FleetURLVariable, "")
	web, _ := twoHosts(t, nil)
	for _, name := range []string{"search_incidents", "get_briefing"} {
		if text, isError := web.try(name, ""); isError || strings.Contains(text, "fleet") {
			t.Errorf("%s says: %s", name, text)
		}
	}
}
