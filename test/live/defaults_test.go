//go:build live && long

package live

import (
	"fmt"
	"slices"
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

// pagesSince lists the pages about anything but CPU.
func (h *Host) pagesSince(since time.Time) []timedPage {
	h.t.Helper()
	pages := received[timedPage](h)
	for n, line := range strings.Fields(h.Must("cat", "/run/received-at"))[:len(pages)] {
		if err := pages[n].At.UnmarshalText([]byte(line)); err != nil {
			h.t.Fatal(err)
		}
	}
	return slices.DeleteFunc(pages, func(page timedPage) bool { return page.At.Before(since) || page.Category == "cpu" })
}

// firstPage returns the first page of an event since some time.
func (h *Host) firstPage(event string, since time.Time) (timedPage, bool) {
	h.t.Helper()
	for _, page := range h.pagesSince(since) {
		if page.Event == event {
			return page, true
		}
	}
	return timedPage{}, false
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
