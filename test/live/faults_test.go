//go:build live

package live

import (
	"slices"
	"testing"
	"time"
)

func TestFaults(t *testing.T) {
	forCases(t, everyCase, func(t *testing.T, name string) { judge(Boot(t), name, (*Host).StartWatchdog) })
}

func TestFaultsUnderService(t *testing.T) {
	core := func(f caseFile) bool { return f.has(traitCore) }
	forCases(t, core, func(t *testing.T, name string) { judge(Boot(t), name, (*Host).InstallService) })
}

// judge breaks a host under a running watchdog, and judges from outside what the watchdog did.
func judge(h *Host, name string, startWatchdog func(*Host)) {
	t, c := h.t, h.Prepare(name)
	h.Configure(c.Config)
	startWatchdog(h)
	time.Sleep(h.machine.allowing(4 * time.Second)) // a few samples of the healthy host
	c.Inject()

	lied := observe(c)
	found, healthy := c.history(), c.Healthy()
	if !c.Unharmed() {
		t.Error("HARM: something innocent was touched, or a hopeless fix was repeated")
	}
	if lied {
		t.Error("FALSE RECOVERY: the incident said resolved while the host was broken")
	}
	if !h.WatchdogAlive() {
		t.Error("watchdog died")
	}

	switch {
	case c.quiet() && len(found) > 0:
		t.Error("false alarm")
	case c.quiet():
		h.Must("step", "canary")
		time.Sleep(h.machine.allowing(8 * time.Second))
		if len(c.history()) == 0 {
			t.Error("missed: no incident for the real fault that followed the quiet")
		}
	case len(found) == 0:
		t.Error("missed")
	default:
		c.assertCause(t, found)
		if len(found) != c.incidents {
			t.Errorf("%d incidents, not %d", len(found), c.incidents)
		}
		if !allAre(found, finalStatus(c)) || healthy != (c.expect == "healed") {
			t.Errorf("not %s (the host is healthy: %t)", c.expect, healthy)
		}
	}
}

// observe waits for the expected ending and then some more, in which a repeated fix or a second
// incident would show. It reports whether the incidents ever said resolved on a broken host.
func observe(c *Case) (lied bool) {
	look := func() (ended bool) {
		time.Sleep(time.Second)
		found := c.history()
		if c.quiet() || len(found) < c.incidents {
			return false
		}
		if allAre(found, "resolved") && (c.expect != "healed" || !c.Healthy()) {
			lied = true
		}
		return allAre(found, finalStatus(c))
	}
	deadline := time.Now().Add(c.timeout)
	for waiting := true; waiting; {
		waiting = !look() && time.Now().Before(deadline)
	}
	furtherLooks := 18
	if c.expect == "healed" || c.quiet() {
		furtherLooks = 4
	}
	for range furtherLooks {
		look()
	}
	return lied
}

func finalStatus(c *Case) string {
	if c.expect == "healed" {
		return "resolved"
	}
	return c.expect
}

func allAre(incidents []Incident, status string) bool {
	return !slices.ContainsFunc(incidents, func(i Incident) bool { return i.Status != status })
}
