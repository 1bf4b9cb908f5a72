package mcp

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host/hosttest"
)

func TestHTTPServesTheBearerUnderTheServersCaller(t *testing.T) {
	r := newShop(t)
	server := httptest.NewUnstartedServer(HTTPHandler(r.engine, nil, "test", "s3cret"))
	server.Config.BaseContext = func(net.Listener) context.Context {
		return api.WithCaller(context.Background(), api.Caller{Account: "bob", Via: "mcp"})
	}
	server.Start()
	defer server.Close()
	bearer := transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer s3cret"})
	r.start(hosttest.Must(client.NewStreamableHttpClient(server.URL+"/mcp", bearer))(t))
	defer r.client.Close()

	r.Redis.Kill()
	r.call("diagnose", "")
	r.call("apply_fix", first, `asked for by bob \(mcp\)`)
}

func TestHTTPGuards(t *testing.T) {
	engine := newShop(t).engine
	for _, c := range []struct {
		name, token, authorization, origin string
		padding, want                      int
	}{
		{"the token", "s3cret", "bearer s3cret", "", 0, http.StatusOK},
		{"a local page", "s3cret", "Bearer s3cret", "http://localhost:6274", 0, http.StatusOK},
		{"no token", "s3cret", "", "", 0, http.StatusUnauthorized},
		{"part of the token", "s3cret", "Bearer s3cre", "", 0, http.StatusUnauthorized},
		{"another scheme", "s3cret", "Basic s3cret", "", 0, http.StatusUnauthorized},
		{"a server with no token", "", "Bearer ", "", 0, http.StatusUnauthorized},
		{"a foreign page", "s3cret", "Bearer s3cret", "http://localhost.example.com", 0, http.StatusForbidden},
		{"a sandboxed page", "s3cret", "Bearer s3cret", "null", 0, http.StatusForbidden},
		{"a huge body", "s3cret", "Bearer s3cret", "", maxBody, http.StatusRequestEntityTooLarge},
	} {
		body := `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}` + strings.Repeat(" ", c.padding)
		request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {c.authorization}, "Origin": {c.origin}}
		answer := httptest.NewRecorder()
		HTTPHandler(engine, nil, "test", c.token).ServeHTTP(answer, request)
		if answer.Code != c.want || strings.Contains(answer.Body.String(), "check_health") != (c.want == http.StatusOK) {
			t.Errorf("%s: got %d, want %d: %.200s", c.name, answer.Code, c.want, answer.Body)
		}
	}
}
