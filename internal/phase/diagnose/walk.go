package diagnose

import (
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
)

// grade is how well a candidate is supported.
type grade int

const (
	deadEnd   grade = iota // the node shows no evidence
	hint                   // something is wrong, but the evidence does not say what
	likely                 // the evidence fits this cause, but does not rule out others
	confirmed              // direct evidence from the time of the fault shows it
)

func (g grade) confidence() incident.Confidence {
	switch g {
	case confirmed:
		return incident.High
	case likely:
		return incident.Medium
	default:
		return incident.Low
	}
}

// candidate is a fault that a node shows evidence of.
type candidate struct {
	kind    cause.Kind
	culprit string // the node itself, if left empty
	summary string
	// opening is the reading of a symptom with which the summary begins, if it is not in that symptom's own words.
	opening  reading
	grade    grade
	evidence []fact
	category incident.Category // that of the leading symptom, if left empty
	plan     []incident.Step   // empty when no action can cure it
	remedy   string
	// openTo holds the kinds of edge that could lead to a deeper cause. It is zero for a final one, such as a SIGKILL.
	openTo edgeKind
	// root groups symptoms into one finding. It is the node itself, if left empty.
	root node
	// server is the node whose program gave the explanation, if one did.
	server node
	// excuse marks a unit that is starting or stopping, which is no fault.
	excuse bool
	// process is the one at fault in a unit that the plan restarts, if an explainer knows it.
	process host.Process
	// behind is an address that the node itself blames. It replaces the node's other dependencies.
	behind survey.Endpoint
	// remote is what came of connecting, if the walk ends at another machine.
	remote host.ProbeResult
}

// trail is a candidate with the path that led to it from a symptom.
type trail struct {
	candidate
	path []node
	// remarks are what else a person must know of the fault.
	remarks []string
	// consequences say how the fault affects each node on the path, deepest first.
	consequences []string
	// revive holds the steps that start the services on the path which the fault brought down.
	revive []incident.Step
	// unconfirmed is set if the path has an edge that exists but was not seen to fail. That lowers the grade to likely at most.
	unconfirmed bool
	// ownGrade is the candidate's grade before it was lowered.
	ownGrade grade
}

// remark puts the newest first, since the last ones may not fit in a summary.
func (t *trail) remark(text string) { t.remarks = slices.Insert(t.remarks, 0, text) }

func (t *trail) units() []string {
	var units []string
	for _, n := range t.path {
		if unit := n.holder(); unit != "" {
			units = append(units, unit)
		}
	}
	return units
}

// maxDepth allows for about six services in a row.
const maxDepth = 14

// walk returns the best explanation at a node or beyond it.
func (s *scene) walk(at visit, path []node) *trail {
	path = append(slices.Clone(path), at.to)
	own := s.examine(at)
	best := &trail{candidate: own, path: path, ownGrade: own.grade}
	for kind := edgeKind(1); kind <= lastEdge && len(path) < maxDepth && s.ctx.Err() == nil; kind <<= 1 {
		// Skip the clients of a healthy service that was reached by an unconfirmed edge.
		if own.openTo&kind == 0 || (kind == toClient && !at.sure && own.grade == deadEnd) {
			continue
		}
		var deeper *trail
		edges := s.edges(at, kind)
		if kind == toDependency {
			edges = s.withRefusingServers(at, s.alongRoute(at, edges))
		}
		if kind == toDependency && own.behind != "" {
			edges = []edge{s.blamedAddress(at, own.behind)}
		}
		s.connectRemotes(edges)
		for _, e := range edges {
			if slices.Contains(path, e.to) {
				continue
			}
			found := s.walk(at.along(e), path)
			s.extend(found, at, e)
			if deeper == nil || outranks(found, deeper) {
				deeper = found
			}
		}
		if deeper != nil && displaces(deeper, best) {
			if len(best.path) == len(path) && isWorthTelling(best.kind, at) {
				deeper.consequences = append(deeper.consequences, best.summary)
			}
			best = deeper
			if best.grade >= likely {
				break
			}
		}
	}
	return best
}

