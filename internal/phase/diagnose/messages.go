package diagnose

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
)

// From outside, a full heap looks like a crash, a hang or any other error. This file sharpens such a verdict
// with the messages that the known programs declare.

// heard is a known message in the log of a node.
type heard struct {
	program.Message
	from *program.Facts
	line survey.Line
}

// messageIn finds the first known message that matches a text.
func (s *scene) messageIn(text string) (heard, bool) {
	for _, facts := range s.Programs {
		for _, message := range facts.Messages {
			if message.Pattern.MatchString(text) {
				return heard{Message: message, from: facts}, true
			}
		}
	}
	return heard{}, false
}

// isOwnLimit reports whether a line is about a limit of the program itself, though it may speak of a timeout.
func (s *scene) isOwnLimit(text string) bool {
	message, ok := s.messageIn(text)
	return ok && message.Kind != cause.ApplicationError
}

// messageAt returns the newest known message that bears on a visit.
func (s *scene) messageAt(at visit, found *candidate) (heard, bool) {
	lines := s.complaints(at)
	if ended, dead := s.endOf(at.to); dead {
		// A runtime that aborts prints a long native stack after its reason.
		beforeEnd := func(line survey.Line) bool { return line.At.Before(ended.Add(2 * time.Second)) }
		lines = narrow(s.linesOf(at.to, ended.Add(-lastWordsSpan)), beforeEnd)
	} else if at.sure && found.kind != cause.ApplicationError {
		// Such a message need not be an error, and a program may have said nothing since.
		since := s.Now().Add(-recentErrors)
		if well := s.lastSeenWell(at.symptom); !well.IsZero() {
			since = well.Add(-together)
		}
		ownLimit := func(line survey.Line) bool { return s.isOwnLimit(line.Text) && !isRelayed(line) }
		lines = append(narrow(s.linesOfRun(at.to, since), ownLimit), lines...)
	}
	for _, line := range slices.Backward(lines) {
		if message, ok := s.messageIn(line.Text); ok {
			message.line = line
			return message, true
		}
	}
	return heard{}, false
}

// endOf says when the last run of a node ended, if it is down or in a crash loop.
func (s *scene) endOf(n node) (time.Time, bool) {
	if n.kind == containerNode {
		c := s.container(n)
		return c.Last.Ended, isDown(c) || c.State == host.ContainerRestarting || detect.ContainerLoops(c, s.Poll.At)
	}
	if d := s.deathAt(n); d != nil {
		return d.at, true
	}
	return time.Time{}, false
}

// isVague reports whether a kind says how a fault looks from outside, and not why it came about.
func isVague(kind cause.Kind) bool {
	return kind.Family == cause.Death || (kind.Family == cause.Hang && kind != cause.Frozen) || slices.Contains([]cause.Kind{
		cause.Unknown, cause.ApplicationError, cause.Slow, cause.Unhealthy, cause.NotListening, cause.WorkersBusy, cause.ProgramDown,
	}, kind)
}

// applyMessages rewrites the best candidate of a node by what its program has said.
func (s *scene) applyMessages(found *candidate, at visit) {
	if found.excuse || !at.to.hasProcesses() || (at.startsAtTrouble() && s.deathAt(at.to) == nil && at.endpoint == "") {
		return
	}
	message, ok := s.messageAt(at, found)
	if !ok {
		return
	}
	_, dead := s.endOf(at.to)
	switch {
	case message.Effect == program.FailsRequest:
		s.blameRequest(found, at, message)
	case message.Effect == program.PreventsStart:
		s.blameBoot(found, at, message, dead)
	case !isVague(found.kind):
		found.evidence = append(found.evidence, factOf(message.line))
		if !message.Pattern.MatchString(found.summary) {
			found.summary += ". It logs " + message.quote()
		}
		if message.Effect == program.Exhausts {
			found.plan = once(found.plan)
		}
	case message.Effect == program.Exhausts:
		s.blameExhaustion(found, at, message, dead)
	case !dead:
		s.blameOverrun(found, at, message)
	}
}

// restate puts a message in the place of a vague verdict. What was measured stays as the second clause.
func (found *candidate) restate(at visit, message heard, detail string) {
	summary := fmt.Sprintf("%s %s: %s", at.to.name(), message.Means, detail)
	if found.kind == cause.WorkersStuck || found.kind == cause.WorkersBusy {
		summary = human.Then(summary, found.summary)
	}
	found.kind, found.summary, found.remedy = message.Kind, summary, message.Remedy
	found.evidence = slices.Insert(found.evidence, 0, factOf(message.line))
}

