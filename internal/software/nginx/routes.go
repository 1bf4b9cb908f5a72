package nginx

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
)

// router turns the locations of a server into routes.
type router struct {
	upstreams web.Block
	relaysTCP bool
	prefix    string
}

// locationOf splits the arguments of a location. The modifier may be written against the pattern.
func locationOf(d web.Directive) (modifier, pattern string) {
	if len(d.Args) > 1 {
		return d.Arg(0), d.Arg(1)
	}
	for _, modifier := range []string{"=", "~*", "~", "^~"} {
		if pattern, ok := strings.CutPrefix(d.Arg(0), modifier); ok {
			return modifier, pattern
		}
	}
	return "", d.Arg(0)
}

// locations puts the locations of a block in the order in which nginx tries them: exact ones, a longest prefix that
// has ^~, those nested in a prefix, regular expressions, and then the longest prefix.
func (r router) locations(in web.Scope) []web.Route {
	var exact, nested, expressions, prefixes []web.Route
	var plain []web.Directive
	for _, location := range in[0].All("location") {
		inner := in.Enter(location.Block)
		switch modifier, pattern := locationOf(location); {
		case modifier == "=" || strings.HasPrefix(pattern, "@"):
			exact = append(exact, web.Under(r.own(inner, pattern), web.PathIs(pattern))...)
		case strings.HasPrefix(modifier, "~"):
			routes := slices.Concat(r.locations(inner), r.own(inner, ""))
			expressions = append(expressions, web.Under(routes, web.PathMatches(expression(modifier, pattern)))...)
		default:
			plain = append(plain, web.Directive{Args: []string{modifier, pattern}, Block: location.Block})
		}
	}
	slices.SortStableFunc(plain, func(a, b web.Directive) int { return cmp.Compare(len(b.Arg(1)), len(a.Arg(1))) })
	for n, location := range plain {
		inner, pattern := in.Enter(location.Block), location.Arg(1)
		isLongest := []web.Condition{web.PathBegins(pattern)}
		for _, longer := range plain[:n] {
			if strings.HasPrefix(longer.Arg(1), pattern) {
				isLongest = append(isLongest, web.PathBegins(longer.Arg(1)).Not())
			}
		}
		nested = append(nested, web.Under(r.locations(inner), isLongest...)...)
		if location.Arg(0) == "^~" {
			nested = append(nested, web.Under(r.own(inner, pattern), isLongest...)...)
		} else {
			prefixes = append(prefixes, web.Under(r.own(inner, pattern), isLongest[0])...)
		}
	}
	return slices.Concat(exact, nested, expressions, prefixes)
}

func expression(modifier, pattern string) string {
	if strings.HasSuffix(modifier, "*") {
		return "(?i)" + pattern
	}
	return pattern
}

// own lists what a location itself does with a request.
func (r router) own(in web.Scope, prefix string) []web.Route {
	return append(r.rewrites(in, in[0]), r.route(in, prefix))
}

// rewrites lists the directives that end a request, or send it elsewhere, before its location handles it.
func (r router) rewrites(in web.Scope, b web.Block) (routes []web.Route) {
	for _, d := range b {
		switch d.Name {
		case "return":
			status, err := strconv.Atoi(d.Arg(0))
			route := web.Route{Status: status, Place: d.Place}
			if err != nil {
				route.Status, route.Redirect = http.StatusFound, d.Arg(0)
			} else if status/100 == 3 {
				route.Redirect = d.Arg(1)
			}
			routes = append(routes, route)
		case "rewrite":
			if d.Arg(2) != "break" {
				routes = append(routes, rewrite(d))
			}
		case "if":
			inner := r.rewrites(in, d.Block)
			if slices.ContainsFunc(d.Block, func(d web.Directive) bool { return strings.HasSuffix(d.Name, "_pass") }) {
				inner = append(inner, web.Route{Unknown: true, Place: d.Place})
			}
			routes = append(routes, web.Under(inner, r.conditionOf(in, d))...)
		}
	}
	return routes
}

func rewrite(d web.Directive) web.Route {
	route := web.Route{When: []web.Condition{web.PathMatches(d.Arg(0))}, Place: d.Place}
	target, _, _ := strings.Cut(d.Arg(1), "?")
	switch {
	case d.Arg(2) == "permanent":
		route.Status, route.Redirect = http.StatusMovedPermanently, d.Arg(1)
	case d.Arg(2) == "redirect" || strings.Contains(target, "://"):
		route.Status, route.Redirect = http.StatusFound, d.Arg(1)
	case strings.Contains(target, "$"):
		route.Unknown = true
	default:
		route.When, route.Fallback = append(route.When, web.PathIs(target).Not()), target
	}
	return route
}

// conditionOf understands an if that compares the host name or the path, or that tests a file.
func (r router) conditionOf(in web.Scope, d web.Directive) web.Condition {
	words := strings.Fields(strings.TrimSuffix(strings.TrimPrefix(strings.Join(d.Args, " "), "("), ")"))
	if len(words) == 2 {
		root := r.rootOf(in)
		ofRoot := strings.NewReplacer("$document_root", root, "${document_root}", root, "$realpath_root", root)
		return web.FileTest(words[0], ofRoot.Replace(withVariables(in, unquote(words[1]))))
	}
	if len(words) != 3 {
		return web.Condition{}
	}
	operator, negated := strings.CutPrefix(words[1], "!")
	pattern := expression(operator, unquote(words[2]))
	if operator == "=" {
		pattern = web.AnyGlob(pattern)
	}
	var condition web.Condition
	switch words[0] {
	case "$host", "$http_host":
		condition = web.HostMatches(pattern)
	case "$uri", "$request_uri":
		condition = web.PathMatches(pattern)
	}
	condition.Negated = negated
	return condition
}

