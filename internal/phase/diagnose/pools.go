package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// pool is the workers that take connections from one listener.
type pool struct {
	server   *Server
	name     string // empty where the program has no names for them
	listener host.Socket
	workers  []host.Process
}

func (p pool) address() survey.Endpoint { return survey.LocalEnd(p.listener) }

// label is how a summary speaks of it.
func (p pool) label() string {
	if p.name == "" {
		return p.server.Label
	}
	return fmt.Sprintf("pool %s in %s", p.name, p.server.Label)
}

// limit gives their number with its setting. With connections waiting, a server runs as many as it may.
func (p pool) limit() string {
	return fmt.Sprintf("%s, the limit of %s", human.Count(p.size(), "worker"), p.server.Workers.Setting)
}

// size is how many requests its running workers can serve at once.
func (p pool) size() (count int) {
	threads := p.server.Workers.ThreadsOf
	if threads == nil {
		return len(p.workers)
	}
	for _, worker := range p.workers {
		count += threads(worker)
	}
	return count
}

func (v *Server) sockets() ([]host.Socket, error) { return v.scene.socketsSeenBy(v.Processes[0]) }

// socketsSeenBy reads afresh the sockets of a process's container, or else of the host.
func (s *scene) socketsSeenBy(process host.Process) ([]host.Socket, error) {
	if process.ContainerID != "" {
		return s.Machine.SocketsIn(process.PID)
	}
	return s.Machine.Sockets(s.ctx)
}

// pools lists the pools whose listeners pass a test, the longest queue first.
func (v *Server) pools(wanted func(listener host.Socket) bool) ([]pool, error) {
	sockets, err := v.scene.Sockets(), error(nil)
	if v.Processes[0].ContainerID != "" {
		sockets, err = v.sockets()
	}
	listeners := slices.DeleteFunc(slices.Clone(sockets), func(socket host.Socket) bool { return !isListener(socket) || !wanted(socket) })
	var pools []pool
	for _, listener := range listeners {
		if found := v.poolOn(listener); len(found.workers) > 0 {
			pools = append(pools, found)
		}
	}
	slices.SortStableFunc(pools, func(a, b pool) int { return cmp.Compare(b.listener.Queued, a.listener.Queued) })
	return pools, err
}

func (v *Server) poolOn(listener host.Socket) pool {
	holders := slices.DeleteFunc(slices.Clone(v.Processes), func(process host.Process) bool {
		return !slices.ContainsFunc(v.scene.OpenFiles(process.PID), func(open host.OpenFile) bool { return open.Socket == listener.Inode })
	})
	found := pool{server: v, listener: listener}
	for _, holder := range holders {
		// A master holds the listener for its workers, and a command that a worker runs may inherit it.
		isMaster := slices.ContainsFunc(holders, func(other host.Process) bool { return other.Parent == holder.PID && isCopy(other, holder) })
		if isMaster || !isCopy(holder, holders[0]) {
			continue
		}
		if title := v.Workers.Title; title != nil {
			named := title.FindStringSubmatch(strings.Join(v.Command(holder), " "))
			if named == nil {
				continue
			}
			found.name = named[1]
		}
		found.workers = append(found.workers, holder)
	}
	return found
}

// isCopy reports whether two processes run the same program. A title such as "gunicorn: worker" differs only after its first word.
func isCopy(a, b host.Process) bool {
	first := func(process host.Process) string { word, _, _ := strings.Cut(process.Name, " "); return word }
	return first(a) == first(b)
}

func isListener(socket host.Socket) bool { return socket.State == host.Listening }

func hasQueue(listener host.Socket) bool { return listener.Queued > 0 }

func (p pool) sample() listenerLoad {
	sockets, err := p.server.sockets()
	p.server.Saw("sockets", err)
	return loadOf(p.listener, sockets)
}

