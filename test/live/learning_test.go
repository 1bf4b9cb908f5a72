//go:build live

package live

import (
	"strings"
	"testing"
	"time"
)

// TestHourlyLoopAtDefaultTimings has only the gate and the tools, with no watchdog and no setting that makes them quicker.
func TestHourlyLoopAtDefaultTimings(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	c := h.Prepare("nginx-killed")
	h.WriteFile(ConfigPath, c.Config+"auto_remediate: true\n", 0o644)
	h.Must("hermes-sre", "silence", "cpu", "--for", "1h")
	const gate = "hermes-sre hermes gate"
	h.says(true, "^$", gate)

	c.Inject()
	due := h.says(true, `^host=\S+ incident=INC-\d+ severity=P0 category=service status=open\n$`, gate)
	if again := h.Shell(gate); again != due || c.Healthy() {
		t.Fatalf("the gate must say the same until an agent acts, and fix nothing; it said %q", again)
	}
	incident := strings.Replace(theIncident, "$ID", incidentID.FindString(due), 1)
	client, began := h.MCP(), time.Now()
	client.Call("apply_fix", incident, "not yet verified")
	h.Await("a verified fix", 2*time.Minute, func() bool { return strings.Contains(client.Call("verify_fix", incident), "is resolved") })
	if took := time.Since(began); took < 30*time.Second || !c.Healthy() {
		t.Errorf("resolved after %s, with the host healthy: %t", took, c.Healthy())
	}

	// This time the agent goes away after the fix, and the next gate finishes the proof.
	c.Inject()
	incident = strings.Replace(theIncident, "$ID", incidentID.FindString(h.Shell(gate)), 1)
	client.Call("diagnose", incident, "Seen before, 1 time", `1\. restart_service nginx.service`, "from the skill prevent-nginx-down")
	client.Call("apply_fix", incident, "not yet verified")
	h.says(true, "^$", gate)
	if found := h.Incidents(); len(found) != 2 || !allAre(found, "resolved") {
		t.Errorf("want two resolved incidents, got %+v", found)
	}
	h.says(true, "Seen 2 times", "cat /var/lib/hermes-sre/skills/prevent-nginx-down/SKILL.md")
}

func TestRepeatedDiskFaultIsWarnedOfEarlier(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	c := h.Prepare("disk-old-logs")
	h.Configure(c.Config)
	h.StartWatchdog()
	const toThreeQuarters = `for n in 1 2 3; do fill "/srv/$A/log/app.log.$n" 22 "30 days ago"; done`

	h.Shell(toThreeQuarters)
	time.Sleep(6 * time.Second)
	if found := h.Incidents(); len(found) > 0 {
		t.Fatalf("with nothing learned, a disk that is 75%% full raised %+v", found)
	}
	c.Inject()
	outage := h.AwaitIncident("resolved", 40*time.Second)
	h.Await("the skill, unasked", 10*time.Second, func() bool {
		return h.Holds(`grep -q "early warning opens when ./srv/$A. reaches 70%" /var/lib/hermes-sre/skills/*/SKILL.md`)
	})

	h.Shell(toThreeQuarters)
	var warning Incident
	h.Await("a second incident, resolved", 40*time.Second, func() bool {
		warning = h.Incidents()[0]
		return warning.ID != outage.ID && warning.Status == "resolved"
	})
	if warning.Severity != "P3" || !strings.Contains(warning.Cause.Summary, outage.ID) || !h.Holds(`below "/srv/$A" 20`) || !c.Unharmed() {
		t.Errorf("want a P3 that names %s, and the old logs gone before the disk was full; got %+v", outage.ID, warning)
	}
}
