package haproxy

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

// sites makes a site of each frontend. One that listens both with and without TLS makes two, since its rules often tell them apart.
func sites(source *survey.ConfigSource) (found []web.Site) {
	config := parse(source)
	for _, front := range config {
		if front.kind != "frontend" && front.kind != "listen" || front.in[0].Last("disabled").Name != "" {
			continue
		}
		for _, tls := range []bool{false, true} {
			site := web.Site{Listens: listens(front, tls), Place: front.place}
			if len(site.Listens) == 0 {
				continue
			}
			conditions := &rules{acls: front.in[0].All("acl"), tls: tls}
			site.Routes = config.routes(front, conditions)
			site.Names, site.Logs = conditions.hostNames, accessLogs(source, front)
			site.Admin = reportsItself(front) && !slices.ContainsFunc(site.Routes, func(route web.Route) bool { return len(route.Upstreams) > 0 })
			found = append(found, site)
		}
	}
	return found
}

func speaksHTTP(s section) bool { return s.in.Last("mode").Arg(0) == "http" }

func listens(front section, tls bool) (found []web.Listen) {
	for _, bind := range front.in[0].All("bind") {
		for text := range strings.SplitSeq(bind.Arg(0), ",") {
			if address := web.ListenAddress(addressOf(text), 0); address != "" && bind.Has("ssl") == tls {
				opaque := !speaksHTTP(front) || bind.Has("accept-proxy") || bind.After("verify") == "required"
				found = append(found, web.Listen{Address: address, TLS: tls, Default: true, Opaque: opaque})
			}
		}
	}
	return found
}

func reportsItself(front section) bool {
	usesService := slices.ContainsFunc(front.in[0].All("http-request"), func(d web.Directive) bool { return d.Arg(0) == "use-service" })
	return usesService || len(front.in[0].All("stats enable", "stats uri", "monitor-uri")) > 0
}

func (s sections) routes(front section, conditions *rules) (routes []web.Route) {
	own := front.in[0]
	for _, d := range own.All("monitor-uri", "stats uri") {
		when := []web.Condition{web.PathBegins(d.Arg(0))}
		routes = append(routes, web.Route{When: when, Status: http.StatusOK, Admin: d.Name == "stats uri", Place: d.Place})
	}
	for _, d := range slices.Concat(own.All("http-request"), own.All("redirect")) {
		if answer, ok := answerOf(d); ok {
			routes = append(routes, conditions.when(d, answer)...)
		}
	}
	for _, d := range own.All("use_backend") {
		routes = append(routes, conditions.when(d, s.passing(d.Arg(0)))...)
	}
	if name := front.in.Last("default_backend").Arg(0); name != "" {
		return append(routes, s.passing(name))
	}
	if front.kind == "listen" {
		return append(routes, s.passing(front.name))
	}
	return append(routes, web.Route{Status: http.StatusServiceUnavailable, Place: front.place})
}

// answerOf reads a rule by which HAProxy answers a request itself.
func answerOf(d web.Directive) (web.Route, bool) {
	action := d.Arg(0)
	if d.Name == "redirect" {
		action = d.Name
	}
	usual, answers := map[string]int{"redirect": 302, "deny": 403, "return": 200, "use-service": 200}[action]
	status, _ := strconv.Atoi(cmp.Or(d.After("code"), d.After("deny_status"), d.After("status"))) // zero stands for the usual one
	route := web.Route{Status: cmp.Or(status, usual), Redirect: cmp.Or(d.After("location"), d.After("prefix")), Place: d.Place}
	route.Admin = action == "use-service"
	if scheme := d.After("scheme"); scheme != "" {
		route.Redirect = scheme + "://"
	}
	return route, answers
}

func (s sections) passing(name string) web.Route {
	backend := s.find(name, "backend", "listen")
	route := web.Route{Backend: name, Place: backend.place, Timeout: backend.in.Last("timeout server").Limit("timeout server", "none")}
	for _, server := range backend.in[0].All("server") {
		server.Args = slices.Concat(server.Args, backend.in.Last("default-server").Args)
		upstream := web.Upstream{Name: server.Arg(0), Protocol: "tcp", Backup: server.Has("backup"), Place: server.Place}
		upstream.Address = web.Address(addressOf(server.Arg(1)), 80)
		upstream.Source, _, _ = strings.Cut(cmp.Or(server.After("source"), backend.in.Last("source").Arg(0)), ":")
		switch {
		case server.After("proto") == "fcgi":
			upstream.Protocol = "fastcgi"
		case speaksHTTP(backend) && server.Has("ssl"):
			upstream.Protocol = "https"
		case speaksHTTP(backend):
			upstream.Protocol = "http"
		}
		// A socket is dialled from inside the chroot.
		if jail := s.find("", "global").in.Last("chroot").Arg(0); upstream.Address.Path() != "" {
			upstream.Address = survey.Unix(jail + upstream.Address.Path())
		}
		if upstream.Address != "" && !server.Has("disabled") {
			route.Upstreams = append(route.Upstreams, upstream)
		}
	}
	route.Unknown = len(route.Upstreams) == 0
	return route
}

const (
	// httpFormat is that of "option httplog". The headers that a frontend may capture come between the queues and the request.
	httpFormat = `%ci:%cp [%tr] %ft %b/%s %TR/%Tw/%Tc/%Tr/%Ta %ST %B "%r"`
	debianLog  = "/var/log/haproxy.log"
)

var (
	quotedVariable = lazyregexp.New(`%\{[^}]*\+Q[^}]*\}(\[[^\]]*\]|[a-zA-Z]+)`)
	logVariable    = lazyregexp.New(`%(?:\{[^}]*\})?(?:\[[^\]]*\]|[a-zA-Z]+)`)
	logFields      = map[string]web.Field{
		"%r": web.Request, "%HM": web.Method, "%HU": web.Path, "%HP": web.Path, "%HPO": web.Path, "%ST": web.Status, "%ci": web.Client,
	}
)

// accessLogs takes the lines from the file in which rsyslog puts them, if there is one. Their time is local, with no zone, so it is left out.
func accessLogs(source *survey.ConfigSource, front section) []web.AccessLog {
	setting := front.in.Last("log-format", "option httplog")
	format := quotedVariable.ReplaceAllString(setting.Arg(0), `"%$1"`)
	if setting.Name == "option httplog" && len(setting.Args) == 0 {
		format = httpFormat
	}
	if !speaksHTTP(front) || front.in.Last("log", "no log").Name != "log" || !strings.Contains(format, "%ST") {
		return nil
	}
	log := web.AccessLog{Writer: setting.Writer}
	if file, err := source.Survey().Observer().Stat(debianLog); err == nil && file.Size > 0 {
		log.Path, format = debianLog, "%syslog]: "+format
	}
	log.Parts = web.PartsOf(format, logVariable, func(found string) web.Field { return logFields[found] })
	return []web.AccessLog{log}
}
