// Package sshd holds what is known of OpenSSH's server.
package sshd

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is OpenSSH's sshd.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "sshd",
		Executables: []string{"sshd"},
		Units:       []string{"ssh", "sshd"},
		Config: &survey.ConfigLayout{
			Options:  []string{"-f"},
			Defaults: []string{"/etc/ssh/sshd_config"},
			Includes: []string{"Include"},
		},
		ConfigTest: &program.ConfigTest{
			Args:      []string{"-t"},
			Complaint: lazyregexp.New(`\bline \d+: |: No such file or directory$`),
			Warning:   lazyregexp.New(`(?i)(?:deprecated|unsupported) option "?\w+"?$`),
		},
	},
}
