package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

// maxDependencies bounds the addresses that are followed from one unit.
const maxDependencies = 8

var (
	saysRefused = lazyregexp.New(`(?i)connection refused|ECONNREFUSED|connect\(\) (to \S+ )?failed|no live upstreams`)
	saysSlow    = lazyregexp.New(`(?i)timed ?out|timeout|\btime out|ETIMEDOUT|deadline exceeded`)
	saysCutOff  = lazyregexp.New(`(?i)unreachable|no route|name or service not known|name resolution|no such host|UnknownHost|\bENOTFOUND|EAI_AGAIN|getaddrinfo|could not (resolve|translate) host`)
	saysNetwork = lazyregexp.New(`(?i)connect|upstream|broken pipe|ECONN|\bHTTP Error|status(code)?\W+5\d\d|\bsocket\b|\bdial\b`)
)

// troubleIn reads how a dependency looked to the service that complains of it. It reports false for a line about anything else.
func troubleIn(text string) (trouble, bool) {
	switch {
	case saysCutOff.MatchString(text):
		return unreachable, true
	case saysSlow.MatchString(text):
		return slow, true
	case saysRefused.MatchString(text):
		return refused, true
	case saysRefusal.MatchString(text), saysNetwork.MatchString(text):
		return failing, true
	}
	return unspecified, false
}

// requiredUnits leads to the units that systemd was told this one needs, where they are down.
func (s *scene) requiredUnits(at visit) []edge {
	unit := s.Unit(at.to.id)
	var edges []edge
	for _, name := range slices.Concat(unit.BindsTo, unit.Requires) {
		if !slices.Contains([]string{".service", ".mount", ".socket"}, path.Ext(name)) {
			continue
		}
		if required := s.Unit(name); required.State == host.Failed || (required.State == host.Inactive && required.Type != "oneshot" && unit.Down() && s.wentWithRequired(unit)) {
			edges = append(edges, edge{to: node{unitNode, required.Name}, sure: true, says: fmt.Sprintf("%s requires it", at.to.name())})
		}
	}
	return edges
}

// dependenciesOf leads to the addresses that a service talks to. Where the machine shows which of them
// is at fault, only those are followed: a proxy has many backends, and some are always down.
func (s *scene) dependenciesOf(at visit) []edge {
	links := linkSet{s: s, from: at.to}
	complaints := s.complaints(at)
	var vague *survey.Line // the newest complaint about a connection that names no address
	for _, line := range slices.Backward(complaints) {
		deciding := logs.Deciding(line.Entry).Line
		how, aboutNetwork := s.troubleIn(deciding)
		named := survey.EndpointsIn(deciding)
		if len(named) == 0 && aboutNetwork {
			named = survey.EndpointsIn(line.Text)
		}
		// An address without a word about connecting may be the caller's, or be quoted from a request.
		for _, endpoint := range named {
			if aboutNetwork || s.IsLocal(endpoint) {
				links.add(endpoint, edge{sure: aboutNetwork, trouble: how, complaint: &line, evidence: []fact{factOf(line)}})
			}
		}
		if vague == nil && aboutNetwork && len(named) == 0 {
			vague = &line
		}
	}
	for _, line := range slices.Backward(narrow(s.loggedErrors(at), isRelayed)) {
		s.addRelayedLink(&links, at, line)
	}
	for _, opened := range s.openedBy(at) {
		if opened.lasting {
			waits := fact{"sockets", fmt.Sprintf("%s was still waiting for %s when the probe gave up", at.to.name(), opened.to)}
			links.add(opened.to, edge{sure: true, trouble: slow, waiting: true, evidence: []fact{waits}})
		}
	}
	if far := s.awaited(at); len(far) == 1 {
		waits := fact{"processes", fmt.Sprintf("%s is blocked on its connection to %s", at.to.name(), far[0])}
		links.add(far[0], edge{sure: true, trouble: slow, waiting: true, evidence: []fact{waits}})
	}
	if sure := slices.DeleteFunc(slices.Clone(links.edges), func(e edge) bool { return !e.sure }); len(sure) > 0 {
		return sure
	}
	if blamed := s.serverBlamedBy(at, complaints); len(blamed) > 0 {
		return blamed
	}
	// A service that died of something else was not brought down by its dependencies.
	if s.deathAt(at.to) != nil && vague == nil && len(complaints) > 0 {
		return nil
	}
	s.addKnownLinks(&links, at, vague)
	if len(complaints) == 0 || vague != nil {
		return append(links.edges, s.serverDownAtOnset(at)...)
	}
	return links.edges
}

func (s *scene) openedBy(at visit) []opening {
	if at.trace == nil {
		return nil
	}
	return at.trace.opened[at.to]
}

// linkSet collects the edges from one service, one for each address.
type linkSet struct {
	s     *scene
	from  node
	edges []edge
	// ignored holds the backends of the other sites of a web server.
	ignored []survey.Endpoint
}

func (l *linkSet) index(endpoint survey.Endpoint) int {
	return slices.IndexFunc(l.edges, func(e edge) bool {
		return e.endpoint == endpoint || (e.endpoint.SamePlace(endpoint) && l.s.IsLocal(e.endpoint) && l.s.IsLocal(endpoint))
	})
}

func (l *linkSet) has(endpoint survey.Endpoint) bool { return l.index(endpoint) >= 0 }

func (l *linkSet) add(endpoint survey.Endpoint, link edge) {
	link.to, link.endpoint, link.says = node{addressNode, string(endpoint)}, endpoint, says(l.from, endpoint, link.trouble)
	switch at := l.index(endpoint); {
	case at >= 0 && link.sure && !l.edges[at].sure:
		l.edges[at] = link
	case at >= 0:
		l.edges[at].waiting = l.edges[at].waiting || link.waiting
		if l.edges[at].relayed == nil {
			l.edges[at].relayed = link.relayed
		}
	case len(l.edges) < maxDependencies && !l.isOwn(endpoint) && !isPlumbing(endpoint) && !slices.Contains(l.ignored, endpoint):
		l.edges = append(l.edges, link)
	}
}

func (l *linkSet) isOwn(endpoint survey.Endpoint) bool {
	return l.s.IsLocal(endpoint) &&
		(slices.ContainsFunc(l.s.listensOn(l.from), endpoint.SamePlace) || (l.from.kind == unitNode && l.s.Survey.Known.OwnerOf(endpoint) == l.from.id))
}

// isPlumbing leaves out the sockets that every service has.
func isPlumbing(endpoint survey.Endpoint) bool {
	file := endpoint.Path()
	return strings.HasPrefix(file, "/run/systemd/") || strings.HasPrefix(file, "/run/dbus/") || strings.HasPrefix(file, "/run/nscd/")
}

func says(from node, endpoint survey.Endpoint, how trouble) string {
	verb := "depends on"
	switch how {
	case refused, unreachable:
		verb = "cannot reach"
	case slow:
		verb = "gets no answer from"
	case failing, overloaded:
		verb = "gets errors from"
	}
	return fmt.Sprintf("%s %s %s", from.name(), verb, endpoint)
}
