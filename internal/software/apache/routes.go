package apache

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

// router turns the directives of a site into routes.
type router struct {
	source     *survey.ConfigSource
	serverRoot string
}

// routes are in the order of Apache's modules: rewrites, proxies, redirects, handlers, aliases, and the document root.
func (r router) routes(in web.Scope) []web.Route {
	all, root := slices.Concat(in...), in.Last("documentroot")
	files := web.Route{Root: survey.Resolve(r.serverRoot, cmp.Or(root.Arg(0), "htdocs")), Place: root.Place}
	ofRoot := web.Scope{r.htaccess(files.Root, root.Writer)}
	for _, section := range slices.Backward(all.All("directory")) {
		if host.Within(path.Clean(section.Arg(0)), files.Root) {
			ofRoot = append(ofRoot, section.Block)
		}
	}
	ofRoot = append(ofRoot, in...)
	files.Index, files.Fallback = []string{"index.html"}, fallbackOf(ofRoot)
	for _, index := range ofRoot.All("directoryindex") {
		files.Index = append(index.Args, files.Index...)
	}
	routes := rewrites(in, files.Root)
	for _, location := range slices.Backward(all.All("location", "locationmatch")) {
		routes = append(routes, web.Under(handlers(in, location.Block, location.Arg(0), files.Root), conditionOf(location))...)
	}
	for _, d := range all.All("proxypass", "proxypassmatch") {
		routes = append(routes, proxyPass(in, d, files))
	}
	routes = append(routes, redirects(all)...)
	for _, section := range slices.Concat(ofRoot...).All("files", "filesmatch") {
		routes = append(routes, web.Under(handlers(in, section.Block, "", files.Root), conditionOf(section))...)
	}
	for _, alias := range all.All("alias", "scriptalias", "wsgiscriptalias") {
		route := web.Route{When: []web.Condition{web.PathBegins(alias.Arg(0))}, Place: alias.Place, Unknown: alias.Name != "alias"}
		if alias.Name == "alias" {
			route.Root, route.Strip, route.Index = alias.Arg(1), alias.Arg(0), files.Index
		}
		routes = append(routes, route)
	}
	return append(routes, files)
}

// htaccess reads the file of a document root, in which most PHP applications name their front controller.
func (r router) htaccess(root string, namedBy survey.Writer) (block web.Block) {
	p := configParser{source: r.source, variables: survey.Variables{}, defined: map[string]bool{}, modules: map[string]bool{"rewrite": true}}
	for _, file := range r.source.Include(path.Join(root, ".htaccess"), namedBy) {
		block = p.file(file, 0)
	}
	return block
}

// fallbackOf finds the script that gets the requests for files which do not exist.
func fallbackOf(in web.Scope) string {
	if resource := in.Last("fallbackresource").Arg(0); path.IsAbs(resource) {
		return resource
	}
	ifMissing := false
	for _, d := range in.All("rewritecond", "rewriterule") {
		target, _, _ := strings.Cut(d.Arg(1), "?")
		switch {
		case d.Name == "rewritecond":
			ifMissing = ifMissing || d.Arg(1) == "!-f"
		case ifMissing && path.Ext(target) != "" && !strings.Contains(target, "$"):
			return path.Join("/", path.Base(target))
		}
	}
	return ""
}

// conditionOf is the test of a section such as <Location> or <FilesMatch>.
func conditionOf(section web.Directive) web.Condition {
	pattern, isExpression := section.Arg(len(section.Args)-1), strings.HasSuffix(section.Name, "match") || section.Arg(0) == "~"
	switch ofFiles := strings.HasPrefix(section.Name, "files"); {
	case ofFiles && isExpression && strings.HasPrefix(pattern, "^"):
		return web.PathMatches("/" + pattern[1:])
	case isExpression:
		return web.PathMatches(pattern)
	case ofFiles:
		return web.PathMatches(web.AnyGlob("*/" + pattern))
	}
	return web.PathMatches(web.AnyGlob(pattern + "*"))
}

func isOwnHandler(d web.Directive) bool {
	return slices.Contains([]string{"server-status", "server-info", "balancer-manager"}, d.Arg(0))
}

// handlers lists what a section does with the requests that it covers, if anything.
func handlers(in web.Scope, section web.Block, prefix, root string) []web.Route {
	handler, pass := section.Last("sethandler"), section.Last("proxypass", "proxypassmatch")
	target, proxies := strings.CutPrefix(handler.Arg(0), "proxy:")
	switch {
	case isOwnHandler(handler):
		return []web.Route{{Status: http.StatusOK, Admin: true, Place: handler.Place}}
	case proxies:
		route := passing(in, target, handler)
		route.Root = root
		return []web.Route{route}
	case pass.Name != "" && pass.Arg(0) != "!":
		route := passing(in, pass.Arg(0), pass)
		route.Strip = prefix
		return []web.Route{route}
	}
	return nil
}

func proxyPass(in web.Scope, d web.Directive, files web.Route) web.Route {
	route := files
	if d.Arg(1) != "!" {
		route = passing(in, d.Arg(1), d)
		route.Strip = d.Arg(0)
	}
	route.When = []web.Condition{web.PathBegins(d.Arg(0))}
	if d.Name == "proxypassmatch" {
		route.When, route.Strip, route.Prefix = []web.Condition{web.PathMatches(d.Arg(0))}, "", ""
	}
	return route
}

