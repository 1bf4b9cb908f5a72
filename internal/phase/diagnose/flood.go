package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
)

const (
	// A flood is this many connections at once from one address, and this share of all that the port has.
	floodConnections = 15
	floodShare       = 0.6
)

// heavyClients leads from a server that cannot cope to the one address that has most of its connections.
// A regular client is never one: connections pile up behind a slow server just as they do in a flood.
func (s *scene) heavyClients(at visit) []edge {
	var fronts []survey.Endpoint
	switch {
	case at.trace != nil:
		if how := troubleOf(at.trace.ProbeResult); how != slow && how != overloaded && how != unreachable {
			return nil
		}
		fronts = []survey.Endpoint{at.trace.endpoint}
	case at.to.kind == cpuNode:
		if hog, ok := s.busiest(); ok {
			fronts = s.listensOn(hog.node())
		}
	case at.to.isService() || at.to.kind == containerNode:
		fronts = s.listensOn(at.to)
	}
	blocked, _ := s.Machine.Blocked() // without the firewall, nothing is blocked by us
	var edges []edge
	for _, front := range fronts {
		total := 0
		clients := s.Clients(front.Port())
		for _, count := range clients {
			total += count
		}
		if name, count := most(s.containerClients(front)); isHeavy(count, total) && at.trace != nil && name != at.to.id {
			edges = append(edges, edge{
				to: node{clientNode, name}, sure: true, endpoint: front,
				evidence: []fact{{"sockets", fmt.Sprintf("container %s has %d of the %d connections to port %d", name, count, total, front.Port())}},
			})
		}
		for address, count := range clients {
			if !isHeavy(count, total) || s.IsOwn(address) || slices.Contains(blocked, address) {
				continue
			}
			if s.Survey.Known.Traffic.IsRegular(address) {
				s.ruleOut("%s is no flood: it carried much of the traffic while all was well", address)
				continue
			}
			edges = append(edges, edge{
				to: node{clientNode, address.String()}, sure: s.mayBeRegular(address) == "", endpoint: front,
				evidence: []fact{{"sockets", fmt.Sprintf("%s has %d of the %d connections to port %d", address, count, total, front.Port())}},
			})
		}
	}
	return edges
}

func isHeavy(connections, total int) bool {
	return connections >= floodConnections && float64(connections) >= floodShare*float64(total)
}

// mayBeRegular says why an address that is not known as a regular client could be one all the same, or returns "".
func (s *scene) mayBeRegular(address netip.Addr) string {
	switch {
	case s.Survey.Known.Traffic.SampledAt.IsZero():
		return "it may be a load balancer, since the traffic was never seen while all was well"
	case len(s.Deserted(address)) > 0:
		return "it may be a load balancer with a new address, since the usual clients are gone"
	}
	return ""
}

// containerClients counts the connections to a port that come from containers on the machine's own network.
func (s *scene) containerClients(front survey.Endpoint) map[string]int {
	counts := map[string]int{}
	for _, c := range s.Poll.Containers {
		for _, socket := range s.SocketsOf(s.ProcessesIn(c.Name)) {
			if far := s.Outgoing(socket); socket.State == host.Established && far.SamePlace(front) && s.IsLocal(far) {
				counts[c.Name]++
			}
		}
	}
	return counts
}

// flood rests on sockets alone. An address in a log can be forged, and is never blocked.
func flood(s *scene, at visit) *candidate {
	found := &candidate{kind: cause.Flood, category: incident.Network, grade: confirmed, remedy: "Limit the requests and connections for each address at the front door."}
	who, count, doubt := "container "+at.to.id, 0, ""
	if address, err := netip.ParseAddr(at.to.id); err != nil {
		// It may be a proxy that passes a flood on, so it is only likely, and is left alone.
		count, found.grade, found.remedy = s.containerClients(at.endpoint)[at.to.id], likely, "Find out why the container sends so much, and limit it."
	} else {
		who, count, doubt = address.String(), s.Clients(at.endpoint.Port())[address], s.mayBeRegular(address)
		found.plan = []incident.Step{{Action: incident.BlockAddress, Target: who, AskBecause: doubt}}
		if name, ok := s.containerWith(address); ok {
			found.culprit, who = name, fmt.Sprintf("container %s (%s)", name, address)
			found.plan[0].AskBecause = "the address is that of the container " + name
		}
	}
	load := fmt.Sprintf("port %d with requests: it has %d connections open at once, and the service cannot keep up", at.endpoint.Port(), count)
	found.summary = who + " is flooding " + load
	if doubt != "" {
		found.summary = who + " seems to be flooding " + load + ". But " + doubt
	}
	return found
}
