package postgres

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/postgres/login"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// cannotConnectNow is the SQLSTATE of a server that is starting, recovering or stopping.
const cannotConnectNow = "57P03"

var (
	saysRecovering = lazyregexp.New(`the database system is (starting up|in recovery mode|not (yet )?accepting connections)`)
	startupTitle   = lazyregexp.New(`^postgres: (?:\S+: )?startup(?: process)?(?: +(recovering|waiting for) (\S+))?(?: waiting)? *$`)
	saysProgress   = lazyregexp.New(
		`(redo in progress|redo starts at|syncing data directory|resetting unlogged relations|checkpoint starting: end-of-recovery).*`)
	saysWhyCrashed = lazyregexp.New(
		`\(PID \d+\) (was terminated by signal \d+|exited with exit code [2-9]).*|database system was (interrupted|not properly shut down).*`)
)

// startup is what the process that replays the log shows of itself. A replica has one for as long as it runs.
type startup struct {
	process host.Process
	waits   bool
	segment string
}

func (l *look) startupAmong(processes []host.Process) (startup, bool) {
	for _, process := range processes {
		if title := startupTitle.FindStringSubmatch(strings.Join(l.Command(process), " ")); title != nil {
			return startup{process, title[1] == "waiting for", title[2]}, true
		}
	}
	return startup{}, false
}

func explainRecovery(l *look) *diagnose.Fault {
	refusesUs := login.Code(l.err) == cannotConnectNow && saysRecovering.MatchString(l.err.Error())
	refusesClient := l.conn == nil && !login.IsRefusal(l.err) && saysRecovering.MatchString(l.Client.Complaint)
	if l.Trouble != "" || (!refusesUs && !refusesClient) {
		return nil
	}
	fault := &diagnose.Fault{
		Kind: cause.Recovering, Confidence: incident.High, Summary: l.Label + " is in recovery, and takes no connections until that is done",
		Remedy: "Let it finish: a restart would begin again. A lower max_wal_size or checkpoint_timeout makes the next recovery shorter.",
	}
	if replay, ok := l.startupAmong(l.Processes); ok {
		fault.Summary += ": " + l.progressOf(replay)
		if replay.waits {
			fault.Remedy = "Make sure that restore_command or the primary can supply that file. A replica takes queries only with hot_standby = on."
		}
	}
	for _, pattern := range []*lazyregexp.Regexp{saysProgress, saysWhyCrashed} {
		if line, logged := l.LastLogged(pattern); logged {
			fault.Evidence = append(fault.Evidence, diagnose.EvidenceOf(line))
		}
	}
	return fault
}

// progressOf says how far the replay has come.
func (l *look) progressOf(replay startup) string {
	began := fmt.Sprintf("it began %s ago, and ", human.Duration(max(l.Now().Sub(replay.process.Started), time.Second)))
	switch {
	case replay.process.State == host.Stopped:
		return began + "its startup process is stopped by a signal"
	case replay.segment == "":
		return began + "has not come to replaying its WAL yet"
	case replay.waits:
		return began + "waits for the WAL file " + replay.segment
	}
	text := began + "replays the WAL segment " + replay.segment
	dir, ok := l.runningDataDir()
	if !ok {
		return text
	}
	segments := dir.segments()
	at := slices.IndexFunc(segments, func(file host.File) bool { return path.Base(file.Path) == replay.segment })
	if at < 0 {
		return text
	}
	// Old segments are renamed ahead for reuse, and are told by their age.
	current := segments[at]
	left := slices.DeleteFunc(segments, func(file host.File) bool {
		return endOf(file) <= endOf(current) || file.Modified.Before(current.Modified)
	})
	return fmt.Sprintf("%s, with %s (%s) to go", text, human.Count(len(left), "more segment"), human.Bytes(int64(len(left))*current.Size))
}
