package inspect

import (
	"cmp"
	"iter"
	"net/url"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
)

// The container engine's API is at these, if it is on the network at all.
var (
	enginePorts     = []uint16{2375, 2376}
	engineProcesses = []string{"dockerd", "containerd", "podman"}
)

// siteList knows which addresses of this host are sites, and which are for control or statistics.
type siteList struct {
	visit
	programs program.List
	servers  []web.Server
}

// listener is an address of this host at which a site speaks HTTP.
type listener struct {
	web.Listen
	server *web.Server
	site   *web.Site
}

func (l listener) url(at survey.Endpoint, path string) string {
	if l.TLS {
		return "https://" + strings.TrimSuffix(string(at), ":443") + path
	}
	return "http://" + strings.TrimSuffix(string(at), ":80") + path
}

func (s siteList) listeners() iter.Seq[listener] {
	return func(yield func(listener) bool) {
		for n, server := range s.servers {
			for m, site := range server.Sites {
				for _, listen := range site.Listens {
					if !listen.Opaque && s.IsOwn(listen.Local.Addr()) && !yield(listener{listen, &s.servers[n], &server.Sites[m]}) {
						return
					}
				}
			}
		}
	}
}

// ofServers lists the listeners of the site that has the URL's name. An address of this host stands for its default site.
func (s siteList) ofServers(asked *url.URL) (targets []target) {
	wanted := survey.OfURL(asked.String())
	for each := range s.listeners() {
		if each.Local.Port() != wanted.Port() || each.TLS != (asked.Scheme == "https") || !s.isServedBy(each) {
			continue
		}
		at := each.Local
		switch {
		case s.IsOwn(wanted.Addr()) && (at == wanted || each.Address.Addr().IsUnspecified()):
			at = wanted
		case wanted.Host() == "localhost" && at.Addr().IsLoopback():
		case !wanted.Addr().IsValid() && each.site.HasName(wanted.Host()):
		default:
			continue
		}
		targets = append(targets, target{request: host.Probe{URL: each.url(at, asked.RequestURI()), Host: asked.Host, AnyCertificate: true}})
	}
	return targets
}

// isServedBy tells a site from a line of a config that names the port of another program.
func (s siteList) isServedBy(l listener) bool {
	holders := s.holdersOf(l.Local)
	return l.server.Container != "" || len(holders) == 0 || slices.ContainsFunc(holders, func(holder host.Process) bool {
		facts := s.programs.Of(s.machine, holder)
		return facts != nil && facts.Name == l.server.Program
	})
}

func (s siteList) holdersOf(at survey.Endpoint) (holders []host.Process) {
	for _, socket := range s.Listeners(at) {
		if survey.Serves(socket, at) {
			holders = append(holders, s.HoldersOf(socket)...)
		}
	}
	return holders
}

// route says what a web server's config does with a request. The server is nil if no site takes it.
func (s siteList) route(to target, asked *url.URL) (*web.Server, web.Destination) {
	at := to.address()
	for each := range s.listeners() {
		if each.Local.Port() == at.Port() && (each.Local == at || each.Address.Addr().IsUnspecified() || !at.Addr().IsValid()) {
			destination, _ := each.server.Route(at, to.request.HostName(), asked.Path) // with no route there may still be a site
			destination.Site = cmp.Or(destination.Site, each.site)
			return each.server, destination
		}
	}
	return nil, web.Destination{}
}

// adminBehind names the interface for control or statistics that a request would reach, or returns "".
func (s siteList) adminBehind(to target, asked *url.URL) string {
	server, destination := s.route(to, asked)
	if what := s.adminAt(to.address()); what != "" || server == nil {
		return what
	}
	// A flag file may be gone by the time that the request arrives, so what lies behind its rule counts.
	if destination.Route.AnswersByFlag() {
		site := *destination.Site
		site.Routes = slices.DeleteFunc(slices.Clone(site.Routes), web.Route.AnswersByFlag)
		unflagged := web.Server{Sites: []web.Site{site}, Files: server.Files}
		destination, _ = unflagged.Route(to.address(), to.request.HostName(), asked.Path) // the site takes it, as before
	}
	routes := []web.Route{*destination.Route}
	if destination.Doubtful {
		routes = destination.Site.Routes
	}
	for _, route := range routes {
		if route.Admin || destination.Site.Admin {
			return "the status pages of " + server.Program
		}
		for _, upstream := range route.Upstreams {
			what := s.usualAdminAt(upstream.Address)
			if what == "" && server.Container == "" && s.IsLocal(upstream.Address) {
				what = s.adminAt(upstream.Address)
			}
			if what != "" {
				return what
			}
		}
	}
	return ""
}

// usualAdminAt goes by the address alone, so it also holds in a container's network.
func (s siteList) usualAdminAt(at survey.Endpoint) string {
	if slices.Contains(enginePorts, at.Port()) || strings.HasSuffix(at.Path(), "/docker.sock") {
		return "the container engine"
	}
	for _, facts := range s.programs {
		if slices.Contains(facts.AdminPorts, at.Port()) {
			return "the admin port of " + facts.Name
		}
	}
	return ""
}

// adminAt also goes by who listens, since any such interface can be moved to another port.
func (s siteList) adminAt(at survey.Endpoint) string {
	if what := s.usualAdminAt(at); what != "" {
		return what
	}
	if port := int(at.Port()); port != 0 && (port == s.cfg.MetricsPort || port == s.cfg.AlertsPort) {
		return "a port of hermes-sre itself"
	}
	if slices.ContainsFunc(s.holdersOf(at), func(holder host.Process) bool { return slices.Contains(engineProcesses, holder.Name) }) {
		return "the container engine"
	}
	for _, instance := range s.programsAt(at) {
		if instance.Holds != "" || (instance.Sites != nil && !s.hasSiteAt(at)) {
			return "a port of " + instance.Name + " that serves no site"
		}
	}
	return ""
}

func (s siteList) programsAt(at survey.Endpoint) []program.Instance {
	for _, c := range s.Containers {
		if slices.Contains(c.Published, at.Port()) {
			return s.programs.InContainer(s.Survey, c)
		}
	}
	return s.programs.Among(s.machine, s.holdersOf(at))
}

// hasSiteAt trusts the usual ports, where a server may redirect by itself with no site in its config.
func (s siteList) hasSiteAt(at survey.Endpoint) bool {
	for _, server := range s.servers {
		for _, site := range server.Sites {
			if !site.Admin && slices.ContainsFunc(site.Listens, func(l web.Listen) bool { return l.Local != "" && l.Local.SamePlace(at) }) {
				return true
			}
		}
	}
	return at.Port() == 80 || at.Port() == 443
}
