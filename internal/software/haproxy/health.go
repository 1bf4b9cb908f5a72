package haproxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	downRemedy  = "Find out why the backend fails the check. If it serves its users well, correct the check."
	limitRemedy = "Raise that maxconn if the backends can take more. If they are slow, find out why first."
)

var timedOut = lazyregexp.New(`(?i)timeout`)

func health(server *diagnose.Server) (troubles []diagnose.Trouble, err error) {
	s, err := readStats(server)
	s.measure(server)
	var config sections
	for _, r := range s.rows {
		if !r.isDown() {
			continue
		}
		if config == nil {
			config = parse(server.ConfigSource(server.Survey()))
		}
		upstream := config.upstreamOf(r)
		trouble := server.BackendTrouble("server "+r.name(), markedDown(server, r), upstream.Address, timedOut.MatchString(r["check_desc"]))
		if r["lastchg"] != "" {
			trouble.Since = server.Now().Add(-time.Duration(r.number("lastchg")) * time.Second)
		}
		if r["bck"] == "1" {
			trouble.Severity = incident.P3
		}
		if staleAddress(server, upstream, r) != nil {
			trouble.Behind = ""
		}
		troubles = append(troubles, trouble)
	}
	for _, reached := range s.limits() {
		troubles = append(troubles, diagnose.Trouble{Name: reached.name, Text: server.Label + reached.text, Lasting: server.BurstTime()})
	}
	return troubles, err
}

func markedDown(server *diagnose.Server, r row) string {
	return fmt.Sprintf("%s has marked its server %s DOWN, since it fails its health check (%s)", server.Label, r.name(), r.reason())
}

// staleAddress asks whether a server that is down has moved. Without the address that is dialled, only a check that got no connection counts.
func staleAddress(server *diagnose.Server, upstream web.Upstream, r row) *diagnose.Fault {
	if r["addr"] == "" && !strings.HasPrefix(r["check_desc"], "Layer4") {
		return nil
	}
	return server.Stale(upstream, survey.Endpoint(r["addr"]))
}

// upstreamOf finds a server in the config. One that a template or a command made has only the address that is dialled.
func (s sections) upstreamOf(r row) web.Upstream {
	for _, upstream := range s.passing(r["pxname"]).Upstreams {
		if upstream.Name == r["svname"] {
			return upstream
		}
	}
	return web.Upstream{Address: web.Address(r["addr"], 0)}
}

// limit is a maxconn that is reached. Its text follows the server's name.
type limit struct{ name, text, proxy string }

func (s stats) limits() (reached []limit) {
	if most := s.info.number("Maxconn"); most > 0 && s.info.number("CurrConns") >= most {
		reached = append(reached, limit{"global maxconn", fmt.Sprintf(" accepts no more connections: it holds its global maxconn of %d", most), ""})
	}
	for _, r := range s.rows {
		proxy := r["pxname"]
		switch {
		case r["svname"] == "FRONTEND" && r.number("slim") > 0 && r.number("scur") >= r.number("slim"):
			text := fmt.Sprintf(" accepts no more connections: its frontend %s holds its maxconn of %s", proxy, r["slim"])
			reached = append(reached, limit{"maxconn of frontend " + proxy, text, ""})
		case r["svname"] == "BACKEND" && r.number("qcur") > 0:
			serving := slices.IndexFunc(s.rows, func(each row) bool { return each["pxname"] == proxy && each.serves() })
			most := s.rows[max(serving, 0)]["slim"]
			text := fmt.Sprintf(" has %s queued for its backend %s, whose servers are at their maxconn of %s",
				human.Count(r.number("qcur"), "request"), proxy, most)
			reached = append(reached, limit{"maxconn of backend " + proxy, text, proxy})
		}
	}
	return reached
}

