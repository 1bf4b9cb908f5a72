package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/survey"
)

const (
	// A flood is this many connections at once from one address, and this share of all that the port has.
	floodConnections = 15
	floodShare       = 0.6
	// A client that was this heavy while all was well, such as a load balancer, must be this many times heavier.
	floodOverUsual = 3
)

// heavyClients leads from a server that cannot cope to the one address that has most of its connections.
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
	case at.to.kind == unitNode:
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
		for address, count := range clients {
			if count < max(floodConnections, floodOverUsual*s.Survey.Known.Clients[address]) || float64(count) < floodShare*float64(total) ||
				s.IsOwn(address) || slices.Contains(blocked, address) {
				continue
			}
			edges = append(edges, edge{
				to: node{clientNode, address.String()}, sure: true, endpoint: front,
				evidence: []fact{{"sockets", fmt.Sprintf("%s has %d of the %d connections to port %d", address, count, total, front.Port())}},
			})
		}
	}
	return edges
}

// flood rests on sockets alone. An address in a log can be forged, and is never blocked.
func flood(s *scene, at visit) *candidate {
	address := netip.MustParseAddr(at.to.id)
	return &candidate{
		kind: "flood", category: incident.Network, grade: confirmed,
		summary: fmt.Sprintf("%s is flooding port %d with requests: it has %d connections open at once, and the service cannot keep up",
			address, at.endpoint.Port(), s.Clients(at.endpoint.Port())[address]),
		plan:   []incident.Step{{Action: incident.BlockAddress, Target: address.String()}},
		remedy: "Limit the requests and connections for each address at the front door.",
	}
}
