// Package notifytest keeps tests that run the watchdog away from the services of whoever runs them.
package notifytest

import (
	"os"

	"hermes-sre/internal/text/lazyregexp"
)

var sending = lazyregexp.New(`^(SLACK|DISCORD|TEAMS|PAGERDUTY|TELEGRAM|FEISHU|NTFY|SMTP|EMAIL|GENERIC|ALERTMANAGER|HERMES|ANTHROPIC)_\w+`)

// Isolate removes every variable that would send a real page, and hides the user's Hermes, with its hosts. It is for TestMain.
func Isolate() {
	for _, variable := range os.Environ() {
		if name := sending.FindString(variable); name != "" {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("HERMES_HOME", "/nonexistent")
}
