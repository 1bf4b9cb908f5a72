// Package mariadb holds what is known of MariaDB and MySQL.
package mariadb

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/lazyregexp"
)

const programName = "MariaDB or MySQL"

var failedStatements = []program.Rejection{{
	Pattern: lazyregexp.New(`command denied to user `),
	Means:   "an account lacks a privilege in " + programName,
	Remedy:  "Compare SHOW GRANTS for that account with the statement, and GRANT it the missing privilege.",
}, {
	// MySQL hands out the largest number of a type again, so there it shows as a duplicate.
	Pattern: lazyregexp.New(`Failed to read auto-increment value|\b167\b\W+Out of range value for column|` +
		`Duplicate entry \W{1,2}(8388607|16777215|2147483647|4294967295)\W{1,2} for key \W{1,2}(\w+\.)?PRIMARY`),
	Means: "a key in " + programName + " has run out of numbers",
	Remedy: "Widen the AUTO_INCREMENT column, and those that refer to it, with ALTER TABLE … MODIFY … BIGINT, which copies the table. " +
		"Do not set the counter back to numbers that are in use.",
}}

// Program is MariaDB, MySQL or Percona Server.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        programName,
		Clients:     []string{"mysql", "mariadb", "SQLSTATE[HY000] [2002]", "SQLSTATE[HY000] [2006]"},
		Executables: []string{"mariadbd", "mysqld"},
		Units:       []string{"mariadb", "mariadb@*", "mysql", "mysqld", "mysqld@*"},
		Images:      []string{"mariadb", "mysql", "mysql-server", "percona", "percona-server"},
		Holds:       program.Data,
		DataDirs:    []string{"/var/lib/mysql"},
		DataMarkers: []string{"ibdata1", "aria_log_control"},
		OwnFiles:    []program.OwnFiles{relayLogs, binaryLogs, temporaryFiles},
		Refusals:    anyRefusal,
		Rejections:  failedStatements,
		Config: &survey.ConfigLayout{
			Options:  []string{"--defaults-file"},
			Defaults: []string{"/etc/my.cnf", "/etc/mysql/my.cnf"},
			Includes: []string{"!include", "!includedir"},
			Ending:   ".cnf",
		},
		Greet: greet,
		Ports: []uint16{3306},
	},
	Explain:     explain,
	ExplainDown: explainDown,
	ExplainDisk: explainDisk,
	ExplainLoad: explainLoad,
	Health:      health,
	Inspect:     inspect,
	Listed:      Dialect.Listed,
	Actions:     []remediate.Action{Purge},
	Causes:      cause.Table{BlockedHost, CrashedTable, BinaryLogs, TemporaryTables},
	Remedies:    remedies,
	Gauges:      []diagnose.Gauge{binaryLogGauge},
}

// backups are the programs whose sessions no fix touches.
var backups = []string{"mysqldump", "mariadb-dump", "mysqlpump", "mydumper", "mariabackup", "mariadb-backup", "xtrabackup"}

// Dialect is the server's part in what SQL databases have in common.
var Dialect = &database.Dialect{
	Program: programName,
	Types:   []string{"mariadb", "mysql"},
	Connect: func(access database.Access) (database.Conn, error) { return connect(access, &logins{}) },
	Backups: backups,

	CancelSQL:   "KILL QUERY %d;",
	EndSQL:      "KILL CONNECTION %d;",
	CancelLoses: "The earlier statements of a migration stay applied, so it may be left half done",
	LockRemedy: "Give migrations a short lock_wait_timeout, and dump with --single-transaction. " +
		"idle_transaction_timeout (wait_timeout in MySQL) ends a transaction that was left open.",
	PreparedRemedy: "The holder is a prepared XA transaction. List it with XA RECOVER, and decide it with XA COMMIT or XA ROLLBACK.",
	ConnectionRemedy: "Make the client close its connections, or shrink its pool. Give its account a MAX_USER_CONNECTIONS, " +
		"so that it cannot starve the others, and lower wait_timeout.",
	QueryRemedy: "Look at its plan with EXPLAIN, and bound it with max_statement_time (max_execution_time in MySQL).",
}
