package redis

import (
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// CannotSave is a server whose data exists only in its memory.
var CannotSave = cause.Kind{
	Name:    "cannot_save",
	Meaning: "Redis cannot write its snapshot or its append-only file, and so may refuse writes. The reason is taken from its log.",
	Never:   "A restart, which loses unsaved data; switching off stop-writes-on-bgsave-error",
	Tell:    "Writes get MISCONF, and the last save has failed. A server at its memory limit says OOM.",
	Call:    cause.InspectService,
}

var saysWhyNotSaved = lazyregexp.New(
	`(Failed opening|Write error|Can't save in background|Error moving temp|` +
		`Error writing to the AOF|Short write|Background saving terminated by).*`)

// saveRemedy fits the advice to the line in the log.
func saveRemedy(reason string) string {
	const caution = " Do not restart it, which would lose unsaved data."
	switch has := func(words string) bool { return strings.Contains(reason, words) }; {
	case has("No space"), has("quota"), has("Short write"):
		return "Free space on the volume that holds its dir, which needs room for a second copy of the snapshot." + caution
	case has("Permission denied"):
		return "Let its account write to the directory that dir names." + caution
	case has("Read-only"):
		return "Point dir at a writable directory, or add that directory to ReadWritePaths= in its unit." + caution
	case has("fork") && has("memory"), has("signal 9"):
		return "Set vm.overcommit_memory = 1, and keep maxmemory low enough to leave room for the process that saves." + caution
	case has("fork"):
		return "Raise TasksMax= or LimitNPROC= in its unit, so that it can start the process that saves." + caution
	}
	return "Check dir and dbfilename, and remove what keeps it from saving." + caution
}

func explainSaving(l *look) *diagnose.Fault {
	confidence, refused := l.suffers("MISCONF", saysNotSaved)
	if l.Trouble == troubleSaving {
		confidence = incident.High
	} else if !refused {
		return nil
	}
	if l.err == nil && !l.info.saveFailed {
		return nil
	}
	fault := &diagnose.Fault{
		Kind: CannotSave, Confidence: confidence, Summary: l.Label + " cannot save to disk", Remedy: saveRemedy(""),
		Evidence: l.infoEvidence("rdb_last_bgsave_status", "aof_last_write_status", "rdb_changes_since_last_save"),
	}
	if refused || l.blocksWrites {
		fault.Summary += ", so it blocks writes (MISCONF)"
	}
	if line, ok := l.LastLogged(saysWhyNotSaved); ok {
		reason := saysWhyNotSaved.FindString(line.Text)
		fault.Summary, fault.Remedy = fault.Summary+": “"+reason+"”", saveRemedy(reason)
		fault.Evidence = append(fault.Evidence, diagnose.EvidenceOf(line))
	}
	return fault
}