// blamedAddress leads from a server to an address for which its clients wait.
func (s *scene) blamedAddress(at visit, behind survey.Endpoint) edge {
	how := slow
	if dialled := s.connect(behind); dialled.Failure != "" && dialled.Failure != host.NotTried {
		how = troubleOf(dialled)
	}
	return edge{to: node{addressNode, string(behind)}, endpoint: behind, sure: true, trouble: how, says: says(at.to, behind, how)}
}

// outranks compares two trails that leave the same node. The higher grade wins, then the one
// with only confirmed edges, then the longer.
func outranks(a, b *trail) bool {
	if a.grade != b.grade {
		return a.grade > b.grade
	}
	if a.unconfirmed != b.unconfirmed {
		return b.unconfirmed
	}
	return len(a.path) > len(b.path)
}

// displaces compares two nodes on the same path. The deeper one is the cause if its evidence is as good,
// because the nearer one is then its victim. Behind an unconfirmed edge, a hint is not enough.
func displaces(deeper, nearer *trail) bool {
	if deeper.unconfirmed && deeper.ownGrade < likely {
		return false
	}
	return deeper.ownGrade >= nearer.ownGrade || nearer.kind == cause.ConnectionLimit && deeper.ownGrade == likely
}

// isWorthTelling picks the faults of a proxy that belong in a summary even when something deeper has caused them.
// The report of a backend that is down is there already.
func isWorthTelling(kind cause.Kind, at visit) bool {
	return kind == cause.ConnectionLimit || kind == cause.BackendDown && !at.startsAtTrouble()
}

// extend takes a trail back over an edge. It adds the edge's evidence, and a step to start the service that the edge leaves.
func (s *scene) extend(found *trail, at visit, e edge) {
	if !e.sure {
		found.unconfirmed, found.grade = true, min(found.grade, likely)
	}
	if e.says != "" {
		found.consequences = append(found.consequences, e.says)
	}
	found.evidence = append(found.evidence, e.evidence...)
	// A primary that is nothing on this machine gets no incident of its own, beside that of its replica's clients.
	if at.startsAtTrouble() && found.root.kind == addressNode && s.Poll.Troubles[at.symptom.Subject].Cause == cause.ReplicaBehind {
		found.root = at.to
	}
	if at.to.kind == containerNode && isDown(s.container(at.to)) {
		found.revive = append(found.revive, startAgain(s.container(at.to)))
	}
	if d := s.deathAt(at.to); at.to.kind == childNode && d != nil {
		found.revive = append(found.revive, d.freshStart(at.to.id)...)
	}
	if at.to.kind != unitNode {
		return
	}
	if (found.root.kind == unitNode || found.root.kind == containerNode) && found.root != at.to && found.kind.Family == cause.Death {
		found.kind = cause.DependencyDown
	}
	if unit := s.Unit(at.to.id); unit.Down() {
		step := restart(unit.Name)
		if stop := s.stoppedBy(unit); stop != "" && !s.boundToCrash(unit) {
			step.AskBecause = stop
		}
		found.revive = append(found.revive, step)
	} else if s.isLooping(unit.Name) {
		// systemd may give up on it before the fix takes effect. If it comes back by itself, the step is never taken.
		found.revive = append(found.revive, restart(unit.Name))
	}
}

// examine runs the explainers of a node, and returns the best candidate. Among equals the earlier explainer wins.
func (s *scene) examine(at visit) candidate {
	best := candidate{
		kind: cause.Unknown, openTo: anyEdge,
		summary: "No cause was found; the trail ends at " + at.to.name(),
	}
	explainers := explainersOf(at.to.kind)
	if at.startsAtTrouble() {
		explainers = explainersOfTrouble(s.Poll.Troubles[at.symptom.Subject], at.to.kind)
	}
	for _, explain := range explainers {
		if found := explain(s, at); found != nil && found.grade > best.grade {
			best = *found
			// A server that blames an address knows better than its log, or the look of its sockets.
			if best.grade == confirmed || best.behind != "" {
				break
			}
		}
	}
	s.applyMessages(&best, at)
	s.applyRejections(&best, at)
	if best.culprit == "" {
		best.culprit = at.to.id
	}
	if best.root == (node{}) {
		best.root = at.to
	}
	return best
}
