// Package uwsgi holds what is known of uWSGI.
package uwsgi

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is uWSGI. An emperor runs many applications, each on a listener of its own.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "uWSGI",
		Executables: []string{"uwsgi*", "uWSGI*"},
		IsRuntime:   true,
		Workers: &program.Workers{
			Setting: "processes",
			Reports: []*lazyregexp.Regexp{lazyregexp.New(`uWSGI listen queue of socket .* full`)},
			IfStuck: "Find what the requests wait for, and give that a timeout. With harakiri set, uWSGI replaces a stuck worker by itself.",
			IfBusy:  "Make the slow requests faster, or raise processes or threads. A larger listen only makes the queue longer.",
		},
		Messages: []program.Message{{
			Pattern: lazyregexp.New(`HARAKIRI \[core \d+\] .*|\*\*\* HARAKIRI ON WORKER \d+.*`),
			Effect:  program.Overruns, Kind: cause.WorkerTimeout, Means: "has its workers killed for taking longer than harakiri",
			Remedy: "Find what the requests wait for. If they need that long, raise uWSGI's harakiri, or move the work to a queue.",
		}, {
			Pattern: lazyregexp.New(`\*\*\* no app loaded\.|unable to load app \d+ \(mountpoint|--- no python application found`),
			Effect:  program.PreventsStart, Kind: cause.BootFailed, Means: "could not load its application",
			Remedy: "Fix the error, or go back to the previous release. With need-app set, uWSGI exits and does not serve errors.",
		}},
	},
	Health:  diagnose.PoolTroubles,
	Inspect: diagnose.PoolState,
	Remedies: []diagnose.Remedy{{
		Prevents: cause.Table{cause.WorkersStuck}, Name: "harakiri", Value: "60", Read: diagnose.InConfig,
		Change: "Set `{name} = {value}` in {file}, and restart uWSGI, so that it replaces a worker that is stuck.",
	}, {
		Prevents: cause.Table{cause.MemoryLeak, cause.OOMKilled}, Name: "max-requests", Value: "1000", Read: diagnose.InConfig,
		Change: "Set `{name} = {value}` in {file}, and restart uWSGI, so that it replaces a worker before that has grown.",
	}},
}
