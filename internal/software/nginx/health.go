package nginx

import (
	"fmt"
	"time"

	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	upstreamFailures = diagnose.UpstreamFailures{Any: lazyregexp.New(`(?:connect\(\).* failed|upstream timed out).*, upstream: "`)}
	// The milder "are not enough, reusing connections" only closes idle ones.
	outOfConnections = lazyregexp.New(`\[alert\].* worker_connections are not enough`)
)

const (
	limitTrouble = "connections"
	limitRemedy  = "Raise worker_connections, and worker_rlimit_nofile with it. Each proxied request takes two connections."
)

func health(server *diagnose.Server) ([]diagnose.Trouble, error) {
	measureConnections(server)
	troubles := upstreamFailures.Troubles(server)
	if len(server.NewLines(outOfConnections)) > 0 {
		troubles = append(troubles, diagnose.Trouble{Name: limitTrouble, Text: atLimit(server), Lasting: server.Config.PollInterval.Duration()})
	}
	return troubles, nil
}

func explain(server *diagnose.Server) *diagnose.Fault {
	if server.Trouble != "" && server.Trouble != limitTrouble {
		return nil
	}
	lines := server.NewLines(outOfConnections)
	if len(lines) == 0 {
		return nil
	}
	// A probe was repeated a moment ago, so an older line is not about it.
	last := lines[len(lines)-1]
	if server.Trouble == "" && (!server.Client.Certain || server.Now().Sub(last.At) > 10*time.Second) {
		return nil
	}
	return &diagnose.Fault{
		Kind: cause.ConnectionLimit, Confidence: incident.High, Summary: atLimit(server), Remedy: limitRemedy,
		Evidence: []diagnose.Evidence{diagnose.EvidenceOf(last)},
	}
}

func atLimit(server *diagnose.Server) string {
	return fmt.Sprintf("%s drops connections, since a worker has as many as it may (%s)", server.Label, connectionLimit(server))
}

func connectionLimit(server *diagnose.Server) web.Limit {
	const setting = "worker_connections"
	return parse(server.ConfigSource(server.Survey())).Last("events").Block.Last(setting).Limit(setting, "512")
}

func inspect(server *diagnose.Server) []string {
	return append([]string{connectionLimit(server).String()}, diagnose.SiteLines(server)...)
}
