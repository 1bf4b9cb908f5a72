package mariadb_test

import (
	"testing"

	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/mariadb"
	"hermes-sre/internal/software/softwaretest"
)

func TestWarnings(t *testing.T) {
	newFullServer(t).CheckWarning("binary logs", 95, "take 95 MiB")
}

func TestRemedies(t *testing.T) {
	for _, remedy := range []softwaretest.Remedy{
		{Fault: database.LockQueue, Name: "lock_wait_timeout", Open: "86400", Done: "30"},
		{Fault: database.ConnectionsUsedUp, Name: "wait_timeout", Open: "28800", Done: "600"},
		{Fault: database.LongQuery, Name: "max_statement_time", Open: "0.000000", Done: "0.500000"},
		{Fault: mariadb.BinaryLogs, Name: "binlog_expire_logs_seconds", Open: "0", Done: "259200"},
		{Fault: mariadb.BlockedHost, Name: "max_connect_errors", Open: "100", Done: "10000"},
	} {
		softwaretest.CheckRemedy(t, remedy, func(t *testing.T, value string) *softwaretest.Site {
			s := newServer(t)
			s.answer("@@global."+remedy.Name, "value", value)
			return s.Site
		})
	}
}
