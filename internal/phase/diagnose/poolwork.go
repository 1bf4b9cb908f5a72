package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// Workers are alike, so a few samples of a few of them show where their time goes.
	workSamples    = 3
	workersSampled = 16
)

// The kernel functions in which a thread sleeps for other reasons than a socket.
var (
	sleeps        = lazyregexp.New(`nanosleep`)
	locksFile     = lazyregexp.New(`^(locks_lock_inode_wait|flock_lock|fcntl_setlk|posix_lock|__do_sys_flock)`)
	locksInMemory = lazyregexp.New(`futex|semtimedop`)
)

// work is what most of a pool's workers are doing.
type work struct {
	doing  string
	script string // empty if it is not known
	// backends holds their connections, if they wait on one.
	backends []survey.Endpoint
}

func (w work) String() string {
	if w.script == "" {
		return w.doing
	}
	return w.doing + " in " + w.script
}

func (p pool) work() work {
	const onBackend = "waiting for"
	doing, scripts := map[string]int{}, map[string]int{}
	var backends []survey.Endpoint
	for n := range workSamples {
		if n > 0 {
			p.server.Pause(sampleInterval)
		}
		sockets := p.sample().sockets
		for _, worker := range p.workers[:min(len(p.workers), workersSampled)] {
			files, _ := p.server.scene.Machine.OpenFiles(worker.PID) // One that has ended holds nothing.
			scripts[p.scriptOf(worker, files)]++
			if awaited := p.awaitedBy(worker, files, sockets); len(awaited) > 0 {
				doing[onBackend]++
				backends = append(backends, awaited...)
			} else {
				doing[p.activityOf(worker)]++
			}
		}
	}
	var found work
	found.script, _ = most(scripts)
	found.doing, _ = most(doing)
	if found.doing == onBackend {
		found.backends = commonest(backends)
		names := make([]string, len(found.backends))
		for n, backend := range found.backends {
			names[n] = string(backend)
		}
		found.doing += " " + strings.Join(names, " or ")
	}
	return found
}

// commonest drops the addresses that only a few of the workers are connected to, and lists each other one once.
func commonest(addresses []survey.Endpoint) []survey.Endpoint {
	counts := map[string]int{}
	for _, address := range addresses {
		counts[string(address)]++
	}
	_, highest := most(counts)
	slices.Sort(addresses)
	return slices.DeleteFunc(slices.Compact(addresses), func(address survey.Endpoint) bool { return 2*counts[string(address)] <= highest })
}

// scriptOf names the source file that a worker has open. A cached script is not, but the worker may have entered its directory.
func (p pool) scriptOf(worker host.Process, files []host.OpenFile) string {
	for _, open := range files {
		if slices.Contains(strings.Fields(sourceEndings), path.Ext(open.File.Path)) {
			return open.File.Path
		}
	}
	own, _ := p.server.scene.Machine.ProcessDetail(worker.PID) // One that has ended is nowhere.
	if master, _ := p.server.scene.Machine.ProcessDetail(worker.Parent); own.Directory != master.Directory && p.name != "" && own.Directory != "" {
		return "a script in " + own.Directory
	}
	return ""
}

// awaitedBy lists the outgoing connections of a worker that sleeps on a socket.
func (p pool) awaitedBy(worker host.Process, files []host.OpenFile, sockets []host.Socket) (far []survey.Endpoint) {
	s := p.server.scene
	waits, _ := s.Machine.Waits(worker.PID) // What cannot be read is left to doubtHang.
	// The helper threads of an event loop poll all the time.
	polling := !p.server.Workers.EventLoop && slices.ContainsFunc(waits, pollsSocket.MatchString)
	if !polling && !slices.ContainsFunc(waits, readsSocket.MatchString) {
		return nil
	}
	for _, socket := range survey.HeldAmong(sockets, []host.Process{worker}, func(int) []host.OpenFile { return files }) {
		to := s.Outgoing(socket)
		if to != "" && socket.State != host.CloseWait && !isPlumbing(to) && !survey.At(socket, p.address()) && !slices.Contains(far, to) {
			far = append(far, to)
		}
	}
	return far
}

func (p pool) activityOf(worker host.Process) string {
	machine := p.server.scene.Machine
	now, _ := machine.Process(worker.PID) // One that has ended is merely "at work".
	detail, _ := machine.ProcessDetail(worker.PID)
	command := slices.IndexFunc(p.server.Processes, func(other host.Process) bool { return other.Parent == worker.PID })
	switch {
	case now.State == host.Running:
		return "running on a CPU"
	case now.State == host.InIO:
		return "waiting for a disk"
	case now.State == host.Stopped:
		return "stopped by a signal"
	case sleeps.MatchString(detail.WaitingIn):
		return "sleeping"
	case detail.BlockedBy != 0 || locksFile.MatchString(detail.WaitingIn):
		return "waiting for a file lock"
	case locksInMemory.MatchString(detail.WaitingIn):
		return "waiting for a lock"
	case command >= 0:
		return "waiting for the command " + p.server.Processes[command].Name
	case strings.Contains(detail.WaitingIn, "pipe") || detail.WaitingIn == "wait_for_partner":
		return "waiting on a pipe"
	}
	return "at work"
}

// state is a line for a person.
func (p pool) state() string {
	load := p.sample()
	line := fmt.Sprintf("%s on %s: %s, %s open, %d waiting to be accepted",
		p.label(), p.address(), human.Count(len(p.workers), "worker"), human.Count(len(load.accepted), "connection"), load.queued)
	if load.queued > 0 {
		line += "; the workers are " + p.work().String()
	}
	return line
}
