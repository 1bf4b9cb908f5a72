//go:build linux

package linux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"hermes-sre/internal/host"
)

const (
	// settledAge is the age by which systemd or a container runtime has moved a new process to its cgroup.
	settledAge = 5 * time.Second
	// rereadAfter bounds what changes without a process having run, such as its parent.
	rereadAfter = 5 * time.Minute
)

// settledProcess is what a scan leaves for the next.
type settledProcess struct {
	host.Process
	cgroup string
	// cgroupCPU is what its cgroup had used just before the process was read, or zero if that is not known.
	cgroupCPU uint64
	readAt    time.Duration // since the boot
}

// scan is one reading of the process table. It does not read a sleeping process again while its cgroup has used no CPU time.
type scan struct {
	// settled is by PID. Each scan makes its own, which evicts the dead.
	settled map[int]*settledProcess
	// swappedOut counts pages. Swapping shrinks a process that does not run.
	swappedOut uint64
}

// scanner carries out a scan.
type scanner struct {
	*Machine
	last, next    *scan
	reader        statReader
	cgroupCPU     map[string]uint64
	managerCgroup func() string
	now           time.Duration
}

// Processes implements host.Processes.
func (m *Machine) Processes(ctx context.Context) ([]host.Process, error) {
	names, err := namesIn(m.path("proc"))
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	s := m.newScanner(len(names))
	booted := m.boot.at(s.now)
	processes := make([]host.Process, 0, len(names))
	for _, name := range names {
		if name[0] < '1' || name[0] > '9' {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		process, err := s.process(int(number(name)))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // gone, or hidden by hidepid
			continue
		}
		if err != nil {
			return nil, err
		}
		process.Started = booted.Add(sinceBoot(process))
		processes = append(processes, process)
	}
	m.lastScan.Store(s.next)
	return processes, nil
}

func (m *Machine) newScanner(processes int) *scanner {
	counters := readCounters(m.path("proc/vmstat"))
	s := &scanner{
		Machine: m, last: m.lastScan.Load(), cgroupCPU: map[string]uint64{}, now: m.uptime(),
		next:          &scan{settled: make(map[int]*settledProcess, processes), swappedOut: counters["pswpout"] + counters["zswpout"]},
		managerCgroup: sync.OnceValue(func() string { return m.managerCgroup(systemdController) }),
	}
	if s.last == nil {
		s.last = &scan{}
	}
	return s
}

func (s *scanner) process(pid int) (host.Process, error) {
	known := s.last.settled[pid]
	var cgroupCPU uint64
	if known != nil {
		cgroupCPU = s.cpuOf(known.cgroup)
		if s.hasNotMoved(known, cgroupCPU) {
			s.next.settled[pid] = known
			return known.Process, nil
		}
	}
	process, err := s.reader.read(s.pidPath(pid, "stat"), pid)
	if err != nil {
		return host.Process{}, err
	}
	var held owner
	sure := known != nil && known.ProcessID == process.ProcessID
	if sure {
		held = owner{known.Unit, known.ContainerID, known.cgroup}
	} else {
		cgroupCPU = 0
		held, sure = s.ownerOf(process, s.managerCgroup)
	}
	process.Unit, process.ContainerID = held.unit, held.containerID
	if sure && s.now-sinceBoot(process) >= settledAge {
		s.next.settled[pid] = &settledProcess{process, held.cgroup, cgroupCPU, s.now}
	}
	return process, nil
}

// hasNotMoved is safe against the reuse of a PID, since a process uses CPU time to end.
func (s *scanner) hasNotMoved(known *settledProcess, cgroupCPU uint64) bool {
	return known.State == host.Sleeping && cgroupCPU != 0 && cgroupCPU == known.cgroupCPU &&
		s.next.swappedOut == s.last.swappedOut && s.now-known.readAt < rereadAfter
}

// cpuOf gives the microseconds that a cgroup has used. The v2 tree counts them on a hybrid machine too, with no controller.
func (s *scanner) cpuOf(cgroup string) uint64 {
	used, read := s.cgroupCPU[cgroup]
	if !read {
		tree, mounted := s.hierarchyOf(unifiedTree)
		// The top cgroup's figure goes by ticks, so it misses short runs.
		if directory, visible := tree.dirOf(cgroup); mounted && visible && cgroup != "/" {
			used = readCounters(filepath.Join(directory, "cpu.stat"))["usage_usec"]
		}
		s.cgroupCPU[cgroup] = used
	}
	return used
}
