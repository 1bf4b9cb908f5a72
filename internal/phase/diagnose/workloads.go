package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	containerNode = nodeKind(incident.AtContainer)

	workloadLogLines = 200
)

// runDeath is the death of a container, from the end of its log.
func runDeath(run host.Run, lines []survey.Line) *death {
	lines = narrow(lines, func(line survey.Line) bool {
		return !line.At.Before(run.Ended.Add(-lastWordsSpan)) && !line.At.Before(run.Started.Add(-time.Second)) && line.At.Before(run.Ended.Add(2*time.Second))
	})
	lines = joinDetails(lines)
	d := &death{exit: host.Exit{At: run.Ended, Status: run.Status, Signal: signalOf(run.Status)}, at: run.Ended, lasted: run.Lasted(), lastWords: lines}
	d.errors = reasonsAmong(lines, d.exit)
	return d
}

func signalOf(status int) string {
	return map[int]string{128 + 4: "SIGILL", 128 + 6: "SIGABRT", 128 + 9: "SIGKILL", 128 + 11: "SIGSEGV", 128 + 15: "SIGTERM"}[status]
}

// ended completes a sentence that begins with a container's name.
func (s *scene) ended(run host.Run) string {
	how := fmt.Sprintf("exited with status %d", run.Status)
	if signal := signalOf(run.Status); signal != "" {
		how = fmt.Sprintf("was killed by %s (status %d)", signal, run.Status)
	}
	return how + " at " + s.clockTime(run.Ended)
}

// addLastWords puts the line that says most into a candidate. It reports whether that blames something else, such as a database.
func (s *scene) addLastWords(found *candidate, n node, d *death) (blamesOther bool) {
	s.recent[n] = d.errors
	line, ok := d.reason()
	if !ok || d.exit.Signal == "SIGKILL" || d.exit.Signal == "SIGTERM" {
		return false
	}
	found.summary += ": " + quote(line)
	found.evidence = append([]fact{factOf(line)}, found.evidence...)
	return s.blamesAnother(line)
}

var saysLogin = lazyregexp.New(`(?i)auth|password`)

// blamesAnother leaves out a refused password, which is the caller's own mistake.
func (s *scene) blamesAnother(line survey.Line) bool {
	text := logs.Deciding(line.Entry).Line
	how, _ := s.troubleIn(text)
	return how == refused || how == slow || how == unreachable || aboutResources(text) ||
		(s.isRefusal(text) && !saysLogin.MatchString(text))
}

// peersBlamedBy leads from a workload to what its errors name. Its names mean nothing on this machine's network,
// so only those are followed that belong to another workload in trouble.
func (s *scene) peersBlamedBy(at visit) []edge {
	var edges []edge
	for _, line := range slices.Backward(s.complaints(at)) {
		text := logs.Deciding(line.Entry).Line
		how, aboutNetwork := s.troubleIn(text)
		if !aboutNetwork {
			continue
		}
		lead := func(to node, endpoint survey.Endpoint, sure bool) {
			if to != at.to && !slices.ContainsFunc(edges, func(e edge) bool { return e.to == to }) {
				edges = append(edges, edge{
					to: to, sure: sure, trouble: how, endpoint: endpoint, complaint: &line, evidence: []fact{factOf(line)},
					says: says(at.to, survey.Endpoint(to.id), how),
				})
			}
		}
		for _, peer := range s.troubledPeers(at.to) {
			if slices.ContainsFunc(peer.names, func(name string) bool { return namesHost(text, name) }) {
				lead(peer.node, "", true)
			}
		}
	}
	return edges
}

type peer struct {
	node  node
	names []string
}

// troubledPeers lists the workloads beside one that do not do their job.
func (s *scene) troubledPeers(of node) []peer {
	var peers []peer
	for _, c := range s.Poll.Containers {
		if of.kind == containerNode && c.Selected && (c.State != host.ContainerRunning || s.Poll.Shows(incident.ContainerFailing, c.Name)) {
			peers = append(peers, peer{node{containerNode, c.Name}, namesOf(c)})
		}
	}
	for n, workload := range s.failingWorkloads() {
		if n.kind == of.kind && workload.Down() {
			caller, _ := of.workloadKey()
			peers = append(peers, peer{n, workload.HostNames(caller.Subject)})
		}
	}
	return peers
}

// namesHost reports whether a line uses a name as a host's. Workloads are often named with common words, such as api or image,
// so the same word in a path, a file name or quotes is not enough.
func namesHost(text, name string) bool {
	const (
		start   = `(^|[^\w./-]|//)`
		end     = `([^\w.-]|\.?$)`
		keyword = `(?i:lookup|ENOTFOUND|EAI_AGAIN|getaddrinfo for|host( ?name)?|UnknownHostException|server (at|on)|upstream|resolve|connect\w* to)`
	)
	name = regexp.QuoteMeta(name)
	return regexp.MustCompile(strings.Join([]string{
		start + name + `(:\d{2,5}\b|\.svc\b)`, `(//|@)` + name + end, keyword + `[:= ]+["']?` + name + end,
	}, "|")).MatchString(text)
}

// workloadAt finds the container or the pods behind an address: by its port on this machine, or by a container's own address.
func (s *scene) workloadAt(at visit) (node, bool) {
	port, local := at.endpoint.Port(), s.IsLocal(at.endpoint)
	holder, held := host.Process{}, false
	if local && len(s.Poll.Containers)+len(s.Poll.WatchedWorkloads()) > 0 {
		holder, held = s.holderOf(at.endpoint)
	}
	var stopped host.Container
	for _, c := range s.Poll.Containers {
		serves := local && (slices.Contains(c.Published, port) || slices.ContainsFunc(s.Survey.Known.Containers[c.Name], at.endpoint.SamePlace))
		switch running := c.State == host.ContainerRunning || c.State == host.ContainerPaused; {
		case slices.Contains(c.Addresses, at.endpoint.Addr()), serves && running && (!c.HostNetwork || !held):
			return node{containerNode, c.Name}, true
		case serves && !held && c.StartedAt.After(stopped.StartedAt):
			stopped = c
		}
	}
	for n, workload := range s.failingWorkloads() {
		if local && workload.Publishes(port) && holder.Unit == "" {
			return n, true
		}
	}
	if stopped.Name == "" {
		return node{}, false
	}
	// A leftover may name a port that a unit has had since. The engine's own proxy is no such unit.
	owner, _ := s.expectedOwner(at.endpoint, false)
	ofEngine := owner == "" || strings.Contains(owner, "docker") || strings.Contains(owner, "podman")
	return node{containerNode, stopped.Name}, ofEngine
}

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
