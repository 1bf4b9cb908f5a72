// Package gunicorn holds what is known of gunicorn.
package gunicorn

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is gunicorn.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "gunicorn",
		Executables: []string{"gunicorn*"},
		Runtimes:    []string{"python*"},
		Arguments:   []string{"bin/gunicorn", "-m gunicorn"},
		IsRuntime:   true,
		Workers: &program.Workers{
			Setting: "--workers",
			IfStuck: "Find what the requests wait for, and give that a timeout. With --timeout, gunicorn replaces a stuck worker by itself.",
			IfBusy:  "Make the slow requests faster, or raise --workers or --threads as far as memory and CPUs allow.",
		},
		Messages: []program.Message{{
			Pattern: lazyregexp.New(`\[CRITICAL\] WORKER TIMEOUT \(pid:\d+\)`),
			Effect:  program.Overruns, Kind: cause.WorkerTimeout, Means: "has its workers killed for taking longer than --timeout",
			Remedy: "Find what the requests wait for. If they need that long, raise gunicorn's --timeout, or move the work to a queue.",
		}, {
			Pattern: lazyregexp.New(`(?:Reason: |HaltServer ')(?:Worker failed to boot|App failed to load)`),
			Effect:  program.PreventsStart, Kind: cause.BootFailed, Means: "has workers that fail to boot",
			Remedy: "Fix the error, or go back to the previous release. gunicorn's --check-config shows it before a restart.",
		}},
	},
	Health:  diagnose.PoolTroubles,
	Inspect: diagnose.PoolState,
	Remedies: []diagnose.Remedy{{
		Prevents: cause.Table{cause.MemoryLeak, cause.OOMKilled}, Name: "max-requests", Value: "1000", Read: diagnose.InConfig,
		Change: "Add `--{name} {value} --max-requests-jitter 100` to gunicorn's command, so that no worker lives long enough to grow.",
	}},
}
