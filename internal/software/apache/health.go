package apache

import (
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

var workers = &program.Workers{
	Setting: "MaxRequestWorkers",
	// A process of a threaded MPM has two threads that serve no requests.
	ThreadsOf: func(process host.Process) int { return max(process.Threads-2, 1) },
	Reports:   []*lazyregexp.Regexp{lazyregexp.New(`server reached MaxRequestWorkers|scoreboard is full`)},
	IfStuck:   "Find out what those requests wait for, and bound it with Timeout, ProxyTimeout or RequestReadTimeout.",
	IfBusy:    "Raise MaxRequestWorkers if there is memory for more, or make the slowest requests quicker.",
}

// These are a connection that failed, and an answer that did not come.
var upstreamFailures = diagnose.UpstreamFailures{Any: lazyregexp.New(`\bAH0(?:0957|1102|0898|2454): `)}

func health(server *diagnose.Server) ([]diagnose.Trouble, error) {
	troubles, err := diagnose.PoolTroubles(server)
	return append(troubles, upstreamFailures.Troubles(server)...), err
}

func inspect(server *diagnose.Server) []string {
	return append(diagnose.PoolState(server), diagnose.SiteLines(server)...)
}
