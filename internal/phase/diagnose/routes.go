package diagnose

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
)

// mostSitesTried bounds the walks for one route, in a log that several sites share and that does not say which was asked.
const mostSitesTried = 8

// walkRoute explains a route that fails for visitors. Their request is never repeated, since it may change something,
// so the walk goes by the config and by what was logged when it last failed.
func (s *scene) walkRoute(symptom incident.Symptom) *trail {
	route, owner := s.Poll.Routes[symptom.Subject], nodeOf(detect.OwnerOf(symptom.Subject))
	var best *trail
	traces := s.tracesOf(route)
	for _, t := range traces {
		found := s.walk(visit{edge: edge{to: node{probeNode, symptom.Subject}, sure: true}, symptom: symptom, trace: t}, nil)
		if best == nil || outranks(found, best) {
			best = found
		}
	}
	if best == nil {
		best = s.walk(visit{edge: edge{to: owner, sure: true}, symptom: symptom}, nil)
		best.consequences = append(best.consequences, symptom.Before.Text)
	}
	if len(traces) > 1 {
		best.grade = min(best.grade, likely)
	}
	return best
}

// distrustAccessLog makes a plan wait for approval while no other symptom shows, whatever the incident began with.
func distrustAccessLog(finding *incident.Finding) {
	if slices.ContainsFunc(finding.Symptoms, func(symptom incident.Symptom) bool { return symptom.Kind != incident.RouteFailing }) {
		return
	}
	for n, step := range finding.Plan {
		finding.Plan[n].AskBecause = cmp.Or(step.AskBecause, "only an access log shows the fault, and anybody can cause lines there")
	}
}

// tracesOf stands in for a probe of each site that the failed requests may have gone to. Sites that pass them to the same place count once.
func (s *scene) tracesOf(route detect.Route) (traces []*trace) {
	_, address, _ := strings.Cut(route.Name, " ")
	loggedName, _, _ := strings.Cut(address, "/")
	var tried []web.Route
	for _, site := range route.Server.Sites {
		names := site.HostNames()
		at := slices.IndexFunc(site.Listens, func(listen web.Listen) bool { return listen.Local != "" && listen.Local.Path() == "" })
		if at < 0 || len(site.Logs) == 0 || site.Admin || (loggedName != "" && !slices.Contains(names, loggedName)) {
			continue
		}
		listen, hostName := site.Listens[at], loggedName
		if hostName == "" && len(names) > 0 {
			hostName = names[0]
		}
		to, routed := route.Server.Route(listen.Local, hostName, route.Path)
		samePlace := func(other web.Route) bool {
			return other.Root == to.Route.Root && slices.EqualFunc(other.Upstreams, to.Route.Upstreams, func(a, b web.Upstream) bool { return a.Address == b.Address })
		}
		if !routed || (to.Route.Status != 0 && to.Route.Status != route.Status) || slices.ContainsFunc(tried, samePlace) || len(traces) == mostSitesTried {
			continue
		}
		tried = append(tried, *to.Route)
		asked := url.URL{Scheme: "http", Host: string(listen.Local)}
		if listen.TLS {
			asked.Scheme = "https"
		}
		probe := detect.Probe{
			Request:     host.Probe{URL: asked.String() + route.Path, Host: hostName},
			ProbeResult: host.ProbeResult{Failure: host.BadStatus, Status: route.Status},
		}
		traces = append(traces, &trace{Probe: probe, endpoint: listen.Local, path: route.Path, began: route.FailedAt, passive: true})
	}
	return traces
}

// probeThatExplains returns the root of a failing probe that shows the same fault as a route. The probe's walk knows more,
// so it wins unless the two lead to different services behind their web server.
func probeThatExplains(route *trail, server node, roots []node, groups map[node][]explained) (node, bool) {
	behind := func(t *trail) []node {
		rest := t.path[slices.Index(t.path, server)+1:]
		return slices.DeleteFunc(slices.Clone(rest), func(n node) bool { return n.kind == addressNode })
	}
	for _, root := range roots {
		for _, probe := range groups[root] {
			if probe.symptom.Kind != incident.ProbeFailed {
				continue
			}
			sharesBackend := slices.ContainsFunc(behind(route), func(n node) bool { return slices.Contains(probe.path, n) })
			isVague := route.grade < likely || len(behind(route)) == 0 || len(behind(probe.trail)) == 0
			if sharesBackend || (isVague && slices.Contains(probe.path, server)) {
				return root, true
			}
		}
	}
	return node{}, false
}
