// Package phpfpm holds what is known of PHP's FastCGI Process Manager.
package phpfpm

import (
	"regexp"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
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
		CodeDirs:    []string{"/var/lib/wordpress/wp-content", "/srv/www/wp-content"},
		Config: &survey.ConfigLayout{
			Options:  []string{"--fpm-config", "-y"},
			Defaults: []string{"/etc/php-fpm.conf", "/etc/php/php-fpm.conf", "/usr/local/etc/php-fpm.conf", "/etc/opt/remi/*/php-fpm.conf"},
			Beside:   []string{"php.ini", "conf.d/*.ini", "php.d/*.ini"},
			Includes: []string{"include"},
			Roots:    []string{"--prefix", "-p"},
			Reloaded: regexp.MustCompile(`reloading: execvp`),
		},
		ConfigTest: &program.ConfigTest{
			Args:      []string{"--test"},
			Complaint: regexp.MustCompile(`\] (?:ERROR|ALERT): |^PHP: .* in Unknown on line`),
			Writes:    []string{"error_log", "slowlog", "access.log"},
		},
	},
	Health:  diagnose.PoolTroubles,
	Inspect: diagnose.PoolState,
}
