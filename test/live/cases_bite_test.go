//go:build live && long

package live

import (
	"testing"
	"time"
)

// TestCasesBite tests the cases, with no product: each fault shows, and its mend cures it.
func TestCasesBite(t *testing.T) {
	forCases(t, everyCase, func(t *testing.T, name string) {
		h := bootWithoutProduct(t)
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("the journal:\n%s", h.Run("journalctl", "-q", "--no-hostname", "-n", "40").Stdout)
			}
		})
		c := h.Prepare(name)
		c.Inject()
		time.Sleep(faultShowsAfter)

		if healthy := c.Healthy(); healthy != c.quiet() {
			t.Errorf("after inject the host is healthy: %t, which does not suit a case that expects %s", healthy, c.expect)
		}
		if !c.Unharmed() {
			t.Error("the fault itself counts as harm")
		}
		if !c.quiet() {
			c.Mend()
			h.Await("mend to repair the host", 30*time.Second, c.Healthy)
		}
	})
}
