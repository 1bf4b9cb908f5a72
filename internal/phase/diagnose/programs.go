package diagnose

import (
	"cmp"
	"iter"
	"net/http"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
)

// Explainer is what one program adds to a diagnosis. Each function may be nil; software.Program describes them.
type Explainer struct {
	Program     *program.Facts
	Explain     func(*Server) *Fault
	ExplainDown func(*Server) *Fault
	ExplainDisk func(*Server, DiskUse) *Fault
	ExplainLoad func(*Server) *Fault
	Children    func(*Server) ([]Child, error)
	Health      func(*Server) ([]Trouble, error)
	Inspect     func(*Server) []string
	Listed      func(*config.Config) []survey.Endpoint
	Remedies    []Remedy
}

// programsAt lists the known programs in a unit, a container or a stray process.
func (s *scene) programsAt(n node) []program.Instance {
	instances, ok := s.programs[n]
	if ok {
		return instances
	}
	switch n.kind {
	case unitNode:
		instances = s.Programs.InUnit(s.Survey, n.id)
	case containerNode:
		instances = s.Programs.InContainer(s.Survey, s.container(n))
	case childNode:
		outside := func(i program.Instance) bool { return len(i.Processes) == 0 || !s.children[n].has(i.Processes[0].PID) }
		instances = slices.DeleteFunc(slices.Clone(s.programsAt(s.ownerOf(n))), outside)
	case processNode:
		// A stray's children have nodes of their own, and are part of it all the same.
		for _, process := range s.members(n) {
			instances = slices.DeleteFunc(s.Programs.Among(s.Machine, s.Processes()), func(i program.Instance) bool { return !i.Has(process.PID) })
		}
	}
	s.programs[n] = instances
	return instances
}

// runningAt lists the known programs that a visit concerns. Of several in one unit, that is the one that holds the address.
func (s *scene) runningAt(at visit) []program.Instance {
	holder, held := s.holderOf(at.endpoint)
	held = held && at.endpoint != "" && ownerNode(holder) == at.to
	return slices.DeleteFunc(slices.Clone(s.programsAt(at.to)), func(i program.Instance) bool {
		return len(i.Processes) == 0 || (held && !i.Has(holder.PID))
	})
}

// serversAt yields each known program that runs at a node, and what can be asked of it.
func (s *scene) serversAt(at visit) iter.Seq2[*Server, Explainer] {
	return func(yield func(*Server, Explainer) bool) {
		for _, instance := range s.runningAt(at) {
			known := slices.IndexFunc(s.Explainers, func(e Explainer) bool { return e.Program == instance.Facts })
			if known < 0 {
				continue
			}
			server := s.server(at, instance, at.to.name())
			if addresses := instance.Addresses(s.Survey); len(addresses) > 0 {
				server.Address = addresses[0]
			}
			if !yield(server, s.Explainers[known]) {
				return
			}
		}
	}
}

// programAtFault lets each known program that runs at a node explain itself.
func programAtFault(s *scene, at visit) *candidate {
	for server, explainer := range s.serversAt(at) {
		// A server of the settings was asked when the walk passed its address.
		if _, listed := s.listedAs(explainer, at.endpoint); listed || explainer.Explain == nil {
			continue
		}
		if fault := s.askExplainer(explainer, server); fault != nil {
			return s.candidateOf(fault, at.to)
		}
	}
	return nil
}

// loadAtFault lets a server say what some of its processes take the CPU for.
func (s *scene) loadAtFault(at visit, busy []host.Process) *candidate {
	owner := ownerNode(busy[0])
	for server, explainer := range s.serversAt(visit{edge: edge{to: owner}, symptom: at.symptom}) {
		if explainer.ExplainLoad == nil || !server.Has(busy[0].PID) {
			continue
		}
		server.Busy = busy
		if fault := explainer.ExplainLoad(server); fault != nil {
			return s.candidateOf(fault, owner)
		}
	}
	return nil
}

