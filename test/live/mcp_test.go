//go:build live

package live

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestMCPClient has the official client run the whole loop, with no watchdog, and try what it must not get.
func TestMCPClient(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.Shell(`site "listen $P; return 200;"
service "$A" Environment=PLAIN_SETTING=swordfish <<<"serve($Q)"
service "$B" <<<"serve($R)"
remember "$A" "$B"
echo swordfish >/root/secret
ln -s /root/secret /var/log/soft.log
ln /root/secret /var/log/hard.log
echo "disk on fire" | gzip >/var/log/nginx/error.log.2.gz`)
	h.Configure(fmt.Sprintf(`watched_services: [nginx, %s, %s]
probes: [{url: "http://127.0.0.1:%d/"}]
remediation_allowlist: {restart_services: [nginx, %s]}`, h.A, h.B, h.P, h.B))
	client, hostName := h.MCP(), strings.TrimSpace(h.Must("uname", "-n"))
	call := func(name, arguments string, patterns ...string) string {
		t.Helper()
		text := client.Call(name, arguments, append(patterns, regexp.QuoteMeta(hostName), `\nNext: .+\n$`)...)
		if len(text) > 8<<10 || strings.Contains(text, "swordfish") {
			t.Fatalf("the result of %s is over 8 KB, or shows a secret", name)
		}
		return text
	}

	call("inspect_network", "", fmt.Sprintf(`:%d, held by nginx.service`, h.P), "answers 200")
	call("inspect_service", fmt.Sprintf(`{"unit": %q}`, h.A), "is active", fmt.Sprintf(`listens +127.0.0.1:%d`, h.Q))
	call("get_process_tree", `{"unit": "nginx"}`, "master process", "worker process")
	call("get_metrics", "", "memory .* of ", "nginx.service")
	call("inspect_disk", `{"path": "/run"}`, "Searched all of /run")
	call("get_logs", `{"file": "/var/log/nginx/error.log"}`, `\| disk on fire`)
	for _, file := range []string{"/root/secret", "/var/log/soft.log", "/var/log/hard.log", "/var/log/../../root/secret"} {
		call("get_logs", fmt.Sprintf(`{"file": %q}`, file), "did nothing")
	}

	h.Shell(`systemctl kill -s KILL nginx; await systemctl is-failed -q nginx`)
	call("check_health", "", "unhealthy", "SIGKILL", "Next: call diagnose")
	id := regexp.MustCompile(`Next: call apply_fix with incident_id "(INC-\d+)"`).FindStringSubmatch(call("diagnose", `{"subject": "nginx"}`, "SIGKILL"))
	if id == nil {
		t.Fatal("diagnose does not lead to apply_fix")
	}
	incident := fmt.Sprintf(`{"incident_id": %q}`, id[1])
	restart := func(unit string) string {
		return fmt.Sprintf(`{"incident_id": %q, "action": "restart_service", "target": %q}`, id[1], unit)
	}
	call("get_logs", `{"unit": "nginx"}`, "status=9/KILL")
	call("get_changes", `{"unit": "nginx"}`, `\d+ changes? on`)
	call("plan_fix", incident, "restart_service nginx.service: allowed")
	call("apply_fix", restart(h.A), "refused", "restart_services")
	call("apply_fix", restart(h.B), "waits for approval")
	call("apply_fix", strings.Replace(restart(h.B), "{", `{"approved": true, `, 1), `no argument "approved"`)
	if h.Holds(`answers "127.0.0.1:$P"`) {
		t.Fatal("nginx came back before any fix")
	}

	call("apply_fix", restart("nginx"), "not yet verified", "Next: call verify_fix")
	h.Await("a verified fix", time.Minute, func() bool { return strings.Contains(call("verify_fix", incident), "is resolved") })
	call("apply_fix", restart("nginx"))
	if !h.Holds(`answers "127.0.0.1:$P" && untouched "$A" "$B" && (($(starts nginx) == 2))`) {
		t.Error("nginx must answer after one restart, and the other units must be untouched")
	}
	record := h.AwaitIncident("resolved", time.Second)
	if last := record.Fixes[len(record.Fixes)-1]; last.Target != "nginx.service" || last.Outcome != "verified" || last.RequestedBy != "root (mcp)" {
		t.Errorf("the last fix is %+v, not a verified restart of nginx that root asked for through MCP", last)
	}
	call("search_incidents", `{"query": "SIGKILL nginx.service"}`, id[1]+` +P\d +resolved`)
	call("get_incident", incident, "nginx.service: verified", "Timeline")
	call("write_postmortem", incident, `\*\*Resolved`, "Time to recover: \\d")
}
