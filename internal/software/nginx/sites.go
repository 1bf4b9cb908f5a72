package nginx

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

// sites reads the server blocks of HTTP, and those that relay TCP.
func sites(source *survey.ConfigSource) (found []web.Site) {
	config := parse(source)
	for _, module := range []string{"http", "stream"} {
		outer := config.Last(module).Block
		r := router{upstreams: outer.All("upstream"), relaysTCP: module == "stream", prefix: prefixOf(source)}
		for _, server := range outer.All("server") {
			found = append(found, r.site(server, web.Scope{server.Block, outer}))
		}
	}
	return found
}

// prefixOf guesses the directory in which relative paths begin, unless the command line gives it. It is set when nginx is built.
func prefixOf(source *survey.ConfigSource) string {
	if given := source.Option("-p"); len(given) > 0 {
		return survey.Resolve(source.Directory, given[0])
	}
	if len(source.Mains) > 0 && path.Base(path.Dir(source.Mains[0].Name)) == "conf" {
		return path.Dir(path.Dir(source.Mains[0].Name))
	}
	return "/usr/share/nginx"
}

func (r router) site(server web.Directive, in web.Scope) web.Site {
	site := web.Site{Place: cmp.Or(server.Block.Last("listen").Place, server.Place), Listens: r.listens(in)}
	if r.relaysTCP {
		site.Routes = []web.Route{r.route(in, "")}
		return site
	}
	for _, names := range server.Block.All("server_name") {
		for _, name := range names.Args {
			switch {
			case strings.HasPrefix(name, "~"):
				site.Names = append(site.Names, name)
			case strings.HasPrefix(name, "."):
				site.Names = append(site.Names, strings.ToLower(name[1:]), "*"+strings.ToLower(name))
			default:
				site.Names = append(site.Names, strings.ToLower(name))
			}
		}
	}
	site.Routes = slices.Concat(r.rewrites(in, server.Block), r.locations(in), []web.Route{r.route(in, "")})
	site.Logs = r.accessLogs(in)
	site.Admin = onlyReportsStatus(in)
	return site
}

func (r router) listens(in web.Scope) (listens []web.Listen) {
	directives := in[0].All("listen")
	if len(directives) == 0 {
		directives = web.Block{{Args: []string{"80"}}}
	}
	for _, d := range directives {
		if d.Has("udp") || d.Has("quic") {
			continue
		}
		listen := web.Listen{Address: web.ListenAddress(d.Arg(0), 80), Default: d.Has("default_server") || d.Has("default")}
		listen.TLS = d.Has("ssl") || in.Last("ssl").Arg(0) == "on"
		wantsMore := in.Last("ssl_verify_client").Arg(0) == "on" || in.Last("ssl_reject_handshake").Arg(0) == "on"
		listen.Opaque = r.relaysTCP || d.Has("proxy_protocol") || listen.TLS && wantsMore || !listen.TLS && d.Has("http2")
		listens = append(listens, listen)
	}
	return listens
}

// onlyReportsStatus recognises a server whose only work is stub_status.
func onlyReportsStatus(in web.Scope) bool {
	reports := in[0].Last("stub_status").Name != ""
	for _, location := range in[0].All("location") {
		switch {
		case location.Block.Last("stub_status").Name != "":
			reports = true
		case location.Block.Last("return").Name == "" && location.Block.Last("deny").Name == "":
			return false
		}
	}
	return reports && in[0].Last("root").Name == ""
}

const combinedFormat = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`

var (
	variable  = lazyregexp.New(`\$(?:\w+|\{\w+\})`)
	logFields = map[string]web.Field{
		"request": web.Request, "request_method": web.Method, "request_uri": web.Path, "uri": web.Path, "document_uri": web.Path,
		"status": web.Status, "http_user_agent": web.UserAgent, "host": web.Host, "http_host": web.Host, "remote_addr": web.Client,
	}
	timeLayouts = map[string]string{"time_local": web.CommonTime, "time_iso8601": time.RFC3339, "msec": web.UnixTime}
)

// accessLogs lists the logs of a server, and those of its locations.
func (r router) accessLogs(in web.Scope) (logs []web.AccessLog) {
	directives := in.All("access_log")
	if len(directives) == 0 {
		directives = web.Block{{Args: []string{"/var/log/nginx/access.log"}}}
	}
	for _, location := range in[0].All("location") {
		directives = append(directives, location.Block.All("access_log")...)
	}
	for _, d := range directives {
		file := survey.Resolve(r.prefix, d.Arg(0))
		isCompressed := slices.ContainsFunc(d.Args, func(option string) bool { return strings.HasPrefix(option, "gzip") })
		isListed := slices.ContainsFunc(logs, func(log web.AccessLog) bool { return log.Path == file })
		if d.Arg(0) == "off" || strings.HasPrefix(d.Arg(0), "syslog:") || strings.Contains(file, "$") || isCompressed || isListed {
			continue
		}
		log := web.AccessLog{Path: file, Writer: d.Writer}
		log.Parts = web.PartsOf(logFormat(in, d.Arg(1)), variable, func(found string) web.Field {
			name := strings.Trim(found, "${}")
			if layout, isTime := timeLayouts[name]; isTime && log.TimeLayout == "" {
				log.TimeLayout = layout
				return web.Time
			}
			return logFields[name]
		})
		logs = append(logs, log)
	}
	return logs
}

func logFormat(in web.Scope, name string) string {
	for _, format := range in.All("log_format") {
		if format.Arg(0) != name || len(format.Args) < 2 {
			continue
		}
		if strings.HasPrefix(format.Arg(1), "escape=") {
			return strings.Join(format.Args[2:], "")
		}
		return strings.Join(format.Args[1:], "")
	}
	return combinedFormat
}
