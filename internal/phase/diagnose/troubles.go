package diagnose

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/redact"
)

// Trouble is something that a running server knows to be wrong.
type Trouble = detect.Trouble

// maxStateLine bounds one line of what a server shows of itself.
const maxStateLine = 300

// AskServers returns the function by which a poll runs the programs' health checks. That poll replaces the input's.
func AskServers(in Input) detect.Asker {
	return func(ctx context.Context, poll *detect.Poll, owners []detect.Owner, memories detect.Memories) map[detect.Owner]detect.Answer {
		in.Poll = poll
		var answers map[detect.Owner]detect.Answer
		if bug := catchPanic(func() { answers = newScene(ctx, in).askServers(owners, memories) }); bug != nil {
			answers = map[detect.Owner]detect.Answer{}
			for _, owner := range owners {
				answers[owner] = detect.Answer{Err: bug}
			}
		}
		return answers
	}
}

func (s *scene) askServers(owners []detect.Owner, memories detect.Memories) map[detect.Owner]detect.Answer {
	s.Poll.Seed(s.Survey)
	answers := map[detect.Owner]detect.Answer{}
	for _, owner := range owners {
		at, answer := visit{edge: edge{to: nodeOf(owner)}}, detect.Answer{}
		for server, explainer := range s.serversAt(at) {
			id := server.Processes[0].ProcessID
			if memories[id] == nil {
				memories[id] = map[any]any{}
			}
			server.memory, server.owner = memories[id], owner
			troubles := s.configTroubles(server)
			if explainer.Health != nil {
				own, err := explainer.Health(server)
				troubles, answer.Err = slices.Concat(troubles, own, server.rising), errors.Join(answer.Err, err)
				if err == nil {
					answer.Answered = append(answer.Answered, id.PID)
				}
			}
			for _, trouble := range troubles {
				trouble.Name, trouble.Text = redact.Clean(s.masked(at.to, trouble.Name), 100), s.masked(at.to, trouble.Text)
				trouble.Server = id.PID
				answer.Troubles = append(answer.Troubles, trouble)
			}
		}
		answers[owner] = answer
	}
	return answers
}

// StateOf returns what the known programs of a unit or a container show of themselves, redacted, and what could not be read.
func StateOf(ctx context.Context, in Input, owner detect.Owner) (lines []string, blind []incident.Blind) {
	s, at := newScene(ctx, in), visit{edge: edge{to: nodeOf(owner)}}
	for server, explainer := range s.serversAt(at) {
		if explainer.Inspect != nil {
			for _, line := range explainer.Inspect(server) {
				lines = append(lines, redact.Clean(s.masked(at.to, line), maxStateLine))
			}
		}
	}
	return lines, s.Blind()
}

// Memory returns a program's note of that type on a server. In a health check it lasts for as long as the server's main process.
// Anywhere else it begins as the zero value.
func Memory[T any](server *Server) *T {
	key := reflect.TypeFor[T]()
	if server.memory[key] == nil {
		server.memory[key] = new(T)
	}
	note, _ := server.memory[key].(*T)
	return note
}

// RootOf is the root of a finding in which that unit or container is at fault.
func RootOf(owner detect.Owner) string { return nodeOf(owner).String() }

func nodeOf(owner detect.Owner) node {
	if owner.Unit != "" {
		return node{unitNode, owner.Unit}
	}
	return node{containerNode, owner.Container}
}

// startsAtTrouble reports whether this is the first visit of a walk from a server's own report.
func (at visit) startsAtTrouble() bool {
	return at.symptom.Kind == incident.ServerTrouble && at.from == node{}
}

// explainersOfTrouble lists what explains the first visit of a walk from a trouble.
func explainersOfTrouble(trouble Trouble, kind nodeKind) []explainer {
	switch {
	case trouble.Pool != "":
		return []explainer{frozen, poolExhausted, reportedTrouble}
	case trouble.Child != "" && kind == childNode:
		return append(explainersOf(childNode), reportedTrouble)
	}
	return []explainer{reportedTrouble}
}

// reportedTrouble explains a server by what it has reported. The server runs and answers, so it is not judged from outside.
func reportedTrouble(s *scene, at visit) *candidate {
	trouble := s.Poll.Troubles[at.symptom.Subject]
	found := &candidate{kind: cause.Unknown, grade: hint, openTo: anyEdge, summary: at.symptom.Before.Text, remedy: trouble.Remedy}
	if trouble.Cause.Name != "" {
		found.kind, found.grade, found.openTo = trouble.Cause, confirmed, toResource
	} else if explained := programAtFault(s, at); explained != nil {
		found = explained
	}
	if trouble.Behind != "" {
		found.grade, found.openTo = min(found.grade, likely), toDependency
	}
	return found
}

// addressBehind leads from a trouble to the address that the server blames.
func (s *scene) addressBehind(at visit) []edge {
	trouble := s.Poll.Troubles[at.symptom.Subject]
	edges := s.linksFrom(at.to, trouble.Behind)
	for n := range edges {
		// A backend that takes connections and is still blamed is slow, or answers with errors. Its own explainers tell which.
		edges[n].sure, edges[n].trouble, edges[n].says = true, s.failureOf(edges[n]), at.symptom.Before.Text
		edges[n].source = s.sourceFor(at.to, trouble.Behind)
		if edges[n].trouble == unspecified && trouble.Waits {
			edges[n].trouble = slow
		}
	}
	return edges
}

// joinTroubles moves the troubles of a server that nothing else is wrong with to a fault whose walk passes through that server.
// One that already has an incident to itself stays there, since it is older than the fault.
func (s *scene) joinTroubles(roots []node, groups map[node][]explained) []node {
	return slices.DeleteFunc(slices.Clone(roots), func(root node) bool {
		isOther := func(e explained) bool { return e.symptom.Kind != incident.ServerTrouble }
		hasRoot := func(i *incident.Incident) bool { return i.Root == root.String() }
		if slices.ContainsFunc(groups[root], isOther) || slices.ContainsFunc(s.Open, hasRoot) {
			return false
		}
		for _, other := range roots {
			if other != root && slices.ContainsFunc(groups[other], func(e explained) bool { return e.covers(groups[root][0], root) }) {
				for _, each := range groups[root] {
					groups[other] = append(groups[other], explained{symptom: each.symptom, trail: &trail{path: each.path}})
				}
				delete(groups, root)
				return true
			}
		}
		return false
	})
}

// covers reports whether a walk passes through the server that has a trouble, or through the backend that the server blames.
func (e explained) covers(trouble explained, root node) bool {
	if trouble.path[0] == root {
		return slices.Contains(e.path, root)
	}
	return e.symptom.Kind != incident.ServerTrouble && len(trouble.path) > 1 && slices.Contains(e.path, trouble.path[1])
}
