package caddy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
)

// state is what earlier handlers have set for those that follow.
type state struct{ root, strip, directory, place string }

// flatten lists the handlers that end a request, each with the conditions of the routes around it.
func flatten(routes []route, at *state) (flat []web.Route) {
	for _, r := range routes {
		inner := at
		if len(r.Match) > 0 {
			inner = new(*at)
		}
		var own []web.Route
		for _, h := range r.Handle {
			own = append(own, inner.handle(h, r)...)
		}
		if len(r.Match) == 0 {
			flat = append(flat, own...)
		}
		for _, match := range r.Match {
			if len(own) > 0 && own[0].Fallback != "" {
				match = nil // the route itself tries the files
			}
			flat = append(flat, web.Under(own, conditionsOf(match)...)...)
		}
	}
	return flat
}

func (at *state) handle(h handler, r route) []web.Route {
	route := web.Route{Strip: at.strip, Place: at.place}
	switch h.Handler {
	case "subroute":
		return flatten(h.Routes, at)
	case "vars":
		at.root = cmp.Or(h.Root, at.root)
		return nil
	case "rewrite":
		at.strip += h.Strip
		return at.tryFiles(r)
	case "file_server":
		route.Root, route.Index = at.rootOr(h.Root), append(slices.Clone(h.Index), "index.html")
		route.Unknown = route.Root == ""
	case "static_response", "error", "metrics":
		status, _ := strconv.Atoi(strings.Trim(string(h.Status), `"`)) // zero stands for the default
		route.Status, route.Redirect = cmp.Or(status, http.StatusOK), decode[http.Header](h.Headers).Get("Location")
		route.Admin = h.Handler == "metrics"
	case "reverse_proxy":
		at.proxy(h, &route)
	default:
		return nil
	}
	return []web.Route{route}
}

// rootOr returns "" for a root that depends on the request.
func (at *state) rootOr(own string) string {
	if root := cmp.Or(own, at.root); !strings.Contains(root, "{") {
		return survey.Resolve(at.directory, root)
	}
	return ""
}

// tryFiles is the route of try_files and of php_fastcgi: a file that exists is served, and anything else goes to the last in the list.
func (at *state) tryFiles(r route) []web.Route {
	if len(r.Match) != 1 {
		return nil
	}
	files := decode[struct {
		Try   []string `json:"try_files"`
		Split []string `json:"split_path"`
	}](r.Match[0]["file"])
	if len(files.Try) < 2 || strings.ContainsAny(files.Try[len(files.Try)-1], "{=") {
		return nil
	}
	fallback := path.Join("/", files.Try[len(files.Try)-1])
	route := web.Route{Root: at.rootOr(""), Strip: at.strip, Index: []string{path.Base(fallback)}, Fallback: fallback, Place: at.place}
	route.When = []web.Condition{web.PathIs(fallback).Not()}
	for _, ending := range files.Split {
		route.When = append(route.When, web.PathMatches(web.AnyGlob("*"+ending)).Not())
	}
	return []web.Route{route}
}

func (at *state) proxy(h handler, route *web.Route) {
	upstream := web.Upstream{Protocol: cmp.Or(h.Transport.Protocol, "http"), Place: at.place}
	if h.Transport.TLS != nil {
		upstream.Protocol = "https"
	}
	if upstream.Protocol == "fastcgi" {
		route.Root = at.rootOr(h.Transport.Root)
	}
	for _, each := range h.Upstreams {
		address := networkAddress(each.Dial)
		if strings.HasPrefix(address, ":") {
			address = "localhost" + address
		}
		upstream.Address = web.Address(address, 80)
		if upstream.Address != "" {
			route.Upstreams = append(route.Upstreams, upstream)
		}
	}
	route.Unknown = len(route.Upstreams) == 0
	if timeout := h.Transport.Timeout; timeout != nil {
		if nanoseconds, isNumber := timeout.(float64); isNumber {
			timeout = time.Duration(nanoseconds)
		}
		route.Timeout = web.Limit{Name: "response_header_timeout", Value: fmt.Sprint(timeout), Place: at.place}
	}
}

func conditionsOf(match map[string]json.RawMessage) (conditions []web.Condition) {
	for _, kind := range slices.Sorted(maps.Keys(match)) {
		var condition web.Condition
		switch value := match[kind]; kind {
		case "host":
			condition = web.HostMatches(web.AnyGlob(decode[[]string](value)...))
		case "path":
			condition = web.PathMatches("(?i)" + web.AnyGlob(decode[[]string](value)...))
		case "path_regexp":
			condition = web.PathMatches(decode[struct{ Pattern string }](value).Pattern)
		case "not":
			if sets := decode[[]map[string]json.RawMessage](value); len(sets) == 1 && len(sets[0]) == 1 {
				condition = conditionsOf(sets[0])[0].Not()
			}
		}
		conditions = append(conditions, condition)
	}
	return conditions
}
