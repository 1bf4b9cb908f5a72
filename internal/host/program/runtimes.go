package program

import (
	"cmp"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

// Message is a line by which a program says that it has reached a limit, or has failed in a way of its own.
// It is looked for in the log of any service, since the program may have died, or may be embedded in another.
type Message struct {
	// Pattern must not match the words of another program.
	Pattern *lazyregexp.Regexp
	Effect  Effect
	Kind    cause.Kind
	// Means follows the service's name in a summary: "has run out of heap".
	Means string
	// Remedy names the setting.
	Remedy string
}

// Effect is what a message says about the state of the program.
type Effect int

// The effects of a message.
const (
	// FailsRequest ends one request, and would do so again after a restart.
	FailsRequest Effect = iota
	// Exhausts leaves the process short of something that a fresh start gives back.
	Exhausts
	// Overruns ends a worker that took too long. It may have been waiting for another service.
	Overruns
	// PreventsStart follows the error that keeps the application from loading.
	PreventsStart
)

// Workers describes a server whose processes take connections from a shared listener, so that others wait while all are busy.
type Workers struct {
	// Title matches the command line of a worker, and captures the name of its pool. It may be nil.
	Title *lazyregexp.Regexp
	// Setting limits their number.
	Setting string
	// Reports match what the server logs when all are busy, and what it logs about a slow request.
	Reports []*lazyregexp.Regexp
	// ThreadsOf says how many workers one process counts for. Without it, each counts for one.
	ThreadsOf func(host.Process) int
	// EventLoop marks a worker that serves many requests on one thread. Connections wait only while that thread is blocked.
	EventLoop bool
	// IfStuck and IfBusy are the remedies for workers that finish nothing, and for those that cannot keep up.
	IfStuck, IfBusy string
}

// RunsAmong reports whether any of the processes has the name of one of the program's executables.
func (f *Facts) RunsAmong(processes []host.Process) bool {
	return slices.ContainsFunc(processes, func(process host.Process) bool { return matches(f.Executables, process.Name) })
}

// Family lists a process and then its descendants, among some processes.
func Family(head host.Process, processes []host.Process) []host.Process {
	children := map[int][]int{}
	for n, process := range processes {
		children[process.Parent] = append(children[process.Parent], n)
	}
	family := []host.Process{head}
	for n := 0; n < len(family) && len(family) <= len(processes); n++ {
		for _, child := range children[family[n].PID] {
			family = append(family, processes[child])
		}
	}
	return family
}

// InnerPID is the PID by which a process knows itself, which differs in a container.
func InnerPID(machine host.Processes, process host.Process) int {
	if process.ContainerID == "" {
		return process.PID
	}
	detail, _ := machine.ProcessDetail(process.PID) // One that has ended is not asked for again.
	return cmp.Or(detail.InnerPID, process.PID)
}

// Descendants lists the process that the program knows by a PID, and then that one's descendants.
func (i Instance) Descendants(machine host.Processes, pid int) []host.Process {
	for _, process := range i.Processes {
		if pid != 0 && InnerPID(machine, process) == pid {
			return Family(process, i.Processes)
		}
	}
	return nil
}
