// Package haproxy holds what is known of HAProxy.
package haproxy

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is HAProxy.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "HAProxy",
		Executables: []string{"haproxy"},
		Units:       []string{"haproxy"},
		Images:      []string{"haproxy"},
		Config: &survey.ConfigLayout{
			Options:  []string{"-f"},
			Defaults: []string{"/etc/haproxy/haproxy.cfg"},
			Includes: []string{"lua-load", "lua-load-per-thread"},
			Roots:    []string{"-C"},
			Ending:   ".cfg",

			RenewsWorkers: true,
		},
		Sites: sites,
		ConfigTest: &program.ConfigTest{
			Args:          []string{"-c"},
			Drop:          []string{"-q"},
			Complaint:     lazyregexp.New(`^\[ALERT\]`),
			ReloadFailure: lazyregexp.New(`\[ALERT\][\s\d/]+\((\d+)\) : `),
		},
	},
	Explain:  explain,
	Health:   health,
	Remedies: remedies,
	Gauges:   []diagnose.Gauge{connectionGauge},
	Inspect:  inspect,
}
