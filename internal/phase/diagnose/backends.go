package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// This file is what the health checks and the explainers of proxies have in common.

const (
	// A trouble of a proxy must last burstPolls. A backend that is out for a rolling restart takes shortestDeploy, however quick the polls.
	burstPolls     = 3
	shortestDeploy = 8 * time.Second
	// A proxy tries a failed upstream again, and logs that, well within failureMemory.
	failureMemory = 75 * time.Second
	configMemory  = 5 * time.Minute
	maxBalanced   = 32
)

// WebServer reads the server's config.
func (v *Server) WebServer() web.Server {
	server, _ := v.Instance.WebServer(v.scene.Survey) // one that cannot be read has no sites
	return server
}

// Route returns the route that the failing request takes through the server, or nil.
func (v *Server) Route() *web.Route {
	if to, ok := v.scene.destinationOf(v.at); ok && !to.Doubtful {
		return to.Route
	}
	return nil
}

// OwnerAt names the unit or the container that the server reaches at an address, or returns "".
func (v *Server) OwnerAt(address survey.Endpoint) string {
	for _, link := range v.scene.linksFrom(v.at.to, address) {
		if link.to.kind == containerNode {
			return link.to.id
		}
		for _, owner := range v.scene.ownerOfAddress(v.at.along(link)) {
			return owner.to.id
		}
	}
	return ""
}

// BurstTime is the Lasting of a trouble that a burst of requests may cause.
func (v *Server) BurstTime() time.Duration { return burstPolls * v.Config.PollInterval.Duration() }

// BackendTrouble is the trouble of a backend that is out. One that is being restarted refuses its proxy, and does not keep it waiting.
func (v *Server) BackendTrouble(name, text string, address survey.Endpoint, waits bool) Trouble {
	trouble := Trouble{Name: name, Text: text, Behind: address, Waits: waits, Lasting: v.BurstTime()}
	if !waits {
		trouble.Lasting = max(trouble.Lasting, shortestDeploy)
	}
	return trouble
}

// UpstreamFailures says how a proxy logs that an upstream fails. Each line has the upstream's address.
type UpstreamFailures struct {
	Any *lazyregexp.Regexp
	// OfCheck picks those that come from its own health check. Any other may be about just one slow request. It may be nil.
	OfCheck *lazyregexp.Regexp
}

// balanced is what a health check remembers of the upstreams that share their work with others.
type balanced struct {
	readAt    time.Time
	upstreams []web.Upstream
	// inUse holds those that took connections, or that the proxy has tried. Any other may be a spare.
	inUse  map[survey.Endpoint]bool
	logged map[survey.Endpoint]survey.Line
}

// Troubles is the health check of a proxy that keeps no list of its failed upstreams. It covers those that have others
// beside them, since the failure of any other shows at the front.
func (f UpstreamFailures) Troubles(server *Server) []Trouble {
	known := Memory[balanced](server)
	if server.Now().Sub(known.readAt).Abs() > configMemory {
		known.read(server)
	}
	if len(known.upstreams) == 0 {
		return nil
	}
	lines := server.NewLines(f.Any)
	troubles := f.judge(server, known, lines)
	// Somebody may have taken the upstream out of the config meanwhile.
	if len(troubles) > 0 && known.readAt.Before(server.scene.Poll.At) {
		known.read(server)
		troubles = f.judge(server, known, lines)
	}
	return troubles
}

func (b *balanced) read(server *Server) {
	if b.inUse == nil {
		b.inUse, b.logged = map[survey.Endpoint]bool{}, map[survey.Endpoint]survey.Line{}
	}
	b.readAt, b.upstreams = server.Now(), nil
	for _, site := range server.WebServer().Sites {
		for _, route := range site.Routes {
			for _, upstream := range route.Upstreams {
				isListed := slices.ContainsFunc(b.upstreams, func(other web.Upstream) bool { return other.Address == upstream.Address })
				if len(route.Upstreams) > 1 && !upstream.Backup && !isListed && len(b.upstreams) < maxBalanced {
					b.upstreams = append(b.upstreams, upstream)
				}
			}
		}
	}
}

func (f UpstreamFailures) judge(server *Server, known *balanced, lines []survey.Line) (troubles []Trouble) {
	s := server.scene
	for _, upstream := range known.upstreams {
		address := upstream.Address
		links := s.linksFrom(server.at.to, address)
		if len(links) != 1 {
			continue
		}
		for _, line := range lines {
			if slices.ContainsFunc(survey.EndpointsIn(line.Text), func(named survey.Endpoint) bool {
				return named == links[0].endpoint || s.isSameAddress(named, address)
			}) {
				known.inUse[address], known.logged[address] = true, line
			}
		}
		name, line := "upstream "+string(address), known.logged[address]
		// Each upstream that is unreachable makes the poll wait.
		if len(troubles) == maxDependencies {
			break
		}
		switch failure := s.failureOf(links[0]); {
		case failure == unspecified && f.stillHolds(s, line, links[0]):
			how, _ := troubleIn(logs.Deciding(line.Entry).Line)
			text := fmt.Sprintf("%s's %s fails: %s", server.Label, name, quote(line))
			troubles = append(troubles, server.BackendTrouble(name, text, address, how == slow))
		case failure == unspecified:
			known.inUse[address] = true
		case known.inUse[address]:
			text := fmt.Sprintf("%s cannot reach its %s", server.Label, name)
			troubles = append(troubles, server.BackendTrouble(name, text, address, false))
		}
	}
	return troubles
}

// stillHolds reports whether a logged failure stands for the present state of an upstream that takes connections.
func (f UpstreamFailures) stillHolds(s *scene, line survey.Line, link edge) bool {
	if how, _ := troubleIn(line.Text); s.Now().Sub(line.At) > failureMemory || how == refused {
		return false
	}
	isLocal := link.to.kind == addressNode && s.IsLocal(link.endpoint)
	if holder, held := s.holderOf(link.endpoint); isLocal && held && holder.Started.After(line.At.Add(-time.Second)) {
		return false
	}
	if link.to.kind == containerNode && s.container(link.to).StartedAt.After(line.At.Add(-time.Second)) {
		return false
	}
	hasQueue := isLocal && slices.ContainsFunc(s.servers(link.endpoint), func(listener host.Socket) bool { return listener.Queued > 0 })
	return hasQueue || f.OfCheck != nil && f.OfCheck.MatchString(line.Text)
}

// SiteLines gives a line on each site of a web server.
func SiteLines(server *Server) (lines []string) {
	const maxLines = 30
	for _, site := range server.WebServer().Sites {
		var addresses, roots []string
		for _, listen := range site.Listens {
			addresses = append(addresses, string(listen.Address))
		}
		line := fmt.Sprintf("site %s (%s)", strings.TrimSpace(human.List(site.HostNames(), 3)+" on "+human.List(addresses, 3)), site.Place)
		var upstreams []string
		for _, upstream := range site.Upstreams() {
			upstreams = append(upstreams, string(upstream.Address))
		}
		for _, route := range site.Routes {
			if route.Root != "" && route.Place != "" {
				roots = append(roots, route.Root)
			}
		}
		if len(upstreams) > 0 {
			line += "; passes to " + human.List(slices.Compact(slices.Sorted(slices.Values(upstreams))), 6)
		}
		if len(roots) > 0 {
			line += "; serves " + human.List(slices.Compact(slices.Sorted(slices.Values(roots))), 2)
		}
		lines = append(lines, line)
	}
	if len(lines) > maxLines {
		lines = append(lines[:maxLines:maxLines], fmt.Sprintf("and %d more sites", len(lines)-maxLines))
	}
	return lines
}
