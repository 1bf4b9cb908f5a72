package web

import (
	"cmp"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// maxRewrites bounds how often a request goes on to an index or a fallback.
const maxRewrites = 5

// Destination is where a server sends one request.
type Destination struct {
	Site *Site
	// Route is never nil. It is empty if none takes the request.
	Route *Route
	// Path is what the request asks for in the end, after an index or a fallback, and as an upstream gets it.
	Path string
	// File is the file or the script that it asks for, if the route has a root. It may be missing.
	File string
	// Doubtful is set if the request may go elsewhere, by a condition that the URL does not decide.
	Doubtful bool
	// Unless lists the rules by which the server may answer first, and whose conditions cannot be judged.
	Unless []*Route
}

// Route says where a request goes that arrives at an address, which is a listener's local one or its own.
// The host name may have a port, and the path has no query. It reports false if no site or no route takes the request.
func (s Server) Route(at survey.Endpoint, hostName, path string) (Destination, bool) {
	if bare, _, err := net.SplitHostPort(hostName); err == nil {
		hostName = bare
	}
	to := Destination{Site: s.SiteAt(at, hostName), Route: &Route{}, Path: path}
	if to.Site == nil {
		return to, false
	}
	for lookUp, rewrites := path, 0; rewrites < maxRewrites; rewrites++ {
		if !to.pickRoute(s.Files, hostName, lookUp) {
			return to, false
		}
		lookUp = to.follow(s.Files)
		if lookUp == "" {
			break
		}
		if !strings.HasPrefix(lookUp, "@") {
			to.Path = lookUp
		}
	}
	to.Path = to.Route.rewrite(to.Path)
	return to, true
}

// MayAnswer returns a rule that cannot be judged, and that would answer with a status. It is nil if there is none.
func (d Destination) MayAnswer(status int) *Route {
	if at := slices.IndexFunc(d.Unless, func(rule *Route) bool { return rule.Status == status }); at >= 0 {
		return d.Unless[at]
	}
	return nil
}

func (d *Destination) pickRoute(files host.Files, hostName, path string) bool {
	var possible *Route
	for n := range d.Site.Routes {
		route := &d.Site.Routes[n]
		switch may, certain := route.takes(files, hostName, path); {
		case may && certain:
			d.Route, d.Doubtful = route, d.Doubtful || route.Unknown
			return true
		// A request that is turned away or redirected reaches no upstream. Whether that happened shows in the status of its answer.
		case may && route.Status != 0 && !slices.Contains(d.Unless, route):
			d.Unless = append(d.Unless, route)
		case may && possible == nil && route.Status == 0:
			possible, d.Doubtful = route, true
		}
	}
	d.Route = cmp.Or(possible, &Route{})
	return possible != nil
}

// follow notes the file that the request asks for, and returns the index or the fallback that the server tries next, if any.
func (d *Destination) follow(files host.Files) string {
	route, fallback := d.Route, d.Route.Fallback
	if fallback == d.Path {
		fallback = ""
	}
	if route.Root == "" {
		d.File = ""
		return fallback
	}
	d.File = path.Join(route.Root, path.Clean("/"+route.rewrite(d.Path)))
	if len(route.Upstreams) > 0 || route.Status != 0 {
		return ""
	}
	if kind, err := kindOf(files, d.File); err == nil && kind != host.Directory {
		return ""
	}
	for _, index := range route.Index {
		if _, err := kindOf(files, path.Join(d.File, index)); err == nil {
			return path.Join(d.Path, index)
		}
	}
	return fallback
}

func (r Route) rewrite(path string) string {
	if rest, ok := strings.CutPrefix(path, r.Strip); ok {
		return r.Prefix + rest
	}
	return path
}

func kindOf(files host.Files, name string) (host.FileKind, error) {
	resolved, err := files.RealPath(name)
	if err != nil {
		return 0, err
	}
	file, err := files.Stat(resolved)
	return file.Kind, err
}

// SiteAt picks the site for a request as the servers do: by address, then by name, then the default, and then the first.
// It returns nil if none listens there.
func (s Server) SiteAt(at survey.Endpoint, hostName string) *Site {
	for _, listens := range []func(Listen) bool{
		func(l Listen) bool { return l.Address == at },
		func(l Listen) bool {
			return l.Local != "" && l.Local.SamePlace(at) && (l.Local == at || l.Address.Addr().IsUnspecified())
		},
		func(l Listen) bool { return l.Address.SamePlace(at) },
	} {
		var best *Site
		bestRank := -1
		for n, site := range s.Sites {
			for _, listen := range site.Listens {
				if !listens(listen) {
					continue
				}
				if rank := site.rank(listen, strings.ToLower(hostName)); rank > bestRank {
					best, bestRank = &s.Sites[n], rank
				}
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

// rank says how well a site suits a host name. An exact name beats a long glob, that a short one, and that an expression.
func (s Site) rank(listen Listen, hostName string) int {
	const byDefault, byExpression, exactly = 1, 2, 1000
	rank := 0
	if listen.Default {
		rank = byDefault
	}
	for _, name := range s.Names {
		expression, isExpression := strings.CutPrefix(name, "~")
		switch {
		case name == hostName:
			return exactly
		case isExpression && hostMatches(expression, hostName):
			rank = max(rank, byExpression)
		case !isExpression && strings.Contains(name, "*") && hostMatches(AnyGlob(name), hostName):
			rank = max(rank, byExpression+len(name))
		}
	}
	return rank
}

// HasName reports whether one of its names stands for a host name, which is in lower case.
func (s Site) HasName(hostName string) bool { return s.rank(Listen{}, hostName) > 0 }

func hostMatches(expression, hostName string) bool {
	pattern := HostMatches(expression).Pattern
	return pattern != nil && pattern.MatchString(hostName)
}

// HostNames lists the names that a request can carry as they are: no glob, no expression and no placeholder such as "_".
func (s Site) HostNames() []string {
	return slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool {
		return name == "" || name == "_" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != ""
	})
}

// Upstreams lists those of all its routes.
func (s Site) Upstreams() (upstreams []Upstream) {
	for _, route := range s.Routes {
		upstreams = append(upstreams, route.Upstreams...)
	}
	return upstreams
}

// ListenAddress reads "80", ":80", "*:80", "10.0.0.1:80", "[::]:80", a host alone, or "unix:/path".
// It returns "" for anything else.
func ListenAddress(text string, defaultPort uint16) survey.Endpoint {
	if strings.Trim(text, "0123456789") == "" {
		text = ":" + text
	}
	if rest, anyAddress := strings.CutPrefix(text, "*"); anyAddress || strings.HasPrefix(text, ":") {
		text = "0.0.0.0" + rest
	}
	return Address(text, defaultPort)
}

// Address reads "host:port", a host alone, or "unix:/path". It returns "" for anything else, such as a variable.
func Address(text string, defaultPort uint16) survey.Endpoint {
	if file, ok := strings.CutPrefix(text, "unix:"); ok && path.IsAbs(file) {
		return survey.Unix(path.Clean(file))
	}
	if text == "" || strings.ContainsAny(text, "${}%/@ ") {
		return ""
	}
	if _, _, err := net.SplitHostPort(text); err != nil {
		text = string(survey.TCP(strings.Trim(text, "[]"), defaultPort))
	}
	if address := survey.Endpoint(text); address.Port() != 0 && address.Host() != "" {
		return address
	}
	return ""
}

// Reachable turns an address that stands for any into loopback.
func Reachable(address survey.Endpoint) survey.Endpoint {
	switch address.Addr() {
	case netip.IPv4Unspecified():
		return survey.TCP("127.0.0.1", address.Port())
	case netip.IPv6Unspecified():
		return survey.TCP("::1", address.Port())
	}
	return address
}
