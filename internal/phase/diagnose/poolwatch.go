package diagnose

import (
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
)

const (
	// A pool that makes progress is watched for busyTimeout. One that makes none is watched for hangTimeout,
	// or for slowRequest while the clients of its requests still wait for their answers. The polls before count towards that.
	busyTimeout = time.Second
	slowRequest = 10 * time.Second
)

// exhaustion is what a pool did while connections waited for it.
type exhaustion struct {
	pool
	listenerLoad
	stuckFor time.Duration // zero if it made progress
	work     work
}

// abandoned counts the requests whose clients are seen to have hung up.
func (e *exhaustion) abandoned() (count int) {
	for _, socket := range e.accepted {
		if isAbandoned(socket) && (socket.Path == "" || e.workers[0].ContainerID == "") {
			count++
		}
	}
	return count
}

// worksForNobody reports whether a restart would cost few clients their answers.
func (e *exhaustion) worksForNobody() bool {
	return e.server.Workers.EventLoop || 2*e.abandoned() >= len(e.accepted)
}

func (e *exhaustion) waitsForBackend() bool {
	e.work = e.pool.work()
	return len(e.work.backends) > 0
}

// watch follows a pool for as long as it takes to tell stuck from busy. It returns nil if the queue drains.
func (p pool) watch() *exhaustion {
	first := p.sample()
	seen := &exhaustion{pool: p, listenerLoad: first}
	// Workers that hold no request have not started yet, or are at fault in another way.
	if len(first.accepted) == 0 && !p.server.Workers.EventLoop {
		return nil
	}
	sameFor, moved := p.sincePoll(first)
	stuckBefore := p.server.scene.stuckFor(p.listener, p.workers[0].ContainerID, first.sockets)
	for watched := time.Duration(0); ; watched += sampleInterval {
		moved = moved || seen.movedOn(first)
		stuckFor := stuckBefore + watched
		switch {
		case seen.queued == 0 || (moved && p.server.Workers.EventLoop):
			return nil
		case moved && watched >= busyTimeout:
			return seen
		case watched < shortestWatch:
		case !moved && (stuckFor >= slowRequest || (stuckFor >= hangTimeout && seen.worksForNobody())):
			seen.stuckFor = stuckFor
			return seen
		// Workers that wait for another service are its victims however long that takes, and the page need not wait to see.
		case watched == max(busyTimeout-max(stuckBefore, sameFor), shortestWatch) && seen.waitsForBackend():
			return seen
		case stuckFor >= hangTimeout && !p.isWorthWaitingFor():
			return seen
		}
		if !p.server.scene.pause(sampleInterval) {
			return nil
		}
		seen.listenerLoad = p.sample()
	}
}

// sincePoll compares a sample with that of the poll. It says for how long the workers have had the same requests,
// and whether they have finished one with a queue waiting.
func (p pool) sincePoll(now listenerLoad) (sameFor time.Duration, finished bool) {
	sample := p.server.scene.Poll.Sockets
	then := loadOf(p.listener, sample.ByContainer[p.workers[0].ContainerID])
	if len(then.accepted) > 0 && !now.movedOn(then) {
		return p.server.Now().Sub(sample.At).Truncate(sampleInterval), false
	}
	return 0, !p.server.Workers.EventLoop && then.queued > 0 && now.keptFrom(then) < len(then.accepted)
}

// isWorthWaitingFor reports whether to watch for slowRequest. With no outage to end, the verdict would be the same.
// The watchdog leaves it to its next poll, unless polls come too close together to tell.
func (p pool) isWorthWaitingFor() bool {
	poll := p.server.scene.Poll
	comeClose := poll.Sockets.At.Sub(poll.SocketsBefore.At) < slowRequest
	return !p.server.at.startsAtTrouble() && (!poll.Continuous || comeClose)
}

// exhaustionAt watches the pool that a visit concerns, once in a diagnosis.
func (s *scene) exhaustionAt(at visit) *exhaustion {
	if at.endpoint == "" || at.trouble == untrusted {
		return nil
	}
	for _, instance := range s.runningAt(at) {
		if instance.Workers == nil {
			continue
		}
		// A container's port is published under another number, and a server may pass requests on to a listener of its own.
		exact := instance.Runs == program.Pools && (instance.Processes[0].ContainerID == "" || at.startsAtTrouble())
		pools, err := s.server(at, instance, at.to.name()).pools(func(listener host.Socket) bool { return !exact || survey.At(listener, at.endpoint) })
		if !s.Saw("sockets", err) || len(pools) == 0 {
			continue
		}
		chosen := pools[max(slices.IndexFunc(pools, func(p pool) bool { return survey.At(p.listener, at.endpoint) && hasQueue(p.listener) }), 0)]
		seen, watched := s.exhaustions[chosen.listener.Inode]
		if !watched {
			seen = chosen.watch()
			s.exhaustions[chosen.listener.Inode] = seen
			if seen != nil && len(seen.work.backends) == 0 {
				seen.work = chosen.work()
			}
		}
		return seen
	}
	return nil
}
