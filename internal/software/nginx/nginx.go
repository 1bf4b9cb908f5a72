// Package nginx holds what is known of nginx.
package nginx

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is nginx, or a server that is built from it.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "nginx",
		Executables: []string{"nginx", "nginx-debug", "openresty", "angie"},
		Units:       []string{"nginx", "openresty", "angie"},
		Images:      []string{"nginx", "nginx-unprivileged", "openresty"},
		Config: &survey.ConfigLayout{
			Options: []string{"-c"},
			Defaults: []string{
				"/etc/nginx/nginx.conf", "/usr/local/nginx/conf/nginx.conf", "/usr/local/openresty/nginx/conf/nginx.conf", "/etc/angie/angie.conf",
			},
			Includes: []string{"include", "load_module"},
			Roots:    []string{"-p"},

			RenewsWorkers: true,
		},
		StockTables: []string{"mime.types", "koi-utf", "koi-win", "win-utf", "fastcgi_params", "scgi_params", "uwsgi_params"},
		Sites:       sites,
		ConfigTest: &program.ConfigTest{
			Args:          []string{"-t"},
			Complaint:     lazyregexp.New(`\[emerg\]`),
			ReloadFailure: lazyregexp.New(`\[emerg\] (\d+)#\d+: `),
			Writes:        []string{"pid", "access_log", "error_log", "*_temp_path", "*_cache_path"},
		},
	},
	Explain:  explain,
	Health:   health,
	Inspect:  inspect,
	Remedies: remedies,
	Gauges:   []diagnose.Gauge{connectionGauge},
}
