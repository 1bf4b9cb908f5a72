// Package redis holds what is known of Redis and Valkey.
package redis

import (
	"hermes-sre/internal/config"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

var failedCommands = []program.Rejection{{
	Pattern: lazyregexp.New(`WRONGTYPE Operation against a key`),
	Means:   "a key in Redis holds another type than its command needs",
	Remedy: "Check the key that the failing code uses with TYPE, and find the job or the release that wrote it. " +
		"Then RENAME it, which keeps its data. A restart or a rollback leaves the key as it is.",
}}

// Program is Redis, or a server that was forked from it.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "Redis",
		Executables: []string{"redis-server", "valkey-server", "keydb-server"},
		Units:       []string{"redis", "redis@*", "redis-server", "redis-server@*", "valkey", "valkey@*", "valkey-server", "valkey-server@*"},
		Images:      []string{"redis", "redis-stack*", "valkey", "valkey-bundle", "keydb"},
		Clients:     []string{"valkey", "jedis", "lettuce"},
		Holds:       program.Data,
		DataDirs:    []string{"/var/lib/redis", "/var/lib/valkey"},
		DataMarkers: []string{"appendonlydir", "appendonly.aof"},
		Config:      &survey.ConfigLayout{Argument: true, Ending: ".conf", Includes: []string{"include", "aclfile"}},
		Greet:       greet,
		Refusals:    saysRefused,
		Rejections:  failedCommands,
		Ports:       []uint16{6379},
	},
	Settings: func() config.Section { return &Settings{} },
	Listed:   listed,
	Explain:  explain,
	Health:   health,
	Inspect:  inspect,
	Causes:   cause.Table{CacheFull, CacheEvicting, CannotSave, SlowCommand, Paused, ClientLimit},
	Remedies: remedies,
	Gauges:   []diagnose.Gauge{memoryGauge, clientGauge},
	Actions:  []remediate.Action{Flush},
}

// A server that wants a password answers PING with an error, which shows as well that it is alive.
var greet = program.GreetWith("PING\r\n")
