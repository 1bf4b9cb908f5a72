package redis

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/human"
)

const (
	flushKey     = "flush_caches"
	flushTimeout = 2 * time.Second
	// fairShare is the share of the keys, in percent, below which emptying a database would free too little.
	fairShare = 10
)

// Flush empties one database of a server.
var Flush = remediate.Action{
	Name:    "flush_cache",
	Allow:   config.List{Key: flushKey, Rules: []config.Rule{isDatabase}},
	Permits: "may delete every key in the caches",
	Doc:     remediate.Doc{Target: "`address/database`", Does: "`FLUSHDB ASYNC`"},
	Resolve: resolveDatabase,
	Prepare: prepareFlush,
}

func isDatabase(entry string) string {
	if _, ok := parseDatabase(entry); !ok {
		return "must hold an exact address and database, such as 127.0.0.1:6379/0"
	}
	return ""
}

func resolveDatabase(_ *remediate.View, step incident.Step) remediate.Target {
	if _, ok := parseDatabase(step.Target); !ok {
		return remediate.Unresolved(step, "the target must be an address and a database, such as 127.0.0.1:6379/0")
	}
	return remediate.Target{
		Step: step, Caution: " only if every key in it may be lost", CoveredBy: func(entry string) bool { return entry == step.Target },
	}
}

func prepareFlush(v *remediate.View, step incident.Step) remediate.Task {
	target, _ := parseDatabase(step.Target)
	endpoint := endpointOf(target.address)
	server := client{Access: accessTo(v.Config, endpoint), files: v.Machine}
	var state info
	err := v.Talk(endpoint, flushTimeout, func(conn net.Conn) (err error) {
		state, err = server.info(conn)
		return err
	})
	switch {
	case err != nil:
		return remediate.Refuse(step, "%s cannot be read: %v", target.address, err)
	case state.keys[target.number] == 0:
		return remediate.Refuse(step, "%s is empty already", step.Target)
	}
	flush := func(ctx context.Context) error {
		return survey.Talk(ctx, v.Machine, endpoint, flushTimeout, func(conn net.Conn) error { return server.flush(conn, target.number) })
	}
	keys := human.Count(state.keys[target.number], "key")
	return remediate.Task{Step: step}.Does(flush, "deleted "+keys,
		"delete all %s of database %d at %s, for good", keys, target.number, target.address)
}

// flushPlan picks one of the large databases. A server that nobody has called a cache is not offered for a flush.
func flushPlan(server *diagnose.Server, state info) []incident.Step {
	caches := slices.DeleteFunc(flushable(server.Config), func(d keyspace) bool { return endpointOf(d.address) != server.Address })
	total := state.allKeys()
	if len(caches) == 0 || total == 0 {
		return nil
	}
	var steps []incident.Step
	for _, number := range human.LargestFirst(state.keys) {
		if 100*state.keys[number] >= fairShare*total {
			steps = append(steps, incident.Step{Action: Flush.Name, Target: fmt.Sprintf("%s/%d", caches[0].address, number)})
		}
	}
	return server.Mildest(steps...)
}
