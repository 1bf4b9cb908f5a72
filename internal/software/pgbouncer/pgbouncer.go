// Package pgbouncer holds what is known of PgBouncer, the connection pooler for PostgreSQL.
package pgbouncer

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/pgbouncer/console"
	"hermes-sre/internal/software/postgres"
	"hermes-sre/internal/text/lazyregexp"
)

// What PgBouncer tells a client that it turns away: for a limit of its own, or for want of a server.
var (
	saysFull     = lazyregexp.New(`no more connections allowed`)
	saysNoServer = lazyregexp.New(`query_wait_timeout|pgbouncer cannot connect to server|server login has been failing|client_login_timeout`)
	saysDisabled = lazyregexp.New(`database \S+ is disabled|database does not allow connections`)
)

// Program is PgBouncer.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "PgBouncer",
		Executables: []string{"pgbouncer"},
		Units:       []string{"pgbouncer", "pgbouncer@*"},
		Images:      []string{"pgbouncer"},
		Holds:       program.Sessions,
		Greet:       postgres.Greet,
		Refusals:    lazyregexp.AnyOf(saysFull, saysNoServer, saysDisabled),
		Ports:       []uint16{6432, 5432},
	},
	Explain: explain,
	Health:  health,
	Inspect: inspect,
	Listed:  console.Dialect.Listed,
	Causes:  cause.Table{Paused},
	Remedies: []diagnose.Remedy{{
		Prevents: cause.Table{database.ConnectionsUsedUp}, Name: "idle_transaction_timeout", Value: "60", Read: readSetting,
		Change: "Set `{name} = {value}` in {file}, and reload PgBouncer, so that it ends a transaction that was left open.",
	}},
}
