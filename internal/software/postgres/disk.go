package postgres

import (
	"fmt"
	"strconv"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// TemporaryFiles is a query that does not fit in memory.
var TemporaryFiles = cause.Kind{
	Name: "temporary_files", Family: cause.Data,
	Meaning: "A query's temporary files fill the disk of PostgreSQL. The query is named, with its client.",
	Never:   "Deleting the files; a restart",
	Tell:    "The space is in pgsql_tmp, and comes back when the query ends. The WAL stays.",
	Call:    cause.InspectService,
}

const temporaryRemedy = "Set temp_file_limit, so that such a query fails before the disk is full. " +
	"EXPLAIN shows the sort or the join that spills."

var (
	writeAheadLog = program.OwnFiles{
		Name: "a write-ahead log", Path: lazyregexp.New(`/pg_(wal|xlog)/|/[0-9A-F]{24}$`),
		Remedy: "Look for an abandoned replication slot or a failing archive_command. Never delete files from pg_wal.",
	}
	// The name of a temporary file, or of its directory, holds the PID of its session.
	temporaryFile = program.OwnFiles{
		Name: "a query's temporary file", Path: lazyregexp.New(`/pgsql_tmp/pgsql_tmp(\d+)\.`), Remedy: temporaryRemedy,
	}
)

func explainDisk(server *diagnose.Server, use diagnose.DiskUse) *diagnose.Fault {
	l := &look{Server: server}
	if len(server.Processes) > 0 {
		l = lookAt(server)
		defer l.close()
	}
	if use.Kind == temporaryFile {
		return l.explainTemporaryFiles(use)
	}
	fault := l.explainLog(use)
	if fault != nil && len(server.Processes) == 0 {
		fault.Remedy = "The server needs some room to start: make the file system larger, or move other files off it. " + fault.Remedy
	}
	return fault
}

// explainLog finds what keeps the server from removing its write-ahead log.
func (l *look) explainLog(use diagnose.DiskUse) *diagnose.Fault {
	slots, backlog, asked := l.askForBacklogs()
	slotSource, archiveSource := "pg_replication_slots", "pg_stat_archiver"
	if !asked {
		dir, found := l.dataDirOf(use)
		if !found {
			return nil
		}
		slots, backlog = dir.slots(), dir.archive(l.Now())
		slotSource, archiveSource = dir.path+"/pg_replslot", dir.path+"/pg_wal/archive_status"
	}
	keepsMuch := func(bytes int64) bool { return 2*bytes >= use.Bytes }
	largest := append(slots, slot{})[0]
	switch {
	// While the archive keeps the log too, dropping a slot would free nothing.
	case keepsMuch(backlog.Bytes):
		fault := l.archiveFault(backlog, archiveSource)
		if keepsMuch(largest.Kept) {
			fault.Summary += fmt.Sprintf(". The replication slot %s keeps it too", largest.Name)
		}
		return fault
	case keepsMuch(largest.Kept):
		fault := l.slotFault(largest, slotSource)
		for _, other := range slots[1:] {
			if keepsMuch(other.Kept) {
				fault.Summary += ", as does " + other.Name
			}
		}
		return fault
	}
	return l.explainLogSettings(use)
}

func (l *look) askForBacklogs() (slots []slot, backlog archive, asked bool) {
	if l.conn == nil {
		return nil, backlog, false
	}
	slots, err := l.conn.slots()
	if err == nil {
		backlog, err = l.conn.archive()
	}
	return slots, backlog, l.Saw("the replication slots and the archiver of "+l.Label, err)
}

// wal_keep_size exists from version 13.
const logSettingsSQL = `
select name, current_setting(name), pg_size_bytes(current_setting(name)) as bytes from pg_settings
where name in ('wal_keep_size', 'min_wal_size', 'max_wal_size') order by name desc`

type sizeSetting struct {
	Name, Value string
	Bytes       int64
}

// explainLogSettings finds a setting that lets the log grow as large as it is.
func (l *look) explainLogSettings(use diagnose.DiskUse) *diagnose.Fault {
	if l.conn == nil {
		return nil
	}
	settings, _ := query[sizeSetting](l.conn, logSettingsSQL) // The files are then named without a reason.
	for _, setting := range settings {
		if 2*setting.Bytes >= use.Bytes {
			return &diagnose.Fault{
				Kind: cause.DiskData, Confidence: incident.High,
				Summary:  fmt.Sprintf("%s keeps %s of WAL there, as %s = %s allows", l.Label, human.Bytes(use.Bytes), setting.Name, setting.Value),
				Evidence: []diagnose.Evidence{{Source: "pg_settings", Text: "no replication slot and no archive_command holds the log back"}},
				Remedy: "Keep max_wal_size and wal_keep_size together well below the size of the file system, or make that larger. " +
					"Never delete files from pg_wal.",
			}
		}
	}
	return nil
}

func (l *look) explainTemporaryFiles(use diagnose.DiskUse) *diagnose.Fault {
	written := map[int]int64{}
	for _, file := range use.Files {
		pid, _ := strconv.Atoi(temporaryFile.Path.FindStringSubmatch(file.Path)[1]) // The pattern allows only digits.
		written[pid] += file.Allocated
	}
	fault := &diagnose.Fault{
		Kind: TemporaryFiles, Confidence: incident.High, Remedy: temporaryRemedy,
		Summary: fmt.Sprintf("%s is in temporary files of the queries of %s", human.Bytes(use.Bytes), l.Label),
	}
	if len(l.Processes) == 0 {
		fault.Remedy = "The server removes them when it starts. " + fault.Remedy
		return fault
	}
	for _, pid := range human.LargestFirst(written) {
		if what, culprit, evidence, found := l.sessions.Query(pid); found {
			fault.Summary = fmt.Sprintf("%s is in temporary files of %s, most of all for %s", human.Bytes(use.Bytes), l.Label, what)
			fault.Culprit, fault.Evidence = culprit, []diagnose.Evidence{evidence}
			fault.Remedy = fmt.Sprintf("The space comes back when the query ends. If it must end now: "+Dialect.EndSQL+" %s", pid, fault.Remedy)
			break
		}
	}
	return fault
}

var saysNoTemporarySpace = lazyregexp.New(
	`could not write [^:]*(pgsql_tmp|temporary file)[^:]*: No space left on device|temporary file size exceeds "?temp_file_limit`)

// explainSpill is for a query that has failed, by when its files are gone.
func explainSpill(l *look) *diagnose.Fault {
	refusal, ok := l.refusal(saysNoTemporarySpace)
	if !ok {
		return nil
	}
	summary := fmt.Sprintf("the queries of %s need more room for temporary files than %s has: %s",
		l.Client.Name(), l.Label, quoted(refusal.words[0]))
	return refusal.fault(TemporaryFiles, summary, temporaryRemedy)
}
