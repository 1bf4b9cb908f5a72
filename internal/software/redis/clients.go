package redis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/human"
)

// ClientLimit is a server that turns new clients away.
var ClientLimit = cause.Kind{
	Name:    "client_limit",
	Meaning: "Redis is at or near maxclients. The client that holds most of the connections is named.",
	Fix:     "Restart that client, once others are refused", Never: "Restarting the server",
	Tell: "New clients are refused while the connected ones work, and memory has room.",
	Call: cause.InspectService,
}

// leakedPerProcess is more connections than a process needs if it merely has a few of its own.
const leakedPerProcess = 10

// holder is a unit, a container, a process or another machine, with its connections to the server.
type holder struct {
	name        string
	connections int
	processes   map[int]host.Process
}

// holders lists the server's clients, the one with the most connections first.
func (l *look) holders() (holders []holder, total int) {
	byName, peers := map[string]holder{}, database.Peers(l.Server)
	for _, peer := range peers {
		each, known := byName[peer.Name]
		if !known {
			each = holder{name: peer.Name, processes: map[int]host.Process{}}
		}
		each.connections++
		if peer.Process.PID != 0 {
			each.processes[peer.Process.PID] = peer.Process
		}
		byName[peer.Name] = each
	}
	mostFirst := func(a, b holder) int { return cmp.Or(b.connections-a.connections, cmp.Compare(a.name, b.name)) }
	return slices.SortedFunc(maps.Values(byName), mostFirst), len(peers)
}

func explainClientLimit(l *look) *diagnose.Fault {
	refusing := l.refusedWith(saysNoSlot) || (saysNoSlot.MatchString(l.Client.Complaint) && (l.err != nil || l.info.isNearClientLimit()))
	// A client that already has its connections does not suffer from a full server.
	concerned := l.Trouble == troubleClients || (refusing && l.Trouble == "" && (l.Client.Certain || l.ClientLogs(saysNoSlot)))
	if !concerned {
		return nil
	}
	fault := &diagnose.Fault{
		Kind: ClientLimit, Confidence: incident.High, Summary: l.Label + " is near maxclients",
		Evidence: l.infoEvidence("connected_clients", "maxclients", "rejected_connections"),
		Remedy:   "Have the client close or pool its connections. Set timeout in the server's config, so that it closes idle ones.",
	}
	if refusing {
		fault.Summary = l.Label + " has reached maxclients, and refuses new clients"
		fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: "redis", Text: "ERR max number of clients reached"})
	}
	holders, total := l.holders()
	if len(holders) == 0 {
		return fault
	}
	most, total := holders[0], max(total, int(l.info.number("connected_clients")))
	fault.Summary += fmt.Sprintf(": %s holds %d of its %s", most.name, most.connections, human.Count(total, "connection"))
	if 2*most.connections <= total || len(most.processes) == 0 {
		return fault
	}
	fault.Culprit = most.name
	if refusing && most.connections >= leakedPerProcess*len(most.processes) {
		fault.Process = most.processes[slices.Min(slices.Collect(maps.Keys(most.processes)))]
		fault.Plan = []incident.Step{diagnose.Release(fault.Process)}
	}
	return fault
}

func (i info) isNearClientLimit() bool {
	limit := i.number("maxclients")
	return limit > 0 && 100*i.number("connected_clients") >= nearlyFull*limit
}
