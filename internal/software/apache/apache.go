// Package apache holds what is known of the Apache HTTP Server.
package apache

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is Apache's httpd.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "Apache",
		Executables: []string{"apache2", "httpd", "httpd-prefork", "httpd-worker", "httpd-event"},
		Units:       []string{"apache2", "apache2@*", "httpd", "httpd@*"},
		Images:      []string{"httpd"},
		Config: &survey.ConfigLayout{
			Options: []string{"-f"},
			Defaults: []string{
				"${APACHE_CONFDIR}/apache2.conf", "/etc/apache2/apache2.conf", "/etc/apache2/httpd.conf",
				"/etc/httpd/conf/httpd.conf", "/usr/local/apache2/conf/httpd.conf",
			},
			Beside:   []string{"envvars"},
			Includes: []string{"Include", "IncludeOptional", "LoadModule", "LoadFile"},
			Roots:    []string{"-d", "ServerRoot"},
			Reloaded: lazyregexp.New(`resuming normal operations`),
		},
		StockTables: []string{"mime.conf", "autoindex.conf"},
		Workers:     workers,
		Sites:       sites,
		ConfigTest: &program.ConfigTest{
			Launchers:   []string{"apachectl", "apache2ctl"},
			Args:        []string{"-t"},
			Drop:        []string{"start"},
			DropOptions: []string{"-k"},
			Complaint:   lazyregexp.New(`Syntax error|Configuration error|Could not open configuration|:(?:emerg|crit)\]`),
		},
	},
	Health:   health,
	Inspect:  inspect,
	Remedies: remedies,
}

const inConfig = "Set `{name} {value}` in {file}, and reload Apache"

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{cause.WorkersStuck}, Name: "Timeout", Value: "60", Accepts: diagnose.AtMost(60), Read: diagnose.InConfig,
	Change: inConfig + ", so that it gives up on a request that is stuck.",
}, {
	Prevents: cause.Table{cause.WorkersBusy}, Name: "MaxRequestWorkers", Value: "800", Raise: true, Read: diagnose.InConfig,
	Change: inConfig + ", if that many workers fit in memory. Beyond `ServerLimit`, raise that too, and restart it.",
}, {
	Prevents: cause.Table{cause.MemoryLeak, cause.OOMKilled}, Name: "MaxConnectionsPerChild", Value: "10000", Read: diagnose.InConfig,
	Change: inConfig + ", so that it replaces a process before that has grown.",
}}
