package diagnose

import (
	"fmt"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// The kernel functions in which a thread sleeps while it reads a socket: without a timeout, with one, and also in an event loop.
var (
	readsSocket = lazyregexp.New(`^(wait_woken|sk_wait_data|unix_stream_(read|data_wait))`)
	pollsSocket = lazyregexp.New(`^(do_poll|do_sys_poll|poll_schedule_timeout)`)
	polls       = lazyregexp.New(`^(do_poll|do_sys_poll|poll_schedule_timeout|ep_poll|do_epoll_wait)`)
)

// awaited lists the addresses that a stuck server may be waiting for. One that handles a request at a time makes
// no new connection for the repeated probe, so only where it sleeps tells it from one that is deadlocked.
func (s *scene) awaited(at visit) []survey.Endpoint {
	seen := s.activities[at.endpoint]
	if seen.abandoned == 0 {
		return nil
	}
	var far []survey.Endpoint
	for _, process := range s.members(at.to) {
		detail, _ := s.Machine.ProcessDetail(process.PID) // one that has ended waits for nothing
		// An idle server polls too, but would then accept what is queued.
		pollsElsewhere := polls.MatchString(detail.WaitingIn) && process.Threads == 1 && seen.unaccepted > 0
		if !readsSocket.MatchString(detail.WaitingIn) && !pollsElsewhere {
			continue
		}
		for _, socket := range s.SocketsOf([]host.Process{process}) {
			if to := s.Outgoing(socket); to != "" && socket.State != host.CloseWait && !isPlumbing(to) && !slices.Contains(far, to) {
				far = append(far, to)
			}
		}
	}
	return far
}

// doubtHang lowers the confidence in a hang that may be a wait for something else. If a sign points that way,
// the restart needs approval: a victim would lose its work, and then wait again.
func (s *scene) doubtHang(found *candidate, at visit) {
	members, seen := s.members(at.to), s.activities[at.endpoint]
	hidden, reads := false, false
	for _, process := range members {
		connected := slices.ContainsFunc(s.SocketsOf([]host.Process{process}), func(socket host.Socket) bool {
			far := s.Outgoing(socket)
			return far != "" && socket.State == host.Established && !isPlumbing(far)
		})
		if connected {
			waits, _ := s.Machine.Waits(process.PID) // What cannot be read is hidden.
			hidden = hidden || (len(waits) == 0 && process.State == host.Sleeping)
			reads = reads || slices.ContainsFunc(waits, readsSocket.MatchString) || (seen.neglected() && slices.ContainsFunc(waits, pollsSocket.MatchString))
		}
	}
	usesData := s.usesDataServer(at.to)
	mount, full := program.FullMountOf(s.Survey, members)
	doubt := ""
	switch {
	case hidden:
		doubt = "the kernel hides what it waits for, which may be another service"
	// A server that still takes requests in has not locked up as a whole.
	case usesData && (reads || !seen.neglected()):
		doubt = "it may only be waiting for its database or broker"
	case full:
		doubt = "it may only be waiting for room on " + mount.Path
	}
	if doubt != "" || usesData {
		found.grade = likely
	}
	if doubt != "" {
		found.summary = human.Then(found.summary, doubt)
		for n := range found.plan {
			found.plan[n].AskBecause = doubt
		}
	}
}

// blameLock turns a hang into the fault of an outsider whose file lock the service waits for: after a restart it would wait again.
func (s *scene) blameLock(found *candidate, waiter node) {
	for _, process := range s.members(waiter) {
		detail, _ := s.Machine.ProcessDetail(process.PID) // one that has ended waits for nothing
		if detail.BlockedBy == 0 {
			continue
		}
		holder, err := s.Machine.Process(detail.BlockedBy)
		if err != nil || ownerNode(holder) == waiter {
			continue
		}
		owner := ownerNode(holder)
		found.kind, found.culprit, found.root, found.plan, found.openTo = cause.LockHeld, owner.id, owner, nil, 0
		if owner.kind != unitNode {
			found.root, found.plan = strayRoot(holder), []incident.Step{kill(holder)}
		}
		found.grade = confirmed
		found.summary = fmt.Sprintf("%s holds a lock on %s, and %s answers nothing while it waits for that", owner.name(), s.sharedFile(process, holder), waiter.name())
		found.evidence = append(found.evidence, fact{"processes", fmt.Sprintf("%s waits for a file lock of %s", process.Label(), holder.Label())})
		found.remedy = "Let the holder finish, or end it, and have the service wait for the lock with a timeout."
		return
	}
}

func (s *scene) sharedFile(a, b host.Process) string {
	for _, open := range slices.Backward(s.OpenFiles(a.PID)) {
		same := func(other host.OpenFile) bool { return other.File.ID == open.File.ID }
		if open.File.Path != "" && slices.ContainsFunc(s.OpenFiles(b.PID), same) {
			return open.File.Path
		}
	}
	return "a file"
}
