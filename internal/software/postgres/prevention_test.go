package postgres_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/postgres"
	"hermes-sre/internal/software/softwaretest"
)

// newSiteWithRow has a server that gives a row to the statements that hold some text.
func newSiteWithRow(t *testing.T, part string, types []uint32, values ...string) *softwaretest.Site {
	site, _ := newSite(t)
	site.Server.Main().Serve(socket, answers(func(backend *pgproto3.Backend, sql string, _ [][]byte) {
		if strings.Contains(sql, part) {
			sendRow(backend, types, values...)
		}
	}).serve)
	return site
}

func TestASlotWithAConsumerGetsTwiceTheRoomBeforeAWarning(t *testing.T) {
	columns := []uint32{text, text, truth, number, number, truth, text, text, number}
	for active, percent := range map[string]float64{"f": 80, "t": 40} {
		site := newSiteWithRow(t, "pg_replication_slots", columns, "standby", "physical", active, "1", "800", "f", "", "", "1000")
		site.CheckWarning("WAL kept by a slot", percent, "slot standby keeps 800 B of WAL")
	}
}

func TestTheArchiveIsWarnedOfByItsSizeOrItsAge(t *testing.T) {
	columns := []uint32{number, number, interval, interval, truth, truth, number}
	for oldest, percent := range map[string]float64{"00:00:03": 30, "00:04:00": 80} {
		site := newSiteWithRow(t, "pg_stat_archiver", columns, "2", "300", oldest, "00:00:01", "f", "f", "1000")
		site.CheckWarning("WAL not archived", percent, "has 300 B of WAL that waits")
	}
}

func TestTransactionIDsAreWarnedOf(t *testing.T) {
	site := newSiteWithRow(t, "datfrozenxid", []uint32{text, text, number, number}, "shop", "transaction", "800000000", "200000000")
	site.CheckWarning("transaction ids in use", 37, "37% of the transaction ids before wraparound are used, in database shop")
}

func TestRemedies(t *testing.T) {
	siteOf := func(t *testing.T, value string) *softwaretest.Site {
		return newSiteWithRow(t, "pg_db_role_setting", []uint32{text, text}, value, "/etc/postgresql/15/main/postgresql.conf")
	}
	for _, remedy := range []softwaretest.Remedy{
		{Fault: database.LockQueue, Name: "idle_in_transaction_session_timeout", Open: "0", Done: "1min"},
		{Fault: database.LockQueue, Name: "lock_timeout", Open: "0", Done: "5s"},
		{Fault: database.LongQuery, Name: "statement_timeout", Open: "0", Done: "500ms"},
		{Fault: postgres.SlotBehind, Name: "max_slot_wal_keep_size", Open: "-1", Done: "10GB"},
		{Fault: postgres.TemporaryFiles, Name: "temp_file_limit", Open: "-1", Done: "1GB"},
	} {
		softwaretest.CheckRemedy(t, remedy, siteOf)
	}
}
