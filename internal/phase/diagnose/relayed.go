package diagnose

import (
	"strings"

	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	// A web server logs what a FastCGI backend writes to stderr. These are the forms of nginx, Apache and Caddy.
	relayOpening = lazyregexp.New(`FastCGI sent in stderr: "|AH01071: Got error '|"body":"PHP message: `)
	relayClosing = lazyregexp.New(`" while reading .*|'(, referer: .*)?$|"[,}].*`)
	relaySource  = lazyregexp.New(`upstream: "fastcgi://([^"]+)"`)
	// PHP goes on with the request after these.
	phpNotice = lazyregexp.New(`\bPHP (Warning|Notice|Deprecated|Strict Standards):`)
	phpFile   = lazyregexp.New(` in (/\S+?)(?::\d+| on line \d+)`)
)

// isRelayed reports whether a proxy logged a line on behalf of its backend.
func isRelayed(line survey.Line) bool { return relayOpening.MatchString(line.Text) }

// unwrap returns the backend's own errors in a relayed line, and the backend's address if the proxy gives it.
func unwrap(relayed survey.Line) (errors []survey.Line, backend survey.Endpoint) {
	if source := relaySource.FindStringSubmatch(relayed.Text); source != nil {
		if named := survey.EndpointsIn(source[1]); len(named) > 0 {
			backend = named[0]
		}
	}
	body := relayClosing.ReplaceAllString(relayed.Text[relayOpening.FindStringIndex(relayed.Text)[1]:], "")
	messages := strings.Split(strings.ReplaceAll(body, `\n`, "\n"), "PHP message: ")
	for n, message := range messages {
		line := relayed
		line.Level, line.Text = logs.Error, strings.TrimRight(message, "; \n")
		if line.Text != "" && (!isHarmless(line) || (n+1 < len(messages) && leadsUpTo(message, messages[n+1]))) {
			errors = append(errors, line)
		}
	}
	return errors, backend
}

// isHarmless recognises a warning that fails no request. One about a connection may well explain a failure.
func isHarmless(line survey.Line) bool {
	if isRelayed(line) || !phpNotice.MatchString(line.Text) {
		return false
	}
	_, aboutNetwork := troubleIn(phpFile.ReplaceAllString(line.Text, ""))
	return !aboutNetwork && !aboutResources(line.Text)
}

// leadsUpTo reports whether a warning gives the reason for the fatal error that follows it in the same file.
func leadsUpTo(warning, next string) bool {
	here, there := phpFile.FindStringSubmatch(warning), phpFile.FindStringSubmatch(next)
	return here != nil && there != nil && here[1] == there[1] && !phpNotice.MatchString(next)
}

// addRelayedLink leads to the backend whose words a proxy passed on.
func (s *scene) addRelayedLink(links *linkSet, at visit, line survey.Line) {
	errors, backend := unwrap(line)
	if backend == "" {
		backend = s.onlyFastCGIBackend(at)
	}
	// A mere warning shows which backend served the probe, but only if it names the probe's request.
	if backend != "" && (len(errors) > 0 || (at.trace != nil && at.trace.isNamedIn(line))) {
		links.add(backend, edge{sure: true, trouble: failing, relayed: errors})
	}
}

// onlyFastCGIBackend returns "" unless exactly one of a proxy's backends is PHP.
func (s *scene) onlyFastCGIBackend(at visit) survey.Endpoint {
	known := linkSet{s: s, from: at.to}
	s.addKnownLinks(&known, at, nil)
	var backends []survey.Endpoint
	for _, link := range known.edges {
		if holder, ok := s.holderOf(link.endpoint); ok && s.IsLocal(link.endpoint) && strings.Contains(holder.Name, "php") {
			backends = append(backends, link.endpoint)
		}
	}
	if len(backends) != 1 {
		return ""
	}
	return backends[0]
}
