package diagnose

import (
	"fmt"
	"slices"

	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

// saysRefusal holds the words that many servers have in common. A program's own are among its facts.
var saysRefusal = lazyregexp.New(
	`(?i)max number of clients|too many (connections|clients)|read-only (transaction|replica)|index read-only|authentication failed`)

// isRefusal reports whether a client's error says that a server turned it away.
func (s *scene) isRefusal(text string) bool {
	return saysRefusal.MatchString(text) || slices.ContainsFunc(s.Programs, func(facts *program.Facts) bool { return facts.Refuses(text) })
}

// troubleIn is the function of that name, for which a known program's refusal counts as well.
func (s *scene) troubleIn(text string) (trouble, bool) {
	if s.isOwnLimit(text) {
		return unspecified, false
	}
	how, aboutNetwork := troubleIn(text)
	if !aboutNetwork && s.isRefusal(text) {
		return failing, true
	}
	return how, aboutNetwork
}

// withRefusingServers leads from a client that logs a known program's refusal to the servers of that program.
// Such a line seldom names an address, and a connection that is turned away is too short to be seen.
func (s *scene) withRefusingServers(at visit, edges []edge) []edge {
	if at.to.kind == probeNode || at.to.kind == addressNode {
		return edges
	}
	complaints := s.complaints(at)
	for _, facts := range s.Programs {
		refusals := narrow(complaints, func(line survey.Line) bool { return facts.Refuses(logs.Deciding(line.Entry).Line) })
		if len(refusals) == 0 {
			refusals = s.failuresOfClient(facts, complaints)
		}
		if len(refusals) == 0 {
			continue
		}
		line := refusals[len(refusals)-1]
		if servers := s.addressesOf(facts, at.to); len(servers) > 0 {
			edges = slices.DeleteFunc(edges, func(e edge) bool { return s.isMisread(e, facts, servers) })
			edges = s.addRefusal(at, edges, line, servers)
		}
	}
	return edges
}

// failuresOfClient picks the errors in which a data server's client library gets no answer, and names no address.
func (s *scene) failuresOfClient(facts *program.Facts, complaints []survey.Line) []survey.Line {
	return narrow(complaints, func(line survey.Line) bool {
		text := logs.Deciding(line.Entry).Line
		how, _ := troubleIn(text)
		return facts.Holds == program.Data && how == slow && facts.IsClientIn(text) && len(survey.EndpointsIn(text)) == 0
	})
}

// isMisread reports whether an edge takes a complaint about one program for one about the usual port of another.
func (s *scene) isMisread(e edge, about *program.Facts, servers [][]survey.Endpoint) bool {
	if e.complaint == nil || about.Holds != program.Data || slices.Contains(about.Ports, e.endpoint.Port()) {
		return false
	}
	text := logs.Deciding(e.complaint.Entry).Line
	isOurs := func(address survey.Endpoint) bool { return s.isSameAddress(address, e.endpoint) }
	isOthers := func(other *program.Facts) bool {
		return other.Holds == program.Data && slices.Contains(other.Ports, e.endpoint.Port()) && !other.IsClientIn(text)
	}
	return (about.Refuses(text) || about.IsClientIn(text)) && len(survey.EndpointsIn(text)) == 0 &&
		!slices.ContainsFunc(slices.Concat(servers...), isOurs) && slices.ContainsFunc(s.Programs, isOthers)
}

// addRefusal is sure of a server that the line names, or that is the only one which the client is known to use.
func (s *scene) addRefusal(at visit, edges []edge, line survey.Line, servers [][]survey.Endpoint) []edge {
	named := survey.EndpointsIn(logs.Deciding(line.Entry).Line)
	how := failing
	if text := logs.Deciding(line.Entry).Line; !s.isRefusal(text) {
		how, _ = troubleIn(text)
	}
	reaches := func(addresses []survey.Endpoint, to survey.Endpoint) bool {
		return to != "" && slices.ContainsFunc(addresses, func(address survey.Endpoint) bool { return s.isSameAddress(address, to) })
	}
	linkTo := func(addresses []survey.Endpoint) int {
		return slices.IndexFunc(edges, func(e edge) bool { return reaches(addresses, e.endpoint) })
	}
	linked := slices.DeleteFunc(slices.Clone(servers), func(addresses []survey.Endpoint) bool { return linkTo(addresses) < 0 })
	if len(linked) > 0 && len(named) == 0 {
		servers = linked
	}
	for _, addresses := range servers {
		isNamed := slices.ContainsFunc(named, func(to survey.Endpoint) bool { return reaches(addresses, to) })
		if len(named) > 0 && !isNamed {
			continue
		}
		n := linkTo(addresses)
		if n < 0 {
			n, edges = len(edges), append(edges, edge{to: node{addressNode, string(addresses[0])}, endpoint: addresses[0]})
		}
		if link := &edges[n]; !link.sure {
			link.sure, link.trouble, link.complaint = isNamed || len(linked) == 1, how, &line
			link.says, link.evidence = says(at.to, link.endpoint, how), append(link.evidence, factOf(line))
		}
	}
	return edges
}

// addressesOf lists the addresses of each server of a program: those that run here, and those that the settings name.
func (s *scene) addressesOf(facts *program.Facts, client node) (servers [][]survey.Endpoint) {
	var listed []survey.Endpoint
	for _, explainer := range s.Explainers {
		if explainer.Program == facts && explainer.Listed != nil {
			listed = explainer.Listed(s.Config)
		}
	}
	for _, found := range (program.List{facts}).Among(s.Machine, s.Processes()) {
		// What runs in a cluster or a cloud does not reach this machine's servers by their local addresses.
		if client.isWorkload() && client.kind != containerNode {
			break
		}
		for _, instance := range s.programsAt(ownerNode(found.Processes[0])) {
			if addresses := instance.Addresses(s.Survey); instance.Has(found.Processes[0].PID) && len(addresses) > 0 {
				servers = append(servers, addresses)
			}
		}
	}
	for _, address := range listed {
		same := func(other survey.Endpoint) bool { return s.isSameAddress(address, other) }
		n := slices.IndexFunc(servers, func(addresses []survey.Endpoint) bool { return slices.ContainsFunc(addresses, same) })
		if n < 0 {
			n, servers = len(servers), append(servers, nil)
		}
		servers[n] = slices.Insert(servers[n], 0, address)
	}
	return servers
}

func (s *scene) isSameAddress(a, b survey.Endpoint) bool {
	return a == b || (a.SamePlace(b) && s.IsLocal(a) && s.IsLocal(b))
}

// applyRejections corrects a verdict that takes a data server's error for a bug, or for one about a file.
func (s *scene) applyRejections(found *candidate, at visit) {
	if found.kind != cause.ApplicationError && found.kind != cause.PermissionDenied {
		return
	}
	grounds := narrow(s.complaints(at), func(line survey.Line) bool { return slices.Contains(found.evidence, factOf(line)) })
	for _, facts := range s.Programs {
		for _, rejection := range facts.Rejections {
			line, ok := newest(grounds, rejection.Pattern)
			if !ok {
				continue
			}
			found.remedy = rejection.Remedy
			if _, dead := s.endOf(at.to); !dead {
				found.summary = fmt.Sprintf("%s logs that %s: %s", at.to.name(), rejection.Means, quote(line))
			}
			return
		}
	}
}
