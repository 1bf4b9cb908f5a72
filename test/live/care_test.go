//go:build live

package live

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const answers503 = `class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(503 if os.path.exists("/run/maintenance") else 200)
        self.end_headers()
    def log_message(self, *_):
        pass
http.server.HTTPServer(("127.0.0.1", %d), Handler).serve_forever()`

// TestHermesAsATeamAndAsAPatient shares one host, since starting Hermes is what takes the time.
func TestHermesAsATeamAndAsAPatient(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	agent := h.AddHermes()
	h.Shell("service $A <<'EOF'\n" + fmt.Sprintf(answers503, h.P) + "\nEOF\nawait answers 127.0.0.1:$P")
	h.startReceiver()
	h.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/\n", h.R), 0o600)
	settings := fmt.Sprintf("probes: [{url: 'http://127.0.0.1:%d/'}]\nwatched_services: [%s]\nremediation_allowlist: {restart_services: [%[2]s]}\n", h.P, h.A)
	h.Configure(settings)
	h.Shell(`hermes-sre service install --yes; hermes-sre silence cpu --for 1h; gpasswd -a agent hermes-sre`)
	agent.says(false, "no Hermes gateway is running, so no message on ntfy.*no MCP server.*lacks all or part of sre-backlog", "hermes-sre doctor")
	agent.Must("hermes-sre", "hermes", "install")

	investigateToBlocked(agent, investigateToACause(agent))

	agent.Shell(`sed -i 's/hard_stop_enabled: true/hard_stop_enabled: false/' ~/.hermes/config.yaml`)
	agent.StartGateway()
	h.Configure(settings + "hermes: {user: agent, ignore: [hard_stop_off]}")
	h.Shell(`systemctl reload hermes-sre`)
	h.Await("a healthy Hermes", time.Minute, func() bool { return agent.Holds("hermes-sre doctor | grep -q 'Accepted by'") })
	agent.says(true, "all is well.*Accepted by hermes.ignore:\\s+hard_stop_off.*the gateway is running \\(pid", "hermes-sre doctor")

	loopOnAMissingProgram(agent)
	ailingGateways(agent)
}

func (h *Host) awaitHermesIncident(check, status string) (found Incident) {
	h.t.Helper()
	h.Await(check+" to be "+status, time.Minute, func() bool {
		return slices.ContainsFunc(h.Incidents(), func(i Incident) bool {
			found = i
			return i.Category == "hermes" && i.Cause.Kind == check && i.Status == status
		})
	})
	return found
}

func loopOnAMissingProgram(agent *Hermes) {
	root := agent.As("")
	root.Shell(`cp /bin/true /usr/local/bin/ledgerq`)
	agent.Must("hermes", "cron", "create", "every 1h", "Count the orders with ledgerq", "--name", "orders")
	agent.says(true, "all is well", "hermes-sre doctor")
	root.Shell(`rm /usr/local/bin/ledgerq; echo "$(date '+%F %T') remove ledgerq:all 1.0 <none>" >>/var/log/dpkg.log`)

	script := slices.Repeat([]turn{{tool: "terminal", text: `{"command": "ledgerq count"}`}}, 12)
	var during Result
	agent.Model.Play(func() { agent.RunJob("orders") },
		append(script, turn{text: "I give up.", before: func() { during = agent.Run("hermes-sre", "doctor") }})...)
	const want = "(?s)the Hermes job orders is stuck in a loop: terminal failed 12 times.*because the program ledgerq is missing.*command not found" +
		".*the program ledgerq, which the job orders needs, was there.*package ledgerq was removed"
	if during.Code != 1 || !regexp.MustCompile(want).MatchString(during.Stdout) {
		agent.t.Fatalf("during the loop, doctor gave %+v", during)
	}

	root.awaitPageThat("orders.*terminal failed 1\\d times")
	loop := root.awaitHermesIncident("session_loop", "escalated")
	agent.Must("hermes", "cron", "pause", strings.TrimPrefix(loop.Subject, "session_loop:"))
	root.awaitHermesIncident("session_loop", "resolved")
}

func ailingGateways(agent *Hermes) {
	root := agent.As("")
	// Frozen, it is alive and does not tick. Only the wait for its heartbeat to grow old is cut short.
	root.Shell(`systemctl kill -s STOP hermes-gateway`)
	agent.Shell(`echo $((EPOCHSECONDS - 600)) >~/.hermes/cron/ticker_heartbeat; echo 'timezone: UTC' >>~/.hermes/config.yaml`)
	root.says(false, "has not ticked for 10 min.*config.yaml was changed", "HERMES_HOME="+hermesHome+" hermes-sre doctor")

	// This is what a `hermes gateway stop` that misses the process leaves behind.
	agent.Shell(`cd ~/.hermes; rm -r gateway.pid gateway.lock gateway_state.json ~/.local/state/hermes/gateway-locks || true`)
	root.Must("systemd-run", "-q", "-u", "by-hand", "--uid", hermesUser, "-p", "WorkingDirectory=~", "hermes", "gateway", "run", "--force")
	root.Await("a second gateway", commandTimeout, func() bool { return agent.Holds("[[ -e ~/.hermes/gateway.pid ]]") })
	agent.says(false, "2 gateways run for one Hermes profile", "hermes-sre doctor")

	root.Shell(`systemctl kill -s KILL by-hand hermes-gateway; systemctl stop hermes-gateway; systemctl reset-failed`)
	const listing = `find /home/agent -printf '%p %u %s %T@\n' | sort | md5sum`
	before := root.Shell(listing)
	root.awaitHermesIncident("gateway_down", "escalated")
	root.awaitPageThat("no Hermes gateway is running")
	// With no service to ask, root itself must not open the files.
	root.Shell(`systemctl stop hermes-sre; echo 'agent ALL=(ALL) NOPASSWD: ALL' | install -D /dev/stdin /etc/sudoers.d/agent`)
	root.says(false, "no Hermes gateway is running.*systemctl status hermes-sre|systemctl status hermes-sre.*no Hermes gateway is running", "hermes-sre doctor")
	root.says(false, "agent may use sudo without a password", "systemctl start hermes-sre; hermes-sre doctor")
	if root.Shell(listing) != before {
		agent.t.Error("watching Hermes changed its home folder")
	}
}
