package starter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hermes-sre/internal/cli/starter"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/software/all"
)

func settingsOf(t *testing.T, text string) *config.Config {
	t.Helper()
	settings, _, err := all.Schema().Parse("config.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return settings
}

func TestChoicesKeepTheOwnersConfig(t *testing.T) {
	chat := starter.Choices{Chat: "slack:#ops"}
	nginx := starter.Entry{Key: "restart_services", Target: "nginx"}
	allow := starter.Choices{Allow: []starter.Entry{nginx, nginx, {Key: "cancel_queries", Target: "postgresql/*"}}}
	for _, c := range []struct {
		choices       starter.Choices
		before, after string
	}{
		{starter.Choices{}, "# Ours.", "# Ours."},
		{chat, "# Ours.\n", "# Ours.\nnotify:\n  - {type: hermes, to: 'slack:#ops'}\n"},
		{chat, "notify: discord\r\n", "notify:\r\n  - discord\r\n  - {type: hermes, to: 'slack:#ops'}\r\n"},
		{chat, "notify: {type: hermes, to: telegram}\n", "notify: {type: hermes, to: 'slack:#ops'}\n"},
		{chat, "notify: [{type: hermes, name: team, to: 'slack:#ops'}]\n", "notify: [{type: hermes, name: team, to: 'slack:#ops'}]\n"},
		{
			chat, "notify:\n  - slack\n  - type: hermes\n    to: telegram # mine\n    severities: [P0]\n\n# End.\n",
			"notify:\n  - slack\n  - type: hermes\n    to: slack:#ops # mine\n    severities: [P0]\n\n# End.\n",
		},
		{allow, "", "remediation_allowlist:\n  restart_services: [nginx]\n  cancel_queries: [postgresql/*]\n"},
		{
			allow, "remediation_allowlist:\n  restart_services:\n    - shop # ours\n  cancel_queries: postgresql/*\n",
			"remediation_allowlist:\n  restart_services:\n    - shop # ours\n    - nginx\n  cancel_queries: postgresql/*\n",
		},
		{starter.Choices{HermesHome: "/srv/h"}, "hermes:\n  user: ops # not root\n", "hermes:\n  user: ops # not root\n  home: /srv/h\n"},
	} {
		add := func(text string) string { return hosttest.Must(c.choices.AddTo(text, settingsOf(t, text)))(t) }
		if got := add(c.before); got != c.after || add(got) != got {
			t.Errorf("%s\nbecame\n%s\nand then\n%s", c.before, got, add(got))
		}
	}
}

func TestOffersAreForWhatIsWatchedAndNotYetAllowed(t *testing.T) {
	m := sim.NewShop()
	for text, want := range map[string][]string{
		"":                                   {"gateway", "nginx", "redis-server"},
		"watched_services: [nginx, gateway]": {"gateway", "nginx"},
		"remediation_allowlist: {restart_services: [redis-*, nginx.service]}": {"gateway"},
	} {
		settings := settingsOf(t, text)
		var got []string
		for _, offer := range starter.Look(t.Context(), m, m, all.Programs.Facts(), *settings).Offers(all.Actions(), settings) {
			if offer.Key == "restart_services" {
				got = append(got, offer.Target)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %q, got %q", text, got)
		}
	}
}

func TestAConfigIsKeptWholeOrRefusedHoweverItWasSaved(t *testing.T) {
	const text, added = "# Caf\u00e9\napprove_in_chat: false", "notify:\n  - {type: hermes, to: telegram}\n"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := hosttest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))(t)
	for name, c := range map[string]struct{ before, after string }{
		"no final newline": {text, text + "\n" + added},
		"Windows":          {"\ufeff" + crlf(text), "\ufeff" + crlf(text+"\n"+added)},
		"UTF-16":           {before: utf16},
		"Latin-1":          {before: strings.Replace(text, "\u00e9", "\xe9", 1)},
	} {
		settings := settingsOf(t, c.before)
		// Setup lets a chat approve only if the owner has not decided that.
		if !settings.Mentions("approve_in_chat") || settings.Mentions("notify") {
			t.Errorf("%s: the settings that it has are not told from those that it lacks", name)
		}
		got, err := starter.Choices{Chat: "telegram"}.AddTo(c.before, settings)
		if got != c.after || (got == "" && !strings.Contains(fmt.Sprint(err), "save it as UTF-8")) {
			t.Errorf("%s became %q, with the error %v", name, got, err)
		}
	}
}
