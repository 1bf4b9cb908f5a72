package memcached

import (
	"fmt"
	"net"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// ConnectionsUsedUp is a server that turns new clients away.
var ConnectionsUsedUp = cause.Kind{
	Name:    "cache_connections_used_up",
	Meaning: "memcached has reached its limit of connections, and turns new clients away.",
	Never:   "A restart, which empties the cache",
	Tell:    "New clients are turned away while the connected ones work, and memory has room.",
	Call:    cause.InspectService,
}

const remedy = "Have the clients close or pool their connections. Or raise -c (--conn-limit; /etc/memcached.conf on Debian), " +
	"which counts the server's own descriptors too, and needs a restart that empties the cache."

func explain(server *diagnose.Server) *diagnose.Fault {
	// A client that already has its connections does not suffer from a full server.
	if len(server.Processes) == 0 || !server.Client.Certain && !server.ClientLogs(saysFull) {
		return nil
	}
	before, ok := read(server)
	if !ok {
		return nil
	}
	now := before
	if !before.refused {
		server.Repeat()
		if now, ok = read(server); !ok {
			return nil
		}
	}

	var limit, seen string
	switch rejected := now.figures["rejected_connections"] - before.figures["rejected_connections"]; {
	case now.refused:
		limit, seen = limitIn(server.Command(server.Processes[0])), "ERROR Too many open connections"
	case rejected > 0:
		limit = fmt.Sprintf("-c %d", now.figures["max_connections"])
		seen = fmt.Sprintf("curr_connections %d, max_connections %d; rejected_connections rose by %d to %d",
			now.figures["curr_connections"], now.figures["max_connections"], rejected, now.figures["rejected_connections"])
	default:
		server.RuleOut("%s turns no client away: %d of %d connections are in use",
			server.Label, now.figures["curr_connections"], now.figures["max_connections"])
		return nil
	}

	fault := &diagnose.Fault{
		Kind: ConnectionsUsedUp, Confidence: incident.High, Remedy: remedy,
		Summary:  fmt.Sprintf("%s has used up its connections (%s)", server.Label, limit),
		Evidence: []diagnose.Evidence{{Source: "stats", Text: seen}},
	}
	peers := server.PeersOf(server.Processes[0])
	if most := holders(peers); len(most) > 0 {
		fault.Summary += fmt.Sprintf(": %s of the %d from this machine", most[0], len(peers))
		fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: "sockets", Text: strings.Join(most, ", ")})
	}
	return fault
}

func read(server *diagnose.Server) (got reading, ok bool) {
	ok = server.Talk(func(conn net.Conn) (err error) {
		got, err = ask(conn)
		return err
	})
	return got, ok
}

// limitFlag allows for flags without a value before the c, as in -dc.
var limitFlag = lazyregexp.New(` (?:-[ACFLMSdkrv]*c ?|--conn-limit[= ])(\d+)`)

// limitIn finds the limit on the command line, which is the only place where memcached takes settings.
func limitIn(command []string) string {
	if len(command) == 0 {
		return "-c"
	}
	flags := limitFlag.FindAllStringSubmatch(strings.Join(command, " "), -1)
	if len(flags) == 0 {
		return "-c 1024, the default"
	}
	return "-c " + flags[len(flags)-1][1]
}

// holders describes the three owners with the most connections, the largest first.
func holders(peers []host.Process) (most []string) {
	held := map[string]int{}
	for _, peer := range peers {
		held[diagnose.Owner(peer)]++
	}
	owners := human.LargestFirst(held)
	for _, owner := range owners[:min(len(owners), 3)] {
		most = append(most, fmt.Sprintf("%s holds %d", owner, held[owner]))
	}
	return most
}
