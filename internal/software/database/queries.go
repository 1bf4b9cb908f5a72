package database

import (
	"cmp"
	"fmt"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
)

// running lists the statements that have been at work for a while, the oldest first.
func (l *Look) running() []Session {
	sessions := l.Where(func(s Session) bool { return s.State == Active && s.For >= lastingWait && s.Role != Replication })
	slices.SortStableFunc(sessions, func(a, b Session) int { return cmp.Compare(b.For, a.For) })
	return sessions
}

// ExplainLoad names the long statement for which some of the server's processes take the CPU.
// Where one process serves all sessions, that is taken to be the oldest one that waits for nothing.
func (l *Look) ExplainLoad(busy []host.Process) *diagnose.Fault {
	var pids []int
	for _, process := range busy {
		pids = append(pids, program.InnerPID(l.access.Survey.Observer(), process))
	}
	suspects := where(l.running(), func(s Session) bool { return slices.Contains(pids, s.Backend) || (s.Backend == 0 && s.Awaits == "") })
	if len(suspects) == 0 {
		return nil
	}
	s := leaderOf(suspects[0], l.running())
	fault := l.longQuery(s, suspects)
	fault.Summary = fmt.Sprintf("%s takes the CPU in %s", fault.Summary, l.server.Label)
	if s.Backend != 0 || len(suspects) == 1 {
		fault.Confidence = incident.High
	}
	return fault
}

// ExplainWait names a long statement of the client's own, if it gets no answer. Call it last: a full disk makes statements long too.
func (l *Look) ExplainWait() *diagnose.Fault {
	if !l.server.Client.Waits || l.server.Trouble != "" {
		return nil
	}
	own := where(l.running(), func(s Session) bool { return s.Role == "" && l.client(s).isAmong(l.server.Client.Processes) })
	if len(own) == 0 || !l.server.Client.Certain {
		return nil
	}
	fault := l.longQuery(own[0], own)
	fault.Summary = fmt.Sprintf("%s is not hung: %s is slow", l.server.Label, fault.Summary)
	if own[0].Awaits != "" {
		fault.Summary += ", since it waits for " + own[0].Awaits
	}
	return fault
}

// longQuery begins a summary with its subject.
func (l *Look) longQuery(s Session, all []Session) *diagnose.Fault {
	client := l.client(s)
	fault := &diagnose.Fault{
		Kind: LongQuery, Confidence: incident.Medium, Remedy: l.dialect.QueryRemedy,
		Culprit: fmt.Sprintf("a query of %s in %s", client.Name, l.server.Label),
		Summary: fmt.Sprintf("the query %s of %s, running%s,", s.quoted(2*queryInSummary), client.Name, l.lasting(s)),
	}
	if l.withRole(s).Role == "" {
		fault.Remedy = fmt.Sprintf("If it must end: "+l.dialect.CancelSQL+" %s", s.ID, fault.Remedy)
	}
	for _, each := range first(all, 3) {
		fault.Evidence = append(fault.Evidence, l.evidence(l.describe(each)))
	}
	return fault
}

// Query describes the statement of the session that a process serves, for a fault that the server's own package has found.
func (l *Look) Query(backend int) (what, culprit string, evidence diagnose.Evidence, found bool) {
	sessions := l.Where(func(s Session) bool { return s.Backend == backend })
	if len(sessions) == 0 {
		return "", "", evidence, false
	}
	s := leaderOf(sessions[0], l.Sessions)
	client := l.client(s)
	what = fmt.Sprintf("the query %s of %s (session %d)", s.quoted(2*queryInSummary), client.Name, s.ID)
	return what, fmt.Sprintf("a query of %s in %s", client.Name, l.server.Label), l.evidence(l.describe(s)), true
}

// leaderOf returns the session that a worker of a parallel query works for, whose statement it shows. Any other is its own leader.
func leaderOf(s Session, among []Session) Session {
	at := slices.IndexFunc(among, func(other Session) bool { return other.hasClient() && other.Query == s.Query })
	if s.hasClient() || at < 0 {
		return s
	}
	return among[at]
}
