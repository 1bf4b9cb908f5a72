package cli_test

import "testing"

// The rest of setup needs a real host, and is in the live tests.
func TestSetupNamesAMistakeInItsFlags(t *testing.T) {
	s := newShell(t, "")
	for flags, want := range map[string]string{
		"--allow nginx":                  "restart_services=nginx",
		"--allow restart_service=nginx":  `did you mean "restart_services"`,
		"--allow restart_services=a,":    "empty entry",
		"--allow clean_log_dirs=var/log": "absolute path",
		"--deliver origin":               "one chat",
		"--deliver telegram,slack":       "one chat",
		"--briefing 8am":                 "08:00",
		"--hermes-user=":                 "is empty",
		"--hermes-home .hermes":          "absolute path",
		"--no-hermes --deliver telegram": "no-hermes",
	} {
		s.run(2, "setup "+flags, want)
	}
}
