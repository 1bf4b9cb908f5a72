// Package phpfpm holds what is known of PHP's FastCGI Process Manager.
package phpfpm

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is php-fpm.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "php-fpm",
		Executables: []string{"php-fpm*", "php[0-9]*-fpm"},
		Units:       []string{"php-fpm", "php*-fpm"},
		Runs:        program.Pools,
		Workers:     workers,
		Messages:    messages,
		Extension:   extensionIn,
		ProjectFile: "composer.json",
		CodeDirs:    []string{"/var/lib/wordpress/wp-content", "/srv/www/wp-content", "/etc/wordpress"},
		Config: &survey.ConfigLayout{
			Options:  []string{"--fpm-config", "-y"},
			Defaults: []string{"/etc/php-fpm.conf", "/etc/php/php-fpm.conf", "/usr/local/etc/php-fpm.conf", "/etc/opt/remi/*/php-fpm.conf"},
			Beside:   []string{"php.ini", "conf.d/*.ini", "php.d/*.ini"},
			Includes: []string{"include"},
			Roots:    []string{"--prefix", "-p"},
			Reloaded: lazyregexp.New(`reloading: execvp`),
		},
		ConfigTest: &program.ConfigTest{
			Args:      []string{"--test"},
			Complaint: lazyregexp.New(`\] (?:ERROR|ALERT): |^PHP: .* in Unknown on line`),
			Writes:    []string{"error_log", "slowlog", "access.log"},
		},
	},
	Health:   diagnose.PoolTroubles,
	Inspect:  diagnose.PoolState,
	Remedies: remedies,
}

const inPool = "Set `{name} = {value}` in {file}, and reload php-fpm"

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{cause.WorkersStuck, cause.WaitingOnDependency},
	Name:     "request_terminate_timeout", Value: "60s", Read: diagnose.InConfig,
	Change: inPool + ", so that it ends a request that is stuck.",
}, {
	Prevents: cause.Table{cause.WorkersBusy}, Name: "pm.max_children", Value: "20", Raise: true, Read: diagnose.InConfig,
	Change: inPool + ", if that many workers fit in memory.",
}, {
	Prevents: cause.Table{cause.MemoryLeak, cause.OOMKilled}, Name: "pm.max_requests", Value: "500", Read: diagnose.InConfig,
	Change: inPool + ", so that it replaces a worker before that has grown.",
}}