// quote gives the words of the message, which need not be the deciding line of its entry.
func (h heard) quote() string {
	if h.Pattern.MatchString(logs.Deciding(h.line.Entry).Line) {
		return quote(h.line)
	}
	return "“" + logs.Shorten(h.Pattern.FindString(h.line.Text), quotedLength) + "”"
}

func (s *scene) blameRequest(found *candidate, at visit, message heard) {
	// An exception about a connection or a disk is the mark of a victim.
	if _, aboutNetwork := s.troubleIn(logs.Deciding(message.line.Entry).Line); aboutNetwork || aboutResources(message.line.Text) {
		return
	}
	if found.kind == cause.Unknown || found.kind == cause.ApplicationError || found.kind == cause.Slow {
		found.restate(at, message, message.quote())
		found.grade, found.openTo = likely, anyEdge&^toClient
	}
	if message.from.Extension == nil || !slices.Contains(found.evidence, factOf(message.line)) {
		return
	}
	if extension := message.from.Extension(message.line.Text); extension != "" {
		found.culprit = extension + " in " + at.to.name()
		found.summary = fmt.Sprintf("The %s fails: %s", extension, found.summary)
		found.remedy = "Switch that extension off, or go back to its last version. " + found.remedy
	}
}

func (s *scene) blameBoot(found *candidate, at visit, message heard, dead bool) {
	if dead || !isVague(found.kind) {
		found.summary += ". It " + message.Means
		// It would fail again, unless it missed something that may be back.
		if reason, ok := s.reasonForBoot(at, message); isVague(found.kind) && ok && !s.blamesAnother(reason) {
			found.restate(at, message, quote(reason))
			found.grade, found.plan = confirmed, nil
		}
		return
	}
	reason, ok := s.reasonForBoot(at, message)
	if !ok {
		reason = message.line
	}
	found.restate(at, message, quote(reason))
	found.evidence = append(found.evidence, factOf(reason))
	found.grade, found.plan, found.openTo = confirmed, nil, 0
	if s.blamesAnother(reason) {
		found.grade, found.plan, found.openTo = likely, restartIfUnit(at.to), toResource|toDependency
	}
}

// reasonForBoot returns the last error before a server first said that it could not load its application.
func (s *scene) reasonForBoot(at visit, message heard) (reason survey.Line, ok bool) {
	lines := s.linesOfRun(at.to, time.Time{})
	if _, dead := s.endOf(at.to); dead {
		lines = s.linesOf(at.to, message.line.At.Add(-lastWordsSpan))
	}
	said := false
	for _, line := range lines {
		switch {
		case line.At.After(message.line.At):
		case message.Pattern.MatchString(line.Text):
			said = true
		case isError(line) && (isTrace(line) || !ok || !said && !isTrace(reason)):
			reason, ok = line, true
		}
	}
	return reason, ok
}

func (s *scene) blameExhaustion(found *candidate, at visit, message heard, dead bool) {
	if dead {
		looping := found.kind == cause.CrashLoop
		found.restate(at, message, message.quote())
		if ended, _ := s.endOf(at.to); looping {
			found.summary += ". It is in a crash loop, and last died at " + s.clockTime(ended)
		} else {
			found.summary += ". It died at " + s.clockTime(ended)
		}
		found.grade, found.openTo, found.plan = confirmed, toResource, once(found.plan)
		return
	}
	// Any client can have these words written to an access log.
	if !isError(message.line) || !message.from.RunsAmong(s.members(at.to)) {
		return
	}
	direct := found.kind.Family == cause.Hang || (at.trace != nil && at.trace.provoked(message.line))
	found.restate(at, message, message.quote())
	found.grade, found.openTo, found.plan = likely, toResource|toDependency, once(restartIfUnit(at.to))
	if direct {
		found.grade = confirmed
	}
	// One huge request is no leak.
	if at.endpoint == "" && len(found.plan) > 0 {
		found.plan[0].AskBecause = "nothing shows that its clients still fail"
	}
}

func (s *scene) blameOverrun(found *candidate, at visit, message heard) {
	found.restate(at, message, message.quote())
	found.grade, found.plan, found.openTo = likely, nil, anyEdge
	if slices.ContainsFunc(s.openedBy(at), func(o opening) bool { return o.lasting }) {
		found.grade = hint
	}
}

// once marks the steps that relieve a fault without curing it.
func once(plan []incident.Step) []incident.Step {
	for n := range plan {
		plan[n].Once = true
	}
	return plan
}
