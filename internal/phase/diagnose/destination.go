package diagnose

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
)

// request is what a node is asked for. It is known at the front, and behind each proxy whose config routes it.
type request struct {
	hostName, path string
	// script is the file that a web server has its upstream run, below the document root.
	script, root string
}

// request is nil for a probe that only connects.
func (t *trace) request() *request {
	if t == nil || !strings.HasPrefix(t.Request.URL, "http") {
		return nil
	}
	hostName, path := t.asked()
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	return &request{hostName: hostName, path: path}
}

// destination is where a web server sends the request of a visit.
type destination struct {
	web.Destination
	server web.Server
}

// webServersAt reads the configs of the web servers that run at a node, once in a diagnosis.
func (s *scene) webServersAt(n node) []web.Server {
	servers, ok := s.webServers[n]
	if !ok {
		for _, instance := range s.programsAt(n) {
			if server, ok := instance.WebServer(s.Survey); ok {
				servers = append(servers, server)
			}
		}
		s.webServers[n] = servers
	}
	return servers
}

// destinationOf routes a visit's request through the config of the web server that it has reached.
func (s *scene) destinationOf(at visit) (destination, bool) {
	if at.trace == nil || at.endpoint == "" {
		return destination{}, false
	}
	asked := cmp.Or(at.request, &request{path: "/"})
	for _, server := range s.webServersAt(at.to) {
		to, ok := server.Route(at.endpoint, asked.hostName, asked.path)
		redirected := at.trace.Redirects > 0
		if ok && redirected && strings.HasPrefix(to.Route.Redirect, "/") {
			to, ok = server.Route(at.endpoint, asked.hostName, to.Route.Redirect)
		}
		if !ok {
			continue
		}
		// The path may not be the one that failed, or the file may not be the one that the server runs with.
		to.Doubtful = to.Doubtful || redirected && to.Route.Status != 0 || at.request == nil && len(to.Site.Routes) > 1 ||
			at.to.kind == unitNode && s.unloadedEdit(at.to.id) != ""
		// The server may have answered by a rule that cannot be judged, or may not see a file as root does.
		to.Doubtful = to.Doubtful || to.MayAnswer(at.trace.Status) != nil || to.Route.AnswersByFlag() && to.Route.Status != at.trace.Status
		return destination{to, server}, true
	}
	return destination{}, false
}

// onward is the request as an upstream gets it.
func (d destination) onward(at visit, upstream web.Upstream) *request {
	if at.request == nil {
		return nil
	}
	hostName := cmp.Or(d.Route.HostHeader, at.request.hostName)
	if hostName == web.UpstreamsName {
		hostName = cmp.Or(d.Route.Backend, upstream.Address.Host())
	}
	return &request{hostName: hostName, path: d.Path, script: d.File, root: d.Route.Root}
}

// otherUpstreams lists the addresses to which the server sends only other requests.
func (d destination) otherUpstreams() (addresses []survey.Endpoint) {
	own := d.Route.Upstreams
	if d.Doubtful {
		own = d.Site.Upstreams()
	}
	for _, site := range d.server.Sites {
		for _, upstream := range site.Upstreams() {
			if !slices.ContainsFunc(own, func(each web.Upstream) bool { return each.Address == upstream.Address }) {
				addresses = append(addresses, upstream.Address)
			}
		}
	}
	return addresses
}