// passing is the route to a URL such as http://app:8000/, balancer://shop or unix:/run/php.sock|fcgi://localhost.
func passing(in web.Scope, target string, d web.Directive) web.Route {
	route := web.Route{Place: d.Place, Timeout: in.Last("timeout").Limit("Timeout", "60")}
	if timeout := in.Last("proxytimeout"); timeout.Name != "" {
		route.Timeout = timeout.Limit("ProxyTimeout", "")
	}
	if !isOn(in.Last("proxypreservehost")) {
		route.HostHeader = web.UpstreamsName
	}
	for _, option := range d.Args {
		if seconds, ok := strings.CutPrefix(option, "timeout="); ok {
			route.Timeout = web.Limit{Name: "timeout", Value: seconds, Place: d.Place}
		}
	}
	upstream, name, prefix := upstreamOf(target, d.Place)
	route.Prefix = prefix
	if upstream.Protocol == "balancer" {
		route.Backend, route.Upstreams = name, members(in, name)
	} else if upstream.Address != "" {
		route.Upstreams = []web.Upstream{upstream}
	}
	route.Unknown = len(route.Upstreams) == 0
	return route
}

func members(in web.Scope, balancer string) (upstreams []web.Upstream) {
	for _, section := range slices.Concat(in...).All("proxy") {
		for _, member := range section.Block.All("balancermember") {
			upstream, _, _ := upstreamOf(member.Arg(0), member.Place)
			upstream.Backup = member.Has("status=+H") || member.Has("status=+R")
			if strings.TrimSuffix(section.Arg(0), "/") == "balancer://"+balancer && upstream.Address != "" && !member.Has("status=+D") {
				upstreams = append(upstreams, upstream)
			}
		}
	}
	return upstreams
}

var (
	proxyURL     = lazyregexp.New(`^(?:(unix:[^|]+)\|)?(\w+)://([^/$%]*)(/[^$%?]*)?`)
	defaultPorts = map[string]uint16{"https": 443, "wss": 443, "h2": 443, "ajp": 8009, "fcgi": 8000}
)

func upstreamOf(target, place string) (upstream web.Upstream, hostName, prefix string) {
	found := proxyURL.FindStringSubmatch(target)
	if found == nil {
		return web.Upstream{}, "", ""
	}
	socket, scheme, hostName, prefix := found[1], found[2], found[3], found[4]
	upstream = web.Upstream{Protocol: scheme, Place: place, Address: web.Address(cmp.Or(socket, hostName), cmp.Or(defaultPorts[scheme], 80))}
	if scheme == "fcgi" {
		upstream.Protocol, prefix = "fastcgi", ""
	}
	return upstream, hostName, prefix
}

func redirects(all web.Block) (routes []web.Route) {
	for _, d := range all.All("redirect", "redirectmatch", "redirectpermanent") {
		route := web.Route{Status: http.StatusFound, Place: d.Place}
		if d.Name == "redirectpermanent" || d.Arg(0) == "permanent" {
			route.Status = http.StatusMovedPermanently
		}
		if status, err := strconv.Atoi(d.Arg(0)); err == nil {
			route.Status = status
		}
		if len(d.Args) > 2 || route.Status/100 != 3 {
			d.Args = d.Args[1:]
		}
		route.When, route.Redirect = []web.Condition{web.PathBegins(d.Arg(0))}, d.Arg(1)
		if d.Name == "redirectmatch" {
			route.When = []web.Condition{web.PathMatches(d.Arg(0))}
		}
		routes = append(routes, route)
	}
	return routes
}

var (
	proxyFlag    = lazyregexp.New(`(?i)[\[,](?:P|proxy)[,\]]`)
	redirectFlag = lazyregexp.New(`(?i)[\[,](?:R|redirect)(?:=(\w+))?[,\]]`)
)

// rewrites lists the rules of a site that proxy or redirect. Of their conditions, only tests of files are judged.
func rewrites(in web.Scope, root string) (routes []web.Route) {
	var conditions web.Block
	for _, d := range in[0].All("rewritecond", "rewriterule") {
		if d.Name == "rewritecond" {
			conditions = append(conditions, d)
			continue
		}
		pattern, negated := strings.CutPrefix(d.Arg(0), "!")
		matches := web.PathMatches(pattern)
		matches.Negated = negated
		when := append(fileTests(conditions, root), matches)
		conditions = nil
		if flag := redirectFlag.FindStringSubmatch(d.Arg(2)); flag != nil {
			status, _ := strconv.Atoi(strings.Replace(flag[1], "permanent", "301", 1)) // zero stands for the default
			route := web.Route{When: when, Status: cmp.Or(status, http.StatusFound), Place: d.Place}
			if route.Status < http.StatusBadRequest {
				route.Redirect = d.Arg(1)
			}
			routes = append(routes, route)
		} else if proxyFlag.MatchString(d.Arg(2)) {
			route := passing(in, d.Arg(1), d)
			route.When, route.Prefix = when, ""
			routes = append(routes, route)
		}
	}
	return routes
}

// fileTests reads the RewriteCond lines of a rule. The flag [OR] leaves them all undecided.
func fileTests(conditions web.Block, root string) (tests []web.Condition) {
	for _, d := range conditions {
		if strings.Contains(strings.ToUpper(d.Arg(2)), "OR") {
			return []web.Condition{{}}
		}
		tests = append(tests, web.FileTest(d.Arg(1), strings.ReplaceAll(d.Arg(0), "%{DOCUMENT_ROOT}", root)))
	}
	return tests
}
