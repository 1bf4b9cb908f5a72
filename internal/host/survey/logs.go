package survey

import (
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/text/lazyregexp"
)

// Bounds on what a diagnosis reads of one unit's logs.
const (
	journalEntries = 500
	maxLogFiles    = 12
	logTailBytes   = 64 << 10
	longTailBytes  = 4 << 20
	undatedEntries = 20
)

// SystemLogs is the directory whose files count as logs, whatever their names.
const SystemLogs = "/var/log"

// Line is a log entry and where it was read.
type Line struct {
	logs.Entry
	Source string
}

// Journal returns the newest entries of a unit.
func (s *Survey) Journal(unit string) []host.JournalEntry {
	entries, ok := s.journals[unit]
	if !ok {
		var err error
		entries, err = s.ReadJournal(host.JournalQuery{Unit: unit, Limit: journalEntries})
		s.Saw(SourceJournal, err)
		s.journals[unit] = entries
	}
	return entries
}

// JournalLines joins stack traces and cleans the text.
func JournalLines(unit string, entries []host.JournalEntry) []Line {
	var lines []Line
	for _, entry := range logs.FromJournal(entries) {
		lines = append(lines, Line{entry, "journal:" + unit})
	}
	return lines
}

// KernelLines returns the kernel's messages since a time.
func (s *Survey) KernelLines(since time.Time) []Line {
	entries, err := s.ReadJournal(host.JournalQuery{Kernel: true, Since: since, Limit: 2000})
	s.Saw("kernel log", err)
	return JournalLines("kernel", entries)
}

// HeldLogs lists the log files that the processes have open for writing.
func (s *Survey) HeldLogs(processes []host.Process) []string {
	var paths []string
	for _, process := range processes {
		for _, open := range s.OpenFiles(process.PID) {
			output := open.FD == 1 || open.FD == 2
			if file := open.File.Path; file != "" && open.Writing && !open.Deleted && (output || isLogPath(file)) && !containerLog.MatchString(file) {
				paths = append(paths, file)
				s.logWriters[file] = append(s.logWriters[file], process)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// A runtime holds its containers' logs open. They are not the runtime's logs, and only a container's own reader masks its secrets.
var containerLog = lazyregexp.New(`/[0-9a-f]{64}-json\.log$|^/var/log/pods/`)

func isLogPath(file string) bool {
	return logs.IsLogName(path.Base(file)) || (host.Within(SystemLogs, file) && !strings.Contains(file, ".journal"))
}

// LogFiles lists a unit's log files: those it holds, those it held while all was well, and those its configuration names.
func (s *Survey) LogFiles(unit string) []string {
	paths := slices.Concat(s.HeldLogs(s.ProcessesOf(unit)), s.Known.Units[unit].Logs)
	for _, named := range s.pathsNamedFor(unit) {
		// The name is checked after resolving: a service could point its log at a file that it may not read.
		if logs.IsLogName(path.Base(named)) {
			if resolved, err := s.machine.RealPath(named); err == nil && isLogPath(resolved) {
				paths = append(paths, resolved)
			}
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	for _, file := range paths {
		s.logWriters[file] = append(s.logWriters[file], host.Process{Unit: unit})
	}
	return paths
}

// pathsNamedFor lists the paths in a unit's config, and the log that its package gives it.
func (s *Survey) pathsNamedFor(unit string) (paths []string) {
	for _, line := range s.ConfigLines(unit) {
		paths = append(paths, PathsIn(line)...)
	}
	if s.Layouts == nil {
		return paths
	}
	if layout := s.Layouts(s.Unit(unit)); layout != nil && layout.Log != "" {
		paths = append(paths, strings.ReplaceAll(layout.Log, "%i", instanceOf(unit)))
	}
	return paths
}

// FileLines returns what was written to the log files between two times, with their writers' secrets masked.
func (s *Survey) FileLines(paths []string, since, until time.Time) []Line {
	var lines []Line
	read := 0
	for _, file := range paths {
		info, err := s.machine.Stat(file)
		if err != nil || info.Modified.Before(since) || read == maxLogFiles {
			continue
		}
		read++
		entries, err := logs.Reader{Files: s.machine, Now: s.Now(), Secrets: s.secretsOfLog(file)}.Tail(file, logTailBytes)
		if err != nil {
			continue
		}
		for n, entry := range entries {
			if entry.At.IsZero() && n >= len(entries)-undatedEntries {
				entry.At = info.Modified
			}
			// Many logs give whole seconds.
			if !entry.At.Before(since.Truncate(time.Second)) && !entry.At.After(until) {
				lines = append(lines, Line{entry, file})
			}
		}
	}
	return lines
}

// LongTail reads more of one log than FileLines does, for a state that began a while ago. Its writers' secrets are masked.
func (s *Survey) LongTail(file string) []Line {
	entries, _ := logs.Reader{Files: s.machine, Now: s.Now(), Secrets: s.secretsOfLog(file)}.Tail(file, longTailBytes)
	lines := make([]Line, len(entries))
	for n, entry := range entries {
		lines[n] = Line{entry, file}
	}
	return lines
}

// Printed returns what a unit itself wrote to the journal since a time, without what systemd says of it.
func (s *Survey) Printed(unit string, since time.Time) []Line {
	own := slices.DeleteFunc(slices.Clone(s.Journal(unit)), func(e host.JournalEntry) bool { return e.Manager || e.At.Before(since) })
	return JournalLines(unit, own)
}

// Lines returns what a unit itself logged since a time, to the journal and to files, oldest first.
func (s *Survey) Lines(unit string, since time.Time) []Line {
	return InOrder(s.Printed(unit, since), s.FileLines(s.LogFiles(unit), since, s.Now().Add(time.Minute)))
}

// InOrder merges lines by time.
func InOrder(lists ...[]Line) []Line {
	lines := slices.Concat(lists...)
	slices.SortStableFunc(lines, func(a, b Line) int { return a.At.Compare(b.At) })
	return lines
}
