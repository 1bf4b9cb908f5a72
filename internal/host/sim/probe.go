package sim

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"hermes-sre/internal/host"
)

const (
	// capacity is the number of clients at which a server stops keeping up.
	capacity = 100
	// A service waits this long for its backend, which is longer than a probe does.
	backendTimeout = 10 * time.Second
	maxHops        = 16
)

// reply is what a server does with a request. A status of zero means that it never answers.
type reply struct {
	status  int
	refusal string
	page    string
	takes   time.Duration
}

// Probe implements host.Network. Services on the way log what goes wrong, and keep waiting for a backend that hangs.
func (m *Machine) Probe(_ context.Context, probe host.Probe) host.ProbeResult {
	defer m.lock()()
	address, err := url.Parse(probe.URL)
	if err != nil {
		return host.ProbeResult{Failure: host.NotTried, Detail: err.Error()}
	}
	if _, _, err := m.resolve(probe.CAFile, true); probe.CAFile != "" && err != nil {
		return host.ProbeResult{Failure: host.NotTried, Detail: err.Error()}
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	to := m.reach(net.JoinHostPort(address.Hostname(), port))
	if at := to.address.Addr(); probe.Trial && to.listener == nil && at.IsValid() && !at.IsLoopback() && !slices.Contains(m.facts.Addresses.Own, at) {
		return host.ProbeResult{Failure: host.NotTried, Detail: host.ErrNotThisMachine.Error()}
	}
	result := host.ProbeResult{Failure: to.failure, Address: to.address, Took: 2 * time.Millisecond}
	if to.failure == "" && address.Scheme == "https" && to.listener != nil {
		m.shakeHands(to.listener.owner, &result)
	}
	if result.Failure == "" && address.Scheme != "tcp" {
		address.Host = cmp.Or(probe.Host, address.Host)
		m.request(to, address, 0).judge(probe, &result)
	}
	if result.Failure == host.ConnectTimeout || result.Failure == host.ReplyTimeout {
		result.Took = probe.Timeout
		if m.now.Add(probe.Timeout).After(m.owed) {
			m.owed = m.now.Add(probe.Timeout)
		}
	}
	result.Detail = cmp.Or(result.Detail, wording(result.Failure))
	return result
}

func (r reply) judge(probe host.Probe, result *host.ProbeResult) {
	result.Status, result.Took = r.status, result.Took+r.takes
	if probe.Trial {
		result.Size = int64(len(r.page))
	}
	switch {
	case r.status == 0 || r.takes >= probe.Timeout && r.takes > 0:
		result.Status, result.Failure = 0, host.ReplyTimeout
	case probe.JudgeStatus(r.status, 0) != nil:
		result.Failure, result.Detail = host.BadStatus, fmt.Sprintf("status %d", r.status)
	default:
		result.HasContent = !host.IsBlank([]byte(r.page))
		if failure, err := probe.JudgeBody(r.status, []byte(r.page)); err != nil {
			result.Failure, result.Detail = failure, err.Error()
		}
	}
}

// ServePage sets the body that the service answers with, and the time that it takes to make it.
func (s *Service) ServePage(body string, takes time.Duration) {
	defer s.m.lock()()
	s.page, s.pageTakes = body, takes
}

func (m *Machine) request(to link, address *url.URL, hops int) reply {
	if to.listener == nil {
		if m.facts.Remotes[to.address] == host.ReplyTimeout {
			return reply{}
		}
		return reply{status: http.StatusOK}
	}
	server := to.listener.owner
	s := server.service
	switch {
	case server.hung || server.program.State != "":
		to.listener.Queued++
		return reply{}
	case server.delay > 0:
		held := m.accept(to.listener, loopback(), host.CloseWait)
		server.after(server.delay, func() { m.sockets = slices.DeleteFunc(m.sockets, func(c *socket) bool { return c == held }) })
		return reply{}
	case server.descriptorUsage().Percent() >= 100:
		to.listener.Queued++
		if s != nil {
			s.log("ERROR accept() failed (24: Too many open files)")
		}
		return reply{}
	}
	to.listener.Queued = 0
	if m.clientsOf(to.listener) >= capacity || hops == maxHops {
		return reply{}
	}
	if server.container != nil {
		return server.container.answer()
	}
	if s == nil {
		return reply{status: http.StatusOK}
	}
	if s.screen != nil {
		if refusal := s.screen(); refusal != "" {
			return reply{status: http.StatusServiceUnavailable, refusal: refusal}
		}
	}
	switch err := s.dataError(); {
	case err != nil:
		s.log("ERROR " + err.Error())
	case s.tasks() >= s.unit.Tasks.Limit:
		s.log("ERROR pthread_create failed: Resource temporarily unavailable")
	case !s.defect.crashes && s.defect.status != 0:
		s.log(s.defect.lines...)
		return reply{status: s.defect.status, refusal: s.defect.refusal}
	case s.spec.Backend != "":
		return s.forward(to.listener, address, hops)
	default:
		return reply{status: http.StatusOK, page: s.page, takes: s.pageTakes}
	}
	return reply{status: http.StatusInternalServerError}
}

func (m *Machine) clientsOf(listener *socket) (count int) {
	for _, s := range m.sockets {
		if s.State == host.Established && s.Local == listener.Local && s.Path == listener.Path && s.owner == listener.owner && !m.isBlocked(s.Remote.Addr()) {
			count++
		}
	}
	return count
}

func (s *Service) forward(listener *socket, address *url.URL, hops int) reply {
	m, backend := s.m, s.spec.Backend
	to := m.reach(backend)
	if to.failure != "" {
		return s.complain(address, to.failure)
	}
	s.keepConnected()
	answer := m.request(to, address, hops+1)
	switch {
	case answer.status == 0:
		waiting := []*socket{m.accept(listener, loopback(), host.CloseWait), m.dialOut(s.main, to)}
		s.main.after(backendTimeout, func() {
			before := len(m.sockets)
			m.sockets = slices.DeleteFunc(m.sockets, func(c *socket) bool { return slices.Contains(waiting, c) })
			if before-len(m.sockets) == len(waiting) {
				s.complain(address, host.ReplyTimeout)
			}
		})
		return reply{}
	case s.spec.Proxy || answer.status < http.StatusInternalServerError:
		return reply{status: answer.status, page: answer.page, takes: answer.takes}
	case answer.refusal != "":
		s.log("ERROR request failed: " + answer.refusal)
	default:
		s.log(fmt.Sprintf("ERROR upstream %s answered with status %d", backend, answer.status))
	}
	return reply{status: http.StatusInternalServerError}
}

func (s *Service) complain(address *url.URL, failure host.ProbeFailure) reply {
	if !s.spec.Proxy {
		s.log(fmt.Sprintf("ERROR request to %s failed: %s", s.spec.Backend, wording(failure)))
		return reply{status: http.StatusInternalServerError}
	}
	problem := "connect() failed (" + wording(failure) + ") while connecting to upstream"
	if failure == host.ReplyTimeout || failure == host.ConnectTimeout {
		problem = "upstream timed out (110: Connection timed out)"
	}
	s.log(fmt.Sprintf(`[error] %s, client: 127.0.0.1, server: _, request: "GET %s HTTP/1.1", upstream: "http://%s", host: %q`,
		problem, address.RequestURI(), s.spec.Backend, address.Host))
	return reply{status: http.StatusBadGateway}
}
