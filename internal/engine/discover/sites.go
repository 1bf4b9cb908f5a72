package discover

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
)

// MostSites bounds the requests that each poll sends to a host with many sites.
const MostSites = 48

// statusHangUp is how nginx is told to close the connection with no answer.
const statusHangUp = 444

// Site is the front page of a site, at an address of this machine.
type Site struct {
	URL  string `json:"url"`
	Host string `json:"host,omitempty"`
	// Unit or Container is what serves it. Both are empty for a server that was started by hand.
	Unit      string `json:"unit,omitempty"`
	Container string `json:"container,omitempty"`
}

// Probe accepts any issuer, since a site behind a CDN, or an internal one, has a certificate that this machine does not trust.
func (s Site) Probe() config.Probe {
	return config.Probe{
		URL: s.URL, Host: s.Host, Timeout: config.DefaultProbeTimeout, AnyCertificate: strings.HasPrefix(s.URL, "https:"), Discovered: true,
	}
}

func (s Site) sameRequest(other Site) bool { return s.URL == other.URL && s.Host == other.Host }

func (s Site) isServedBy(server web.Server) bool {
	return s.Unit == server.Unit && s.Container == server.Container
}

// sites takes the servers that run. One that is down keeps its sites, and is read only if none of them is known.
func (s Search) sites(running []web.Server, services map[string]Service, engine engineView) (sites []Site) {
	add := func(site Site) {
		service, followed := services[site.Unit]
		// A script in a one-shot unit may have started the server.
		byHand := site.Unit == "" || s.Unit(site.Unit).RemainsAfterExit
		if (byHand || (followed && !service.Dismissed)) && !slices.ContainsFunc(sites, site.sameRequest) {
			sites = append(sites, site)
		}
	}
	for _, server := range running {
		for _, site := range s.sitesOf(server) {
			if slices.Contains(s.Before.Sites, site) || s.isListening(site) {
				add(site)
			}
		}
	}
	for _, site := range s.Before.Sites {
		if !slices.Contains(sites, site) && !s.isRemoved(site, running, engine) {
			add(site)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if _, known := s.Before.Services[name]; !known && s.Unit(name).Down() {
			server, _ := s.Programs.WebServerOfUnit(s.Survey, name)
			for _, site := range s.sitesOf(server) {
				add(site)
			}
		}
	}
	return sites
}

func (s Search) sitesOf(server web.Server) (sites []Site) {
	for n := range server.Sites {
		if site, ok := s.frontPage(server, &server.Sites[n]); ok {
			sites = append(sites, site)
		}
	}
	return sites
}

// frontPage picks one address and name of a site: one that is not merely redirected, over TLS if it can, and then the first.
func (s Search) frontPage(server web.Server, site *web.Site) (best Site, found bool) {
	names, bestRank := site.HostNames(), -1
	if len(names) == 0 {
		names = []string{""}
	}
	for _, listen := range site.Listens {
		address := listen.Local.Addr()
		if site.Admin || listen.Opaque || !address.IsValid() || address.IsLinkLocalUnicast() || !s.IsOwn(address) {
			continue
		}
		for _, name := range names {
			asked := cmp.Or(name, address.String())
			to, routed := server.Route(listen.Local, asked, "/")
			if server.SiteAt(listen.Local, asked) != site || (routed && turnsAway(server, to, listen, name)) {
				continue
			}
			rank, scheme := 0, "http"
			if listen.TLS {
				rank, scheme = 1, "https"
			}
			if routed && to.Route.Status == 0 {
				rank += 2
			}
			if rank > bestRank {
				best, bestRank = Site{URL: urlOf(scheme, listen.Local), Host: name, Unit: server.Unit, Container: server.Container}, rank
			}
		}
	}
	return best, bestRank >= 0
}

func urlOf(scheme string, address survey.Endpoint) string {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[scheme]
	return scheme + "://" + strings.TrimSuffix(string(address), usualPort) + "/"
}

// turnsAway recognises a front page that is not meant to answer a browser: one for gRPC, or the error that is left for strangers.
func turnsAway(server web.Server, to web.Destination, listen web.Listen, name string) bool {
	if slices.ContainsFunc(to.Route.Upstreams, func(u web.Upstream) bool { return strings.HasPrefix(u.Protocol, "grpc") }) {
		return true
	}
	sharing := 0
	for _, site := range server.Sites {
		if slices.ContainsFunc(site.Listens, func(other web.Listen) bool { return other.Local.SamePlace(listen.Local) }) {
			sharing++
		}
	}
	isCatchAll := name == "" && (sharing > 1 || len(to.Site.Routes) > 1 && len(to.Route.When) == 0 && to.Route != &to.Site.Routes[0])
	return to.Route.Status == statusHangUp || (isCatchAll && to.Route.Status >= http.StatusInternalServerError)
}

// isListening tells a site that is served from an edit that is not loaded yet, whose port may be another program's.
// The kernel may forward a container's port with no listener.
func (s Search) isListening(site Site) bool {
	address := survey.OfURL(site.URL)
	return site.Container != "" || slices.ContainsFunc(s.Listeners(address), func(listener host.Socket) bool {
		holders := s.HoldersOf(listener)
		isServer := func(holder host.Process) bool { return holder.Unit == site.Unit }
		return survey.Serves(listener, address) && (len(holders) == 0 || slices.ContainsFunc(holders, isServer))
	})
}

// isRemoved judges a site that no config shows. Its server may be down, or may still run on a config that an edit has broken.
func (s Search) isRemoved(site Site, running []web.Server, engine engineView) bool {
	at := slices.IndexFunc(running, site.isServedBy)
	if site.Container != "" {
		container, exists := engine.find(site.Container)
		return engine.answered && (!exists || (at >= 0 && container.State == host.ContainerRunning))
	}
	// A supervisor's unit stays up while the web server in it is down.
	serves := func(instance program.Instance) bool { return instance.Sites != nil && len(instance.Processes) > 0 }
	runs := at >= 0
	if site.Unit != "" {
		runs = s.Unit(site.Unit).Up() && slices.ContainsFunc(s.Programs.Among(s.Observer(), s.ProcessesOf(site.Unit)), serves)
	}
	if !runs {
		return false
	}
	return !s.isListening(site) || (at >= 0 && running[at].SiteAt(survey.OfURL(site.URL), site.Host) != nil)
}