func explain(server *diagnose.Server) *diagnose.Fault {
	s, err := readStats(server)
	if !server.Saw("the statistics of HAProxy", err) || !server.Client.Certain {
		return nil
	}
	backend := ""
	if route := server.Route(); route != nil {
		backend = route.Backend
	}
	for _, reached := range s.limits() {
		// A client that is held up by a limit waits, or is turned away from a backend's queue.
		feelsIt := reached.proxy == "" && server.Client.Waits || reached.proxy != "" && reached.proxy == backend
		if server.Trouble == reached.name || server.Trouble == "" && feelsIt {
			return &diagnose.Fault{
				Kind: cause.ConnectionLimit, Confidence: incident.High, Summary: server.Label + reached.text, Remedy: limitRemedy,
				Evidence: []diagnose.Evidence{{Source: s.source, Text: reached.name + " is reached"}},
			}
		}
	}
	servers := slices.DeleteFunc(slices.Clone(s.rows), func(r row) bool {
		return !r.isServer() || "server "+r.name() != server.Trouble && (server.Trouble != "" || r["pxname"] != backend)
	})
	// The log tells only of the servers that have changed their state.
	partial := server.Trouble == "" && s.info == nil && backend != "" && len(servers) < len(server.Route().Upstreams)
	if len(servers) == 0 || partial || slices.ContainsFunc(servers, row.serves) {
		return nil
	}
	return withoutServers(server, s, servers)
}

// withoutServers explains servers of one backend, none of which gets requests.
func withoutServers(server *diagnose.Server, s stats, servers []row) *diagnose.Fault {
	fault := &diagnose.Fault{Kind: cause.BackendDown, Confidence: incident.Medium, Remedy: downRemedy}
	for _, r := range servers {
		state := fmt.Sprintf("%s is %s: %s", r.name(), r["status"], r.reason())
		fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: s.source, Text: state})
	}
	at := slices.IndexFunc(servers, row.isDown)
	if at < 0 {
		fault.Summary = fmt.Sprintf("%s has no server left in its backend %s: all were taken out, and %s is in state %s",
			server.Label, servers[0]["pxname"], servers[0]["svname"], servers[0]["status"])
		fault.Confidence, fault.Remedy = incident.High, "Put a server back with `set server BACKEND/SERVER state ready`, or in the config."
		return fault
	}
	upstream := parse(server.ConfigSource(server.Survey())).upstreamOf(servers[at])
	if stale := staleAddress(server, upstream, servers[at]); stale != nil {
		return stale
	}
	fault.Summary, fault.Culprit = markedDown(server, servers[at]), cmp.Or(server.OwnerAt(upstream.Address), servers[at].name())
	if len(servers) > 1 {
		// All of them fail alike, so the check is as likely to be wrong as they are.
		fault.Summary, fault.Culprit = fault.Summary+", and has no other left in that backend", ""
	}
	return fault
}

func inspect(server *diagnose.Server) (lines []string) {
	s, err := readStats(server)
	server.Saw("the statistics of HAProxy", err)
	if len(s.info) > 0 {
		lines = append(lines, fmt.Sprintf("%s connections of a global maxconn of %s", s.info["CurrConns"], s.info["Maxconn"]))
	}
	var backends []string
	serving, all := map[string]int{}, map[string]int{}
	for _, r := range s.rows {
		switch {
		case !r.isServer():
			continue
		case r.serves():
			serving[r["pxname"]]++
		case r.isDown():
			lines = append(lines, fmt.Sprintf("server %s is DOWN: %s", r.name(), r.reason()))
		default:
			lines = append(lines, fmt.Sprintf("server %s is %s", r.name(), r["status"]))
		}
		all[r["pxname"]]++
		backends = append(backends, r["pxname"])
	}
	for _, backend := range slices.Compact(backends) {
		if len(s.info) > 0 {
			lines = append(lines, fmt.Sprintf("backend %s: %d of %s up", backend, serving[backend], human.Count(all[backend], "server")))
		}
	}
	for _, reached := range s.limits() {
		lines = append(lines, server.Label+reached.text)
	}
	return append(lines, diagnose.SiteLines(server)...)
}
