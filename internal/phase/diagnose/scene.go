package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// scene holds the state of one diagnosis: its input, its survey of the machine, and a cache of slow readings.
type scene struct {
	Input
	*survey.Survey
	ctx context.Context
	// versions compares the services with what they ran well with.
	versions *knowngood.Reader

	ruledOut       []string
	deaths         map[string]*death
	dials          map[survey.Endpoint]host.ProbeResult
	activities     map[survey.Endpoint]activity
	recent         map[node][]survey.Line
	disks          map[string]*diskContents
	scans          map[string]survey.Scan
	programs       map[node][]program.Instance
	webServers     map[node][]web.Server
	configVerdicts map[string]program.ConfigVerdict
	exhaustions    map[uint64]*exhaustion // by the inode of the listener
	families       map[node][]*child
	children       map[node]*child
	healths        map[host.ProcessID]program.Health

	traces map[string]*trace // by the subject of the probe
	// tracedFor is how long the traces have sampled the sockets. closed has one connection for each address at which they saw any end.
	tracedFor time.Duration
	closed    map[survey.Endpoint]host.Socket
	// victims holds the endpoints of the servers that a trace saw waiting for another.
	victims map[survey.Endpoint]bool
	// slowAnswers holds what explainers have had to wait for, so that a further symptom does not wait again.
	slowAnswers map[question]*Fault
}

func newScene(ctx context.Context, in Input) *scene {
	machine := survey.New(ctx, in.Machine, in.Clock, in.Known).With(in.Poll.Containers).Masking(detect.ProbeSecrets(in.Config.Probes))
	return &scene{
		Input: in, Survey: machine.Knowing(in.Programs.Layout), ctx: ctx,
		versions: &knowngood.Reader{Survey: machine, Archive: in.Archive, Roots: in.Programs.DocumentRoots},
		deaths:   map[string]*death{}, dials: map[survey.Endpoint]host.ProbeResult{},
		activities: map[survey.Endpoint]activity{}, recent: map[node][]survey.Line{}, disks: map[string]*diskContents{},
		programs: map[node][]program.Instance{}, healths: map[host.ProcessID]program.Health{},
		exhaustions: map[uint64]*exhaustion{}, families: map[node][]*child{}, children: map[node]*child{},
		configVerdicts: map[string]program.ConfigVerdict{}, webServers: map[node][]web.Server{},
		traces: map[string]*trace{}, closed: map[survey.Endpoint]host.Socket{}, victims: map[survey.Endpoint]bool{},
		slowAnswers: map[question]*Fault{}, scans: map[string]survey.Scan{},
	}
}

// ruleOut notes something that was checked and found in order. It is shown when no cause is found.
func (s *scene) ruleOut(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.ruledOut, text) {
		s.ruledOut = append(s.ruledOut, text)
	}
}

func (s *scene) withinBounds() []string {
	var fine []string
	for _, key := range []incident.SymptomKey{{Kind: incident.CPUHigh, Subject: detect.SubjectCPU}, {Kind: incident.MemoryHigh, Subject: detect.SubjectMemory}} {
		if reading := s.Poll.Measure(key); reading.State == detect.Absent {
			fine = append(fine, reading.Text)
		}
	}
	if len(s.Poll.Mounts) > 0 && !slices.ContainsFunc(s.Poll.Mounts, s.isFull) {
		fine = append(fine, "no disk is full")
	}
	return fine
}

// pause sleeps between two readings. If the diagnosis is cancelled meanwhile, Explain reports that.
func (s *scene) pause(d time.Duration) bool { return s.Clock.Sleep(s.ctx, d) == nil }

func (s *scene) clockTime(t time.Time) string { return human.Clock(t, s.Poll.At) }

// members lists the processes of a unit, container or process node.
func (s *scene) members(n node) []host.Process {
	if n.kind == unitNode {
		return s.ProcessesOf(n.id)
	}
	if n.kind == containerNode {
		return s.ProcessesIn(n.id)
	}
	if n.kind == childNode {
		return s.children[n].Processes
	}
	for _, process := range s.Processes() {
		if strings.HasPrefix(n.id, process.Name) && process.Label() == n.id {
			return []host.Process{process}
		}
	}
	return nil
}

// ownerNode is the unit or the container of a process, or the process itself.
func ownerNode(process host.Process) node {
	if process.Unit != "" {
		return node{unitNode, process.Unit}
	}
	if process.Container != "" {
		return node{containerNode, process.Container}
	}
	return node{processNode, process.Label()}
}

// isStray reports whether a process belongs to no unit and no container.
func isStray(process host.Process) bool { return ownerNode(process).kind == processNode }

// strayRoot goes by name, so that a process that comes back under a new PID is the same fault.
func strayRoot(process host.Process) node { return node{processNode, process.Name} }

// mildest picks the first step that is allowed. If none is, it picks the first, so that the refusal names the setting to add.
func (s *scene) mildest(steps ...incident.Step) []incident.Step {
	if at := slices.IndexFunc(steps, s.Allowed); at > 0 {
		return steps[at : at+1]
	}
	return steps[:1]
}

func restart(unit string) incident.Step {
	return incident.Step{Action: incident.RestartService, Target: unit}
}

func kill(process host.Process) incident.Step {
	return incident.Step{
		Action: incident.KillProcess, StartTicks: process.StartTicks,
		Target: redact.Clean(process.Name, 64) + ":" + strconv.Itoa(process.PID),
	}
}

// release returns the step that frees what a process holds: it kills a stray process, and restarts any other's service.
func release(process host.Process) incident.Step {
	if !isStray(process) {
		return restartIfUnit(ownerNode(process))[0]
	}
	return kill(process)
}

// restartIfUnit is the plan for a fault that a fresh start cures. Nothing would bring a stray process back.
func restartIfUnit(n node) []incident.Step {
	switch n.kind {
	case unitNode, childNode: // spareOtherPrograms turns the restart of a child into its supervisor's action.
		return []incident.Step{restart(n.id)}
	case containerNode:
		return []incident.Step{restartContainer(n.id)}
	}
	return nil
}

// most returns the key with the highest count, and the first in order among equals.
func most(counts map[string]int) (key string, count int) {
	for each, n := range counts {
		if n > count || (n == count && each < key) {
			key, count = each, n
		}
	}
	return key, count
}
