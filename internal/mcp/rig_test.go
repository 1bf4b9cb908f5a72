package mcp

import (
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/sim"
)

// rig is an MCP client on stdio, with the real engine on a simulated shop behind it.
type rig struct {
	*sim.Shop
	t      *testing.T
	engine *engine.Engine
	client *client.Client
	// clientName is what the client calls itself.
	clientName string
}

func newShop(t *testing.T, changes ...func(*config.Config)) *rig {
	cfg := config.Defaults()
	cfg.HostName, cfg.AutoRemediate = "web1", true
	cfg.WatchedServices = []string{"nginx", "gateway", "redis-server"}
	cfg.Probes = []config.Probe{{URL: sim.ShopURL, Timeout: 5}}
	cfg.Allowlist["restart_services"] = []string{"redis-server", "gateway"}
	for _, change := range changes {
		change(&cfg)
	}
	shop, store := sim.NewShop(), history.New(t.TempDir(), t.TempDir())
	t.Cleanup(func() { _ = store.Close() })
	return &rig{Shop: shop, t: t, engine: engine.New(engine.Options{Machine: shop, Clock: shop, Store: store, Config: &cfg})}
}

func newRig(t *testing.T, changes ...func(*config.Config)) *rig {
	r := newShop(t, changes...)
	r.connect(r.engine)
	return r
}

func (r *rig) connect(engine api.Engine) {
	requests, toServer := io.Pipe()
	answers, toClient := io.Pipe()
	served := make(chan error)
	go func() {
		ctx := api.WithCaller(context.Background(), api.Caller{Account: "alice", Via: "mcp"})
		served <- ServeStdio(ctx, engine, nil, "test", requests, toClient)
	}()
	r.t.Cleanup(func() {
		_ = toServer.Close()
		if err := <-served; err != nil {
			r.t.Errorf("the server ended with: %v", err)
		}
		_, _ = r.client.Close(), toClient.Close()
	})
	r.start(client.NewClient(transport.NewIO(answers, toServer, io.NopCloser(strings.NewReader("")))))
}

func (r *rig) start(c *client.Client) {
	r.client = c
	if err := c.Start(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	var hello mcp.InitializeRequest
	hello.Params.ClientInfo.Name = r.clientName
	hosttest.Must(c.Initialize(r.t.Context(), hello))(r.t)
}

func (r *rig) try(name, arguments string) (text string, isError bool) {
	r.t.Helper()
	request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name}}
	if arguments != "" {
		request.Params.Arguments = json.RawMessage(arguments)
	}
	answer := hosttest.Must(r.client.CallTool(r.t.Context(), request))(r.t)
	text = mcp.GetTextFromContent(answer.Content[0])
	r.t.Logf("%s %s\n%s", name, arguments, text)
	return text, answer.IsError
}

// call holds a result to what every result promises, and to the patterns.
func (r *rig) call(name, arguments string, patterns ...string) string {
	r.t.Helper()
	text, isError := r.try(name, arguments)
	if isError || strings.Count(text, "\nNext: ") != 1 || strings.Contains(text, "%!") {
		r.t.Errorf("%s gave isError, bad formatting, or not exactly one next step", name)
	}
	for _, pattern := range append(patterns, "web1", `\nNext: .+\n$`) {
		if !regexp.MustCompile(pattern).MatchString(text) {
			r.t.Errorf("the result of %s does not match /%s/", name, pattern)
		}
	}
	return text
}

func (r *rig) records() string {
	return string(hosttest.Must(json.Marshal(hosttest.Must(r.engine.Incidents(r.t.Context(), api.IncidentQuery{}))(r.t)))(r.t))
}
