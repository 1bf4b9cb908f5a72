package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

// SlotBehind is a server that keeps its write-ahead log for a consumer.
var SlotBehind = cause.Kind{
	Name: "slot_behind", Family: cause.Data,
	Meaning: "A replication slot makes PostgreSQL keep its write-ahead log, for a consumer that is gone or slow. The slot is named.",
	Fix:     "Drop an inactive slot, after approval", Never: "Deleting files from `pg_wal`; a restart",
	Tell: "pg_wal grows while the archiver keeps up, and one slot keeps most of it.",
	Call: cause.InspectService,
}

const (
	// brief is how long a state must last to count.
	brief = 10 * time.Second
	// catchUp is the time that a consumer or the archiver gets to work off a burst of writes.
	catchUp = 5 * time.Minute
)

// slot is a replication slot.
type slot struct {
	Name, Type string
	Active     bool
	// Restart is the oldest position that it needs, and Kept the bytes of log since then.
	Restart, Kept int64
	// Lost is set if the server has given up keeping its log.
	Lost bool
	// Consumer and Address describe whoever is connected to it.
	Consumer, Address string
	// Budget is max_wal_size, which the log may take in any case.
	Budget int64
	// Unasked is set if it was read from the data directory, which does not say whether it is active.
	Unasked bool `db:"-"`
}

// endOfLog is the newest position, on a primary or a replica.
const endOfLog = `(case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end)`

// A temporary slot belongs to a backup, and goes with it. The column wal_status exists from version 13.
const slotsSQL = `
select slot_name::text, slot_type, active, coalesce(restart_lsn - '0/0', 0)::int8, coalesce(` + endOfLog + ` - restart_lsn, 0)::int8 as kept,
	coalesce(to_jsonb(s) ->> 'wal_status' = 'lost', false), coalesce(application_name, ''), coalesce(host(client_addr), ''),
	pg_size_bytes(current_setting('max_wal_size'))
from pg_replication_slots s left join pg_stat_replication on pid = active_pid
where not temporary order by kept desc, slot_name`

// slots lists the slots, the one that keeps most first.
func (c *conn) slots() ([]slot, error) { return query[slot](c, slotsSQL) }

func (s slot) trouble() string { return "slot " + s.Name }

func (s slot) String() string {
	switch {
	case s.Lost:
		return fmt.Sprintf("the %s replication slot %s has lost the WAL that its consumer needs", s.Type, s.Name)
	case s.Unasked:
		return fmt.Sprintf("the %s replication slot %s keeps %s of WAL", s.Type, s.Name, human.Bytes(s.Kept))
	case s.Active && s.Consumer != "":
		return fmt.Sprintf("the %s replication slot %s keeps %s of WAL for its slow consumer %s at %s",
			s.Type, s.Name, human.Bytes(s.Kept), s.Consumer, cmp.Or(s.Address, "a local socket"))
	case s.Active:
		return fmt.Sprintf("the %s replication slot %s keeps %s of WAL for a slow consumer", s.Type, s.Name, human.Bytes(s.Kept))
	}
	return fmt.Sprintf("the inactive %s replication slot %s keeps %s of WAL", s.Type, s.Name, human.Bytes(s.Kept))
}

func (s slot) dropSQL() string { return fmt.Sprintf("SELECT pg_drop_replication_slot('%s');", s.Name) }

// followed holds the physical slots that the health check has seen a replica on.
type followed map[string]bool

func checkSlots(l *look) (troubles []diagnose.Trouble, err error) {
	slots, err := l.conn.slots()
	l.measureSlots(slots)
	before, now := diagnose.Memory[followed](l.Server), followed{}
	for _, s := range slots {
		trouble := diagnose.Trouble{Name: s.trouble(), Text: fmt.Sprintf("in %s, %s", l.Label, s)}
		now[s.Name] = s.Type == "physical" && ((*before)[s.Name] || (s.Active && !l.speaksForItself(s.Address)))
		switch {
		case s.Lost:
			trouble.Severity = incident.P3
		case s.Active && s.Kept > 2*s.Budget:
			trouble.Lasting = catchUp
		case s.Active:
			continue
		case s.Kept > s.Budget:
		case now[s.Name] || l.IsOpen(trouble.Name):
			trouble.Lasting = brief
			trouble.Text = fmt.Sprintf("the replica of %s on the replication slot %s is no longer connected", l.Label, s.Name)
		default:
			continue
		}
		troubles = append(troubles, trouble)
	}
	if err == nil {
		*before = now
	}
	return troubles, err
}

func explainSlot(l *look) *diagnose.Fault {
	if l.conn == nil || l.Trouble == "" {
		return nil
	}
	slots, _ := l.conn.slots() // The trouble's own text is shown instead.
	at := slices.IndexFunc(slots, func(s slot) bool { return s.trouble() == l.Trouble })
	if at < 0 {
		return nil
	}
	s := slots[at]
	fault := l.slotFault(s, "pg_replication_slots")
	switch {
	case s.Lost:
		fault.Kind, fault.Plan = cause.ReplicaBehind, nil
		fault.Remedy = "Drop the slot, and rebuild its replica or subscriber. max_slot_wal_keep_size says how far one may fall behind."
	case !s.Active && s.Kept <= s.Budget:
		// A replica that has only just gone is more likely to come back than to have been retired.
		fault.Kind, fault.Plan = cause.ReplicaBehind, nil
		fault.Summary = fmt.Sprintf("the replica of %s is no longer connected, and %s", l.Label, s)
	}
	return fault
}

func (l *look) slotFault(s slot, source string) *diagnose.Fault {
	fault := &diagnose.Fault{
		Kind: SlotBehind, Confidence: incident.High, Culprit: fmt.Sprintf("replication slot %s of %s", s.Name, l.Label),
		Summary:  fmt.Sprintf("in %s, %s", l.Label, s),
		Evidence: []diagnose.Evidence{{Source: source, Text: s.String()}},
		Remedy:   "Find out what slows its consumer. max_slot_wal_keep_size bounds what a slot may keep. Never delete files from pg_wal.",
	}
	if s.Active {
		return fault
	}
	fault.Remedy = "Bring its consumer back, or drop the slot if that is gone for good. max_slot_wal_keep_size bounds what a slot may keep. " +
		"Never delete files from pg_wal."
	fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: "advice", Text: "If its consumer is gone for good: " + s.dropSQL()})
	if !s.Unasked {
		fault.Plan = []incident.Step{dropStep(Dialect.AccessTo(l.Server), s)}
	}
	return fault
}

func reportSlots(l *look) (lines []string) {
	slots, err := l.conn.slots()
	l.Saw("the replication slots of "+l.Label, err)
	for _, s := range slots[:min(len(slots), linesOfAKind)] {
		state := "inactive"
		if s.Lost {
			state = "lost"
		} else if s.Active {
			state = "active"
		}
		lines = append(lines, fmt.Sprintf("Replication slot %s: %s, %s, keeps %s of WAL", s.Name, s.Type, state, human.Bytes(s.Kept)))
	}
	return lines
}