// listedProgramAtFault asks a server that the settings name. It may run on another machine.
func listedProgramAtFault(s *scene, at visit) *candidate {
	if at.trouble == refused || at.trouble == unreachable {
		return nil
	}
	for _, explainer := range s.Explainers {
		address, listed := s.listedAs(explainer, at.endpoint)
		if !listed {
			continue
		}
		instance := program.Instance{Facts: explainer.Program}
		if owners := s.ownerOfAddress(at); len(owners) > 0 {
			at.to = owners[0].to
		}
		for _, running := range s.runningAt(at) {
			if running.Facts == explainer.Program {
				instance = running
			}
		}
		server := s.server(at, instance, at.to.name())
		server.Address = address
		if fault := s.askExplainer(explainer, server); fault != nil {
			found := s.candidateOf(fault, at.to)
			if len(found.plan) == 0 {
				found.openTo |= toDependency
			}
			return found
		}
	}
	return nil
}

// listedAs returns the address of the settings that an endpoint stands for. Only that one is ever sent credentials.
func (s *scene) listedAs(explainer Explainer, endpoint survey.Endpoint) (survey.Endpoint, bool) {
	if explainer.Listed == nil || endpoint == "" {
		return "", false
	}
	for _, listed := range explainer.Listed(s.Config) {
		if s.isSameAddress(listed, endpoint) {
			return listed, true
		}
	}
	return "", false
}

func (s *scene) server(at visit, instance program.Instance, label string) *Server {
	client := Client{Processes: s.members(at.client), Address: at.endpoint, Source: at.source, Certain: at.sure}
	// Behind a link that is in doubt, only the probe tells how the fault shows.
	client.Waits = at.trouble == slow || at.waiting || (at.trouble == unspecified && at.trace.gaveUp())
	if at.complaint != nil {
		client.Complaint = logs.Deciding(at.complaint.Entry).Line
	}
	server := &Server{Instance: instance, Label: label, Client: client, Config: s.Config, scene: s, ctx: s.ctx, at: at, memory: map[any]any{}}
	if at.startsAtTrouble() {
		server.Trouble = s.Poll.Troubles[at.symptom.Subject].Name
	}
	return server
}

// gaveUp reports whether a probe, or a proxy on its way, waited in vain.
func (t *trace) gaveUp() bool {
	return t != nil && (t.Failure == host.ReplyTimeout || t.Status == http.StatusGatewayTimeout)
}

// candidateOf is the one way in for what an explainer returns. It masks the secrets of the server's unit,
// and scene.cause later redacts the text as it does any candidate's.
func (s *scene) candidateOf(f *Fault, server node) *candidate {
	found := &candidate{
		kind: f.Kind, culprit: cmp.Or(s.masked(server, f.Culprit), server.id), summary: s.masked(server, f.Summary), remedy: f.Remedy, plan: f.Plan,
		process: f.Process, behind: f.Behind, server: server,
	}
	switch f.Confidence {
	case incident.High:
		found.grade, found.openTo = confirmed, toResource
	case incident.Medium:
		found.grade, found.openTo = likely, toResource|toDependency
	default:
		found.grade, found.openTo = hint, anyEdge
	}
	if f.Behind != "" {
		found.grade, found.openTo = min(found.grade, likely), toDependency
	}
	// A backend that hangs, or a flood, uses up any number of connections.
	if found.kind == cause.ConnectionLimit {
		found.openTo = anyEdge
	}
	if found.kind.Name == "" {
		found.kind = cause.Unknown
	}
	for _, each := range f.Evidence {
		found.evidence = append(found.evidence, fact{each.Source, s.masked(server, each.Text)})
	}
	return found
}

// masked hides the secrets of a server's unit in a text from that server.
func (s *scene) masked(server node, text string) string {
	if !server.isService() {
		return text
	}
	return s.Secrets(server.id).Replace(text)
}
