package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// recentErrors is how far back a running service's errors count.
	recentErrors  = 30 * time.Second
	maxComplaints = 40
	quotedLength  = 220
)

// complaints lists a service's own errors that bear on a visit, oldest first. Those that a proxy relayed count as its backend's.
func (s *scene) complaints(at visit) []survey.Line {
	own := narrow(s.loggedErrors(at), func(line survey.Line) bool { return !isRelayed(line) })
	if s.deathAt(at.to) != nil {
		return own
	}
	return survey.InOrder(own, at.relayed)
}

// loggedErrors lists a dead service's last words, or what a running one has logged about the fault since it began.
func (s *scene) loggedErrors(at visit) []survey.Line {
	if death := s.deathAt(at.to); death != nil {
		return death.errors
	}
	lines := s.recentErrorsOf(at.to)
	// The explainer of a workload that has died has left its last words there.
	if at.to.isWorkload() && (at.to.kind != containerNode || s.Poll.Shows(incident.ContainerFailing, at.to.id)) {
		return lines
	}
	if at.trace == nil {
		if !at.sure {
			return nil
		}
		return lines
	}
	// The probe still passed after whatever was logged before this time.
	since := s.lastSeenWell(at.symptom).Add(-time.Second).Truncate(time.Second)
	lines = narrow(lines, func(line survey.Line) bool { return !line.At.Before(since) })
	lines = at.trace.aboutProbe(lines, at.isAtFront())
	// What was logged while the probe was repeated is the best evidence. Behind an unconfirmed edge, nothing else counts.
	if fresh := narrow(lines, at.trace.provoked); len(fresh) > 0 || !at.sure {
		lines = fresh
	}
	return lines[max(len(lines)-maxComplaints, 0):]
}

func (s *scene) recentErrorsOf(n node) []survey.Line {
	lines, ok := s.recent[n]
	if ok {
		return lines
	}
	since := s.Now().Add(-max(recentErrors, 2*s.Config.PollInterval.Duration()))
	lines = narrow(s.linesOfRun(n, since), func(line survey.Line) bool { return isError(line) && !isHarmless(line) })
	s.recent[n] = lines
	return lines
}

// linesOf returns what a node has logged since a time, at any level.
func (s *scene) linesOf(n node, since time.Time) []survey.Line {
	switch n.kind {
	case containerNode:
		return s.containerLines(s.container(n), since)
	case unitNode:
		return s.Lines(n.id, since)
	case childNode:
		return s.childLines(s.children[n], since)
	}
	return survey.InOrder(s.FileLines(s.HeldLogs(s.members(n)), since, s.Now().Add(time.Minute)))
}

// linesOfRun is linesOf without what was logged before the node last started.
func (s *scene) linesOfRun(n node, since time.Time) []survey.Line {
	started := s.container(n).StartedAt
	if n.isService() {
		started = s.Unit(n.id).StartedAt
	}
	if started.After(since) {
		since = started
	}
	return s.linesOf(n, since)
}

func isError(line survey.Line) bool { return line.Level == logs.Error }

func narrow(lines []survey.Line, keep func(survey.Line) bool) []survey.Line {
	return slices.DeleteFunc(slices.Clone(lines), func(line survey.Line) bool { return !keep(line) })
}

// newest returns the last line that matches. In a stack trace only the deciding line counts: the rest is source code.
func newest(lines []survey.Line, pattern *lazyregexp.Regexp) (survey.Line, bool) {
	for _, line := range slices.Backward(lines) {
		if pattern.MatchString(logs.Deciding(line.Entry).Line) {
			return line, true
		}
	}
	return survey.Line{}, false
}

// complains reports whether a unit died saying something.
func (s *scene) complains(unit string, pattern *lazyregexp.Regexp) bool {
	death := s.deathOf(unit)
	if death == nil {
		return false
	}
	_, ok := newest(death.errors, pattern)
	return ok
}

// quote gives the deciding line of an entry, in quotes so that it reads as the service's words, with its place in the code.
func quote(line survey.Line) string {
	verdict := logs.Deciding(line.Entry)
	// nginx goes on to describe the request, which would crowd out the rest of a summary.
	words, _, _ := strings.Cut(verdict.Line, ", client: ")
	text := "“" + logs.Shorten(words, quotedLength) + "”"
	if verdict.Location != "" {
		text += " at " + verdict.Location
	}
	return text
}

// incurable makes the candidate for an error that no restart can cure. A running service
// may be logging it in passing, so then it is only likely, and something deeper may displace it.
func (s *scene) incurable(at visit, line survey.Line, kind cause.Kind, problem, remedy string) *candidate {
	found := &candidate{kind: kind, remedy: remedy, evidence: []fact{factOf(line)}, grade: confirmed}
	if death := s.deathOf(at.to.id); death != nil {
		found.summary = fmt.Sprintf("%s: %s", human.Then(death.headline, problem), quote(line))
		found.evidence = append(found.evidence, death.evidence...)
		if death.at.Sub(line.At) > finalMoments {
			found.grade = likely
		}
		return found
	}
	found.summary = fmt.Sprintf("%s is running, but %s: %s", at.to.name(), problem, quote(line))
	found.grade, found.openTo = likely, anyEdge&^toClient
	return found
}
