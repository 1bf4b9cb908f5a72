package diagnose

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident/cause"
)

// staleAddress explains a proxy that looked a name up when it loaded its config, and still dials that address.
func staleAddress(s *scene, at visit) *candidate {
	to, ok := s.destinationOf(at)
	if !ok || !at.trace.failsInside() || !slices.ContainsFunc(to.Route.Upstreams, hasName) {
		return nil
	}
	for _, dialled := range s.dialledInVain(at) {
		isCurrent := func(other web.Upstream) bool {
			return other.Address == dialled || slices.Contains(s.resolvedFrom(at.to, other.Address), dialled)
		}
		if slices.ContainsFunc(to.Site.Upstreams(), isCurrent) {
			continue
		}
		for _, upstream := range to.Route.Upstreams {
			if found := s.staleFor(at.to, upstream, dialled); found != nil {
				return found
			}
		}
	}
	return nil
}

func hasName(upstream web.Upstream) bool {
	name := upstream.Address.Host()
	return name != "" && name != "localhost" && !upstream.Address.Addr().IsValid()
}

// dialledInVain lists the addresses that a proxy failed to connect to for the probe.
func (s *scene) dialledInVain(at visit) (addresses []survey.Endpoint) {
	for _, line := range s.complaints(at) {
		if _, aboutNetwork := s.troubleIn(line.Text); aboutNetwork {
			addresses = append(addresses, survey.EndpointsIn(line.Text)...)
		}
	}
	// A connection to an address that nobody has takes longer to fail than a probe waits, and then nothing is logged.
	for _, opened := range s.openedBy(at) {
		if opened.lasting {
			addresses = append(addresses, opened.to)
		}
	}
	return slices.Compact(append(addresses, s.connectingFrom(at)...))
}

// connectingFrom sends the probe once more, and lists the addresses to which a container has no connection yet a while later.
func (s *scene) connectingFrom(at visit) (addresses []survey.Endpoint) {
	members := s.members(at.to)
	if at.trace.passive || !at.trace.gaveUp() || len(members) == 0 || members[0].ContainerID == "" {
		return nil
	}
	var sockets []host.Socket
	began := time.Now()
	s.repeat(at.trace.Request, func() bool {
		sockets, _ = s.Machine.SocketsIn(members[0].PID) // one that has ended dials nothing
		return time.Since(began) >= dialTimeout/3
	})
	for _, socket := range sockets {
		if socket.State == host.Connecting {
			addresses = append(addresses, survey.Endpoint(socket.Remote.String()))
		}
	}
	return addresses
}

// resolvedFrom says where a name leads now, as a node sees it.
func (s *scene) resolvedFrom(from node, named survey.Endpoint) (addresses []survey.Endpoint) {
	for _, link := range s.linksFrom(from, named) {
		if link.to.kind == containerNode {
			for _, address := range s.container(link.to).Addresses {
				addresses = append(addresses, survey.TCP(address.String(), named.Port()))
			}
		} else if result := s.connect(link.endpoint); result.Address.IsValid() {
			addresses = append(addresses, survey.Endpoint(result.Address.String()))
		}
	}
	return addresses
}

// staleFor returns nil unless the upstream takes connections at its new address, so that loading the config again would help.
func (s *scene) staleFor(proxy node, upstream web.Upstream, dialled survey.Endpoint) *candidate {
	if !hasName(upstream) || dialled != "" && (!dialled.Addr().IsValid() || dialled.Port() != upstream.Address.Port()) {
		return nil
	}
	current := s.resolvedFrom(proxy, upstream.Address)
	takesConnections := func(address survey.Endpoint) bool { return s.connect(address).Failure == "" }
	working := slices.IndexFunc(current, takesConnections)
	// A name outside the containers may have several addresses, of which only one was seen.
	if working < 0 || slices.Contains(current, dialled) || proxy.kind != containerNode && takesConnections(dialled) {
		return nil
	}
	name, old := upstream.Address.Host(), ""
	if dialled != "" {
		old = string(dialled) + ", "
	}
	found := &candidate{
		kind: cause.StaleAddress, grade: confirmed, plan: restartIfUnit(proxy),
		summary: fmt.Sprintf("%s still dials %sthe old address of %s, which is at %s now", proxy.name(), old, name, current[working].Host()),
		evidence: []fact{
			{"config", fmt.Sprintf("%s passes requests to %s (%s)", proxy.name(), upstream.Address, upstream.Place)},
			{"network", fmt.Sprintf("%s takes connections at %s", name, current[working])},
		},
		remedy: "Give the proxy a resolver, so that it looks the name up again by itself, or reload it after each deploy.",
	}
	if proxy.kind == unitNode && s.Unit(proxy.id).CanReload {
		found.plan = s.mildest(reload(proxy.id), restart(proxy.id))
	}
	return found
}

// rechecked is how long a proxy may take to notice that a backend is back.
const rechecked = 10 * time.Second

// startedSinceLoad reports whether the container behind an upstream is younger than a proxy's workers, and not only just started.
func (s *scene) startedSinceLoad(proxy *Server, upstream web.Upstream) bool {
	links := s.linksFrom(proxy.at.to, upstream.Address)
	if len(links) != 1 || links[0].to.kind != containerNode {
		return false
	}
	started := s.container(links[0].to).StartedAt
	return s.Now().Sub(started) > rechecked && !slices.ContainsFunc(proxy.Processes, func(p host.Process) bool { return p.Started.After(started) })
}

// Stale returns the fault of a server that cannot connect to an upstream because it dials an old address, or nil.
// That address is empty if the server does not say.
func (v *Server) Stale(upstream web.Upstream, dialled survey.Endpoint) *Fault {
	if dialled == "" && !v.scene.startedSinceLoad(v, upstream) {
		return nil
	}
	found := v.scene.staleFor(v.at.to, upstream, dialled)
	if found == nil {
		return nil
	}
	fault := &Fault{Kind: found.kind, Confidence: found.grade.confidence(), Summary: found.summary, Remedy: found.remedy, Plan: found.plan}
	for _, each := range found.evidence {
		fault.Evidence = append(fault.Evidence, Evidence{each.source, each.text})
	}
	return fault
}
