package diagnose

import (
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/detect"
)

const (
	// A server that finishes nothing in this long, with work waiting, is hung and not merely slow.
	hangTimeout    = 3 * time.Second
	sampleInterval = 100 * time.Millisecond
	// shortestWatch tells a queue from a moment's burst, whatever earlier samples show.
	shortestWatch = 200 * time.Millisecond
)

// activity is what a server did with its connections while it was watched.
type activity struct {
	clients, finished int
	// These lasted through the whole watch: connections not accepted, requests not read, and connections that the client gave up on.
	unaccepted, unread, abandoned int
	complete                      bool // the watch did not end early for want of anything to wait for
}

func (a activity) neglected() bool { return a.unaccepted+a.unread > 0 }

// stalled reports whether work waited, and none was finished.
func (a activity) stalled() bool { return a.finished == 0 && a.neglected() }

// activityAt watches the connections to a local endpoint. It ends as soon as one is finished.
// It also ends when no request is waiting, unless wholeTimeout is set.
func (s *scene) activityAt(endpoint survey.Endpoint, wholeTimeout bool) activity {
	s.watchEndpoints([]survey.Endpoint{endpoint}, wholeTimeout)
	return s.activities[endpoint]
}

// watchEndpoints is activityAt for several endpoints at the same time.
func (s *scene) watchEndpoints(endpoints []survey.Endpoint, wholeTimeout bool) {
	var watches []*watch
	for _, endpoint := range endpoints {
		if seen, ok := s.activities[endpoint]; !ok || (wholeTimeout && !seen.complete) {
			watches = append(watches, &watch{endpoint: endpoint, wholeTimeout: wholeTimeout})
		}
	}
	// The first pause lets the engine's own test connection end before the watch begins.
	for len(watches) > 0 && s.pause(sampleInterval) {
		sockets, err := s.Machine.Sockets(s.ctx)
		s.Saw("sockets", err)
		watches = slices.DeleteFunc(watches, func(w *watch) bool {
			if w.first == nil {
				s.beginWatch(w, sockets)
			}
			over := w.add(sockets)
			s.activities[w.endpoint] = w.activity
			return over
		})
	}
}

// watch follows the connections to one endpoint, sample by sample.
type watch struct {
	activity
	endpoint     survey.Endpoint
	wholeTimeout bool

	first, latest map[connection]host.Socket
	left          time.Duration
	// finishedBefore is set if the server has finished a request since the previous poll.
	finishedBefore bool
}

// beginWatch takes the first sample, and shortens the watch by the time for which the server is known to have finished nothing.
func (s *scene) beginWatch(w *watch, sockets []host.Socket) {
	w.first, w.unaccepted = connectionsTo(w.endpoint, sockets)
	w.clients, w.finishedBefore = len(w.first), s.finishedDuringTraces(w.endpoint)
	before, queued := connectionsTo(w.endpoint, s.Poll.SocketsBefore.ByContainer[""])
	hadWork := queued > 0
	for key, socket := range before {
		_, held := w.first[key]
		hadWork = hadWork || (held && (w.wholeTimeout || isAbandoned(socket) || socket.Queued > 1))
		w.finishedBefore = w.finishedBefore || (!held && isAbandoned(socket))
	}
	var stalledFor time.Duration
	if hadWork && !w.finishedBefore {
		stalledFor = min(s.tracedFor, longestTrace)
	}
	for _, socket := range sockets {
		if isListener(socket) && survey.At(socket, w.endpoint) {
			stalledFor = max(stalledFor, s.stuckFor(socket, "", sockets))
		}
	}
	w.left = max(hangTimeout-stalledFor, shortestWatch)
	// A server that waits for another is its victim however long that takes.
	if s.victims[w.endpoint] {
		w.left = shortestWatch
	}
}

// add takes in a sample, and reports whether the watch is over.
func (w *watch) add(sockets []host.Socket) (over bool) {
	current, queued := connectionsTo(w.endpoint, sockets)
	if queued < w.unaccepted {
		w.unaccepted = 0
	}
	for key := range w.latest {
		if _, still := current[key]; !still {
			w.finished++
		}
	}
	if w.finished > 0 {
		return true
	}
	w.latest, w.unread, w.abandoned = current, 0, 0
	for key, socket := range current {
		if before, old := w.first[key]; old && before.Queued > 1 && socket.Queued >= before.Queued {
			w.unread++
		} else if old && socket.State == host.CloseWait {
			w.abandoned++
		}
	}
	idle := !w.neglected() && w.abandoned == 0
	w.complete = !idle || len(current) == 0 || w.wholeTimeout
	w.left -= sampleInterval
	if !idle && w.finishedBefore {
		w.finished++
	}
	return w.finished > 0 || w.left < 0 || (idle && (!w.wholeTimeout || len(current) == 0))
}

type connection struct {
	inode  uint64
	remote netip.AddrPort
}

// connectionsTo picks the connections that the server at an endpoint holds, and counts those that wait to be accepted.
func connectionsTo(endpoint survey.Endpoint, sockets []host.Socket) (held map[connection]host.Socket, queued int) {
	held = map[connection]host.Socket{}
	for _, socket := range sockets {
		switch {
		case !survey.At(socket, endpoint):
		case socket.State == host.Listening:
			queued += socket.Queued
		case socket.Inode != 0:
			held[connection{socket.Inode, socket.Remote}] = socket
		}
	}
	return held, queued
}

// isAbandoned reports whether the client of an accepted connection has hung up. The Unix sockets of a container do not show that.
func isAbandoned(socket host.Socket) bool {
	return socket.State == host.CloseWait || (socket.Path != "" && socket.Peer == 0)
}

// stuckFor says for how long connections have waited at a listener whose server has accepted and finished none.
// It compares the sockets of a container, or else of the host, with those that the last two polls saw.
func (s *scene) stuckFor(listener host.Socket, containerID string, sockets []host.Socket) time.Duration {
	if containerID == "" && s.finishedDuringTraces(survey.LocalEnd(listener)) {
		return 0
	}
	now := loadOf(listener, sockets)
	for _, sample := range []detect.SocketSample{s.Poll.SocketsBefore, s.Poll.Sockets} {
		if then := loadOf(listener, sample.ByContainer[containerID]); then.queued > 0 && !now.movedOn(then) {
			return s.Now().Sub(sample.At).Truncate(sampleInterval)
		}
	}
	return 0
}

// listenerLoad is one sample of a listener's connections.
type listenerLoad struct {
	queued   int
	accepted map[uint64]host.Socket // by inode
	sockets  []host.Socket
}

func loadOf(listener host.Socket, sockets []host.Socket) listenerLoad {
	load, address := listenerLoad{accepted: map[uint64]host.Socket{}, sockets: sockets}, survey.LocalEnd(listener)
	for _, socket := range sockets {
		switch {
		case socket.Inode == listener.Inode:
			load.queued = socket.Queued
		case socket.Inode != 0 && socket.State != host.Listening && survey.At(socket, address):
			load.accepted[socket.Inode] = socket
		}
	}
	return load
}

// keptFrom counts the connections of an earlier sample that are still held.
func (l listenerLoad) keptFrom(earlier listenerLoad) (count int) {
	for inode := range earlier.accepted {
		if _, held := l.accepted[inode]; held {
			count++
		}
	}
	return count
}

// movedOn reports whether any connection was accepted or finished since an earlier sample.
func (l listenerLoad) movedOn(earlier listenerLoad) bool {
	kept := l.keptFrom(earlier)
	return l.queued < earlier.queued || kept < len(earlier.accepted) || kept < len(l.accepted)
}
