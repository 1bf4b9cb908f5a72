package redis

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
)

// Paused is a server that holds back its clients on somebody's order.
var Paused = cause.Kind{
	Name:    "clients_paused",
	Meaning: "Redis holds back every command, as CLIENT PAUSE has told it to.",
	Never:   "A restart, since a failover may be under way",
	Tell:    "Redis is idle and accepts connections, but answers no command. A slow command takes a whole CPU.",
	Call:    cause.InspectService,
}

// explainPause tells a paused server from a hung one. It holds back even PING, but rejects an unknown command at once.
func explainPause(l *look) *diagnose.Fault {
	// The second reading rules out a server that was only stalled for a moment.
	if !l.timedOut() || l.talk(sendUnknownCommand) != nil || !l.read(false).timedOut() {
		return nil
	}
	return &diagnose.Fault{
		Kind: Paused, Confidence: incident.High,
		Summary:  l.Label + " is not hung: its clients are blocked by CLIENT PAUSE",
		Evidence: []diagnose.Evidence{{Source: "redis", Text: "it rejects an unknown command at once, and holds back all others"}},
		Remedy:   "The pause ends at its timeout. Find the failover or the script that asked for it, and give it a short timeout and the mode WRITE.",
	}
}

var sendUnknownCommand = program.GreetWith("*1\r\n$10\r\nHERMES-SRE\r\n")
