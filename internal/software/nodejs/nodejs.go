// Package nodejs holds what is known of Node.js.
package nodejs

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

const unblock = "Find the synchronous call or the loop with `node --cpu-prof` or --inspect, and move long work to worker_threads."

// Program is Node.js.
var Program = &software.Program{
	Facts: program.Facts{
		Name: "Node.js",
		// PM2 and Next.js give the process a title, and since version 24 Node.js names its main thread.
		Executables: []string{"node", "nodejs", "node *", "next-server*", "MainThread", "node-MainThread"},
		IsRuntime:   true,
		Workers:     &program.Workers{Setting: "its number of instances", EventLoop: true, IfStuck: unblock, IfBusy: unblock},
		Messages: []program.Message{{
			Pattern: lazyregexp.New(`FATAL ERROR: .*Allocation failed - JavaScript heap out of memory`),
			Effect:  program.Exhausts, Kind: cause.RuntimeExhausted, Means: "has reached the heap limit of Node.js",
			Remedy: "Find the leak with --heapsnapshot-near-heap-limit=1. If it needs that much, raise --max-old-space-size.",
		}},
	},
	Health:  diagnose.PoolTroubles,
	Inspect: diagnose.PoolState,
}
