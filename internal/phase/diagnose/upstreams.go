package diagnose

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
)

// alongRoute corrects the dependencies that were seen at a proxy by what its config says of the request.
// It adds the upstreams of the route, and drops those of other routes.
func (s *scene) alongRoute(at visit, seen []edge) []edge {
	to, ok := s.destinationOf(at)
	if !ok {
		return seen
	}
	routed := s.upstreamEdges(at, to)
	var foreign []edge
	for _, address := range to.otherUpstreams() {
		foreign = append(foreign, s.linksFrom(at.to, address)...)
	}
	var sure, possible []edge
	for _, e := range seen {
		own := slices.IndexFunc(routed, func(other edge) bool { return s.isSameLink(e, other) })
		// A server may ask another route's upstream on behalf of this request, as for a login.
		named := e.waiting || len(e.relayed) > 0 || e.complaint != nil && at.trace.isNamedIn(*e.complaint)
		switch {
		case own >= 0 && e.sure:
			e.request, e.source, e.evidence = routed[own].request, routed[own].source, append(e.evidence, routed[own].evidence...)
			e.says += timeoutClauseOf(at, to, e.trouble)
			sure = append(sure, e)
		case own >= 0 || !named && slices.ContainsFunc(foreign, func(other edge) bool { return s.isSameLink(e, other) }):
		case e.sure:
			sure = append(sure, e)
		case len(routed) == 0 || to.Doubtful:
			possible = append(possible, e)
		}
	}
	if len(sure) == 0 {
		sure = slices.DeleteFunc(slices.Clone(routed), func(e edge) bool { return !e.sure })
	}
	if len(sure) > 0 {
		return sure
	}
	return append(routed, possible...)
}

func (s *scene) isSameLink(a, b edge) bool {
	return a.to == b.to || a.to.kind == addressNode && b.to.kind == addressNode &&
		a.endpoint.SamePlace(b.endpoint) && s.IsLocal(a.endpoint) && s.IsLocal(b.endpoint)
}

// upstreamEdges leads to the upstreams of a route. One is sure if no other could have failed the request in that way.
func (s *scene) upstreamEdges(at visit, to destination) []edge {
	how := troubleOf(at.trace.ProbeResult)
	if at.trace.gaveUp() {
		how = slow
	}
	passes, passedOn := "passes", how
	if to.MayAnswer(at.trace.Status) != nil {
		passes, passedOn = "probably passes", unspecified
	}
	upstreams := to.Route.Upstreams[:min(len(to.Route.Upstreams), maxDependencies)]
	var links, up, down []edge
	for _, upstream := range upstreams {
		links = append(links, s.linksFrom(at.to, upstream.Address)...)
	}
	s.connectRemotes(links)
	for _, upstream := range upstreams {
		for _, e := range s.linksFrom(at.to, upstream.Address) {
			e.request, e.trouble = to.onward(at, upstream), how
			e.source, _ = netip.ParseAddr(upstream.Source) // without one, the kernel picks the address
			e.evidence = []fact{{"config", fmt.Sprintf("%s %s the request to %s (%s)", at.to.name(), passes, upstream.Address, upstream.Place)}}
			if upstream.Protocol == "fastcgi" {
				e.relayed = s.relayedErrors(at)
			}
			if failure := s.failureOf(e); failure != unspecified {
				e.trouble, e.says = failure, says(at.to, upstream.Address, failure)
				down = append(down, e)
			} else if !upstream.Backup || len(up) == 0 {
				e.says = says(at.to, upstream.Address, passedOn) + timeoutClauseOf(at, to, how)
				if at.trace.HasBadPage() {
					e.says = at.to.name() + " passes that on"
				}
				up = append(up, e)
			}
		}
	}
	// An error page of the application's own cannot have come from an upstream that is down.
	suspects := up
	if len(up) == 0 || len(down) > 0 && how == overloaded {
		suspects = down
	}
	certain := at.sure && !to.Doubtful && s.passedItOn(at) && (len(suspects) == 1 || len(up) == 0 && len(down) > 0)
	for n := range suspects {
		suspects[n].sure = certain
		if !certain && suspects[n].trouble == how {
			suspects[n].trouble = unspecified
		}
	}
	if certain {
		return suspects
	}
	if how == failing && len(up) > 0 {
		return up
	}
	return append(up, down...)
}

// passedItOn reports whether the failure of a request looks like its upstream's, and not like the proxy's own.
func (s *scene) passedItOn(at visit) bool {
	blamesItself := slices.ContainsFunc(s.complaints(at), func(line survey.Line) bool {
		_, aboutNetwork := s.troubleIn(logs.Deciding(line.Entry).Line)
		return !aboutNetwork && at.trace.isNamedIn(line)
	})
	how, status := troubleOf(at.trace.ProbeResult), at.trace.Status
	isRefusal := status >= http.StatusBadRequest && status < http.StatusInternalServerError
	return !blamesItself && !isRefusal && (how == slow || how == overloaded || how == failing)
}

// failureOf says how the far end of a link fails to take a connection, or returns unspecified if it takes one.
func (s *scene) failureOf(e edge) trouble {
	switch {
	case e.to.kind == containerNode && s.container(e.to).State != host.ContainerRunning:
		return unreachable
	case e.to.kind == addressNode && s.IsLocal(e.endpoint) && len(s.servers(e.endpoint)) > 0:
		return unspecified
	case e.to.kind == addressNode && e.endpoint.Path() != "":
		return refused
	}
	// This machine may have no way into a container's network, so only a refusal counts there.
	switch dialled := s.connect(e.endpoint); {
	case dialled.Failure == host.Refused:
		return refused
	case dialled.Failure != "" && dialled.Failure != host.NotTried && e.to.kind == addressNode:
		return unreachable
	}
	return unspecified
}

func (s *scene) relayedErrors(at visit) (errors []survey.Line) {
	for _, line := range narrow(s.loggedErrors(at), isRelayed) {
		errors, _ = unwrap(line)
	}
	return errors
}

// timeoutClauseOf names the setting by which a proxy gave up on its upstream.
func timeoutClauseOf(at visit, to destination, how trouble) string {
	if how != slow || at.trace.Status != http.StatusGatewayTimeout || to.Route.Timeout == (web.Limit{}) {
		return ""
	}
	return fmt.Sprintf(" within its %s", to.Route.Timeout)
}

// linksFrom leads from a node to an address as that node sees it. In a container, a name may stand for several others.
func (s *scene) linksFrom(from node, address survey.Endpoint) []edge {
	onHost := func(address survey.Endpoint) []edge {
		return []edge{{to: node{addressNode, string(address)}, endpoint: address}}
	}
	from = s.ownerOf(from)
	if from.kind != containerNode || s.container(from).HostNetwork {
		return onHost(address)
	}
	var edges []edge
	for _, peer := range s.peersAt(s.container(from), address) {
		edges = append(edges, edge{to: node{containerNode, peer.Name}, endpoint: cmp.Or(addressOf(peer, address.Port()), address)})
	}
	switch name := address.Host(); {
	case len(edges) > 0:
		return edges
	case name == "host.docker.internal" || name == "host.containers.internal":
		return onHost(survey.TCP("127.0.0.1", address.Port()))
	case address.Path() != "" && len(s.servers(address)) > 0, isOutsideContainers(address):
		return onHost(address)
	}
	return nil
}
