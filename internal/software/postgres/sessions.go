package postgres

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/DataDog/go-sqllexer"

	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/pgbouncer/console"
	"hermes-sre/internal/text/lazyregexp"
)

// Dialect is PostgreSQL's part of the model of sessions.
var Dialect = &database.Dialect{
	Program: "PostgreSQL",
	Types:   []string{"postgresql"},
	Connect: func(access database.Access) (database.Conn, error) { return connect(access) },
	Backups: []string{"pg_dump", "pg_dumpall", "pg_restore", "pg_basebackup", "pgbackrest", "barman", "wal-g", "pg_probackup"},
	Pooler:  "pgbouncer",
	Pooled:  console.Served,

	CancelSQL:   "SELECT pg_cancel_backend(%d);",
	EndSQL:      "SELECT pg_terminate_backend(%d);",
	CancelLoses: "Its transaction is rolled back, with whatever that has done so far",
	LockRemedy:  "Set idle_in_transaction_session_timeout, and a lock_timeout for migrations.",
	PreparedRemedy: "Find it in pg_prepared_xacts, ask its transaction manager for the outcome, and run COMMIT PREPARED or ROLLBACK PREPARED. " +
		"A restart would not end it. If nothing needs two-phase commit, set max_prepared_transactions to 0.",
	ConnectionRemedy: "Have that client end its transactions and close its connections, or give it a smaller pool. " +
		"idle_in_transaction_session_timeout, and a CONNECTION LIMIT on its role, keep it from taking all of max_connections.",
	QueryRemedy: "EXPLAIN shows whether it lacks an index. A statement_timeout on its role bounds the next one.",
}

const sessionsSQL = `
select pid, (extract(epoch from backend_start) * 1e6)::int8, coalesce((extract(epoch from state_change) * 1e6)::int8, 0),
	coalesce(usename, ''), coalesce(datname, ''), application_name,
	backend_type, coalesce(state, ''), coalesce(wait_event_type, ''), coalesce(wait_event, ''), coalesce(query, ''),
	now() - coalesce(state_change, backend_start), now() - backend_start, coalesce(now() - xact_start, '0'),
	backend_xid is not null, coalesce(host(client_addr), ''), coalesce(client_port, 0)
from pg_stat_activity
where pid <> pg_backend_pid() and backend_start is not null and (datid is not null or backend_type = 'startup')`

type sessionRow struct {
	PID                                int
	Started, Changed                   uint64
	User, Database, Application        string
	Type, State, WaitType, Wait, Query string
	For, Age, TransactionAge           time.Duration
	HasXID                             bool
	Host                               string
	Port                               int
}

// awaited words the wait events that explain why a statement does not end.
var awaited = map[string]string{
	"ClientWrite": "its client to read",
	"ClientRead":  "its client to send more",
	"SyncRep":     "a synchronous replica (synchronous_standby_names)",
	"PgSleep":     "pg_sleep()",
}

var (
	backupName      = lazyregexp.New(`(?i)^(pg_(dump|restore|basebackup|probackup)|pgbackrest|barman|wal-g)`)
	backupStatement = lazyregexp.New(`(?i)\bpg_(backup_start|start_backup|export_snapshot)\b|^COPY .* TO stdout`)
)

func (row sessionRow) session() database.Session {
	s := database.Session{
		ID: int64(row.PID), Mark: row.Started, Since: row.Changed, Backend: row.PID,
		User: row.User, Database: row.Database, Application: row.Application, Address: database.AddressOf(row.Host, row.Port),
		State: stateOf(row.State), Query: database.WithoutLiterals(row.Query, sqllexer.DBMSPostgres),
		For: row.For, Age: row.Age, TransactionAge: row.TransactionAge, Wrote: row.HasXID,
	}
	if row.WaitType == "Lock" {
		s.State = database.Waiting
	}
	if s.State == database.Active {
		s.Awaits = awaited[row.Wait]
	}
	switch {
	case row.Type == "walsender":
		s.Role = database.Replication
	case row.Type != "client backend":
		s.Role = database.Background
	case backupName.MatchString(row.Application) || backupStatement.MatchString(s.Query):
		s.Role = database.Backup
	}
	return s
}

func stateOf(state string) database.State {
	switch state {
	case "idle", "", "starting", "authentication", "startup":
		return database.Idle
	case "idle in transaction", "idle in transaction (aborted)":
		return database.IdleInTransaction
	}
	return database.Active
}

// The server's limit comes first. It keeps some connections back for superusers and, from version 16, for a role.
const limitsSQL = `
select 'max_connections = ' || current_setting('max_connections'),
	current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
		- coalesce(current_setting('reserved_connections', true)::int, 0), '' as role, '' as database
union all select 'CONNECTION LIMIT ' || rolconnlimit || ' of role ' || rolname, rolconnlimit, rolname::text, ''
	from pg_roles where rolconnlimit > 0 and not rolsuper
union all select 'CONNECTION LIMIT ' || datconnlimit || ' of database ' || datname, datconnlimit, '', datname::text
	from pg_database where datconnlimit > 0
order by role, database`

// Activity implements database.Conn.
func (c *conn) Activity() (database.Activity, error) {
	activity := database.Activity{Source: "pg_stat_activity"}
	rows, err := query[sessionRow](c, sessionsSQL)
	if err != nil {
		return activity, err
	}
	for _, row := range rows {
		activity.Sessions = append(activity.Sessions, row.session())
	}
	activity.Limits, err = query[database.Limit](c, limitsSQL)
	if err == nil && slices.ContainsFunc(activity.Sessions, func(s database.Session) bool { return s.State == database.Waiting }) {
		activity.Sessions, err = c.withLocks(activity.Sessions)
	}
	return activity, err
}

// Cancel implements database.Conn.
func (c *conn) Cancel(s database.Session) error {
	return c.signal("pg_cancel_backend", s, `wait_event_type = 'Lock'`)
}

// End implements database.Conn.
func (c *conn) End(s database.Session) error {
	return c.signal("pg_terminate_backend", s, `state like 'idle%' and state_change < now() - interval '1 second'`)
}

// signal tests the session in the very statement that signals it, so that no other can have taken its PID meanwhile.
func (c *conn) signal(function string, s database.Session, condition string) error {
	const sql = `select %s(pid) from pg_stat_activity
where pid = $1 and (extract(epoch from backend_start) * 1e6)::int8 = $2 and backend_type = 'client backend' and %s`
	rows, err := query[struct{ Sent bool }](c, fmt.Sprintf(sql, function, condition), s.ID, s.Mark)
	if err == nil && (len(rows) == 0 || !rows[0].Sent) {
		return errors.New("the session has moved on since it was examined")
	}
	return err
}
