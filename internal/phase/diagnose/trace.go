package diagnose

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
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
	// timedOut is set when the repeated request got no answer either.
	timedOut bool
	// passive marks a visitor's request from an access log. It is never sent.
	passive bool
	// opened holds the outgoing connections that appeared during the request, by the node that made them.
	opened map[node][]opening
}

type opening struct {
	to survey.Endpoint
	// lasting means that it was still there when the probe, or a proxy on its way, gave up.
	lasting bool
}

func (s *scene) traceProbe(probe detect.Probe) *trace {
	t := &trace{Probe: probe, endpoint: survey.OfURL(probe.Request.URL), began: s.Now(), path: "/", opened: map[node][]opening{}}
	if parsed, err := url.Parse(probe.Request.URL); err == nil {
		t.path = parsed.RequestURI()
	}
	if probe.Address.IsValid() && s.IsOwn(probe.Address.Addr()) {
		t.endpoint = survey.Endpoint(probe.Address.String())
	}
	if probe.IsSlow() { // the request is given up at the limit, so that what it waits for shows
		t.Request.Timeout = probe.Settings.MaxSeconds.Duration()
	}
	if how := troubleOf(probe.ProbeResult); s.IsLocal(t.endpoint) && (how == slow || how == overloaded || how == failing) {
		// A probe that fails in turns shows its fault only in a request that fails.
		for range mostTraces {
			if s.sampleInFlight(t).Failure != "" {
				break
			}
		}
	}
	return t
}

// hasPassed reports whether a probe succeeds by now. A service that finishes starting between the poll
// and the diagnosis leaves nothing to find, and is no fault.
func (s *scene) hasPassed(t *trace) bool {
	if t == nil || t.passive || (t.timedOut && !t.IsSlow()) {
		return false
	}
	probe := t.Probe
	if probe.IsSlow() {
		return s.Machine.Probe(s.ctx, probe.Request).Failure == ""
	}
	probe.Request.Timeout = min(probe.Request.Timeout, longestTrace)
	return !detect.StillFails(s.ctx, s.Machine, s.Clock, probe)
}

func (s *scene) sampleInFlight(t *trace) host.ProbeResult {
	seen := map[uint64]bool{0: true}
	for _, socket := range s.Sockets() {
		seen[socket.Inode] = true
	}
	made := map[uint64]node{}
	var latest []host.Socket
	result := s.repeat(t.Request, func() bool {
		latest = s.noteOpenings(t, seen, made)
		return false
	})
	t.timedOut = result.Failure == host.ReplyTimeout || result.Failure == host.ConnectTimeout
	if t.timedOut || result.Status == http.StatusGatewayTimeout {
		// A proxy hangs up with its client, so both the last sample and one after the end count.
		for _, socket := range slices.Concat(latest, s.noteOpenings(t, seen, made)) {
			if maker, ok := made[socket.Inode]; ok {
				t.opened[maker] = append(t.opened[maker], opening{s.Outgoing(socket), true})
			}
		}
	}
	return result
}

// noteOpenings samples the sockets, and adds the outgoing connections that it has not seen to the trace.
func (s *scene) noteOpenings(t *trace, seen map[uint64]bool, made map[uint64]node) []host.Socket {
	latest, _ := s.Machine.Sockets(s.ctx) // a failure has been noted by the survey's own reading
	fresh := slices.DeleteFunc(slices.Clone(latest), func(socket host.Socket) bool {
		far := s.Outgoing(socket)
		return seen[socket.Inode] || far == "" || far == t.endpoint
	})
	for _, socket := range fresh {
		seen[socket.Inode] = true
	}
	for maker, sockets := range s.makersOf(fresh) {
		for _, socket := range sockets {
			made[socket.Inode] = maker
			t.opened[maker] = append(t.opened[maker], opening{to: s.Outgoing(socket)})
		}
	}
	return latest
}

// makersOf finds who holds sockets that are newer than the survey. Only servers pass requests on, so only they are asked.
func (s *scene) makersOf(sockets []host.Socket) map[node][]host.Socket {
	makers := map[node][]host.Socket{}
	if len(sockets) == 0 {
		return makers
	}
	openNow := func(pid int) []host.OpenFile {
		files, _ := s.Machine.OpenFiles(pid) // one that has ended holds nothing
		return files
	}
	for _, listener := range s.Sockets() {
		holders := s.HoldersOf(listener)
		if listener.State != host.Listening || len(holders) == 0 || holders[0].PID == 1 {
			continue
		}
		server := s.nodeOfProcess(holders[0])
		if _, asked := makers[server]; !asked {
			makers[server] = survey.HeldAmong(sockets, s.members(server), openNow)
		}
	}
	return makers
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

// connect opens a TCP connection and sends nothing. It never tries a link-local address, where cloud metadata lives.
func (s *scene) connect(endpoint survey.Endpoint) host.ProbeResult {
	if endpoint.Path() != "" || endpoint.Addr().IsLinkLocalUnicast() {
		return host.ProbeResult{Failure: host.NotTried}
	}
	result, ok := s.dials[endpoint]
	if !ok {
		result = s.Machine.Probe(s.ctx, host.Probe{URL: "tcp://" + string(endpoint), Timeout: dialTimeout})
		s.dials[endpoint] = result
	}
	return result
}
