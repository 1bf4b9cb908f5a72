package postgres

import (
	"fmt"
	"maps"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/human"
)

const inConfig = "Set `{name} = {value}` in {file}, and reload PostgreSQL"

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{database.LockQueue, database.ConnectionsUsedUp, Wraparound},
	Name:     "idle_in_transaction_session_timeout", Value: "'1min'", Read: readSetting,
	Change: inConfig + ", so that it ends a transaction that was left open.",
}, {
	Prevents: cause.Table{database.LockQueue}, Name: "lock_timeout", Value: "'5s'", Read: readSetting,
	Change: "Run `ALTER ROLE … SET {name} = {value}` for the role that runs migrations, or set it for all in {file}, " +
		"so that a statement gives up before others queue behind it.",
}, {
	Prevents: cause.Table{database.LongQuery}, Name: "statement_timeout", Value: "'30s'", Read: readSetting,
	Change: "Run `ALTER ROLE … SET {name} = {value}` for the application's role.",
}, {
	Prevents: cause.Table{SlotBehind}, Name: "max_slot_wal_keep_size", Value: "'10GB'", Read: readSetting,
	Change: inConfig + ". Choose less if its disk has less to spare. A consumer that falls further behind must be rebuilt.",
}, {
	Prevents: cause.Table{TemporaryFiles}, Name: "temp_file_limit", Value: "'1GB'", Read: readSetting,
	Change: inConfig + ". Choose less if its disk has less to spare.",
}}

// A value for one role or one database counts, since that is where a timeout usually belongs.
const settingSQL = `
select coalesce((select max(split_part(entry, '=', 2)) from pg_db_role_setting, unnest(setconfig) entry
	where split_part(entry, '=', 1) = $1 and split_part(entry, '=', 2) not in ('0', '-1')), current_setting($1)),
	coalesce((select sourcefile from pg_settings where name = $1), current_setting('config_file'))`

// readSetting asks the server, so a change counts only once it is in force.
func readSetting(server *diagnose.Server, name string) (diagnose.Setting, error) {
	// Our own session's value would hide the server's.
	session := maps.Clone(sessionSettings)
	delete(session, name)
	c, err := connectWith(Dialect.AccessTo(server), session)
	if err != nil {
		return diagnose.Setting{}, err
	}
	defer c.Close()
	row, _, err := queryOne[struct{ Value, File string }](c, settingSQL, name)
	return diagnose.Setting{Value: row.Value, File: row.File}, err
}

var (
	slotGauge = diagnose.Gauge{
		Name: "WAL kept by a slot", Precedes: cause.Table{SlotBehind}, Threshold: 100,
		Sign: "a replication slot keeps {} of the WAL that counts as too much",
	}
	archiveGauge = diagnose.Gauge{
		Name: "WAL not archived", Precedes: cause.Table{ArchiveBehind}, Threshold: 100,
		Sign: "the WAL that waits for the archiver reaches {} of max_wal_size, or of the five minutes that it may wait",
	}
	idGauge = diagnose.Gauge{
		Name: "transaction ids in use", Precedes: cause.Table{Wraparound}, Threshold: 50,
		Sign: "{} of its transaction ids are used",
	}
)

// measureSlots goes by the limits of checkSlots, which gives a connected consumer twice the room.
func (l *look) measureSlots(slots []slot) {
	l.Measure(slotGauge, func() (highest float64, text string) {
		text = l.Label + " keeps no WAL for a slot"
		for _, s := range slots {
			percent := host.Percent(uint64(max(s.Kept, 0)), uint64(s.Budget))
			if s.Active {
				percent /= 2
			}
			if percent > highest {
				highest, text = percent, fmt.Sprintf("in %s, %s", l.Label, s)
			}
		}
		return highest, text
	})
}

func (l *look) measureArchive(a archive) {
	l.Measure(archiveGauge, func() (float64, string) {
		percent := max(host.Percent(uint64(a.Bytes), uint64(a.Budget)), 100*a.Oldest.Seconds()/catchUp.Seconds())
		return percent, fmt.Sprintf("%s has %s of WAL that waits to be archived", l.Label, human.Bytes(a.Bytes))
	})
}

func (l *look) measureIDs(oldest idAge) {
	l.Measure(idGauge, func() (float64, string) {
		return 100 * float64(oldest.Age) / allIDs, fmt.Sprintf("in %s, %s", l.Label, oldest)
	})
}
