package diagnose

import (
	"fmt"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
)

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
		found.kind, found.culprit, found.root, found.plan, found.openTo = "lock_held", owner.id, owner, nil, 0
		if owner.kind != unitNode {
			found.root, found.plan = strayRoot(holder), []incident.Step{kill(holder)}
		}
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
