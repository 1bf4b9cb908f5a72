package database

import (
	"hermes-sre/internal/config"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software"
)

// The faults that sessions cause.
var (
	LockQueue = cause.Kind{
		Name:    "lock_queue",
		Meaning: "Statements in a database wait for a lock. The session that holds it is named, with its client.",
		Fix:     "`cancel_query` for a statement that holds up the others while it waits, or else `end_session` for an idle holder",
		Never:   "A restart of the server or of the applications that wait",
		Tell:    "The server answers a new session at once, and lists statements that wait for a lock. A hung one greets nobody.",
		Call:    cause.InspectService,
	}
	ConnectionsUsedUp = cause.Kind{
		Name:    "connections_used_up",
		Meaning: "A database or its pooler has no connection left, or nearly none. The client that holds the most is named.",
		Fix:     "Restart that client, if it leaks connections or transactions and others are refused or kept waiting",
		Never:   "A restart of the server, or of a client whose pool is only large",
		Tell:    "New clients are refused while the connected ones work. If most sessions wait for a lock, that is the cause instead.",
		Call:    cause.InspectService,
	}
	LongQuery = cause.Kind{
		Name:    "long_query",
		Meaning: "A long statement takes the CPU, or keeps its client waiting. It is named, with that client.",
		Never:   "A restart of the server, or cancelling the statement",
		Tell:    "The statement is active, and waits for no lock. In a lock queue, the sessions do nothing.",
		Call:    cause.InspectService,
	}
)

// Shared holds the setting, the causes and the fixes that the servers of some dialects have in common.
func Shared(dialects ...*Dialect) *software.Program {
	return &software.Program{
		Facts:    program.Facts{Name: "SQL databases"},
		Settings: func() config.Section { return &Settings{} },
		Causes:   cause.Table{LockQueue, ConnectionsUsedUp, LongQuery},
		Gauges:   []diagnose.Gauge{connectionsInUse, idleTransaction},
		Actions:  []remediate.Action{cancelQuery.action(dialects), endSession.action(dialects)},
	}
}
