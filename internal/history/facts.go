package history

import (
	"context"
	"database/sql"
	"encoding/json"
)

// Fact names a small document that is stored whole.
type Fact string

// The facts.
const (
	Silences   Fact = "silences"
	ServiceMap Fact = "service_map"
	Baseline   Fact = "baseline"
	Boots      Fact = "boots"
	Receipts   Fact = "receipts"
	Denials    Fact = "denials"
	// LateInquiry is when agents last recorded anything about an incident that has ended.
	LateInquiry Fact = "late_inquiry"
	// SeenUnits are the services that ran under a watched glob, and WatchdogRun tells a crash of the machine from a reboot.
	SeenUnits   Fact = "seen_units"
	WatchdogRun Fact = "watchdog_run"
	// UsualAnswers are what the probes answered while they were well.
	UsualAnswers Fact = "usual_answers"
	// Discovered is what is watched where the settings do not say.
	Discovered Fact = "discovered"
	// Warnings are the levels that were learned, and BlindnessTold is when the gate last said that it cannot see.
	Warnings      Fact = "warnings"
	BlindnessTold Fact = "blindness_told"
	// FirstPoll is when this host was first watched. A history that an earlier release began lacks it.
	FirstPoll Fact = "first_poll"
	// Jobs holds when each of the owner's jobs last succeeded and failed.
	Jobs Fact = "jobs"
	// Pruned holds a Pruning.
	Pruned Fact = "pruned"
)

// LoadFact leaves into untouched if the fact was never saved.
func (s *Store) LoadFact(ctx context.Context, name Fact, into any) error {
	if found, err := s.readSpooled(spooledFact+string(name), into); found || err != nil {
		return err
	}
	return s.read(ctx, func(db *sql.DB) error {
		return eachRow(ctx, db, func(value []byte) error { return json.Unmarshal(value, into) },
			"SELECT value FROM facts WHERE name = ?", name)
	})
}

// SaveFact stores the fact in the database, or failing that in the spool. The caller holds the lock.
func (s *Store) SaveFact(ctx context.Context, name Fact, value any) error {
	return s.writeOrSpool(ctx, spooledFact+string(name), value, func(tx *sql.Tx) error {
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		return putFact(ctx, tx, string(name), data)
	})
}

func putFact(ctx context.Context, tx *sql.Tx, name string, value []byte) error {
	_, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO facts (name, value) VALUES (?, ?)", name, string(value))
	return err
}
