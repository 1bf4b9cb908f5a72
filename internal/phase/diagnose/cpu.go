package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
)

const (
	// A hog takes this share of all the work that the machine does, and a quarter of a core at least.
	hogShare, hogFloor = 0.4, 25
	// secondOpinion is how long a suspect is watched again before it is blamed.
	secondOpinion = 500 * time.Millisecond
	// More spinning processes than this are a workload, or a fork bomb, and either is for a person.
	maxKills = 3
	// A service with this many clients is busy with their requests.
	busyClients = 5
)

// hog is the owner that takes the most CPU, with those of its processes that do the taking.
type hog struct {
	spinning []detect.Process
	percent  float64 // of one core
}

func (h hog) node() node { return ownerNode(h.spinning[0].Process) }

func (h hog) processes() (processes []host.Process) {
	for _, process := range h.spinning {
		processes = append(processes, process.Process)
	}
	return processes
}

func (s *scene) busiest() (hog, bool) {
	byOwner := map[string]*hog{}
	var top *hog
	processes := slices.Clone(s.Poll.Processes)
	slices.SortStableFunc(processes, func(a, b detect.Process) int { return cmp.Compare(b.CPU, a.CPU) })
	for _, process := range processes {
		if process.CPU == 0 || process.PID == s.Poll.Identity.SelfPID {
			continue
		}
		name := recorder.OwnerOf(process.Process)
		if byOwner[name] == nil {
			byOwner[name] = &hog{}
		}
		h := byOwner[name]
		h.percent += process.CPU
		if len(h.spinning) == 0 || 2*process.CPU >= h.spinning[0].CPU {
			h.spinning = append(h.spinning, process)
		}
		if top == nil || h.percent > top.percent {
			top = h
		}
	}
	cpu := s.Poll.CPU
	if top == nil || cpu == nil || top.percent < max(hogFloor, hogShare*(cpu.Percent-cpu.Steal)*float64(cpu.Cores)) {
		return hog{}, false
	}
	return *top, true
}

func cpuStolen(s *scene, _ visit) *candidate {
	cpu := s.Poll.CPU
	if cpu == nil || 2*cpu.Steal < cpu.Percent {
		return nil
	}
	return &candidate{
		kind: cause.CPUSteal, culprit: "the hypervisor", grade: confirmed,
		summary: fmt.Sprintf("The hypervisor withholds %.0f%% of the CPU time (steal); nothing on this machine is to blame", cpu.Steal),
		remedy:  "Check the instance's CPU credits, or move to a less crowded host.",
	}
}

// runaway explains a process that spins, as against a service that is busy with its clients.
func runaway(s *scene, at visit) *candidate {
	h, ok := s.busiest()
	if !ok || !s.keepsSpinning(h.spinning[0].Process) {
		s.ruleOut("no single process or service keeps taking most of the CPU")
		return nil
	}
	first, owner := h.spinning[0], h.node()
	found := &candidate{
		kind: cause.RunawayProcess, grade: confirmed, culprit: owner.id, root: owner,
		summary: fmt.Sprintf("%s keeps taking %.0f%% of a CPU core", owner.name(), h.percent),
		remedy:  "Find out why it spins. CPUQuota= on a unit, or on systemd-run, limits the harm.",
	}
	for _, process := range h.spinning[:min(len(h.spinning), maxKills)] {
		found.evidence = append(found.evidence, fact{"processes", fmt.Sprintf("%s takes %.0f%% of a core, has used %.0f s of CPU and started at %s",
			process.Label(), process.CPU, process.CPUSeconds, s.clockTime(process.Started))})
	}
	if owner.kind == processNode {
		found.root = strayRoot(first.Process)
	}
	if len(h.spinning) > 1 {
		found.summary += fmt.Sprintf(" in %d processes", len(h.spinning))
	}
	detail, _ := s.Machine.ProcessDetail(first.PID) // what cannot be read raises no suspicion
	switch {
	case first.KernelThread:
		found.kind, found.remedy = cause.KernelBusy, "Look at interrupts, memory pressure and the kernel log."
	case isScratch(detail.Program):
		found.kind, found.culprit = cause.SuspiciousProcess, first.Label()
		found.summary += fmt.Sprintf(", and runs from %s: this may be a miner on a compromised host, and ending it would only hide that", detail.Program)
		found.remedy = "If nobody knows the program, treat the machine as compromised: find the way in, close it, and rebuild."
	case s.holdsData(first.Process):
		if named := s.loadAtFault(at, h.processes()); named != nil {
			named.root, named.openTo, named.evidence = found.root, 0, append(named.evidence, found.evidence...)
			return named
		}
		found.kind, found.grade, found.openTo = cause.BusyService, likely, toClient
		found.summary += fmt.Sprintf(", in %s; one long query is enough for that, and a restart would lose its work", first.Label())
		found.remedy = "Find the query or job that takes the CPU, and cancel it through the server if it must end."
	case s.isServing(owner):
		found.kind, found.grade, found.openTo = cause.BusyService, likely, toClient
		found.summary += ", serving its clients; a restart would not lessen the load"
		found.remedy = "Add capacity, or limit the rate of requests."
	default:
		found.plan = s.stopSpinning(h, found)
	}
	return found
}

func isScratch(program string) bool {
	return slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/dev/shm"}, func(dir string) bool { return host.Within(dir, program) })
}

func (s *scene) keepsSpinning(process host.Process) bool {
	before, err := s.Machine.Process(process.PID)
	if err != nil || before.ProcessID != process.ProcessID || !s.pause(secondOpinion) {
		return false
	}
	after, err := s.Machine.Process(process.PID)
	return err == nil && after.CPUSeconds-before.CPUSeconds >= secondOpinion.Seconds()/20
}

func (s *scene) isServing(n node) bool {
	endpoints := s.listensOn(n)
	s.watchEndpoints(endpoints, true)
	for _, endpoint := range endpoints {
		if seen := s.activities[endpoint]; seen.finished > 0 || s.victims[endpoint] || (seen.clients >= busyClients && !seen.neglected()) {
			return true
		}
	}
	return false
}

// stopSpinning ends the spinning processes where that is allowed. A service's main process is only ever restarted.
func (s *scene) stopSpinning(h hog, found *candidate) []incident.Step {
	owner := h.node()
	var kills []incident.Step
	for _, process := range h.spinning {
		if owner.kind == containerNode || (owner.kind == unitNode && process.PID == s.Unit(owner.id).MainPID) {
			return restartIfUnit(owner)
		}
		kills = append(kills, kill(process.Process))
	}
	if owner.kind == unitNode {
		found.summary += fmt.Sprintf(" (%s)", h.spinning[0].Label())
		if len(kills) > maxKills || (!s.Allowed(kills[0]) && s.Allowed(restart(owner.id))) {
			return restartIfUnit(owner)
		}
		found.culprit = fmt.Sprintf("%s in %s", h.spinning[0].Label(), human.Unit(owner.id))
	}
	if len(kills) > maxKills {
		return nil
	}
	return kills
}