// poolExhausted explains a server all of whose workers are taken. If they wait for another service, the pool is a victim.
func poolExhausted(s *scene, at visit) *candidate {
	seen := s.exhaustionAt(at)
	if seen == nil {
		return nil
	}
	facts, queue := seen.server.Workers, human.Count(seen.queued, "connection")
	found := &candidate{
		kind: cause.WorkersBusy, grade: likely, openTo: anyEdge, remedy: facts.IfBusy,
		summary:  fmt.Sprintf("%s cannot keep up: all workers are busy (%s), %s", seen.label(), seen.limit(), seen.work),
		evidence: []fact{{"sockets", fmt.Sprintf("%s: %s not accepted, and %d in progress", seen.address(), queue, len(seen.accepted))}},
	}
	if seen.name != "" {
		found.culprit = seen.label()
	}
	switch {
	case len(seen.work.backends) > 0:
		found.kind, found.grade, found.remedy = cause.WaitingOnDependency, hint, "Find out why that service is slow, and call it with a timeout."
		found.summary = fmt.Sprintf("%s has no worker free (%s), because they are %s", seen.label(), seen.limit(), seen.work)
	// With no outage to end, long requests are left to finish.
	case seen.stuckFor > 0 && (seen.worksForNobody() || !at.startsAtTrouble()):
		found.kind, found.grade, found.plan, found.remedy = cause.WorkersStuck, confirmed, restartIfUnit(at.to), facts.IfStuck
		found.openTo = toRequired | toResource | toDependency
		// A web server's workers can also be held by a client that sends its requests slowly.
		if seen.server.Sites != nil {
			found.openTo |= toClient
		}
		found.summary = fmt.Sprintf("%s is hung: all workers are stuck (%s), %s", seen.label(), seen.limit(), seen.work)
		if facts.EventLoop {
			found.kind = cause.EventLoopBlocked
			found.summary = fmt.Sprintf("%s is hung: its event loop is blocked, %s", seen.label(), seen.work)
		}
		found.evidence[0].text += "; none finished in " + human.Duration(seen.stuckFor)
		s.activities[at.endpoint] = activity{clients: len(seen.accepted), unaccepted: seen.queued, abandoned: seen.abandoned(), complete: true}
		s.doubtHang(found, at)
		if s.servesOthers(at, seen.pool) && len(found.plan) > 0 {
			found.plan[0].AskBecause = cmp.Or(found.plan[0].AskBecause, "another of its applications still serves")
		}
		s.blameLock(found, at.to)
	}
	s.addReports(found, at, seen.pool)
	return found
}

// servesOthers reports whether a node runs a further master of the same program whose workers are free, as an emperor does.
func (s *scene) servesOthers(at visit, stuck pool) bool {
	for _, instance := range s.programsAt(at.to) {
		if instance.Facts != stuck.server.Facts || instance.Workers.EventLoop {
			continue
		}
		pools, _ := s.server(at, instance, "").pools(isListener) // The sockets have been read before.
		if slices.ContainsFunc(pools, func(p pool) bool { return !hasQueue(p.listener) && p.workers[0].Parent != stuck.workers[0].Parent }) {
			return true
		}
	}
	return false
}

// addReports quotes what a server has lately logged about a pool.
func (s *scene) addReports(found *candidate, at visit, p pool) {
	const lately = 10 * time.Minute
	for _, report := range p.server.Workers.Reports {
		lines := narrow(s.linesOfRun(at.to, s.Now().Add(-lately)), func(line survey.Line) bool { return strings.Contains(line.Text, p.name) })
		if line, ok := newest(lines, report); ok {
			found.summary += ". It logs " + quote(line)
			found.evidence = append(found.evidence, factOf(line))
		}
	}
}

// backendOfPool leads to the one service that the workers of an exhausted pool wait for.
func (s *scene) backendOfPool(at visit) []edge {
	if at.endpoint == "" || len(s.exhaustions) == 0 || !at.to.hasProcesses() {
		return nil
	}
	seen := s.exhaustionAt(at)
	if seen == nil || len(seen.work.backends) != 1 {
		return nil
	}
	backend := seen.work.backends[0]
	// The loopback and the socket files of a container are not this machine's.
	if seen.workers[0].ContainerID != "" && s.IsLocal(backend) && !s.container(s.ownerOf(at.to)).HostNetwork {
		return nil
	}
	text := fmt.Sprintf("%s has no worker free (%s), since they wait for %s", seen.label(), seen.limit(), backend)
	return []edge{{
		to: node{addressNode, string(backend)}, endpoint: backend, sure: true, trouble: slow, waiting: true,
		says: text, evidence: []fact{{"processes", text}},
	}}
}
