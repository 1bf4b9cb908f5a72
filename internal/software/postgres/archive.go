package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// ArchiveBehind is a server that keeps its write-ahead log until that has been archived.
var ArchiveBehind = cause.Kind{
	Name: "archive_behind", Family: cause.Data,
	Meaning: "PostgreSQL's `archive_command` fails, hangs or is too slow, so its write-ahead log piles up. The command's error is quoted.",
	Never:   "Switching archiving off; deleting files from `pg_wal`; a restart",
	Tell:    "Segments wait to be archived, and no slot is behind.",
	Call:    cause.InspectService,
}

const troubleArchive = "archive"

// archive is the backlog of the archiver.
type archive struct {
	Segments int
	Bytes    int64
	// Oldest is how long the first segment has waited, and Stalled how long none has been archived meanwhile.
	Oldest, Stalled time.Duration
	// Failing is set if the last attempt failed. The server does not count one in which the command could not be run.
	Failing bool
	// Unset is set if archiving is on, and no command is given.
	Unset bool
	// Budget is max_wal_size.
	Budget int64
}

const archiveSQL = `
select ready.segments::int, ready.segments * pg_size_bytes(current_setting('wal_segment_size')),
	now() - ready.since, now() - greatest(ready.since, last_archived_time),
	coalesce(last_failed_time > coalesce(last_archived_time, '-infinity'), false),
	current_setting('archive_command') || coalesce(current_setting('archive_library', true), '') = '',
	pg_size_bytes(current_setting('max_wal_size'))
from pg_stat_archiver,
	(select count(*) as segments, coalesce(min(modification), now()) as since from pg_ls_archive_statusdir() where name like '%.ready') ready
where current_setting('archive_mode') = 'always' or (current_setting('archive_mode') = 'on' and not pg_is_in_recovery())`

// archive returns the zero value for a server that does not archive.
func (c *conn) archive() (archive, error) {
	const listsStatusFiles = 120000
	if c.version < listsStatusFiles {
		return archive{}, nil
	}
	backlog, _, err := queryOne[archive](c, archiveSQL)
	return backlog, err
}

var (
	saysArchiveFailed = lazyregexp.New(`archive command (failed with exit code \d+|was terminated by .*)`)
	// isServersOwn matches a line with one of the server's levels. Any other comes from a command that it runs.
	isServersOwn = lazyregexp.New(`\b(LOG|WARNING|ERROR|FATAL|PANIC|DETAIL|HINT|CONTEXT|STATEMENT):  ?\S`)
)

// archiveFailure finds the last failure in the log, and what the command printed just before it.
func (l *look) archiveFailure() (failure survey.Line, printed string, found bool) {
	lines := l.Log(diagnose.AnyLine)
	for n, line := range slices.Backward(lines) {
		if !saysArchiveFailed.MatchString(line.Text) {
			continue
		}
		if n > 0 && !isServersOwn.MatchString(lines[n-1].Text) {
			printed = lines[n-1].Text
		}
		return line, printed, true
	}
	return failure, "", false
}

// fails also believes the log, unless a segment has been archived since.
func (l *look) fails(a archive) bool {
	failure, _, logged := l.archiveFailure()
	return a.Failing || (logged && l.Now().Sub(failure.At) <= a.Stalled+time.Second)
}

func checkArchive(l *look) ([]diagnose.Trouble, error) {
	a, err := l.conn.archive()
	l.measureArchive(a)
	stuck := a.Segments > 0 && (a.Stalled >= brief || l.IsOpen(troubleArchive)) && (a.Failing || a.Unset || l.fails(a))
	if !stuck && a.Oldest < catchUp {
		return nil, err
	}
	text := fmt.Sprintf("%s has not archived %s, for %s", l.Label, human.Count(a.Segments, "WAL segment"), human.Duration(a.Oldest))
	return []diagnose.Trouble{{Name: troubleArchive, Text: text}}, nil
}

func explainArchive(l *look) *diagnose.Fault {
	if l.conn == nil || l.Trouble != troubleArchive {
		return nil
	}
	a, err := l.conn.archive()
	if err != nil || a.Segments == 0 {
		return nil
	}
	return l.archiveFault(a, "pg_stat_archiver")
}

func (l *look) archiveFault(a archive, source string) *diagnose.Fault {
	backlog := fmt.Sprintf("%s of WAL waits to be archived", human.Bytes(a.Bytes))
	fault := &diagnose.Fault{
		Kind: ArchiveBehind, Confidence: incident.High, Culprit: "archive_command of " + l.Label,
		Summary: fmt.Sprintf("the archive_command of %s hangs or is too slow, so %s", l.Label, backlog),
		Evidence: []diagnose.Evidence{{
			Source: source, Text: fmt.Sprintf("%s ready, the oldest for %s", human.Count(a.Segments, "segment"), human.Duration(a.Oldest)),
		}},
		Remedy: "Repair archive_command or the place that it copies to; the server then catches up by itself. " +
			"Switching archiving off, or deleting files from pg_wal, would break point-in-time recovery.",
	}
	switch {
	case a.Unset:
		fault.Summary = fmt.Sprintf("%s has archive_mode on and no archive_command, so %s", l.Label, backlog)
	case l.fails(a):
		fault.Summary = fmt.Sprintf("the archive_command of %s fails, so %s", l.Label, backlog)
		if failure, printed, logged := l.archiveFailure(); logged {
			how := strings.TrimPrefix(saysArchiveFailed.FindString(failure.Text), "archive command ")
			fault.Summary = fmt.Sprintf("the archive_command of %s %s, so %s", l.Label, how, backlog)
			fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: failure.Source, Text: strings.TrimSpace(printed + "\n" + failure.Text)})
			if printed != "" {
				fault.Summary += ": " + quoted(printed)
			}
		}
	// Without the server's own count, a failure may have gone unseen.
	case l.conn == nil:
		fault.Summary = fmt.Sprintf("the archive_command of %s has fallen behind, so %s", l.Label, backlog)
	}
	return fault
}

func reportArchive(l *look) []string {
	a, err := l.conn.archive()
	if !l.Saw("the archiver of "+l.Label, err) || a.Segments == 0 {
		return nil
	}
	line := fmt.Sprintf("Archive: %s ready, the oldest for %s", human.Count(a.Segments, "segment"), human.Duration(a.Oldest))
	if a.Failing {
		line += "; archive_command fails"
	}
	return []string{line}
}

// quoted shortens a line of the log for a summary.
func quoted(text string) string { return "“" + logs.Shorten(text, 200) + "”" }
