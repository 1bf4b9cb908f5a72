package diagnose

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
)

// talkTimeout bounds one conversation of an explainer with its server.
const talkTimeout = 2 * time.Second

// Server is a running program that a diagnosis has reached. It is all that the program's explainer sees.
type Server struct {
	// Instance has no processes for a server of the settings that runs on another machine.
	program.Instance
	// Label is how a summary speaks of it: by its unit, its container or its address.
	Label string
	// Address is where it can be reached. It is empty if no address of it is known.
	Address survey.Endpoint
	Client  Client
	// Trouble names the report of its health check that is being explained. It is empty if a client led here.
	Trouble string
	// Busy lists those of its processes that take the CPU, when that is what is being explained.
	Busy []host.Process
	// Culprit is that of the fault for which a remedy is read.
	Culprit string
	Config  *config.Config

	scene  *scene
	ctx    context.Context
	at     visit
	memory map[any]any
	// owner is set in a health check and for a remedy. rising holds the gauges that Measure has found at their level.
	owner  detect.Owner
	rising []Trouble
}

// Client is whatever led the diagnosis to a server: an application, a proxy or a probe.
type Client struct {
	Processes []host.Process
	// Address is the one that it calls.
	Address survey.Endpoint
	// Source is the address that it calls from. Only a program that bans addresses is told.
	Source netip.Addr
	// Complaint is its error line about the server, if it logged one.
	Complaint string
	// Waits is set when it gets no answer in time.
	Waits bool
	// Certain is set when the machine showed that it fails at this very server. Otherwise it merely talks to it.
	Certain bool
}

// Name is how a summary speaks of it.
func (c Client) Name() string {
	if len(c.Processes) == 0 {
		return "its client"
	}
	return Owner(c.Processes[0])
}

// Fault is what an explainer has found. The diagnosis redacts and shortens its text, and policy judges its plan.
type Fault struct {
	Kind cause.Kind
	// Confidence is high only for direct evidence that the fault is what the client suffers from.
	Confidence incident.Confidence
	// Summary has the deciding detail in its first sentence, and no full stop after its last.
	Summary string
	// Culprit is the server's unit or container, if it is left empty.
	Culprit  string
	Evidence []Evidence
	// Remedy is what would keep it from happening again. It must hold no text from the server or its clients.
	Remedy string
	// Plan is empty if no action can cure the fault.
	Plan []incident.Step
	// Process is the client's process that is at fault, if the plan restarts a unit that may run others too.
	Process host.Process
	// Behind is an address that the server blames. The walk goes on there, and a cause that it finds replaces this one.
	Behind survey.Endpoint
}

// Evidence is one observation, and where it was made.
type Evidence struct{ Source, Text string }

// EvidenceOf cites a line of a log.
func EvidenceOf(line survey.Line) Evidence { return Evidence{Source: line.Source, Text: line.Text} }

// Talk holds one conversation with the server, which must change nothing. It reports whether that succeeded.
// A failure is listed among the sources that could not be read.
func (v *Server) Talk(talk func(net.Conn) error) bool {
	return v.Address != "" && v.scene.Saw(v.Name+" at "+string(v.Address), survey.Talk(v.ctx, v.scene.Machine, v.Address, talkTimeout, talk))
}

// Local is the access that root has to the server: its own Unix socket, its files and its admin command.
func (v *Server) Local() program.Local {
	return v.Instance.Local(v.scene.Machine, v.Config.ContainerSocket)
}

// Context ends when the diagnosis must. It has already expired for a server that is known to accept no connection.
func (v *Server) Context() context.Context { return v.ctx }

// IsPolledAgain reports whether the watchdog asks, and not a single check.
func (v *Server) IsPolledAgain() bool { return v.scene.Poll.Continuous }

// Saw reports whether a source could be read, and lists it among those that could not otherwise.
func (v *Server) Saw(source string, err error) bool { return v.scene.Saw(source, err) }

// Files reads the machine's files, such as one with a password that the settings name.
func (v *Server) Files() host.Files { return v.scene.Machine }

// Listens reports whether anything listens at the address that the client calls.
func (v *Server) Listens() bool { return len(v.scene.servers(v.Client.Address)) > 0 }

// Command reads a process's command line afresh. Some servers show their state there.
func (v *Server) Command(process host.Process) []string {
	detail, _ := v.scene.Machine.ProcessDetail(process.PID) // A process that has ended shows nothing.
	return detail.Command
}

// PeersOf lists the local processes that are connected to one of the server's, once for each connection.
func (v *Server) PeersOf(process host.Process) []host.Process { return v.scene.PeersOf(process) }

// Repeat sends the failing probe once more, or else leaves time for the clients' own requests.
// A counter that rises across it has to do with the fault.
func (v *Server) Repeat() {
	if v.at.trace == nil || v.at.trace.passive {
		v.Pause(time.Second)
		return
	}
	request := v.at.trace.Request
	request.Timeout = min(request.Timeout, longestTrace)
	v.scene.Machine.Probe(v.scene.ctx, request)
}

// At returns the known program that listens at an address on this machine, such as the server behind a pooler.
func (v *Server) At(address survey.Endpoint) (*Server, bool) {
	onward := v.at.along(edge{to: node{addressNode, string(address)}, endpoint: address})
	for _, owner := range v.scene.ownerOfAddress(onward) {
		for server := range v.scene.serversAt(onward.along(owner)) {
			return server, true
		}
	}
	return nil, false
}

// Survey is the diagnosis's view of the machine, for a question that no other method answers.
func (v *Server) Survey() *survey.Survey { return v.scene.Survey }

// IsOpen reports whether an incident is about one of its troubles. A check that has to remember how the trouble began
// must go on reporting it then, since its memory does not outlast this process.
func (v *Server) IsOpen(trouble string) bool {
	return slices.ContainsFunc(v.scene.Poll.OpenTroubles, func(subject string) bool {
		return nodeOf(detect.OwnerOf(subject)) == v.at.to && strings.HasSuffix(subject, ": "+trouble)
	})
}

// Siblings lists the other running copies of the same program that are watched, and so report their own troubles.
func (v *Server) Siblings() (siblings []program.Instance) {
	for _, other := range v.scene.runningServers() {
		owner := ownerNode(other.Processes[0])
		watched := v.scene.Poll.Units[owner.id].Watched || (owner.kind == containerNode && v.scene.container(owner).Selected)
		if watched && other.Facts == v.Facts && owner != v.at.to {
			siblings = append(siblings, other)
		}
	}
	return siblings
}

// Now is the time on the machine's clock.
func (v *Server) Now() time.Time { return v.scene.Now() }

// Pause lets time pass between two readings.
func (v *Server) Pause(d time.Duration) { v.scene.Pause(d) }

// RuleOut notes something that was checked and found in order. It is shown when no cause is found.
func (v *Server) RuleOut(format string, args ...any) { v.scene.ruleOut(format, args...) }

// Mildest makes a plan of the first of several steps that is allowed, or else of the first.
func (v *Server) Mildest(steps ...incident.Step) []incident.Step { return v.scene.mildest(steps...) }

// Release returns the step that frees what a process holds: a restart of its unit or its container, or else a kill.
func Release(process host.Process) incident.Step { return release(process) }

// Owner names the unit or the container of a process, or else the process.
func Owner(process host.Process) string { return ownerNode(process).name() }

// RestartOnce is the plan for a fault that a fresh start relieves and does not cure.
func (v *Server) RestartOnce() []incident.Step { return once(restartIfUnit(v.at.to)) }
