// Package caddy holds what is known of Caddy.
package caddy

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is Caddy.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "Caddy",
		Executables: []string{"caddy"},
		Units:       []string{"caddy"},
		Images:      []string{"caddy"},
		Config: &survey.ConfigLayout{
			Reloaded: lazyregexp.New(`load complete`),
			Options:  []string{"--config", "-config", "-c"},
			Defaults: []string{"Caddyfile"},
			Includes: []string{"import"},
		},
		Sites:      sites,
		AdminPorts: []uint16{2019},
		ConfigTest: &program.ConfigTest{
			Args: []string{"validate"},
			// With --resume, Caddy does not start from its file. The test refuses that flag, and so gives no verdict.
			Drop:        []string{"run", "start", "--environ", "--watch"},
			DropOptions: []string{"--pidfile", "--pingback"},
			Complaint:   lazyregexp.New(`^(?:Error|validate): `),
		},
	},
	Health: func(server *diagnose.Server) ([]diagnose.Trouble, error) {
		return upstreamFailures.Troubles(server), nil
	},
	Inspect: diagnose.SiteLines,
}

var upstreamFailures = diagnose.UpstreamFailures{
	Any:     lazyregexp.New(`"logger":"http\.(?:log\.error|handlers\.reverse_proxy)`),
	OfCheck: lazyregexp.New(`health_checker\.active","msg":"(?:HTTP request failed|unexpected status|status code out|response body failed)`),
}
