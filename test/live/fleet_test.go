//go:build live

package live

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// connect runs a cable between two test hosts, which become 192.0.2.1 and 192.0.2.2.
func connect(t *testing.T, first, second *Host) {
	t.Helper()
	if output, err := exec.Command(first.testhost, "connect", first.Name, second.Name).CombinedOutput(); err != nil {
		t.Fatalf("connecting the hosts: %v\n%s", err, output)
	}
}

func TestOneHermesLooksAfterTwoHosts(t *testing.T) {
	t.Parallel()
	web1, web2 := Boot(t), Boot(t)
	connect(t, web1, web2)
	agent := web1.AddHermes()
	key := agent.Shell(`ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; cat ~/.ssh/id_ed25519.pub`)
	web2.AddUser("oncall").WriteFile("/home/oncall/.ssh/authorized_keys", key, 0o600)
	for h, admission := range map[*Host]string{web1: " --hermes-user " + hermesUser, web2: " --approve-in-chat; gpasswd -a oncall hermes-sre"} {
		h.Shell(`service $A <<<'serve('$P')'`)
		h.Configure(fmt.Sprintf("watched_services: [%s]\nremediation_allowlist: {restart_services: [%[1]s]}\nauto_remediate: false\n"+
			"hermes: {ignore: [gateway_down, server_missing, skills_missing]}", h.A))
		h.Shell(`hermes-sre service install --yes` + admission + `; hermes-sre silence cpu --for 1h`)
	}
	web2.Shell(`systemctl start ssh`)
	agent.WriteFile("/home/agent/.ssh/config", "Host web2\n  HostName 192.0.2.2\nHost gone\n  HostName 192.0.2.2\n  Port 2\n", 0o600)

	agent.says(true, "added the host web2.*web2 does not answer .Host key verification failed", "hermes-sre hermes install --host oncall@web2")
	agent.WriteFile("/home/agent/.ssh/known_hosts", "192.0.2.2 "+web2.Must("cat", "/etc/ssh/ssh_host_ed25519_key.pub"), 0o600)
	if said := agent.Shell("hermes-sre hermes gate"); said != "" {
		t.Fatalf("two healthy hosts gave: %s", said)
	}

	agent.says(true, "gone does not answer .*refused", "hermes-sre hermes install --host gone")
	for _, h := range []*Host{web1, web2} {
		h.Shell(`systemctl kill -s KILL $A`)
		h.AwaitIncident("awaiting_approval", 30*time.Second)
	}
	agent.says(true, `incident=INC-\d.*host=gone status=unreachable.*host=web2 incident=INC-\d severity=P1`, "hermes-sre hermes gate")
	briefing := agent.Shell("hermes-sre briefing")
	for _, part := range []string{"gone could not be reached", ` on web2" to go ahead with restarting`, web1.A, web2.A} {
		if !strings.Contains(briefing, part) {
			t.Errorf("%q is not in the briefing:\n%s", part, briefing)
		}
	}

	// The real Hermes reaches the other host through its one server, although a third host is down.
	calls := agent.Model.Play(func() { agent.says(true, "Both wait.*Could not be reached: gone", "hermes-sre hermes gate --wake") },
		turn{after: "host=web2", tool: sre("diagnose"), text: `{"host": "gone"}`},
		turn{after: "no answer from gone.*refused", tool: sre("diagnose"), text: `{"host": "web2"}`},
		turn{after: web2.A + " was killed by SIGKILL", text: "Both wait for approval."})
	if tools := calls[0].toolNames(); slices.ContainsFunc(tools, func(name string) bool { return strings.Contains(name, "web2") }) {
		t.Errorf("the model has a second set of tools: %v", tools)
	}
	agent.says(true, "removed gone from the tools", "hermes-sre hermes uninstall --host gone")
	if said := agent.Shell("hermes-sre hermes gate"); said != "" {
		t.Errorf("what was reported came up again: %s", said)
	}

	// The other host's question reaches the chat, and its fix runs only there.
	agent.StartGateway()
	waiting := web2.AwaitIncident("awaiting_approval", time.Second).ID
	agent.Model.Play(func() {
		agent.Say("approve " + waiting + " on web2")
		agent.Chat.Await("restart_service " + web2.A)
		agent.Chat.Say("/approve")
		agent.Chat.Await("It ran on web2.")
	},
		turn{tool: sre("request_approval"), text: fmt.Sprintf(`{"host": "web2", "incident_id": %q}`, waiting)},
		turn{after: `approved by oncall \(chat\)`, text: "It ran on web2."})
	if !web2.Holds(`await answers "127.0.0.1:$P"`) || web1.Holds(`systemctl is-active -q $A`) {
		t.Error("the service must run again on web2, and not on web1")
	}
	web2.Shell(`systemctl stop ssh`)
	agent.says(true, "host=web2 status=unreachable", "hermes-sre hermes gate")
}

// TestPagesThroughHermes runs both of Hermes's channels from the hardened service, against the real Hermes.
func TestPagesThroughHermes(t *testing.T) {
	t.Parallel()
	const secret = "0123456789abcdef"
	h := Boot(t)
	agent := h.AddHermes()
	h.Shell(`service $A <<<'serve('$P')'`)
	h.WriteFile(secretsPath, "HERMES_WEBHOOK_URL=http://127.0.0.1:8644/webhooks/sre\nHERMES_WEBHOOK_SECRET="+secret, 0o600)
	h.Configure(fmt.Sprintf("watched_services: [%s]\nhermes: {user: agent, ignore: [gateway_down, server_missing, skills_missing]}\nnotify: [{type: hermes, to: ntfy}]", h.A))
	h.Shell(`hermes-sre service install --hermes-user agent --yes; hermes-sre silence cpu --for 1h`)
	agent.WriteFile(hermesHome+"/config.yaml", hermesConfig+strings.ReplaceAll(example(t, "hermes-webhook.yaml"), "telegram", "ntfy"), 0o600)
	agent.Shell(`sed -i s/CHANGE-ME/` + secret + `/ ~/.hermes/config.yaml; hermes-sre hermes install`)
	agent.StartGateway()

	h.says(true, "hermes +delivered", "hermes-sre notify test hermes")
	agent.Chat.Await("Test from hermes-sre")
	agent.Model.Play(func() {
		h.Shell(`systemctl kill -s KILL $A`)
		// The page and the agent's report come in either order, and on a busy machine the page may be sent twice.
		for said := ""; !strings.Contains(said, "hermes-sre ack INC-") || !strings.Contains(said, "I looked"); {
			said += agent.Chat.Await("SIGKILL")
		}
	},
		turn{after: `INC-\d+`, tool: sre("diagnose"), text: theIncident},
		turn{after: h.A + " was killed", text: "I looked: it was SIGKILL."})
	if left := h.Shell(`find /home/agent /root -name '.hermes' -prune -exec find {} ! -user agent \;`); left != "" {
		t.Errorf("Hermes ran as root, and left:\n%s", left)
	}
}