// route says how a block handles a request. The prefix is that of its location, if it has one.
func (r router) route(in web.Scope, prefix string) web.Route {
	route := web.Route{Root: r.rootOf(in), Place: in.Last("root").Place}
	if alias := in[0].Last("alias"); alias.Name != "" {
		route.Strip, route.Place = prefix, alias.Place
	}
	if strings.Contains(route.Root, "$") {
		route.Root, route.Unknown = "", true
	}
	for _, protocol := range []string{"proxy", "fastcgi", "uwsgi", "scgi", "grpc"} {
		if pass := in[0].Last(protocol + "_pass"); pass.Name != "" {
			return r.passing(in, pass, route.Root, prefix)
		}
	}
	if slices.ContainsFunc(in[0], func(d web.Directive) bool { return d.Name == "stub_status" || strings.HasPrefix(d.Name, "content_by_") }) {
		return web.Route{Status: http.StatusOK, Admin: in[0].Last("stub_status").Name != ""}
	}
	if in.Last("passenger_enabled").Arg(0) == "on" {
		route.Unknown = true
	}
	for _, index := range in.All("index") {
		route.Index = append(route.Index, index.Args...)
	}
	if len(route.Index) == 0 {
		route.Index = []string{"index.html"}
	}
	if try := in[0].Last("try_files"); len(try.Args) > 0 && !strings.HasPrefix(try.Args[len(try.Args)-1], "=") {
		last := try.Args[len(try.Args)-1] + "?"
		route.Fallback = last[:strings.IndexAny(last, "?$")]
	}
	return route
}

// rootOf is the value of $document_root in a block.
func (r router) rootOf(in web.Scope) string {
	return cmp.Or(in[0].Last("alias").Arg(0), survey.Resolve(r.prefix, cmp.Or(withVariables(in, in.Last("root").Arg(0)), "html")))
}

// withVariables fills in the variables that a set directive gives one value.
func withVariables(in web.Scope, text string) string {
	return variable.ReplaceAllStringFunc(text, func(found string) string {
		for _, b := range in {
			for _, set := range slices.Backward(b.All("set")) {
				if set.Arg(0) == "$"+strings.Trim(found, "${}") {
					return set.Arg(1)
				}
			}
		}
		return found
	})
}

// passing is the route of a directive such as proxy_pass.
func (r router) passing(in web.Scope, pass web.Directive, root, prefix string) web.Route {
	module := strings.TrimSuffix(pass.Name, "_pass")
	route := web.Route{Place: pass.Place}
	upstream := web.Upstream{Protocol: module, Source: in.Last(module + "_bind").Arg(0), Place: pass.Place}
	timeout := module + "_read_timeout"
	target := strings.TrimSuffix(withVariables(in, pass.Arg(0)), "$request_uri")
	if scheme, rest, ok := strings.Cut(target, "://"); ok {
		upstream.Protocol, target = scheme, rest
	}
	if socket, ok := strings.CutPrefix(target, "unix:"); ok {
		file, uri, _ := strings.Cut(socket, ":")
		target, route.Prefix = "unix:"+file, uri
	} else if at := strings.Index(target, "/"); at >= 0 {
		target, route.Prefix = target[:at], target[at:]
	}
	switch {
	case r.relaysTCP:
		upstream.Protocol, timeout = "tcp", "proxy_timeout"
	case module == "fastcgi":
		route.Root = root
	case route.Prefix != "":
		route.Strip = prefix
	}
	route.Timeout = in.Last(timeout).Limit(timeout, "60s")
	route.Backend, route.Upstreams = r.resolve(target, upstream)
	route.Unknown, route.HostHeader = len(route.Upstreams) == 0, hostHeader(in)
	return route
}

func hostHeader(in web.Scope) string {
	for _, header := range in.All("proxy_set_header") {
		switch {
		case !strings.EqualFold(header.Arg(0), "Host") || header.Arg(1) == "$proxy_host":
		case strings.Contains(header.Arg(1), "$"):
			return ""
		default:
			return header.Arg(1)
		}
	}
	return web.UpstreamsName
}

// resolve lists the servers of the upstream block that a target names, or else the target itself.
func (r router) resolve(target string, upstream web.Upstream) (backend string, upstreams []web.Upstream) {
	for _, group := range r.upstreams {
		if group.Arg(0) != target {
			continue
		}
		for _, server := range group.Block.All("server") {
			upstream.Address, upstream.Place = web.Address(server.Arg(0), 80), server.Place
			upstream.Backup = server.Has("backup")
			if upstream.Address != "" && !server.Has("down") {
				upstreams = append(upstreams, upstream)
			}
		}
		return target, upstreams
	}
	port := uint16(80)
	if upstream.Protocol == "https" {
		port = 443
	}
	upstream.Address = web.Address(target, port)
	if upstream.Address == "" {
		return "", nil
	}
	return "", []web.Upstream{upstream}
}
