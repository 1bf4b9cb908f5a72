package diagnose

import (
	"net/netip"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
)

type nodeKind string

const (
	probeNode                = nodeKind(incident.AtProbe)
	certificateNode          = nodeKind(incident.AtCertificate)
	addressNode     nodeKind = "address"
	unitNode                 = nodeKind(incident.AtUnit)
	processNode     nodeKind = "process" // outside any unit
	clientNode      nodeKind = "client"
	mountNode                = nodeKind(incident.AtMount)
	memoryNode               = nodeKind(incident.AtMemory)
	cpuNode                  = nodeKind(incident.AtCPU)
	ioNode                   = nodeKind(incident.AtIO)
	tableNode                = nodeKind(incident.AtTable)
	inotifyNode     nodeKind = "inotify"
	portsNode       nodeKind = "ports"
)

type node struct {
	kind nodeKind
	id   string
}

func (n node) String() string { return string(n.kind) + ":" + n.id }

// name is what a summary calls the node.
func (n node) name() string {
	if n.kind == containerNode {
		return "container " + n.id
	}
	return human.Unit(n.id)
}

// trouble is the way in which a node fails its callers.
type trouble int

const (
	unspecified trouble = iota
	refused
	unreachable // no connection came about, and none was refused
	slow
	overloaded // it answers that it cannot cope, or drops the connection
	failing    // it answers with an error
	untrusted  // its certificate is bad
)

// edgeKind is a bit set of the relations by which one node leads to another.
type edgeKind int

// A walk follows the kinds in this order, and stops at the first that explains the fault.
const (
	toRequired edgeKind = 1 << iota
	toResource
	toDependency
	toClient
	lastEdge = toClient
	anyEdge  = toRequired | toResource | toDependency | toClient
)

// edge leads to something that may explain the node it leaves.
type edge struct {
	to node
	// sure is set if this link was seen to fail. Otherwise it is only known to exist.
	sure    bool
	trouble trouble
	// waiting is set if a request was seen to wait on this link until the probe timed out.
	waiting  bool
	endpoint survey.Endpoint // the address by which it leads there
	// request is what a proxy passes on, and source is the address that it calls from if its config sets one.
	request *request
	source  netip.Addr
	// complaint is the error line of the caller.
	complaint *survey.Line
	// relayed holds the node's own errors that a proxy logged for it.
	relayed  []survey.Line
	says     string // a clause for the summary: "gateway cannot reach 127.0.0.1:6379"
	evidence []fact
}

// visit is a node, and how the walk came to it.
type visit struct {
	edge
	from node
	// client is the nearest node on the path that is not an address.
	client  node
	symptom incident.Symptom
	trace   *trace // nil unless the walk began at a probe
}

// along returns the visit that an edge leads to.
func (at visit) along(e edge) visit {
	next := visit{edge: e, from: at.to, client: at.to, symptom: at.symptom, trace: at.trace}
	if at.to.kind == addressNode {
		next.client, next.request, next.source = at.client, at.request, at.source
	}
	return next
}

// fact is evidence before it is cleaned and numbered.
type fact struct{ source, text string }

func factOf(line survey.Line) fact { return fact{line.Source, logs.Brief(line.Entry, maxEvidenceText)} }

// start places a symptom on the graph.
func (s *scene) start(symptom incident.Symptom) visit {
	kind := nodeKind(symptom.Kind.Spec().Start)
	at := visit{edge: edge{to: node{kind, symptom.Subject}, sure: true}, symptom: symptom}
	if kind == probeNode {
		at.trace = s.traceProbe(symptom.Subject)
	}
	if kind == nodeKind(incident.AtServer) {
		trouble := s.Poll.Troubles[symptom.Subject]
		at.to, at.endpoint = s.childInTrouble(nodeOf(detect.OwnerOf(symptom.Subject)), trouble), trouble.Pool
	}
	return at
}

// edges lists the edges of one kind that leave a node.
func (s *scene) edges(at visit, kind edgeKind) []edge {
	if awaited := s.backendOfPool(at); kind == toDependency && len(awaited) > 0 {
		return awaited
	}
	// A program in a container shares the container's network and its limits.
	if holder := s.ownerOf(at.to); holder.kind == containerNode {
		at.to = holder
	}
	owner := at.to.isService() || at.to.kind == processNode
	switch {
	case kind == toDependency && at.startsAtTrouble() && s.Poll.Troubles[at.symptom.Subject].Behind != "":
		return s.addressBehind(at)
	case kind == toRequired && at.to.kind == unitNode:
		return s.requiredUnits(at)
	case kind == toResource && at.to.kind == containerNode:
		return append(s.containerResources(at), s.diskFilledBy(at)...)
	case kind == toDependency && at.to.kind == containerNode && s.container(at.to).HostNetwork:
		return s.dependenciesOf(at)
	case kind == toDependency && at.to.kind == containerNode:
		return s.containerDependencies(at)
	case kind == toDependency && at.to.isWorkload():
		return s.peersBlamedBy(at)
	case kind == toResource && owner:
		return slices.Concat(s.resourcesOf(at), s.fullDiskOf(at), s.diskFilledBy(at))
	case kind == toResource && at.to.kind == addressNode:
		return s.networkResources(at)
	case kind == toResource && at.to.kind == ioNode:
		return s.stuckMounts(at.to)
	case kind == toDependency && at.to.kind == probeNode:
		return s.probedAddress(at)
	case kind == toDependency && at.to.kind == checkNode:
		return s.checkedService(at)
	case kind == toDependency && at.to.kind == jobNode:
		return s.unitOfJob(at)
	case kind == toDependency && at.to.kind == addressNode:
		return s.ownerOfAddress(at)
	case kind == toDependency && owner:
		return s.dependenciesOf(at)
	case kind == toClient && (owner || at.to.kind == containerNode || at.to.kind == cpuNode || at.to.kind == tableNode):
		return s.heavyClients(at)
	}
	return nil
}

func troubleOf(result host.ProbeResult) trouble {
	switch result.Failure {
	case "": // it passed, but too late
		return slow
	case host.Refused:
		return refused
	case host.ConnectTimeout, host.NoRoute, host.NameUnresolved, host.NoLocalPort:
		return unreachable
	case host.ReplyTimeout:
		return slow
	case host.BrokenReply:
		return overloaded
	case host.BadCertificate:
		return untrusted
	}
	if result.Status == 429 || (result.Status >= 502 && result.Status <= 504) {
		return overloaded
	}
	return failing
}
