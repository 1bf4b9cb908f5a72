package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// unresolvedName looks at the resolver's settings too: a healthy name server is no help if nothing asks it.
func unresolvedName(s *scene, at visit) *candidate {
	name := at.endpoint.Host()
	if s.IsLocal(at.endpoint) || s.dial(at).Failure != host.NameUnresolved {
		return nil
	}
	found := &candidate{
		kind: cause.NameResolution, culprit: name, category: incident.Network, grade: confirmed, root: node{addressNode, name},
		summary:  fmt.Sprintf("The name %s does not resolve (DNS)", name),
		evidence: []fact{{"network", s.dial(at).Detail}},
		remedy:   "Correct the name, its record or the machine's resolver settings.",
	}
	switches, _, _ := host.ReadStart(s.Machine, "/etc/nsswitch.conf", 16<<10) // without the file, DNS is asked
	for line := range strings.Lines(string(switches)) {
		sources, isHosts := strings.CutPrefix(strings.TrimSpace(line), "hosts:")
		sources, _, _ = strings.Cut(sources, "#")
		if words := strings.Fields(sources); isHosts && !slices.Contains(words, "dns") && !slices.Contains(words, "resolve") {
			found.summary += fmt.Sprintf(": it is not in /etc/hosts, and /etc/nsswitch.conf has “hosts: %s”, without dns", strings.Join(words, " "))
			found.remedy = "Add dns to the hosts line of /etc/nsswitch.conf. Restarting the resolver changes nothing."
			return found
		}
	}
	var resolvers []string
	for _, address := range s.Addresses().Resolvers {
		resolvers = append(resolvers, address.String())
	}
	if len(resolvers) == 0 {
		found.summary += ": it is not in /etc/hosts, and /etc/resolv.conf names no name server"
	} else {
		found.summary += ": it is not in /etc/hosts, and no answer for it came from " + human.List(resolvers, 3)
	}
	return found
}

func missingRoute(s *scene, at visit) *candidate {
	result := s.dial(at)
	if result.Failure != host.NoRoute {
		return nil
	}
	found := &candidate{
		kind: cause.NoRoute, category: incident.Network, grade: confirmed, root: node{addressNode, at.endpoint.Host()}, remote: result,
		summary:  fmt.Sprintf("There is no route to %s: the network or the host is unreachable", at.endpoint),
		evidence: []fact{{"network", result.Detail}},
		remedy:   "Restore the route or the link, and find out what removed it before restarting the network.",
	}
	if len(s.Addresses().Gateways) == 0 {
		found.summary += ", and this machine has no default gateway"
	}
	return found
}

// boundElsewhere explains a listener on the right port and the wrong address.
func boundElsewhere(s *scene, at visit) *candidate {
	listeners := s.Listeners(at.endpoint)
	if !s.IsLocal(at.endpoint) || len(listeners) == 0 || len(s.servers(at.endpoint)) > 0 {
		return nil
	}
	found := &candidate{
		kind: cause.WrongAddress, category: incident.Network, grade: confirmed,
		evidence: []fact{{"sockets", "the only listener on that port is " + listeners[0].Local.String()}},
		remedy:   "Make the service and its clients agree on the address.",
	}
	who := "The service"
	if holders := s.HoldersOf(listeners[0]); len(holders) > 0 {
		found.root = ownerNode(holders[0])
		found.culprit, who = found.root.id, found.root.name()
	}
	found.summary = fmt.Sprintf("%s listens on %s only, so %s is refused", who, listeners[0].Local, at.endpoint)
	return found
}

// remoteFailure explains a fault on another machine, where nothing here can fix it.
func remoteFailure(s *scene, at visit) *candidate {
	if _, here := s.workloadAt(at); here || s.isLocal(at) {
		return nil
	}
	found := &candidate{
		kind: cause.RemoteDown, category: incident.Network, grade: confirmed, openTo: toResource,
		remedy: "Look at that machine, and at the network on the way to it.",
	}
	result := s.dial(at)
	found.remote = result
	switch {
	case result.Failure == host.Refused:
		found.summary = fmt.Sprintf("%s, on another machine, refuses connections", at.endpoint)
	case result.Failure == host.ConnectTimeout:
		found.summary = fmt.Sprintf("%s, on another machine, does not answer: connecting times out", at.endpoint)
	case at.sure && (at.trouble == slow || at.trouble == failing || at.trouble == overloaded):
		found.kind, found.grade = cause.RemoteFailing, likely
		found.summary = fmt.Sprintf("%s, on another machine, accepts connections but does not serve them", at.endpoint)
		if at.complaint != nil {
			found.summary += ": " + quote(*at.complaint)
		}
	default:
		s.ruleOut("%s accepts connections", at.endpoint)
		return nil
	}
	if result.Detail != "" {
		found.evidence = []fact{{"network", result.Detail}}
	}
	return found
}

// nothingListens is what remains when no unit is known to own a dead address.
func nothingListens(s *scene, at visit) *candidate {
	if !at.sure || !s.isLocal(at) || len(s.Listeners(at.endpoint)) > 0 || s.BlindTo("sockets") {
		return nil
	}
	// A port that the firewall forwards, as Docker's are, answers without a listener.
	if at.endpoint.Path() == "" && s.dial(at).Failure == "" {
		return nil
	}
	_, ofWorkload := s.workloadAt(at)
	if owner, _ := s.expectedOwner(at.endpoint, false); owner != "" || ofWorkload {
		return nil
	}
	found := &candidate{
		kind: cause.NothingListens, grade: likely,
		summary:  fmt.Sprintf("Nothing listens on %s, and no unit is known to own that address", at.endpoint),
		evidence: []fact{{"sockets", "no listener on " + at.to.id}},
		remedy:   "Start what should listen there, and add it to watched_services.",
	}
	if at.from.kind == unitNode {
		s.blameSetting(found, at)
	}
	return found
}

// blameSetting says where a caller was told to use a dead address. If that file was edited as the fault began, the edit is the fault.
func (s *scene) blameSetting(found *candidate, at visit) {
	role, where := s.RoleAt(at.from.id, at.endpoint)
	if role == survey.Unmentioned {
		return
	}
	found.summary += fmt.Sprintf(". %s has it from %s", at.from.name(), where)
	name, _, _ := strings.Cut(where, ":")
	file, err := s.Machine.Stat(name)
	if err == nil && at.symptom.Since.Sub(file.Modified).Abs() <= 2*s.Config.PollInterval.Duration() {
		found.kind, found.culprit, found.root = cause.BadConfig, at.from.id, at.from
		found.summary = fmt.Sprintf("%s was just edited, and points %s at %s, where nothing listens", where, at.from.name(), at.endpoint)
		found.remedy = "Correct the address, and reload the service."
	}
}
