package apache

import (
	"cmp"
	"slices"
	"strings"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

// sites reads the virtual hosts. The main server is a site too, on the addresses that none of them has.
func sites(source *survey.ConfigSource) (found []web.Site) {
	config, serverRoot := parse(source)
	r := router{source: source, serverRoot: serverRoot}
	var open []web.Listen
	for _, listen := range config.All("listen") {
		address := web.ListenAddress(listen.Arg(0), 80)
		open = append(open, web.Listen{Address: address, TLS: listen.Has("https")})
	}
	unclaimed := slices.Clone(open)
	for _, host := range config.All("virtualhost") {
		site := r.site(web.Scope{host.Block, config}, listensOf(host, open))
		site.Place = host.Place
		unclaimed = slices.DeleteFunc(unclaimed, func(listen web.Listen) bool {
			return slices.ContainsFunc(site.Listens, func(other web.Listen) bool { return other.Address == listen.Address })
		})
		found = append(found, site)
	}
	if len(unclaimed) > 0 {
		main := r.site(web.Scope{config}, unclaimed)
		main.Place = config.Last("listen").Place
		found = append(found, main)
	}
	return slices.DeleteFunc(found, func(site web.Site) bool { return len(site.Listens) == 0 })
}

// listensOf picks, among the addresses that the server listens on, those of a virtual host.
func listensOf(host web.Directive, open []web.Listen) (listens []web.Listen) {
	for _, text := range host.Args {
		text = strings.Replace(strings.TrimSuffix(text, ":*"), "_default_", "*", 1)
		for _, listen := range open {
			wanted := web.ListenAddress(text, listen.Address.Port())
			switch {
			case wanted.Port() != listen.Address.Port():
			case wanted.Addr().IsUnspecified():
				listens = append(listens, listen)
			case listen.Address.Addr().IsUnspecified() || listen.Address == wanted:
				listens = append(listens, web.Listen{Address: wanted, TLS: listen.TLS})
			}
		}
	}
	return listens
}

func isOn(d web.Directive) bool { return strings.EqualFold(d.Arg(0), "on") }

func (r router) site(in web.Scope, listens []web.Listen) web.Site {
	site := web.Site{Listens: listens, Routes: r.routes(in), Logs: r.accessLogs(in)}
	for n := range listens {
		listens[n].TLS = listens[n].TLS || isOn(in.Last("sslengine"))
		listens[n].Opaque = isOn(in.Last("remoteipproxyprotocol")) || listens[n].TLS && in.Last("sslverifyclient").Arg(0) == "require"
	}
	for _, names := range in[0].All("servername", "serveralias") {
		for _, name := range names.Args {
			name, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(name, "http://"), "https://"), ":")
			site.Names = append(site.Names, strings.ToLower(name))
		}
	}
	reports := slices.ContainsFunc(in[0].All("location"), func(d web.Directive) bool { return isOwnHandler(d.Block.Last("sethandler")) })
	passes := slices.ContainsFunc(site.Routes, func(route web.Route) bool { return len(route.Upstreams) > 0 && route.Root == "" })
	site.Admin = len(in) > 1 && reports && !passes && in[0].Last("documentroot").Name == ""
	return site
}

const commonFormat = `%h %l %u %t "%r" %>s %b`

var (
	logVariable = lazyregexp.New(`%[!\d,]*[<>]?(?:\{[^}]*\})?[<>]?(?:\^\w\w|[a-zA-Z%])`)
	logFields   = map[string]web.Field{
		"%r": web.Request, "%m": web.Method, "%U": web.Path, "%s": web.Status, "%>s": web.Status, "%V": web.Host,
		"%{user-agent}i": web.UserAgent, "%{host}i": web.Host, "%h": web.Client, "%a": web.Client,
	}
	timeLayouts = map[string]string{"%t": web.CommonTime, "%{sec}t": web.UnixTime}
)

func (r router) accessLogs(in web.Scope) (logs []web.AccessLog) {
	for _, d := range slices.Concat(in.All("customlog", "transferlog"), in[len(in)-1].All("globallog")) {
		// A program that takes the lines may put them anywhere.
		if strings.HasPrefix(d.Arg(0), "|") || strings.Contains(d.Arg(0), "$") {
			continue
		}
		log := web.AccessLog{Path: survey.Resolve(r.serverRoot, d.Arg(0)), Writer: d.Writer}
		// %t brings its own brackets. As literal text, they tell where the time ends.
		format := strings.NewReplacer("%t", "[%t]", `\t`, "\t").Replace(logFormat(in, d.Arg(1)))
		log.Parts = web.PartsOf(format, logVariable, func(found string) web.Field {
			if layout, isTime := timeLayouts[found]; isTime && log.TimeLayout == "" {
				log.TimeLayout = layout
				return web.Time
			}
			if strings.HasSuffix(found, "}i") {
				found = strings.ToLower(found)
			}
			return logFields[found]
		})
		logs = append(logs, log)
	}
	return logs
}

// logFormat takes the name of a format, or a format. The one without a name is the default.
func logFormat(in web.Scope, name string) string {
	for _, block := range in {
		for _, format := range slices.Backward(block.All("logformat")) {
			if strings.EqualFold(format.Arg(1), name) {
				return format.Arg(0)
			}
		}
	}
	return cmp.Or(name, commonFormat)
}
