package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/engine/enginetest"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
)

// shop is nginx in front of two applications. Only the first is probed.
type shop struct {
	*enginetest.Rig
	nginx, front, pay        *sim.Service
	payFails, frontPageFails bool
	log                      strings.Builder
}

func newShop(t *testing.T) *shop {
	s := &shop{Rig: enginetest.New(t, `
auto_remediate: true
watched_services: [nginx, front]
probes: [{url: "http://127.0.0.1/"}]
remediation_allowlist: {restart_services: [front, pay]}`)}
	s.front, s.pay = s.Run(sim.Spec{Name: "front", Port: 8001}), s.Run(sim.Spec{Name: "pay", Port: 8002})
	s.nginx = s.Run(sim.Spec{Name: "nginx", Port: 80, Backend: s.front.Address(), Proxy: true})
	s.WriteFile("/etc/nginx/nginx.conf", `http { access_log /var/log/nginx/access.log; server { listen 80;
		location / { proxy_pass http://127.0.0.1:8001; } location /pay { proxy_pass http://127.0.0.1:8002; } } }`, 48*time.Hour)
	s.Advance(time.Hour)
	s.visit(4, "browser", "/", payment)
	return s
}

// visit has each path asked for ten times between two polls.
func (s *shop) visit(polls int, agent string, paths ...string) (incidents []*incident.Incident) {
	for range polls {
		for _, path := range paths {
			status := 200
			if backend := map[bool]*sim.Service{true: s.front, false: s.pay}[path == "/"]; !backend.Up() || (backend == s.pay && s.payFails) || s.frontPageFails {
				status = 502
			}
			line := fmt.Sprintf("192.0.2.7 - - [%s] \"GET %s HTTP/1.1\" %d 1 \"-\" %q\n", s.Now().Format(web.CommonTime), path, status, agent)
			s.log.WriteString(strings.Repeat(line, 10))
		}
		s.WriteFile("/var/log/nginx/access.log", s.log.String(), 0)
		incidents = s.Watch(15 * time.Second)
	}
	return incidents
}

const payment = "/pay/4711?card=4111"

func TestAnAccessLogAloneStartsNoFix(t *testing.T) {
	s := newShop(t)
	s.pay.Main().Freeze()
	s.payFails = true
	found := s.visit(8, "browser", "/", payment)
	if len(found) != 1 || found[0].Status != incident.AwaitingApproval || found[0].Cause.Culprit != "pay.service" || len(s.Actions()) > 0 {
		t.Fatalf("after %q: %+v", s.Actions(), found)
	}
	if text := fmt.Sprintf("%+v", *found[0]); strings.Contains(text, "4711") || strings.Contains(text, "4111") {
		t.Errorf("an id or a query was stored: %s", text)
	}
	s.pay.Restart()
	s.payFails = false
	if got := s.visit(20, "browser", "/")[0]; got.Ended() {
		t.Errorf("with no request to the route, it is %s", got.Status)
	}
	if got := s.visit(10, "browser", "/", payment)[0]; got.Status != incident.Resolved || got.FailedRequests != 80 || got.Severity != incident.P1 {
		t.Errorf("it is %s %s, with %d failed requests", got.Severity, got.Status, got.FailedRequests)
	}
}

func TestAQuietRouteDoesNotHoldBackAProbe(t *testing.T) {
	s := newShop(t)
	s.front.Stop()
	s.visit(8, "browser", "/")
	s.front.Restart()
	found := s.Watch(5 * time.Minute)
	if len(found) != 1 || found[0].Status != incident.Resolved || len(found[0].SubjectsOf(incident.RouteFailing)) != 1 || found[0].FailedRequests != 80 {
		t.Errorf("got %+v", found)
	}
}

func TestTheFailuresOfAnOutageThatHasEndedBlameNobodyElse(t *testing.T) {
	s := newShop(t)
	s.front.Stop()
	before := s.visit(8, "browser", "/")[0]
	s.front.Restart()
	found := s.Watch(time.Minute)
	if len(found) != 1 || found[0].Status != incident.Resolved || found[0].Cause.Summary != before.Cause.Summary || found[0].Severity != before.Severity {
		t.Errorf("got %+v", found)
	}
}

func TestARouteThatOutlastsAnOutageStartsNoFix(t *testing.T) {
	s := newShop(t)
	s.front.Stop()
	s.visit(8, "browser", "/")
	s.front.Restart()
	s.pay.Main().Freeze()
	s.WriteFile("/etc/nginx/nginx.conf", `http { access_log /var/log/nginx/access.log; server { listen 80;
		location / { proxy_pass http://127.0.0.1:8002; } } }`, 48*time.Hour)
	s.frontPageFails = true
	if found := s.visit(12, "browser", "/"); len(s.Actions()) > 0 || found[0].Status != incident.AwaitingApproval {
		t.Errorf("after %q: %+v", s.Actions(), *found[0])
	}
}

func TestOurOwnRequestsDoNotCount(t *testing.T) {
	s := newShop(t)
	s.payFails = true
	if found := s.visit(10, host.ProbeAgent, payment); len(found) > 0 {
		t.Errorf("got %+v", found[0])
	}
}

func TestThePostmortemCountsTheRequestsThatFailed(t *testing.T) {
	for want, fault := range map[string]func(*shop){
		// It is fixed before any route can become a symptom.
		"Failed requests: 10, as the access log shows": func(s *shop) {
			s.front.Kill()
			s.visit(1, "browser", "/", payment)
		},
		"Failed requests: none in the access log":                           func(s *shop) { s.front.Kill() },
		"could not be counted, because the requests did not reach a server": func(s *shop) { s.nginx.Kill() },
	} {
		s := newShop(t)
		s.payFails = true
		s.visit(1, "browser", payment) // These fail before the incident, and are no part of it.
		s.payFails = false
		s.visit(4, "browser", "/", payment)
		fault(s)
		found := s.Watch(2 * time.Minute)
		if len(found) != 1 || len(found[0].SubjectsOf(incident.RouteFailing)) > 0 {
			t.Fatalf("want one incident, with no route among its symptoms, for %q", want)
		}
		contains(t, must(render.Postmortem(found[0]))(t), want)
	}
}

func TestAVerificationWaitsForARouteThatLagsBehindTheProbe(t *testing.T) {
	s := newShop(t)
	s.front.Stop()
	s.visit(8, "browser", "/")
	must(s.Engine().SetCause(t.Context(), api.CauseRequest{ID: "INC-1", Summary: "Sam stopped it."}))(t)
	verify := func() string { return render.Progress(must(s.Engine().VerifyFix(t.Context(), first))(t)) }
	contains(t, verify(), "Not resolved", "A person must decide")
	s.front.Restart()
	s.Advance(5 * time.Second)
	answers := verify() + verify() + verify()
	contains(t, answers, "is resolved")
	lacks(t, answers, "Not resolved", "A person must decide")
}
