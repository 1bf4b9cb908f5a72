//go:build live && long

package live

import (
	"fmt"
	"strings"
	"time"
)

// pagePort is outside the range from which the cases' ports are drawn.
const pagePort = 19999

// installAtTheDefaults starts the service with no test timing, and pages a receiver of its own.
// CPU is left out because a guest shares this machine's.
func (h *Host) installAtTheDefaults(settings string) {
	h.t.Helper()
	h.startReceiverOn(pagePort)
	h.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/\n", pagePort), 0o600)
	for _, setting := range []string{"auto_remediate: true", "cpu_threshold: 100"} {
		if key, _, _ := strings.Cut(setting, " "); !strings.Contains(settings, key) {
			settings += "\n" + setting
		}
	}
	h.WriteFile(ConfigPath, settings+"\n", 0o644)
	h.InstallService()
}

// timedPage is a page, with the time at which the receiver had it.
type timedPage struct {
	Event, Incident, Category, Title string
	At                               time.Time
}

// findPage returns the first wanted page since some time.
func (h *Host) findPage(since time.Time, wanted func(timedPage) bool) (timedPage, bool) {
	h.t.Helper()
	pages := received[timedPage](h)
	for n, line := range strings.Fields(h.Must("cat", "/run/received-at"))[:len(pages)] {
		page := pages[n]
		if err := page.At.UnmarshalText([]byte(line)); err != nil {
			h.t.Fatal(err)
		}
		if !page.At.Before(since) && wanted(page) {
			return page, true
		}
	}
	return timedPage{}, false
}

// firstPage returns the first page of an event since some time, about anything but CPU.
func (h *Host) firstPage(event string, since time.Time) (timedPage, bool) {
	h.t.Helper()
	return h.findPage(since, func(page timedPage) bool { return page.Event == event && page.Category != "cpu" })
}

// within asks every few seconds until the condition holds, and reports whether it did in time.
func within(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(3 * time.Second) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
