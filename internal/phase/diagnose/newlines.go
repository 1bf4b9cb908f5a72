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
		return v.Sites != nil && !strings.Contains(path.Base(file), "error") && !slices.ContainsFunc(v.scene.OpenFiles(main[0].PID), isStderr)
	})
}
