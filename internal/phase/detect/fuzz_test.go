package detect

import (
	"strings"
	"testing"
	"unicode/utf8"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/text/redact"
)

// Whatever a plugin prints, it has one of the four statuses, and shows no part of the password that it was given.
func FuzzPluginOutput(f *testing.F) {
	f.Add("CRITICAL - \x1b[31m§ refused | time=1s\nmore\n| a=1", uint8(2))
	f.Add("a"+strings.Repeat(" ", maxCheckOutput-10)+"§", uint8(127))
	const password = "Wv7qLm2Xc9Rt"
	check := config.Check{Command: []string{"/usr/bin/check_shop", "--password", password}}
	f.Fuzz(func(t *testing.T, printed string, status uint8) {
		if strings.Contains(redact.Printable(printed), password[:4]) {
			return
		}
		got := readCheck(check, host.Output{Status: int(status), Stdout: []byte(strings.ReplaceAll(printed, "§", password))}, nil)
		if got.Status < CheckOK || got.Status > CheckUnknown || (got.Status == CheckOK) != (status == 0) {
			t.Errorf("the status is %d", got.Status)
		}
		shown := got.Says + got.Details
		if got.Says == "" || strings.Contains(got.Says, "\n") || utf8.RuneCountInString(got.Details) > maxCheckOutput ||
			redact.Printable(shown) != shown || strings.Contains(shown, password[:4]) {
			t.Errorf("it shows %q and %q", got.Says, got.Details)
		}
	})
}
