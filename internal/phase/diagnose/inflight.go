package diagnose

import (
	"net/http"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// headStart is the time that a request gets to itself. The connections that appear meanwhile are taken to be its own.
const headStart = 300 * time.Millisecond

// sampler follows the sockets while requests are under way.
type sampler struct {
	scene *scene
	// seen holds the inodes of the sockets that are not new.
	seen   map[uint64]bool
	latest []host.Socket
	// hungUp is set once a request is over. A connection that ends after that may only have lost its client.
	hungUp bool
}

// sampleInFlight sends the request of each trace, and notes where it goes. Those that get no answer are waited for together.
func (s *scene) sampleInFlight(traces ...*trace) {
	p := sampler{scene: s, seen: map[uint64]bool{0: true}}
	for _, socket := range s.Sockets() {
		p.seen[socket.Inode] = true
	}
	var underWay []*trace
	var sentAt time.Time
	done := make(chan *trace, len(traces))
	// This paces real I/O, so it does not use the machine's clock.
	for wait := firstSample; len(traces)+len(underWay) > 0; wait = min(2*wait, slowestSample) {
		if len(traces) > 0 && (len(underWay) == 0 || time.Since(sentAt) >= headStart) {
			go s.send(traces[0], done)
			underWay, traces, sentAt, wait = append(underWay, traces[0]), traces[1:], time.Now(), firstSample
		}
		newest := underWay[len(underWay)-1]
		select {
		case t := <-done:
			underWay = slices.DeleteFunc(underWay, func(other *trace) bool { return other == t })
			p.noteEnd(t, newest)
		case <-time.After(wait):
			sockets := p.noteOpenings(newest)
			p.noteClosings(sockets)
			p.latest = sockets
		}
	}
}

func (s *scene) send(t *trace, done chan<- *trace) {
	request := t.Request
	request.Timeout = min(request.Timeout, longestTrace)
	t.repeated = s.Machine.Probe(s.ctx, request)
	done <- t
}

// noteEnd marks the connections that a request still had when it was given up.
func (p *sampler) noteEnd(t, newest *trace) {
	if !p.hungUp {
		p.scene.tracedFor += t.repeated.Took
	}
	p.hungUp = true
	t.sent++
	if !t.timedOut() && t.repeated.Status != http.StatusGatewayTimeout {
		return
	}
	// A proxy hangs up with its client, so both the last sample and one after the end count.
	for _, socket := range slices.Concat(p.latest, p.noteOpenings(newest)) {
		if maker, ok := t.makers[socket.Inode]; ok {
			t.opened[maker] = append(t.opened[maker], opening{p.scene.Outgoing(socket), true})
		}
	}
}

// noteOpenings samples the sockets, and adds the outgoing connections that it has not seen to a trace.
func (p *sampler) noteOpenings(t *trace) []host.Socket {
	s := p.scene
	sockets, _ := s.Machine.Sockets(s.ctx) // a failure has been noted by the survey's own reading
	fresh := slices.DeleteFunc(slices.Clone(sockets), func(socket host.Socket) bool {
		far := s.Outgoing(socket)
		return p.seen[socket.Inode] || far == "" || far == t.endpoint
	})
	for _, socket := range fresh {
		p.seen[socket.Inode] = true
	}
	for maker, made := range s.makersOf(fresh) {
		for _, socket := range made {
			t.makers[socket.Inode] = maker
			t.opened[maker] = append(t.opened[maker], opening{to: s.Outgoing(socket)})
		}
	}
	return sockets
}

// noteClosings records where an accepted connection has ended since the last sample.
func (p *sampler) noteClosings(sockets []host.Socket) {
	if p.hungUp {
		return
	}
	open := map[uint64]bool{0: true}
	for _, socket := range sockets {
		open[socket.Inode] = true
	}
	for _, socket := range p.latest {
		if !open[socket.Inode] && p.scene.Outgoing(socket) == "" {
			p.scene.closed[survey.LocalEnd(socket)] = socket
		}
	}
}

// finishedDuringTraces reports whether the server at an endpoint was seen to finish a connection while a probe was under way.
func (s *scene) finishedDuringTraces(endpoint survey.Endpoint) bool {
	for _, socket := range s.closed {
		if survey.At(socket, endpoint) {
			return true
		}
	}
	return false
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
