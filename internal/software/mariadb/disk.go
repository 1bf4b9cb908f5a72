package mariadb

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// The ways in which the server fills a disk.
var (
	BinaryLogs = cause.Kind{
		Name: "binary_logs", Family: cause.Data,
		Meaning: "The binary logs of MariaDB or MySQL, or a replica's relay logs, fill a disk.",
		Fix:     "`purge_binlogs`, after approval",
		Never:   "Deleting them by hand; a restart",
		Tell:    "The space is in numbered log files beside the data, and the tables have not grown.",
		Call:    cause.InspectDisk,
	}
	TemporaryTables = cause.Kind{
		Name: "temporary_tables", Family: cause.Data,
		Meaning: "The temporary files of a statement in MariaDB or MySQL fill a disk. The statement is named, with its client.",
		Never:   "Deleting them; a restart",
		Tell:    "The space comes back when one statement ends. Binary logs and tables stay.",
		Call:    cause.InspectService,
	}
)

var (
	relayLogs = program.OwnFiles{
		Name: "a relay log", Path: lazyregexp.New(`relay[\w-]*\.\d{6,}$`),
		Remedy: "Get the replica to apply them, after which it deletes them itself. Set relay_log_space_limit. Never delete them by hand.",
	}
	binaryLogs = program.OwnFiles{
		Name: "a binary log", Path: lazyregexp.New(`bin(log)?\.\d{6,}$`),
		Remedy: "Once every replica has read them, run PURGE BINARY LOGS, and set binlog_expire_logs_seconds. Never delete them by hand.",
	}
	temporaryFiles = program.OwnFiles{
		Name: "a temporary table", Path: lazyregexp.New(`/(#sql[^/]*|#\d+|ibtmp1|temp_\d+\.ibt|M[YL][[:alnum:]]{6})$`),
		Remedy: "Give the statement an index, or fewer rows to sort. Bound it with max_statement_time and tmp_disk_table_size " +
			"(max_execution_time in MySQL), or point tmpdir at a larger disk. Only a restart shrinks ibtmp1.",
	}

	saysNoSpace = lazyregexp.New(`(?i)disk is full|no space left`)
	// usesTemporary is the state of a statement that sorts, groups or copies a table.
	usesTemporary = lazyregexp.New(`(?i)tmp table|sort|altering|duplicates|repair`)
)

// errsOfAFullDisk are those of a query that cannot write its temporary table.
var errsOfAFullDisk = []uint16{1, 3, 14, 1004, 1005, 1021, 1030, 1114}

// waitsForSpace reports whether the server writes to a full disk, which makes any statement slow.
func (l *look) waitsForSpace() bool {
	_, full := program.FullMountOf(l.Survey(), l.Processes)
	return full || len(l.LoggedWithin(10*time.Minute, saysNoSpace)) > 0
}

func explainDisk(server *diagnose.Server, use diagnose.DiskUse) *diagnose.Fault {
	l := &look{Server: server}
	if len(server.Processes) > 0 {
		l = begin(server)
		defer l.close()
		l.noteAccess()
	}
	fault := &diagnose.Fault{Kind: BinaryLogs, Confidence: incident.High, Remedy: use.Kind.Remedy}
	takes := fmt.Sprintf("of %s take %s in %s", l.Label, human.Bytes(use.Bytes), use.Directory)
	switch {
	case use.Kind == temporaryFiles:
		fault.Kind, fault.Summary = TemporaryTables, "temporary files "+takes
		l.addStatement(fault)
	case relayLogs.Path.MatchString(use.Files[0].Path):
		fault.Summary, fault.Remedy = human.Count(len(use.Files), "relay log")+" "+takes, relayLogs.Remedy
		l.addReplica(fault)
	default:
		fault.Summary = fmt.Sprintf("%s %s, the oldest for %s",
			human.Count(len(use.Files), "binary log"), takes, human.Duration(l.Now().Sub(use.Files[0].Modified)))
		l.addPurge(fault)
	}
	fault.Evidence = append(fault.Evidence, diagnose.Evidence{
		Source: "files", Text: fmt.Sprintf("%s to %s", use.Files[0].Path, use.Files[len(use.Files)-1].Path),
	})
	if line, logged := l.LastLogged(saysNoSpace); logged {
		fault.Evidence = append(fault.Evidence, diagnose.EvidenceOf(line))
	}
	return fault
}

// addStatement names the oldest statement that says that it sorts or copies, or else the oldest of all.
func (l *look) addStatement(fault *diagnose.Fault) {
	const longest = 100
	if l.conn == nil {
		return
	}
	running := l.activity.Where(func(s database.Session) bool { return s.State == database.Active && s.Query != "" })
	sorting := slices.DeleteFunc(slices.Clone(running), func(s database.Session) bool {
		return !usesTemporary.MatchString(l.conn.process(s.ID)["state"])
	})
	likely := ""
	if len(sorting) > 0 {
		running = sorting
	} else if len(running) > 1 {
		likely = " probably"
	}
	if len(running) == 0 {
		return
	}
	s := slices.MaxFunc(running, func(a, b database.Session) int { return cmp.Compare(a.For, b.For) })
	client := Dialect.ClientsOf(l.conn.Access, l.activity.Sessions)[s.ID]
	fault.Summary += fmt.Sprintf(",%s for the query “%s” of %s, which has run for %s",
		likely, redact.Clean(s.Query, longest), client.Name, human.Duration(s.For))
	fault.Remedy = fmt.Sprintf("To end it: "+Dialect.CancelSQL+" %s", s.ID, fault.Remedy)
}

func (l *look) addReplica(fault *diagnose.Fault) {
	if l.conn == nil {
		return
	}
	if replicas, _ := l.conn.replicas(); len(replicas) > 0 {
		fault.Summary = human.Then(fault.Summary, replicas[0].describe(l.Label))
	}
}

func (l *look) addPurge(fault *diagnose.Fault) {
	if l.conn == nil {
		return
	}
	fault.Summary = human.Then(fault.Summary, l.conn.expiry())
	purge, err := l.conn.planPurge()
	if err != nil {
		fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: "binary logs", Text: "no purge is planned: " + err.Error()})
		return
	}
	fault.Plan = []incident.Step{purge.step(l.conn.Access)}
	fault.Remedy = fmt.Sprintf("To delete the old ones: %s; Then set binlog_expire_logs_seconds. Never delete them by hand.", purge.statement())
	if purge.noRoom {
		fault.Remedy += " But " + needsRoom + "."
	}
}
