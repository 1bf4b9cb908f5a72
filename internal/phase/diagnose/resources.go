package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	saysNoSpace  = lazyregexp.New(`(?i)no space left|ENOSPC|disk (is )?full|disk usage exceeded|not enough (disk )?space`)
	saysReadOnly = lazyregexp.New(`(?i)read-only file ?system|EROFS`)
	saysInotify  = lazyregexp.New(`(?i)inotify|file watchers|watch limit`)
	saysNoPort   = lazyregexp.New(`(?i)cannot assign requested address|EADDRNOTAVAIL`)
	saysNoMemory = lazyregexp.New(`(?i)cannot allocate memory|ENOMEM|\bMemoryError`)
	saysNoTask   = lazyregexp.New(`(?i)can't start new thread|pthread_create|unable to create (new )?native thread|fork.*(retry|temporarily unavailable)|failed to create new OS thread|BlockingIOError`)
	saysDropping = lazyregexp.New(`table full, dropping packet`)
)

// aboutResources reports whether a line blames something that the whole machine shares.
func aboutResources(text string) bool {
	return slices.ContainsFunc([]*lazyregexp.Regexp{saysNoSpace, saysReadOnly, saysInotify, saysNoPort, saysNoMemory, saysNoTask},
		func(pattern *lazyregexp.Regexp) bool { return pattern.MatchString(text) })
}

// resourcesOf leads from a service to the shared resources that it complains of, or is seen to wait for.
func (s *scene) resourcesOf(at visit) []edge {
	complaints, name := s.complaints(at), at.to.name()
	var edges []edge
	lead := func(to node, line survey.Line, sure bool, says string) {
		edges = append(edges, edge{to: to, sure: sure, complaint: &line, says: name + " " + says, evidence: []fact{factOf(line)}})
	}
	toMounts := func(line survey.Line, faulty func(host.Mount) bool, says string) bool {
		mounts, sure := s.mountsUsedBy(at.to, line, faulty)
		for _, mount := range mounts {
			lead(node{mountNode, mount.Path}, line, sure, says)
		}
		return len(mounts) > 0
	}
	_, wantsWatches := newest(complaints, saysInotify)
	if line, ok := newest(complaints, saysNoSpace); ok && (wantsWatches || !toMounts(line, s.isFull, "has no space left there")) {
		lead(s.inotifyOf(at.to), line, true, "cannot add a watch")
	} else if line, ok := newest(complaints, saysInotify); ok {
		lead(s.inotifyOf(at.to), line, true, "cannot add a watch")
	}
	if line, ok := newest(complaints, saysReadOnly); ok {
		toMounts(line, func(m host.Mount) bool { return m.ReadOnly }, "cannot write there")
	}
	if line, ok := newest(complaints, saysNoPort); ok {
		lead(node{portsNode, "local ports"}, line, true, "cannot open a connection")
	}
	if line, ok := newest(complaints, saysNoTask); ok && s.Poll.Shows(incident.TableFull, detect.SubjectTasks) {
		lead(node{tableNode, detect.SubjectTasks}, line, true, "cannot start a task")
	}
	memoryShort := s.Poll.Shows(incident.MemoryHigh, detect.SubjectMemory)
	if line, ok := newest(complaints, saysNoMemory); ok && memoryShort {
		lead(node{memoryNode, detect.SubjectMemory}, line, true, "cannot allocate memory")
	}
	if kill := s.oomKillOf(at); kill != nil && kill.shortage == shortOnMachine {
		edges = append(edges, edge{
			to: node{memoryNode, detect.SubjectMemory}, sure: true, evidence: kill.evidence,
			says: fmt.Sprintf("the OOM killer then took %s, which is only the victim", name),
		})
	}
	if len(s.waitingForIO(at.to)) > 0 {
		edges = append(edges, s.stuckMounts(at.to)...)
	}
	if at.trouble == slow && s.Poll.Shows(incident.CPUHigh, detect.SubjectCPU) && s.isStarved(at.to) {
		edges = append(edges, edge{to: node{cpuNode, detect.SubjectCPU}, says: name + " waits for a CPU"})
	}
	return edges
}

// isStarved reports whether a service wants a CPU while something else has them.
func (s *scene) isStarved(n node) bool {
	hog, ok := s.busiest()
	return ok && hog.node() != n && slices.ContainsFunc(s.members(n), func(p host.Process) bool { return p.State == host.Running })
}

// mountsUsedBy lists the faulty file systems that a service names or has files open on, fullest first.
// If it is not seen to use any, it lists all that are faulty, and is not sure.
func (s *scene) mountsUsedBy(n node, line survey.Line, faulty func(host.Mount) bool) (mounts []host.Mount, sure bool) {
	paths := survey.PathsIn(line.Text)
	for _, process := range s.members(n) {
		for _, open := range s.OpenFiles(process.PID) {
			if open.Writing && open.File.Path != "" {
				paths = append(paths, open.File.Path)
			}
		}
	}
	if n.isService() {
		paths = append(paths, s.Unit(n.id).Directory)
		for _, text := range s.ConfigLines(n.id) {
			paths = append(paths, survey.PathsIn(text)...)
		}
	}
	all := slices.DeleteFunc(slices.Clone(s.Poll.Mounts), func(m host.Mount) bool { return !faulty(m) })
	slices.SortStableFunc(all, func(a, b host.Mount) int { return cmp.Compare(fullness(b), fullness(a)) })
	used := slices.DeleteFunc(slices.Clone(all), func(mount host.Mount) bool {
		return !slices.ContainsFunc(paths, func(path string) bool {
			holder, _ := host.MountOf(s.Poll.Mounts, path)
			return holder.Path == mount.Path
		})
	})
	if len(used) > 0 {
		return used[:1], true
	}
	return slices.DeleteFunc(all, func(m host.Mount) bool { return m.ReadOnly || fullness(m) < noRoom }), false
}

// inotifyOf names the account whose quota a service draws on.
func (s *scene) inotifyOf(n node) node {
	for _, process := range s.members(n) {
		if detail, err := s.Machine.ProcessDetail(process.PID); err == nil {
			return node{inotifyNode, strconv.Itoa(detail.UID)}
		}
	}
	return node{inotifyNode, anyUser}
}

func (s *scene) stuckMounts(from node) []edge {
	var edges []edge
	for _, mount := range s.Poll.Mounts {
		if mount.Stuck {
			edges = append(edges, edge{to: node{mountNode, mount.Path}, sure: true, says: from.name() + " stuck on I/O"})
		}
	}
	return edges
}

// networkResources leads from an address that cannot be reached to the kernel tables that a connection needs.
func (s *scene) networkResources(at visit) []edge {
	if at.trouble != unreachable && at.trouble != slow {
		return nil
	}
	if s.dial(at).Failure == host.NoLocalPort {
		return []edge{{to: node{portsNode, "local ports"}, sure: true}}
	}
	toTable := edge{to: node{tableNode, detect.SubjectConntrack}, sure: true}
	// The table empties between bursts, so the kernel's complaint outlasts the count.
	if line, ok := newest(s.KernelLines(s.Now().Add(-2*time.Minute)), saysDropping); ok {
		toTable.complaint, toTable.evidence = &line, []fact{factOf(line)}
	} else if !s.Poll.Shows(incident.TableFull, detect.SubjectConntrack) {
		return nil
	}
	return []edge{toTable}
}
