package hermes_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGoingOnCallKeepsWhatIsSetUp(t *testing.T) {
	const jobs = `{"jobs": [
		{"id": "1", "name": "sre-hourly", "script": "sre-hourly.sh", "schedule_display": "every 10m", "deliver": "slack:#ops"},
		{"id": "2", "name": "sre-briefing", "script": "sre-briefing.sh", "schedule_display": "30 6 * * *", "deliver": "slack:#ops"}]}`
	const oneHome, twoHomes = "TELEGRAM_HOME_CHANNEL=1\n", "TELEGRAM_HOME_CHANNEL=1\nSLACK_HOME_CHANNEL=2\n"
	for name, c := range map[string]struct{ jobs, variables, deliver, pagedTo, chat, changes string }{
		"the only home channel": {"{}", oneHome, "", "", "telegram", "(every 60m, delivered to telegram) (0 8 * * *, delivered to telegram)"},
		"two home channels":     {"{}", twoHomes, "", "", "", "(every 60m, delivered to origin) (0 8 * * *, delivered to origin)"},
		"the chat of the pages": {"{}", oneHome, "", "ntfy:a", "ntfy:a", "(every 60m, delivered to ntfy:a) (0 8 * * *, delivered to ntfy:a)"},
		"the chat of the jobs":  {jobs, oneHome, "", "", "slack:#ops", ""},
		"jobs that go apart":    {jobs, oneHome, "", "telegram", "telegram", ""},
		"a move":                {jobs, oneHome, "ntfy", "slack", "ntfy", "(every 10m, delivered to ntfy) (30 6 * * *, delivered to ntfy)"},
	} {
		h, wanted := newHome(t, ""), setup()
		h.write("cron/jobs.json", c.jobs)
		h.write(".env", c.variables)
		if err := os.WriteFile(filepath.Join(os.Getenv("PATH"), "hermes"), nil, 0o700); err != nil {
			t.Fatal(err)
		}
		wanted.Deliver = c.deliver
		result, chat, err := h.GoOnCall(t.Context(), wanted, c.pagedTo, true)
		var changes []string
		for _, step := range result.Steps {
			if _, detail, found := strings.Cut(step.What, " ("); found {
				changes = append(changes, "("+detail)
			}
		}
		if got := strings.Join(changes, " "); err != nil || chat != c.chat || got != c.changes {
			t.Errorf("%s: got %q, %q and %v", name, chat, got, err)
		}
	}
}
