//go:build linux

package linux

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host"
)

func TestProbeJudgesThePage(t *testing.T) {
	const ok, stream = "HTTP/1.1 200 OK\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
	for _, test := range []struct {
		name, reply string
		probe       host.Probe
		failure     host.ProbeFailure
	}{
		{"the expected text", ok + "hunter2 Welcome", host.Probe{ExpectBody: "Welcome"}, ""},
		{"the expected text far down", ok + strings.Repeat("x", 4*maxProbeBody) + "Welcome", host.Probe{ExpectBody: "Welcome"}, ""},
		{"the expected text beyond the bound", ok + strings.Repeat("x", maxSearchedBody) + "Welcome", host.Probe{ExpectBody: "Welcome"}, host.WrongBody},
		{"another text", ok + "hunter2", host.Probe{ExpectBody: "Welcome"}, host.WrongBody},
		{"the rejected text", ok + "Welcome hunter2 Fatal", host.Probe{ExpectBody: "Welcome", RejectBody: "Fatal"}, host.WrongBody},
		{"always empty", ok, host.Probe{}, ""},
		{"white space in place of content", ok + "\ufeff \n", host.Probe{NeedsContent: true}, host.EmptyBody},
		{"no content on purpose", "HTTP/1.1 204 No Content\r\n\r\n", host.Probe{NeedsContent: true}, ""},
		{"a stream that has begun", stream, host.Probe{NeedsContent: true}, ""},
		{"a stream with the expected text", stream + "data: ready\n\n", host.Probe{ExpectBody: "ready"}, ""},
		{"a usual refusal", "HTTP/1.1 403 Forbidden\r\n\r\n", host.Probe{AcceptsRefusal: true}, ""},
		{"an error is no refusal", "HTTP/1.1 500 Oops\r\n\r\n", host.Probe{AcceptsRefusal: true}, host.BadStatus},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.probe.URL, test.probe.Timeout = "http://"+serveOnce(t, test.reply, !strings.HasPrefix(test.reply, stream)), time.Minute
			result := new(Machine).Probe(t.Context(), test.probe)
			if result.Failure != test.failure || strings.Contains(fmt.Sprintf("%+v", result), "hunter2") {
				t.Errorf("got %+v, want the failure %q and nothing of the body", result, test.failure)
			}
		})
	}
}

func TestProbeAsksForItsHostAndKeepsItsHeadersThere(t *testing.T) {
	seen := make(chan string, maxRedirects)
	site := func(name string) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			hostName, _, _ := strings.Cut(r.Host, ":")
			seen <- fmt.Sprint(name, " ", hostName, " ", r.Header.Get("X-Token"), " ", r.UserAgent())
			if to := r.URL.Query().Get("to"); to != "" {
				http.Redirect(w, r, to, http.StatusFound)
			}
		}))
		t.Cleanup(server.Close)
		return server
	}
	first, second := site("first"), site("second")
	const asked = "first shop.example hunter2 Robot hermes-sre"
	otherPort := strings.Replace(second.URL, "127.0.0.1", "shop.example", 1)
	for _, test := range []struct {
		name, to string
		stays    bool
		want     []string
	}{
		{"a path", "/login", true, []string{asked, asked}},
		{"its own name", "http://shop.example/login", true, []string{asked, asked}},
		{"another host", second.URL, false, []string{asked}},
		{"another port", otherPort, false, []string{asked, "second shop.example  hermes-sre"}},
		{"another port that it may not try", otherPort, true, []string{asked}},
	} {
		probe := host.Probe{
			URL: first.URL + "/?to=" + test.to, Host: "shop.example", Timeout: time.Minute, StaysOnPort: test.stays,
			Headers: host.Headers{"x-token": "hunter2", "User-Agent": "Robot"},
		}
		result := new(Machine).Probe(t.Context(), probe)
		var got []string
		for len(seen) > 0 {
			got = append(got, <-seen)
		}
		if result.Failure != "" || fmt.Sprint(got) != fmt.Sprint(test.want) || strings.Contains(fmt.Sprintf("%+v", probe), "hunter2") {
			t.Errorf("a redirect to %s: got %+v after the requests %q, want %q", test.name, result, got, test.want)
		}
	}
}

func TestProbeNamesItsHostInTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "for "+r.TLS.ServerName)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	probe := host.Probe{URL: server.URL, Host: "shop.example", ExpectBody: "for shop.example", Timeout: time.Minute}
	if result := new(Machine).Probe(t.Context(), probe); result.Failure != host.BadCertificate {
		t.Errorf("an unknown issuer gave %+v", result)
	}
	probe.AnyCertificate = true
	if result := new(Machine).Probe(t.Context(), probe); result.Failure != "" || result.Certificate == nil {
		t.Errorf("with any certificate allowed, got %+v", result)
	}
}

func TestATrialMeasuresTheFirstAnswer(t *testing.T) {
	for reply, want := range map[string]string{
		"HTTP/1.1 404 Not Found\r\n\r\nhunter2":                            "404 7 false ",
		"HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n":                   "302 0 false /login",
		"HTTP/1.1 200 OK\r\n\r\n" + strings.Repeat("x", maxSearchedBody+1): fmt.Sprint("200 ", maxSearchedBody, " true "),
	} {
		probe := host.Probe{URL: "http://" + serveOnce(t, reply, true), Timeout: time.Minute, Trial: true}
		result := new(Machine).Probe(t.Context(), probe)
		if got := fmt.Sprintf("%d %d %t %s", result.Status, result.Size, result.Partial, result.Location); got != want || result.Redirects > 0 {
			t.Errorf("got %+v, want %s", result, want)
		}
	}
}

func TestATrialConnectsOnlyToThisMachine(t *testing.T) {
	attempt := probeAttempt{own: []netip.Addr{netip.MustParseAddr("192.0.2.1")}}
	for address, own := range map[string]bool{"127.0.0.1:80": true, "[::1]:80": true, "192.0.2.1:80": true, "192.0.2.2:80": false} {
		if err := attempt.refuseOtherMachines("tcp", address, nil); (err == nil) != own {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
