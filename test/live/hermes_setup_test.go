//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	hermesUser = "agent"
	hermesHome = "/home/agent/.hermes"
	// fakesAddress is on the guest's loopback.
	fakesAddress = "127.0.0.1:8099"
)

const hermesConfig = `# The scripted model.
model:
  provider: custom
  default: scripted
  base_url: http://` + fakesAddress + `/v1
  context_length: 128000
agent: {api_max_retries: 1}
tool_loop_guardrails: {hard_stop_enabled: true}
display: {busy_input_mode: queue}
auxiliary: {title_generation: {enabled: false}}
memory: {nudge_interval: 0}   # no reviews in the background
skills:
  creation_nudge_interval: 0
security: {tirith_enabled: false, allow_lazy_installs: false}   # both would download
`

const hermesSecrets = `OPENAI_API_KEY=dummy
AWS_EC2_METADATA_DISABLED=true
NTFY_SERVER_URL=http://` + fakesAddress + `
NTFY_TOPIC=ops
NTFY_HOME_CHANNEL=ops
NTFY_ALLOWED_USERS=ops
`

// Hermes is the real Hermes Agent on a test host, with a scripted model and a fake chat service. Commands run as its user.
type Hermes struct {
	*Host
	Model *fakeModel
	Chat  *fakeChat
}

// AddHermes installs Hermes for a new, ordinary user.
func (h *Host) AddHermes() *Hermes {
	h.t.Helper()
	build := exec.Command("../hermes/build")
	build.Stderr = os.Stderr
	built, err := build.Output()
	if err != nil {
		h.t.Fatalf("installing Hermes: %v", err)
	}
	const link = `cp -al "$0" "$1" 2>/dev/null || cp -aT "$0" "$1"`
	if output, err := exec.Command("sh", "-c", link, strings.TrimSpace(string(built)), filepath.Join(h.shared, "hermes-venv")).CombinedOutput(); err != nil {
		h.t.Fatalf("sharing Hermes: %v\n%s", err, output)
	}
	h.Must("ln", "-s", "/mnt/in/hermes-venv/bin/hermes", "/usr/local/bin/hermes")

	agent := &Hermes{Host: h.AddUser(hermesUser), Model: &fakeModel{t: h.t}, Chat: newFakeChat(h.t)}
	agent.WriteFile(hermesHome+"/config.yaml", hermesConfig, 0o600)
	agent.WriteFile(hermesHome+"/.env", hermesSecrets, 0o600)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", agent.Model.complete)
	routes.HandleFunc("GET /ops/json", agent.Chat.subscribe)
	routes.HandleFunc("POST /ops", agent.Chat.publish)
	h.serveInside(routes)
	h.t.Cleanup(func() {
		if h.t.Failed() {
			h.t.Logf("Hermes's logs:\n%s", h.Run("sh", "-c", "cd "+hermesHome+"/logs; grep -v check_fn errors.log; tail -n 20 gateway.log mcp-stderr.log").Stdout)
		}
	})
	return agent
}

// serveInside answers at fakesAddress, by way of a socket file in the shared folder.
func (h *Host) serveInside(handler http.Handler) {
	h.t.Helper()
	listener, err := net.Listen("unix", filepath.Join(h.shared, "fakes.sock"))
	if err != nil {
		h.t.Fatal(err)
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	h.t.Cleanup(func() { _ = server.Close() })
	h.Must("systemd-run", "-q", "-u", "fakes", "--socket-property=ListenStream="+fakesAddress,
		"/lib/systemd/systemd-socket-proxyd", "/mnt/in/fakes.sock")
}

// StartGateway runs Hermes's gateway as a service, and waits until it says that it runs.
func (a *Hermes) StartGateway() {
	a.t.Helper()
	a.As("").Must("systemd-run", "-q", "-u", "hermes-gateway", "--uid", hermesUser, "-p", "WorkingDirectory=~", "-p", "Restart=always",
		"-E", "PATH=/mnt/in:/usr/local/bin:/usr/bin:/bin", "hermes", "gateway", "run")
	a.Await("the gateway", commandTimeout, func() bool {
		return a.Holds(fmt.Sprintf(`grep -Eq '"gateway_state": ?"running"' %s/gateway_state.json`, hermesHome))
	})
}

// Job is a cron job as Hermes stores it.
type Job struct {
	ID, Name, Deliver string
	Schedule          string `json:"schedule_display"`
}

// Jobs lists the cron jobs.
func (a *Hermes) Jobs() []Job {
	a.t.Helper()
	var stored struct{ Jobs []Job }
	if err := json.Unmarshal([]byte(a.Must("cat", hermesHome+"/cron/jobs.json")), &stored); err != nil {
		a.t.Fatal(err)
	}
	return stored.Jobs
}

// RunJob has Hermes run the job of that name now.
func (a *Hermes) RunJob(name string) {
	a.t.Helper()
	a.says(true, "Ran now: succeeded", "hermes cron run "+name)
}

// Say starts a conversation once the last one is over, which is a little after its last words.
func (a *Hermes) Say(text string) {
	a.t.Helper()
	a.Await("an idle gateway", commandTimeout, func() bool {
		return a.Holds(fmt.Sprintf(`grep -Eq '"active_agents": ?0' %s/gateway_state.json`, hermesHome))
	})
	a.Chat.Say(text)
}

// Ask says something in the chat, has the model play its script, and waits for the script's last words.
func (a *Hermes) Ask(text string, script ...turn) []completionRequest {
	a.t.Helper()
	return a.Model.Play(func() {
		a.Say(text)
		a.Chat.Await(regexp.QuoteMeta(script[len(script)-1].text))
	}, script...)
}
