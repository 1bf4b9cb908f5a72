package diagnose

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/lazyregexp"
)

// One web server has many sites and serves many requests. This file tells which of them a probe is about.

var (
	// These are the ways in which nginx, Flask and Caddy name the request that an error belongs to.
	loggedPath = lazyregexp.New(`(?:request: "[A-Z]+ |Exception on |"uri":")(/[^\s"?]*)`)
	loggedHost = lazyregexp.New(`(?:, host: |"host":)"([^"]+)"`)
)

// isAtFront reports whether a visit is to the server that the probe itself talks to.
func (at visit) isAtFront() bool { return at.trace != nil && at.endpoint == at.trace.endpoint }

// provoked reports whether a line was logged while the probe was repeated. Many logs give only whole seconds.
func (t *trace) provoked(line survey.Line) bool {
	return !line.At.Before(t.began.Truncate(time.Second))
}

// asked returns the host and the path of the probe's request.
func (t *trace) asked() (hostName, path string) {
	address, err := url.Parse(t.Request.URL)
	if err != nil {
		return "", ""
	}
	address.Host = cmp.Or(t.Request.Host, address.Host)
	if address.Path == "" {
		return address.Host, "/"
	}
	return address.Host, address.EscapedPath()
}

// isNamedIn reports whether a line says that it is about the probe's request.
func (t *trace) isNamedIn(line survey.Line) bool {
	_, path := t.asked()
	logged := loggedPath.FindStringSubmatch(line.Text)
	return logged != nil && logged[1] == path && !t.namesOtherHost(line)
}

func (t *trace) namesOtherHost(line survey.Line) bool {
	hostName, _ := t.asked()
	logged := loggedHost.FindStringSubmatch(line.Text)
	return logged != nil && !strings.EqualFold(logged[1], hostName)
}

// aboutProbe drops the lines that belong to other requests. Behind a proxy the host and the path may have been rewritten,
// so there it only prefers the lines that name the probe's.
func (t *trace) aboutProbe(lines []survey.Line, atFront bool) []survey.Line {
	if named := narrow(lines, t.isNamedIn); len(named) > 0 {
		return named
	}
	return narrow(lines, func(line survey.Line) bool {
		logged := loggedPath.FindStringSubmatch(line.Text)
		if logged == nil {
			return true
		}
		if atFront && t.namesOtherHost(line) {
			return false
		}
		// A backend that fails another page of this site may be the one that keeps the probe waiting.
		if _, aboutNetwork := troubleIn(line.Text); aboutNetwork && !isRelayed(line) {
			return true
		}
		_, path := t.asked()
		return !atFront && strings.HasSuffix(path, logged[1])
	})
}

// fileOf takes the line number off a place in a config.
func fileOf(where string) string {
	file, _, _ := strings.Cut(where, ":")
	return file
}

// sitesBeside lists the config files of a running web server that have no part in serving a probe.
func (s *scene) sitesBeside(unit string, symptom incident.Symptom) map[string]bool {
	if symptom.Kind != incident.ProbeFailed || !s.Unit(unit).Up() {
		return nil
	}
	probe := s.Poll.Probes[symptom.Subject].Request
	others := map[string]bool{}
	for _, server := range s.webServersAt(node{unitNode, unit}) {
		serving := server.SiteAt(survey.OfURL(probe.URL), probe.HostName())
		if serving == nil {
			continue
		}
		for _, site := range server.Sites {
			others[fileOf(site.Place)] = true
		}
		needed := append([]string{serving.Place}, server.MainFiles...)
		for _, route := range serving.Routes {
			needed = append(needed, route.Place)
		}
		for _, upstream := range serving.Upstreams() {
			needed = append(needed, upstream.Place)
		}
		for _, place := range needed {
			delete(others, fileOf(place))
		}
	}
	return others
}
