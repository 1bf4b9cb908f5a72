package detect

import (
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect/traffic"
)

// loggedLosses is what one access log had shown by the time of a poll.
type loggedLosses struct {
	server web.Server
	// paths are the names that the server's config has for the log.
	paths  []string
	losses traffic.Losses
}

// FailedRequests is what the access logs say of an incident's cost to visitors.
type FailedRequests struct {
	Count int
	// Counted is set if a log was read that would show the failures. Otherwise WhyNot may say what stood in the way.
	Counted bool
	WhyNot  string
}

// FailedRequests counts the failures in the access logs of the sites whose probes are among the symptoms, since those began.
// Sites that share a log are counted together. The failures of a route that is a symptom count in any case.
func (p *Poll) FailedRequests(symptoms []incident.Symptom) (found FailedRequests) {
	ofRoutes, ofLogs := 0, map[int]int{}
	for _, symptom := range symptoms {
		probe, isProbed := p.Probes[symptom.Subject]
		switch {
		case symptom.Kind == incident.RouteFailing:
			ofRoutes += p.Measure(symptom.Key()).FailedRequests
		case isProbed && (symptom.Kind == incident.ProbeFailed || symptom.Kind == incident.ProbeSlow):
			logs := p.logsOf(probe)
			for _, n := range logs {
				ofLogs[n] = max(ofLogs[n], p.accessLogs[n].losses.Since(symptom.Since))
			}
			if p.Shows(symptom.Kind, symptom.Subject) {
				found.WhyNot = whyUnlogged(probe, len(logs) > 0)
				found.Counted = found.Counted || found.WhyNot == ""
			}
		}
	}
	for _, count := range ofLogs {
		found.Count += count
	}
	found.Count = max(found.Count, ofRoutes)
	found.Counted = found.Counted || ofRoutes > 0
	return found
}

// logsOf gives the places in accessLogs of the logs of the site that a probe asks.
func (p *Poll) logsOf(probe Probe) (places []int) {
	for n, log := range p.accessLogs {
		site := log.server.SiteAt(survey.OfURL(probe.Request.URL), probe.Request.HostName())
		isThisLog := func(format web.AccessLog) bool { return slices.Contains(log.paths, format.Path) }
		if site != nil && slices.ContainsFunc(site.Logs, isThisLog) {
			places = append(places, n)
		}
	}
	return places
}

// whyUnlogged says why the visitors who fare as a probe does leave no failure in an access log. It is empty if they do.
func whyUnlogged(probe Probe, hasLog bool) string {
	switch {
	case probe.Failure == host.EmptyBody || probe.Failure == host.WrongBody:
		return "a wrong page with a good status looks like a success in an access log"
	case probe.Failure != "" && probe.Failure != host.BadStatus && probe.Failure != host.ReplyTimeout:
		return "the requests did not reach a server that could log them"
	case !hasLog:
		return "no access log of the site could be read"
	case probe.Failure == host.BadStatus && !traffic.ShowsFailure(probe.Status):
		return "an answer with that status does not look like a failure in an access log"
	}
	return ""
}
