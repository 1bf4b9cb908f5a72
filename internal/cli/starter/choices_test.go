package starter_test

import (
	"slices"
	"testing"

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
