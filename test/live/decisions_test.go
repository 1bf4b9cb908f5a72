//go:build live && long

package live

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// In this stack an application behind nginx waits for a marker file to go, which a stuck indexer has left. No socket, lock
// or log line shows that, so the engine takes the application for hung.
const stuckIndexer = `
service "$B" <<PY
signal.signal(signal.SIGUSR1, lambda *_: open("/run/indexing", "w").close())
if os.path.exists("/run/indexing"): os.remove("/run/indexing")
serve($R + 1, lambda: None)
PY
service "$A" <<PY
def work():
    while os.path.exists("/run/indexing"): time.sleep(0.5)
serve($P, work)
PY
site "listen $Q; location / { proxy_pass http://127.0.0.1:$P; }"
await answers "127.0.0.1:$Q"; remember "$A"`

func TestAConfirmedCauseLetsTheRightFixRun(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.startReceiver()
	h.Shell(stuckIndexer)
	h.Configure(fmt.Sprintf(`watched_services: [nginx, %s, %s]
probes: [{url: "http://127.0.0.1:%d/", timeout_seconds: 2}]
ask_first: [restart_service]
remediation_allowlist: {restart_services: [%[1]s, %[2]s]}`, h.A, h.B, h.Q))
	h.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/hook\n", h.R), 0o600)
	h.InstallService()
	h.Shell(`systemctl kill -s USR1 "$B"`)
	wrong := h.AwaitIncident("awaiting_approval", 90*time.Second)
	if wrong.Fixes[0].Target != h.A+".service" {
		t.Fatalf("the engine was expected to blame the application; got %+v", wrong)
	}

	agent := h.MCP()
	look := func(unit string) string {
		return evidenceID.FindString(agent.Call("inspect_service", fmt.Sprintf(`{"unit": %q}`, unit)))
	}
	const record = `{"incident_id": %q, "kind": %q, "text": %q, "evidence": %q%s}`
	const cause, remedy = "The indexer is stuck, and has left its marker file", "Give the indexer a time limit"
	more := fmt.Sprintf(`, "culprit": %q, "remedy": %q`, h.B, remedy)
	agent.Call("record_finding", fmt.Sprintf(record, wrong.ID, "cause", cause, look(h.A), more))
	agent.Call("record_finding", fmt.Sprintf(record, wrong.ID, "confirm", "It still is.", look(h.B), ""), "is withdrawn")
	h.awaitPageThat(cause)
	h.says(false, "no fix waiting", "hermes-sre approve "+wrong.ID)

	agent.Call("apply_fix", fmt.Sprintf(`{"incident_id": %q, "action": "restart_service", "target": %q}`, wrong.ID, h.B), "waits for approval")
	h.says(true, "resolved", "hermes-sre approve "+wrong.ID)
	if !h.Holds(`answers "127.0.0.1:$Q" && untouched "$A"`) {
		t.Error("the site is down, or the application was restarted")
	}
	h.says(true, cause, "cat /var/lib/hermes-sre/reports/"+wrong.ID+".md")
	const skills = "cat /var/lib/hermes-sre/skills/prevent-*/SKILL.md || true"
	if strings.Contains(h.Shell(skills), cause) {
		t.Error("a model's words entered a skill before a person had approved them")
	}
	shown := h.Must("hermes-sre", "cause", "approve", wrong.ID)
	h.Shell(regexp.MustCompile(`hermes-sre cause approve \S+ --words \w+`).FindString(shown))
	h.says(true, cause+".*"+remedy, skills)
}

func TestDecisionsFromAPhone(t *testing.T) {
	t.Parallel()
	root := Boot(t)
	agent := root.AddHermes()
	root.startReceiver()
	root.Shell(`site "listen $Q; return 200;"`)
	// The webhook takes no incident of this severity, and so hears only of the silence.
	root.Configure(`watched_services: [nginx]
probes: []
ask_first: [restart_service]
notify: [{type: webhook, severities: [P3]}]
remediation_allowlist: {restart_services: [nginx]}`)
	root.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/hook\n", root.R), 0o600)
	root.Shell(`hermes-sre service install --hermes-user agent --yes`)
	agent.Must("hermes-sre", "hermes", "install")
	agent.StartGateway()
	root.Shell(`systemctl kill -s KILL nginx`)
	id := root.AwaitIncident("awaiting_approval", time.Minute).ID

	request := func(decision string) turn {
		return turn{tool: sre("request_decision"), text: fmt.Sprintf(`{"incident_id": "$ID", "decision": %q}`, decision)}
	}
	decide := func(decision, question, reply, result string) {
		lastWords := fmt.Sprintf("That was %s, and %s.", decision, reply[1:])
		agent.Model.Play(func() {
			agent.Say(decision + " " + id)
			agent.Chat.Await(question)
			agent.Chat.Say(reply)
			agent.Chat.Await(lastWords)
		}, request(decision), turn{after: result, text: lastWords})
	}
	agent.Ask("silence "+id, request("silence"), turn{after: "approve_in_chat is off", text: "Only root can."})
	root.Shell(`hermes-sre service install --approve-in-chat --yes`)

	decide("silence", "silence it for 1 h", "/deny", "Nothing was changed")
	root.says(true, "Nothing is silenced", "hermes-sre silence list")
	decide("silence", "silence it for 1 h", "/approve", "is silenced until")
	root.awaitPage("nginx", "silenced")
	decide("acknowledge", "acknowledge it", "/approve", `acknowledged by agent \(chat\)`)
	decide("deny", "deny restart_service nginx.service", "/approve", `denied by agent \(chat\)`)
	decide("deny_always", "always deny restart_service nginx.service", "/approve", "neither offered nor run")
	if heard := root.pagesAbout("nginx"); len(heard) != 1 || root.Holds("systemctl is-active -q nginx") {
		t.Errorf("nginx was restarted, or the webhook heard %q", heard)
	}

	agent.says(false, "sudo", "hermes-sre deny lift "+id)
	root.Shell(`systemctl start nginx`)
	root.AwaitIncident("resolved", time.Minute)
	root.Shell(`systemctl kill -s KILL nginx`)
	again := root.AwaitIncident("escalated", time.Minute).ID
	root.says(true, `denied\s+for\s+this\s+cause`, "hermes-sre history show "+again)
	root.Must("hermes-sre", "deny", "lift", id)
	root.AwaitIncident("awaiting_approval", time.Minute)
}

func TestASilenceOfPostgreSQLCoversItsClusters(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.Shell(`postgres_up`)
	h.Configure("watched_services: [postgresql]\nprobes: []\nremediation_allowlist: {restart_services: [postgresql]}")
	h.StartWatchdog()
	h.Shell(`hermes-sre silence postgresql --for 10m; systemctl kill -s KILL 'postgresql@*'`)
	id := h.AwaitIncident("open", time.Minute).ID
	h.Await("a fix that is held back", time.Minute, func() bool {
		return h.Holds("hermes-sre history show --json " + id + " | grep -q 'silenced postgresql'")
	})
	h.Must("hermes-sre", "silence", "end", "postgresql")
	h.AwaitIncident("resolved", 90*time.Second)
}
