package setup

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"hermes-sre/internal/cli/starter"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/host/hosttest"
)

func typing(text string) Terminal {
	return Terminal{In: bufio.NewReader(strings.NewReader(text)), Out: io.Discard}
}

func TestOnlyWhatIsTypedIsChosen(t *testing.T) {
	var offers []starter.Offer
	for _, target := range []string{"a", "b", "c", "d"} {
		offers = append(offers, starter.Offer{Entry: starter.Entry{Target: target}})
	}
	for typed, want := range map[string]string{
		"": "", "\n": "", "None\n": "", "ALL\r\n": "abcd", " 1, 3-4 \n": "acd", "1 5\n2\n": "b", "y\n": "", "0\n3-2\n-1\n1-\n": "",
	} {
		got := ""
		for _, entry := range hosttest.Must(typing(typed).Choose(t.Context(), offers))(t) {
			got += entry.Target
		}
		if got != want {
			t.Errorf("%q chose %q", typed, got)
		}
	}
}

func TestOnlyAYesIsAgreement(t *testing.T) {
	for typed, want := range map[string]bool{"": false, "\n": false, "yes, but\n": false, "Y\n": true, "yes\n": true} {
		if got := hosttest.Must(typing(typed).Confirm(t.Context()))(t); got != want {
			t.Errorf("%q gave %t", typed, got)
		}
	}
}

func TestTheAccountsWordsCannotSteerRootsTerminal(t *testing.T) {
	const hostile = "a\x1b[2Jb\nc"
	answer := reply{Chat: "telegram:\x1b[2J", Error: hostile, Result: hermes.Result{
		Home: hostile, Steps: []hermes.Step{{Change: hostile, What: hostile}}, Warnings: []string{hostile}, Backups: []string{hostile},
	}}
	answer.clean()
	step, result := answer.Result.Steps[0], answer.Result
	text := answer.Chat + answer.Error + result.Home + string(step.Change) + step.What + result.Warnings[0] + result.Backups[0]
	if strings.ContainsAny(text, "\x1b\n") {
		t.Errorf("got %q", text)
	}
}
