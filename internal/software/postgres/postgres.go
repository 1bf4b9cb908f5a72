// Package postgres holds what is known of PostgreSQL.
package postgres

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// saysFull matches what a client logs when a limit on connections keeps it out.
var saysFull = lazyregexp.New(`remaining connection slots are reserved|too many clients already|too many connections for (role|database)`)

var saysTimedOut = lazyregexp.New(`canceling statement due to (lock|statement) timeout`)

var failedStatements = []program.Rejection{{
	Pattern: lazyregexp.New(`permission denied for (table|relation|(materialized )?view|sequence|schema|function|procedure) `),
	Means:   "a role lacks a privilege in PostgreSQL",
	Remedy: "GRANT the role its privilege on that object again, or give the object back to its owner. " +
		"One that a restore or a migration made anew has lost its grants: ALTER DEFAULT PRIVILEGES prevents that.",
}, {
	Pattern: lazyregexp.New(`nextval: reached (maximum|minimum) value of sequence`),
	Means:   "a sequence in PostgreSQL has run out of numbers",
	Remedy: "Widen the column and the sequence: ALTER TABLE … ALTER COLUMN … TYPE bigint, which locks and rewrites the table, " +
		"and ALTER SEQUENCE … AS bigint. Do not restart the sequence at numbers that are in use.",
}}

// Program is PostgreSQL.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "PostgreSQL",
		Clients:     []string{"postgres", "libpq", "pgsql", "psycopg", "asyncpg", "pg_connect", "PG::", "SQLSTATE[08006]"},
		Executables: []string{"postgres", "postmaster"},
		Units:       []string{"postgresql", "postgresql@*", "postgresql-[0-9]*"},
		Images:      []string{"postgres", "postgresql", "postgis", "timescaledb*", "pgvector"},
		Holds:       program.Data,
		DataDirs:    []string{"/var/lib/postgresql", "/var/lib/pgsql"},
		DataMarkers: []string{"PG_VERSION"},
		OwnFiles:    []program.OwnFiles{writeAheadLog, temporaryFile},
		Config: &survey.ConfigLayout{
			Defaults: []string{"/etc/postgresql/%I/postgresql.conf", "${PGDATA}/postgresql.conf"},
			Beside:   []string{"pg_hba.conf", "pg_ident.conf", "postgresql.auto.conf"},
			Includes: []string{"include", "include_if_exists", "include_dir", "hba_file", "ident_file"},
			Roots:    []string{"data_directory"}, // ALTER SYSTEM writes there, wherever the main file is
			Ending:   ".conf",
			Reloaded: saysReloading,
			Log:      "/var/log/postgresql/postgresql-%i.log",
		},
		Greet: Greet,
		Refusals: lazyregexp.AnyOf(
			saysFull, saysTimedOut, saysHBARefuses, saysWrongLogin, saysNoAccount,
			saysReadOnly, saysRecovering, saysWrappedAround, saysNoTemporarySpace,
		),
		Rejections: failedStatements,
		Ports:      []uint16{5432},
	},
	Explain:     explain,
	ExplainDown: explainDown,
	ExplainDisk: explainDisk,
	ExplainLoad: explainLoad,
	Health:      health,
	Inspect:     inspect,
	Causes:      cause.Table{SlotBehind, ArchiveBehind, TemporaryFiles, Wraparound},
	Remedies:    remedies,
	Gauges:      []diagnose.Gauge{slotGauge, archiveGauge, idGauge},
	Actions:     []remediate.Action{DropSlot},
	Listed:      Dialect.Listed,
}
