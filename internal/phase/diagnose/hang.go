package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// hung explains a server that has work waiting and finishes none. One that is itself waiting for a dependency is a victim.
func hung(s *scene, at visit) *candidate {
	if _, holdsData := s.dataServerAt(at); holdsData {
		return nil // serverStalls judges such a server by its greeting.
	}
	if found := poolExhausted(s, at); found != nil {
		return found
	}
	answered := at.from.kind == addressNode && at.trace != nil && at.endpoint == at.trace.endpoint && at.trace.Status != 0
	// Whatever a slow probe passes through does answer in the end.
	answered = answered || at.symptom.Kind == incident.ProbeSlow
	if at.endpoint == "" || answered || at.trouble == untrusted || !slices.ContainsFunc(s.listensOn(at.to), at.endpoint.SamePlace) {
		return nil
	}
	timedOut := at.sure && at.trouble == slow && (at.trace == nil || at.endpoint != at.trace.endpoint || at.trace.timedOut())
	if slices.ContainsFunc(s.openedBy(at), func(o opening) bool { return o.lasting }) {
		s.victims[at.endpoint] = true
	}
	seen := s.activityAt(at.endpoint, at.waiting)
	ignored := timedOut && (seen.abandoned > 0 || (at.waiting && seen.clients > 0))
	if seen.finished > 0 || (!seen.neglected() && !ignored) {
		s.ruleOut("%s is not hung: no request lies waiting, or some are being finished", at.to.name())
		return nil
	}
	var signs []string
	for text, count := range map[string]int{"not accepted": seen.unaccepted, "not read": seen.unread, "given up by the client": seen.abandoned} {
		if count > 0 {
			signs = append(signs, fmt.Sprintf("%s %s", human.Count(count, "connection"), text))
		}
	}
	slices.Sort(signs)
	if len(signs) == 0 {
		signs = []string{human.Count(seen.clients, "connection") + " open"}
	}
	found := &candidate{
		kind: cause.Hung, grade: confirmed, plan: restartIfUnit(at.to), openTo: toRequired | toResource | toDependency,
		summary: fmt.Sprintf("%s is hung: it is running, but answered nothing on %s in %s (%s)",
			at.to.name(), at.endpoint, human.Duration(hangTimeout), strings.Join(signs, ", ")),
		evidence: []fact{{"sockets", fmt.Sprintf("%s: %s, and none finished in %s", at.endpoint, strings.Join(signs, ", "), human.Duration(hangTimeout))}},
		remedy:   "Take a thread dump the next time, to find the deadlock. WatchdogSec= lets systemd notice it.",
	}
	if s.victims[at.endpoint] || len(s.awaited(at)) > 0 {
		found.kind, found.grade, found.plan = cause.WaitingOnDependency, hint, nil
		found.summary = fmt.Sprintf("%s answers nothing on %s because it waits for another service", at.to.name(), at.endpoint)
	} else {
		s.doubtHang(found, at)
		s.blameLock(found, at.to)
	}
	return found
}

const profileIt = "Profile it, and look at what it waits for. A restart would drop the work that it is doing."

// sluggish names a server that finishes its work, though later than its caller will wait. That does not say why, so it is a hint.
func sluggish(s *scene, at visit) *candidate {
	if at.symptom.Kind == incident.ProbeSlow && at.sure && at.trouble == slow {
		return &candidate{
			kind: cause.Slow, grade: hint, openTo: anyEdge, remedy: profileIt,
			summary:  fmt.Sprintf("%s is slow: the request spends its time there", at.to.name()),
			evidence: []fact{{"sockets", fmt.Sprintf("the request waits on %s, and is then finished", at.endpoint)}},
		}
	}
	seen, watched := s.activities[at.endpoint]
	// Once its queue is full, callers time out while they connect.
	isLate := at.trouble == slow || (at.trouble == unreachable && slices.ContainsFunc(s.Listeners(at.endpoint), hasQueue))
	// The request that was seen to wait may have been finished before the watch began.
	if !watched || !at.sure || !isLate || (seen.finished == 0 && (!at.waiting || seen.clients > 0)) {
		return nil
	}
	found := &candidate{
		kind: cause.Slow, grade: hint, openTo: anyEdge,
		summary:  fmt.Sprintf("%s is slow: it still finishes requests on %s, but too late, and its callers time out", at.to.name(), at.endpoint),
		evidence: []fact{{"sockets", fmt.Sprintf("requests to %s outlast their caller's timeout, and are then finished", at.endpoint)}},
		remedy:   profileIt,
	}
	if complaints := s.complaints(at); len(complaints) > 0 {
		found.evidence = append(found.evidence, factOf(complaints[len(complaints)-1]))
	}
	return found
}

// frozen explains a service that a signal or a debugger has stopped.
func frozen(s *scene, at visit) *candidate {
	members := s.members(at.to)
	stopped := slices.DeleteFunc(slices.Clone(members), func(p host.Process) bool { return p.State != host.Stopped })
	if len(stopped) == 0 {
		return nil
	}
	// One stopped helper matters only if it is the main process, or holds the port in question.
	holder, _ := s.holderOf(at.endpoint)
	matters := func(p host.Process) bool {
		return (at.endpoint != "" && p.PID == holder.PID) || (at.to.isService() && p.PID == s.Unit(at.to.id).MainPID)
	}
	if !slices.ContainsFunc(stopped, matters) && (at.trouble != slow || 2*len(stopped) < len(members)) {
		return nil
	}
	return &candidate{
		kind: cause.Frozen, grade: confirmed, plan: restartIfUnit(at.to),
		summary:  fmt.Sprintf("%s is frozen: %s was stopped by SIGSTOP or a debugger, so it answers nothing", at.to.name(), stopped[0].Label()),
		evidence: []fact{{"processes", stopped[0].Label() + " is in state T (stopped)"}},
		remedy:   "Find out what stopped it. `kill -CONT` lets it go on with its state intact.",
	}
}
