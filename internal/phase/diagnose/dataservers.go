package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// dataServerAt finds the running server that holds data or sessions at a node.
func (s *scene) dataServerAt(at visit) (program.Instance, bool) {
	for _, instance := range s.runningAt(at) {
		if instance.Holds != "" {
			return instance, true
		}
	}
	return program.Instance{}, false
}

// holdsData reports whether a process is part of a server that holds data or sessions.
func (s *scene) holdsData(process host.Process) bool {
	return slices.ContainsFunc(s.programsAt(ownerNode(process)), func(i program.Instance) bool { return i.Holds != "" && i.Has(process.PID) })
}

// healthOf greets a server once in a diagnosis.
func (s *scene) healthOf(server program.Instance) program.Health {
	id := server.Processes[0].ProcessID
	if _, ok := s.healths[id]; !ok {
		s.healths[id] = server.Examine(s.Survey)
	}
	return s.healths[id]
}

// serverStalls explains a data server that keeps its clients waiting. From outside, a wait for a lock looks like a hang,
// so the server is greeted. The verdict does not depend on whether some request happens to end meanwhile.
func serverStalls(s *scene, at visit) *candidate {
	server, ok := s.dataServerAt(at)
	if !ok || at.endpoint == "" || at.trouble == refused || at.trouble == untrusted {
		return nil
	}
	waitedFor := at.sure && at.trouble == slow
	if !waitedFor && !s.activityAt(at.endpoint, false).stalled() {
		s.ruleOut("%s is not hung: no request lies waiting, or some are being finished", at.to.name())
		return nil
	}
	found := &candidate{
		kind: cause.Slow, grade: likely, openTo: anyEdge,
		remedy: "Ask the server what its sessions run or wait for, such as a lock. A restart would end them all, and cure nothing.",
	}
	timeout := human.Duration(program.GreetingTimeout)
	switch health := s.healthOf(server); {
	case health.Greeting == program.Greets:
		found.summary = fmt.Sprintf("%s keeps requests on %s waiting, but it is not hung: it still greets new clients", at.to.name(), at.endpoint)
		found.evidence = []fact{{"greeting", server.Name + " answered a new client"}}
	case health.Working:
		found.summary = fmt.Sprintf("%s is too busy to answer on %s, but it is not hung: it is still working", at.to.name(), at.endpoint)
		found.evidence = []fact{{"greeting", fmt.Sprintf("%s greeted no new client in %s, and used a CPU or a disk meanwhile", server.Name, timeout)}}
		found.remedy = "Find the long command that holds up the others, and let it finish. A restart would lose its work."
	case health.Dead():
		found.kind, found.grade, found.plan, found.openTo = cause.Hung, confirmed, restartIfUnit(at.to), toRequired|toResource
		found.summary = fmt.Sprintf("%s is hung: it is running, but greeted no new client in %s, and does no work", at.to.name(), timeout)
		found.evidence = []fact{{"greeting", fmt.Sprintf("%s answered nothing in %s, and used neither a CPU nor a disk", server.Name, timeout)}}
		found.remedy = "Take a thread dump the next time, to find the deadlock."
	default:
		found.summary = fmt.Sprintf("%s keeps requests on %s waiting; it may be busy, or wait for a lock", at.to.name(), at.endpoint)
		found.evidence = []fact{{"sockets", fmt.Sprintf("requests to %s get no answer in time", at.endpoint)}}
		if s.activityAt(at.endpoint, false).unaccepted > 0 {
			found.kind, found.plan = cause.Hung, restartIfUnit(at.to)
			found.summary = fmt.Sprintf("%s seems hung: it is running, but accepts no connection on %s", at.to.name(), at.endpoint)
			found.remedy = "Take a thread dump before it is restarted, to find out what it waits for."
		}
	}
	return found
}

// fullDiskOf leads from a data server that lets its clients down to a full file system that it writes to.
// Such a server may wait for room for as long as it takes, and say so only once, in a warning.
func (s *scene) fullDiskOf(at visit) []edge {
	server, ok := s.dataServerAt(at)
	if !ok {
		return nil
	}
	mount, full := program.FullMountOf(s.Survey, server.Processes)
	if !full {
		return nil
	}
	toMount := edge{to: node{mountNode, mount.Path}, says: at.to.name() + " cannot write there"}
	if last, logged := s.server(at, server, "").LastLogged(saysNoSpace); logged {
		toMount.sure, toMount.complaint, toMount.evidence = true, &last, []fact{factOf(last)}
	} else if !at.sure && !s.activityAt(at.endpoint, false).stalled() {
		return nil
	}
	return []edge{toMount}
}

// usesDataServer reports whether a service has a connection to a data server on this machine, which it may be waiting for.
func (s *scene) usesDataServer(n node) bool {
	for _, socket := range s.SocketsOf(s.members(n)) {
		far := s.Outgoing(socket)
		if far == "" || isPlumbing(far) {
			continue
		}
		for _, owner := range s.ownerOfAddress(visit{edge: edge{endpoint: far}}) {
			if _, ok := s.dataServerAt(visit{edge: owner}); ok && owner.to != n {
				return true
			}
		}
	}
	return false
}

// remediesForLoad replace the usual advice when a data server is only busy or large. It is never restarted for that.
var remediesForLoad = map[string]string{
	cause.MemoryLeak.Name:     "A server grows with its data and its caches. Give it a memory limit in its own settings, or add memory.",
	cause.MemoryHog.Name:      "A server grows with its data and its caches. Give it a memory limit in its own settings, or add memory.",
	cause.TooManyWorkers.Name: "Lower its limit on connections, or the memory that each may take, or put a pooler in front of it.",
	cause.DeletedFile.Name: "A server deletes its temporary files while it uses them, and the space comes back when the query ends. " +
		"If the file is a log, have the server reopen it.",
}

// spareDataServers applies the rule on restarts to a plan. A step that fails it is dropped if the server is only busy or large,
// and otherwise waits for approval.
func (s *scene) spareDataServers(finding *incident.Finding) {
	remedy, isLoad := remediesForLoad[finding.Cause.Kind]
	plan := []incident.Step{}
	for n, step := range finding.Plan {
		objection := s.objectionTo(step)
		if objection != "" && isLoad {
			finding.Cause.Remedy = remedy
			spared := redact.Clean(objection+", so it is left running", incident.MaxSummary)
			finding.Cause.Sentences = append(finding.Cause.Sentences, spared)
			finding.Cause.Summary = sentence([]string{strings.TrimSuffix(finding.Cause.Summary, "."), spared})
			if n == 0 {
				break // The later steps would start victims whose trouble goes on.
			}
			continue
		}
		if objection != "" {
			step.AskBecause = objection
		}
		plan = append(plan, step)
	}
	finding.Plan = plan
}
