//go:build live

package live

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

// inventory lists what a read-only look must not add to or take from. Sizes are left out, as services keep writing.
const inventory = `
find /etc /opt /root /run/hermes-sre /srv /usr/local /var/lib /var/log -path /var/log/journal -prune -o -print 2>/dev/null || true
nft --stateless list ruleset`

// TestCheckAlone gives `check` one look at each case, with no watchdog and no history.
func TestCheckAlone(t *testing.T) {
	showsInOneLook := func(f caseFile) bool { return !f.has(traitNeedsHistory) }
	forCases(t, showsInOneLook, func(t *testing.T, name string) {
		h := Boot(t)
		c := h.Prepare(name)
		h.Configure(c.Config)
		c.Inject()
		time.Sleep(faultShowsAfter)

		before := strings.Split(h.Shell(inventory), "\n")
		found := c.relevant(checkOnce(t, h))
		after := strings.Split(h.Shell(inventory), "\n")

		switch {
		case c.quiet() && len(found) > 0:
			t.Error("false alarm")
		case !c.quiet() && len(found) == 0:
			t.Error("missed")
		case !c.quiet():
			c.assertCause(t, found)
		}
		if added, removed := without(after, before), without(before, after); len(added)+len(removed) > 0 {
			t.Errorf("check added %q and removed %q", added, removed)
		}
		if !c.Unharmed() || c.Healthy() != c.quiet() {
			t.Error("check changed the state of the host")
		}
	})
}

// checkOnce returns the findings of a report that has the documented shape and exit code.
func checkOnce(t *testing.T, h *Host) []Incident {
	t.Helper()
	result := h.Run("hermes-sre", "check", "--json", "--config", ConfigPath)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("check exited %d:\n%s%s", result.Code, result.Stdout, result.Stderr)
		}
	})
	var report struct {
		Host     string          `json:"host"`
		Status   string          `json:"status"`
		Findings []Incident      `json:"findings"`
		Blind    json.RawMessage `json:"blind"`
	}
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("check printed no report: %v", err)
	}
	hostname := strings.TrimSpace(h.Must("hostname"))
	if report.Host != hostname || report.Status == "" || report.Findings == nil || report.Blind == nil {
		t.Errorf("want a report with host %q, status, findings and blind", hostname)
	}
	if want := min(len(report.Findings), 1); result.Code != want {
		t.Errorf("exit code %d with %d findings, want %d", result.Code, len(report.Findings), want)
	}
	return report.Findings
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
