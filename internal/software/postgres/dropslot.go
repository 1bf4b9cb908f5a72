package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const dropSlotName = "drop_replication_slot"

// DropSlot drops a replication slot that nothing uses. A step is bound to the slot as it was examined: StartTicks holds its position.
var DropSlot = remediate.Action{
	Name:    dropSlotName,
	Allow:   config.List{Key: "drop_replication_slots", Rules: []config.Rule{namesSlot}},
	Permits: "may, after approval, drop the replication slots",
	Doc: remediate.Doc{
		Target: "`postgresql/slot`", Does: "Drops an inactive replication slot, and asks for a checkpoint. It always waits for approval",
		Never: "A slot that is in use, or that has moved since it was examined",
	},
	Transient: true,
	Resolve:   resolveSlot,
	Prepare:   prepareDrop,
}

const slotShape = "postgresql or a name from databases, and a slot's exact name, such as postgresql/old_replica"

// slotTarget allows only the characters that the server does in a slot's name.
var slotTarget = lazyregexp.New(`^([^/*?\[]+)/([a-z0-9_]{1,63})$`)

func namesSlot(entry string) string {
	if !slotTarget.MatchString(entry) {
		return fmt.Sprintf("must hold %s, not %s", slotShape, config.Quoted(entry))
	}
	return ""
}

func dropStep(access database.Access, s slot) incident.Step {
	server := Dialect.Types[0]
	if access.Entry != nil {
		server = access.Entry.Name
	}
	return incident.Step{
		Action: dropSlotName, Target: server + "/" + s.Name, StartTicks: uint64(s.Restart),
		AskBecause: "it cannot be undone, and the slot's replica or subscriber must then be rebuilt",
	}
}

func resolveSlot(v *remediate.View, step incident.Step) remediate.Target {
	parts := slotTarget.FindStringSubmatch(step.Target)
	if parts == nil {
		return remediate.Unresolved(step, "the target must be %s", slotShape)
	}
	// A step that somebody asks for by its target is bound here, so that it can be compared with the plan.
	if step.StartTicks == 0 {
		if access, s, err := findSlot(v, step); err == nil {
			step = dropStep(access, s)
		}
	}
	return remediate.Target{
		Step: step, Caution: " if its consumer is gone for good, or run " + slot{Name: parts[2]}.dropSQL(),
		CoveredBy: func(entry string) bool { return entry == step.Target || entry == Dialect.Types[0]+"/"+parts[2] },
	}
}

func prepareDrop(v *remediate.View, step incident.Step) remediate.Task {
	access, s, err := findSlot(v, step)
	if err != nil {
		return remediate.Refuse(step, "%v", err)
	}
	step = dropStep(access, s)
	lost := "The replica that used it cannot catch up any more, and must be rebuilt from a new base backup"
	if s.Type == "logical" {
		lost = "The changes that its subscriber has not read are lost to it, so that must be copied afresh"
	}
	drop := func(ctx context.Context) error {
		access.Ctx = ctx
		return dropSlot(access, s)
	}
	return remediate.Task{Step: step}.Does(drop, "dropped the replication slot "+s.Name,
		"drop the inactive %s replication slot %s, which keeps %s of WAL. This cannot be undone. %s", s.Type, s.Name, human.Bytes(s.Kept), lost)
}

// findSlot asks each server that the step's target may mean, and applies every guard.
func findSlot(v *remediate.View, step incident.Step) (found database.Access, s slot, err error) {
	server, name, _ := strings.Cut(step.Target, "/")
	failure, matches := fmt.Errorf("no server of PostgreSQL here or in databases has the slot %s", name), 0
	for _, access := range Dialect.Servers(v) {
		if server != Dialect.Types[0] && (access.Entry == nil || access.Entry.Name != server) {
			continue
		}
		slots, err := slotsOf(access)
		at := slices.IndexFunc(slots, func(s slot) bool { return s.Name == name })
		switch {
		case err != nil:
			failure = fmt.Errorf("PostgreSQL cannot be read: %w", err)
		case at < 0:
		case slots[at].Active:
			failure = fmt.Errorf("the slot %s is in use, and a replication stream is never ended", name)
		case step.StartTicks != 0 && step.StartTicks != uint64(slots[at].Restart):
			failure = fmt.Errorf("the slot %s has moved since it was examined, so something still reads it", name)
		default:
			found, s, matches = access, slots[at], matches+1
		}
	}
	if matches > 1 {
		return found, s, fmt.Errorf("several servers have a slot %s; give the one that is meant a name in databases", name)
	}
	if matches == 0 {
		return found, s, failure
	}
	return found, s, nil
}

func slotsOf(access database.Access) ([]slot, error) {
	c, err := connect(access)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.slots()
}

// dropSlot tests the slot in the very statement that drops it.
func dropSlot(access database.Access, s slot) error {
	c, err := connect(access)
	if err != nil {
		return err
	}
	defer c.Close()
	const sql = `select pg_drop_replication_slot(slot_name) from pg_replication_slots
where slot_name = $1 and not active and coalesce(restart_lsn - '0/0', 0) = $2::int8`
	if err := c.change(sql, s.Name, s.Restart); err != nil {
		return err
	}
	left, err := c.slots()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(left, func(other slot) bool { return other.Name == s.Name }) {
		return errors.New("the slot has been used since it was examined")
	}
	// Only a checkpoint frees the files. One that outlasts our time limit goes on, and the next regular one would do as well.
	_ = c.change("checkpoint")
	return nil
}
