package diagnose

import (
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
)

const (
	mostTraces  = 3
	dialTimeout = time.Second
)

// trace is a failing probe, sent once more while the sockets are sampled, to see where the request goes.
type trace struct {
	detect.Probe
	endpoint survey.Endpoint
	path     string
	began    time.Time
	// sent counts the times that the request was repeated, and repeated is what came of the last one.
	sent     int
	repeated host.ProbeResult
	// passive marks a visitor's request from an access log. It is never sent.
	passive bool
	// opened holds the outgoing connections that appeared during the request, by the node that made them.
	opened map[node][]opening
	makers map[uint64]node // the same, by inode
}

// timedOut reports whether the repeated request got no answer either.
func (t *trace) timedOut() bool {
	return t.repeated.Failure == host.ReplyTimeout || t.repeated.Failure == host.ConnectTimeout
}

type opening struct {
	to survey.Endpoint
	// lasting means that it was still there when the probe, or a proxy on its way, gave up.
	lasting bool
}

// traceOf prepares the trace of a probe, once in a diagnosis.
func (s *scene) traceOf(subject string) *trace {
	if t, ok := s.traces[subject]; ok {
		return t
	}
	probe := s.Poll.Probes[subject]
	t := &trace{
		Probe: probe, endpoint: survey.OfURL(probe.Request.URL), began: s.Now(), path: "/",
		opened: map[node][]opening{}, makers: map[uint64]node{},
	}
	if parsed, err := url.Parse(probe.Request.URL); err == nil {
		t.path = parsed.RequestURI()
	}
	if probe.Address.IsValid() && s.IsOwn(probe.Address.Addr()) {
		t.endpoint = survey.Endpoint(probe.Address.String())
	}
	if probe.IsSlow() { // the request is given up at the limit, so that what it waits for shows
		t.Request.Timeout = probe.Settings.MaxSeconds.Duration()
	}
	s.traces[subject] = t
	return t
}

// traceWaitingProbes repeats together the probes that got no answer in time, since each would wait as long again.
func (s *scene) traceWaitingProbes(symptoms []incident.Symptom) {
	var waiting []*trace
	for _, symptom := range symptoms {
		probe := s.Poll.Probes[symptom.Subject]
		if symptom.Kind.Spec().Start != incident.AtProbe || (troubleOf(probe.ProbeResult) != slow && probe.Status != http.StatusGatewayTimeout) {
			continue
		}
		if t := s.traceOf(symptom.Subject); t.sent == 0 && s.IsLocal(t.endpoint) && !slices.Contains(waiting, t) {
			waiting = append(waiting, t)
		}
	}
	if len(waiting) > 0 {
		s.sampleInFlight(waiting...)
	}
}

func (s *scene) traceProbe(subject string) *trace {
	t := s.traceOf(subject)
	if how := troubleOf(t.ProbeResult); s.IsLocal(t.endpoint) && (how == slow || how == overloaded || how == failing) {
		// A probe that fails in turns shows its fault only in a request that fails.
		for t.sent < mostTraces && t.repeated.Failure == "" {
			s.sampleInFlight(t)
		}
	}
	return t
}

// hasPassed reports whether a probe succeeds by now. A service that finishes starting between the poll
// and the diagnosis leaves nothing to find, and is no fault.
func (s *scene) hasPassed(t *trace) bool {
	if t == nil || t.passive || t.timedOut() {
		return false
	}
	probe := t.Probe
	if probe.IsSlow() {
		return s.Machine.Probe(s.ctx, probe.Request).Failure == ""
	}
	probe.Request.Timeout = min(probe.Request.Timeout, longestTrace)
	return !detect.StillFails(s.ctx, s.Machine, s.Clock, probe)
}

// dial says whether the address of a visit takes connections. A probe has already shown that.
func (s *scene) dial(at visit) host.ProbeResult {
	if at.from.kind != probeNode {
		return s.connect(at.endpoint)
	}
	if how := troubleOf(at.trace.ProbeResult); how == refused || how == unreachable {
		return at.trace.ProbeResult
	}
	return host.ProbeResult{Address: at.trace.Address}
}

// connect opens a TCP connection and sends nothing.
func (s *scene) connect(endpoint survey.Endpoint) host.ProbeResult {
	s.connectAll([]survey.Endpoint{endpoint})
	return s.dials[endpoint]
}

// connectAll is connect for several endpoints at the same time. It never tries a link-local address, where cloud metadata lives.
func (s *scene) connectAll(endpoints []survey.Endpoint) {
	results := map[survey.Endpoint]*host.ProbeResult{}
	var dials sync.WaitGroup
	for _, endpoint := range endpoints {
		if _, dialled := s.dials[endpoint]; dialled || results[endpoint] != nil {
			continue
		}
		result := &host.ProbeResult{Failure: host.NotTried}
		results[endpoint] = result
		if endpoint.Path() == "" && !endpoint.Addr().IsLinkLocalUnicast() {
			dials.Go(func() {
				*result = s.Machine.Probe(s.ctx, host.Probe{URL: "tcp://" + string(endpoint), Timeout: dialTimeout})
			})
		}
	}
	dials.Wait()
	for endpoint, result := range results {
		s.dials[endpoint] = *result
	}
}

// connectRemotes tries together the other machines that some edges lead to, since each may keep a connection waiting.
func (s *scene) connectRemotes(edges []edge) {
	var remotes []survey.Endpoint
	for _, e := range edges {
		if e.to.kind == addressNode && !s.IsLocal(e.endpoint) {
			remotes = append(remotes, e.endpoint)
		}
	}
	if len(remotes) > 1 {
		s.connectAll(remotes)
	}
}
