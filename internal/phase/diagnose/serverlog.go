package diagnose

import (
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

// This file holds the ways to read a server's log. Log goes back to the server's start, and is for a diagnosis.
// NewLines reads little, and is for a health check. Output and LogFile are for the programs that a supervisor runs.

// AnyLine matches every line of a log.
var AnyLine = lazyregexp.New(``)

// Log returns what the server has logged since it started and matches a pattern, at any level, oldest first.
// For one that is down, it searches the end of its last run.
func (v *Server) Log(pattern *lazyregexp.Regexp) []survey.Line {
	if len(v.Processes) == 0 {
		return narrow(v.scene.lastRunLines(v.at.to), func(line survey.Line) bool { return pattern.MatchString(line.Text) })
	}
	s, since := v.scene, v.Processes[0].Started.Truncate(time.Second)
	var lines []survey.Line
	switch v.at.to.kind {
	case containerNode:
		lines = s.containerLines(s.container(v.at.to), since)
	case childNode:
		lines = s.childLines(s.children[v.at.to], since)
	default:
		files := s.HeldLogs(v.Processes)
		if v.at.to.kind == unitNode {
			// A server may open its log anew for each line, so that only its config names the file.
			lines, files = survey.JournalLines(v.at.to.id, s.Journal(v.at.to.id)), s.LogFiles(v.at.to.id)
		}
		for _, file := range files {
			lines = append(lines, s.LongTail(file)...)
		}
	}
	return survey.InOrder(narrow(lines, func(line survey.Line) bool { return !line.At.Before(since) && pattern.MatchString(line.Text) }))
}

// LastLogged returns the newest of the lines that Log gives.
func (v *Server) LastLogged(pattern *lazyregexp.Regexp) (survey.Line, bool) {
	lines := v.Log(pattern)
	if len(lines) == 0 {
		return survey.Line{}, false
	}
	return lines[len(lines)-1], true
}

// LoggedWithin returns those of the lines that Log gives which are no older than age.
func (v *Server) LoggedWithin(age time.Duration, pattern *lazyregexp.Regexp) []survey.Line {
	return narrow(v.Log(pattern), func(line survey.Line) bool { return v.Now().Sub(line.At) <= age })
}

// readUpTo holds the time up to which a health check has searched the log for each pattern.
type readUpTo map[*lazyregexp.Regexp]time.Time

// NewLines returns what matches a pattern among the lines that the server has logged since the last call, or else lately.
// It reads little, so a health check can afford it. A line may come twice, since many logs give only whole seconds.
func (v *Server) NewLines(pattern *lazyregexp.Regexp) []survey.Line {
	read := Memory[readUpTo](v)
	if *read == nil {
		*read = readUpTo{}
	}
	since := (*read)[pattern]
	if since.IsZero() || since.After(v.Now()) {
		since = v.Now().Add(-recentErrors)
	}
	(*read)[pattern] = v.Now()
	return v.linesSince(since, pattern)
}

// linesSince reads the server's own log, and none of its access logs.
func (v *Server) linesSince(since time.Time, pattern *lazyregexp.Regexp) []survey.Line {
	s, main := v.scene, v.Processes[0]
	if main.Started.After(since) {
		since = main.Started
	}
	since = since.Truncate(time.Second)
	var lines []survey.Line
	if main.ContainerID != "" {
		lines = s.containerLines(s.container(ownerNode(main)), since)
	} else if files := v.ownLogs(); len(files) > 0 {
		lines = s.FileLines(files, since, s.Now().Add(time.Minute))
	} else if main.Unit != "" {
		entries, err := s.ReadJournal(host.JournalQuery{Unit: main.Unit, Since: since, Limit: workloadLogLines})
		s.Saw(survey.SourceJournal, err)
		lines = survey.JournalLines(main.Unit, entries)
	}
	return survey.InOrder(narrow(lines, func(line survey.Line) bool { return pattern.MatchString(line.Text) }))
}

func (v *Server) ownLogs() []string {
	main := v.Processes[:1]
	return slices.DeleteFunc(v.scene.HeldLogs(main), func(file string) bool {
		isStderr := func(open host.OpenFile) bool { return open.FD == 2 && open.File.Path == file }
		mayBeAccessLog := v.Sites != nil && !strings.Contains(path.Base(file), "error")
		return mayBeAccessLog && !slices.ContainsFunc(v.scene.OpenFiles(main[0].PID), isStderr)
	})
}

// Output returns what the server's unit or container has printed since a time.
func (v *Server) Output(since time.Time) []survey.Line {
	s := v.scene
	owner := s.ownerOf(v.at.to)
	switch owner.kind {
	case containerNode:
		return s.containerLines(s.container(owner), since)
	case unitNode:
		return s.Printed(owner.id, since)
	}
	return nil
}

// LogFile returns the end of one of the server's logs, since a time. It is read with no more than the server's rights.
func (v *Server) LogFile(name string, since time.Time) []survey.Line {
	return v.scene.LinesWrittenBy(v.Processes[0], v.Processes[0].Unit, []string{name}, since)
}

// ClientLogs reports whether the client has lately logged an error that matches a pattern.
func (v *Server) ClientLogs(pattern *lazyregexp.Regexp) bool {
	matches := func(line survey.Line) bool { return pattern.MatchString(line.Text) }
	return v.at.client.kind != probeNode && v.at.client != (node{}) && slices.ContainsFunc(v.scene.recentErrorsOf(v.at.client), matches)
}
