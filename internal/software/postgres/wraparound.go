package postgres

import (
	"fmt"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// Wraparound is a server whose vacuums do not free old transaction ids.
var Wraparound = cause.Kind{
	Name:    "wraparound",
	Meaning: "PostgreSQL has used up half or more of its transaction ids, and stops writing when they run out. What holds vacuum back is named.",
	Never:   "A restart; cancelling a vacuum",
	Tell:    "Writes are refused for the age of the transaction ids, with disk space to spare and the server a primary.",
	Call:    cause.InspectService,
}

const (
	troubleWraparound = "wraparound"
	// allIDs is how many transactions may lie between the oldest that is not frozen and the newest.
	allIDs = 1 << 31
	// A vacuum is forced at autovacuum_freeze_max_age, and gets vacuumAllowance more to finish.
	vacuumAllowance = 200_000_000
	lastWarning     = 1_900_000_000
)

// idAge is the database with the oldest ids of one kind.
type idAge struct {
	Database, Kind string
	Age, Forced    int64
}

const idAgeSQL = `
select datname::text, kind, age::int8, current_setting(setting)::int8
from pg_database, lateral (values
	('transaction', age(datfrozenxid), 'autovacuum_freeze_max_age'),
	('multixact', mxid_age(datminmxid), 'autovacuum_multixact_freeze_max_age')) ids (kind, age, setting)
order by age desc, datname limit 1`

func (c *conn) oldestIDs() (idAge, error) {
	oldest, _, err := queryOne[idAge](c, idAgeSQL)
	return oldest, err
}

func (a idAge) isNearEnd() bool {
	return a.Age > min(max(allIDs/2, a.Forced+vacuumAllowance), lastWarning)
}

func (a idAge) String() string {
	return fmt.Sprintf("%d%% of the %s ids before wraparound are used, in database %s", 100*a.Age/allIDs, a.Kind, a.Database)
}

// idHolder is something that keeps vacuum from freezing rows. PID is set for a session.
type idHolder struct {
	What string
	PID  int
	Age  int64
}

const idHolderSQL = `
select 'session ' || pid, pid, greatest(age(backend_xid), age(backend_xmin))::int8 as age from pg_stat_activity
	where backend_type = 'client backend' and query !~* '^\s*vacuum'
union all select 'the replication slot ' || slot_name, 0, greatest(age(xmin), age(catalog_xmin)) from pg_replication_slots
union all select 'the prepared transaction ' || gid, 0, age(transaction) from pg_prepared_xacts
union all select 'the hot_standby_feedback of the replica ' || application_name, 0, age(backend_xmin) from pg_stat_replication
union all select 'nothing', 0, 0
order by age desc nulls last limit 1`

func checkWraparound(l *look) ([]diagnose.Trouble, error) {
	oldest, err := l.conn.oldestIDs()
	l.measureIDs(oldest)
	if !oldest.isNearEnd() {
		return nil, err
	}
	trouble := diagnose.Trouble{Name: troubleWraparound, Text: fmt.Sprintf("in %s, %s", l.Label, oldest)}
	if oldest.Age > lastWarning {
		trouble.Severity = incident.P1
	}
	return []diagnose.Trouble{trouble}, nil
}

var saysWrappedAround = lazyregexp.New(`database is not accepting commands.* to avoid wraparound`)

func explainWraparound(l *look) *diagnose.Fault {
	refuses := saysWrappedAround.MatchString(l.Client.Complaint)
	if l.conn == nil || (l.Trouble != troubleWraparound && !refuses) {
		return nil
	}
	oldest, err := l.conn.oldestIDs()
	if err != nil {
		return nil
	}
	fault := &diagnose.Fault{
		Kind: Wraparound, Confidence: incident.High, Summary: fmt.Sprintf("in %s, %s", l.Label, oldest),
		Evidence: []diagnose.Evidence{{Source: "pg_database", Text: fmt.Sprintf("the oldest %s id is %d old", oldest.Kind, oldest.Age)}},
		Remedy: "Run VACUUM in that database, and look in the log for why autovacuum did not finish. " +
			"A higher autovacuum_vacuum_cost_limit speeds it up.",
	}
	if refuses {
		fault.Summary += ", so it refuses writes"
	}
	holder, _, err := queryOne[idHolder](l.conn, idHolderSQL)
	if !l.Saw("the oldest transactions of "+l.Label, err) || 2*holder.Age < oldest.Age {
		return fault
	}
	what := holder.What
	if statement, _, evidence, found := l.sessions.Query(holder.PID); found && holder.PID != 0 {
		what, fault.Evidence = "the open transaction with "+statement, append(fault.Evidence, evidence)
	}
	fault.Summary += ". Vacuum is held back by " + what
	fault.Remedy = "End that transaction or drop that slot, and run VACUUM in that database. " +
		"idle_in_transaction_session_timeout ends forgotten transactions, and max_prepared_transactions = 0 forbids prepared ones."
	return fault
}

func reportWraparound(l *look) []string {
	oldest, err := l.conn.oldestIDs()
	if !l.Saw("the transaction ids of "+l.Label, err) {
		return nil
	}
	return []string{oldest.String()}
}
