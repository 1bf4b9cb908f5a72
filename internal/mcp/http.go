package mcp

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"hermes-sre/internal/api"
)

// maxBody is far more than the longest arguments, the notes of a post-mortem.
const maxBody = 256 << 10

// HTTPHandler serves streamable HTTP, on any path, to callers who show the bearer token. An empty token admits nobody.
func HTTPHandler(engine api.Engine, hosts Hosts, version, token string) http.Handler {
	transport := server.NewStreamableHTTPServer(newServer(engine, newRelay(hosts, version), version),
		server.WithStateLess(true), server.WithDisableStreaming(true), server.WithMaxRequestBodyBytes(maxBody),
		// The token and the Origin check stop DNS rebinding. A check of Host would only stop a proxy that adds TLS.
		server.WithDisableLocalhostProtection(true))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !fromLocalPage(r.Header.Get("Origin")):
			http.Error(w, "requests from a web page are accepted only if the page is on localhost", http.StatusForbidden)
		case !bears(r.Header.Get("Authorization"), token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `send this server's token in the header "Authorization: Bearer TOKEN"`, http.StatusUnauthorized)
		default:
			transport.ServeHTTP(w, r)
		}
	})
}

// fromLocalPage also accepts no origin at all, which is what a client that is not a browser sends.
func fromLocalPage(origin string) bool {
	page, err := url.Parse(origin)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(page.Hostname())
	return origin == "" || page.Hostname() == "localhost" || address.IsLoopback()
}

// bears compares digests, so that the time taken gives away not even the token's length.
func bears(authorization, token string) bool {
	scheme, shown, _ := strings.Cut(authorization, " ")
	got, want := sha256.Sum256([]byte(strings.TrimSpace(shown))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && token != "" && strings.EqualFold(scheme, "Bearer")
}
