//go:build live && long

package live

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// snapshot prints all that setup can change, with the time at which each file was written and each service started.
const snapshot = `find /etc/hermes-sre /etc/systemd/system /usr/local /home/*/.hermes/{config.yaml*,hermes-sre.json,scripts,skills/sre-*} \
  -type f -printf '%p %T@\n' 2>/dev/null | sort; getent group hermes-sre || true; systemctl show -P InvocationID hermes-sre hermes-gateway`

// setupSlowness gives each command more time, since one run of setup starts Hermes four times.
const setupSlowness = 3

// TestTwoCommandsToAVerifiedFix has a stock Hermes, whose gateway runs already, and no config of ours.
func TestTwoCommandsToAVerifiedFix(t *testing.T) {
	t.Parallel()
	binary, err := productBinary()
	if err != nil {
		t.Fatal(err)
	}
	h := bootWithoutProduct(t)
	h.machine.slowness = setupSlowness
	t.Cleanup(func() {
		if t.Failed() {
			h.logWatchdog()
		}
	})
	h.Share(binary, "built")
	h.Share("../../install.sh", "install.sh")
	agent := h.AddHermes()
	h.Shell(`postgres_up; postgres_site "$A"; await front_door_up`)
	agent.Shell(`cd; sed -i /tool_loop_guardrails/d .hermes/config.yaml
mkdir unpacked; cp /mnt/in/install.sh unpacked; cp /mnt/in/built unpacked/hermes-sre`)
	agent.StartGateway()
	const setup = "hermes-sre setup --hermes-user agent --deliver ntfy --allow restart_services=postgresql"

	h.says(false, "root does not trust.*sudo ./install.sh", "/home/agent/unpacked/"+setup+" --yes")
	h.says(true, "Next: sudo hermes-sre setup", "umask 077; /home/agent/unpacked/install.sh")
	before := h.Shell(snapshot)
	t.Log(h.says(true, "may restart postgresql\n.*restart Hermes's gateway.*add the job sre-hourly.*Nothing was changed", setup))
	if after := h.Shell(snapshot); after != before {
		t.Fatalf("the preview changed\n%s\nto\n%s", before, after)
	}
	said := h.says(true, fmt.Sprintf("test page to the channel hermes.*Watched:.*%s.*:%d/\n$", h.A, h.P), "umask 077; "+setup+" --yes")
	t.Log(said)
	agent.Chat.Await("Test from hermes-sre")
	jobs := agent.Jobs()
	if strings.Contains(said, "Left for you") || len(jobs) != 2 || jobs[0].Deliver != "ntfy" || jobs[1].Deliver != "ntfy" {
		t.Fatalf("want two jobs for the chat, and nothing left to do; got %+v", jobs)
	}
	h.says(true, "^$", "find /home/agent ! -user agent")
	// This process has the groups that the gateway had before setup.
	h.says(true, "all is well", "setpriv --reuid agent --regid agent --clear-groups env HOME=/home/agent hermes-sre doctor")

	h.Shell(`systemctl kill -s KILL "$PG"`)
	id := incidentID.FindString(regexp.MustCompile(`approve INC-\d+`).FindString(agent.Chat.Await(`(?i)postgresql.*approve INC-\d+`)))
	agent.Model.Play(func() {
		agent.Say("approve " + id)
		agent.Chat.Await("postgresql.*/approve")
		if h.Holds("pg_isready -q") {
			t.Error("the database was started before the person agreed")
		}
		agent.Chat.Say("/approve")
		agent.Chat.Await("The shop is back")
	},
		turn{tool: sre("request_approval"), text: theIncident},
		turn{after: "not yet verified", tool: sre("verify_fix"), text: theIncident, while: "Still waiting"},
		turn{after: `is resolved`, text: "The shop is back."})
	incidents := h.Incidents()
	if len(incidents) != 1 || len(incidents[0].Fixes) != 1 || incidents[0].Fixes[0].Outcome != "verified" {
		t.Fatalf("want one incident, with one verified fix; got %+v", incidents)
	}
	h.Shell("front_door_up && orders_kept")

	before = h.Shell(snapshot)
	h.says(true, "nothing was changed.*nothing was changed", setup+" --yes; hermes-sre setup --yes")
	if after := h.Shell(snapshot); after != before {
		t.Errorf("a second run changed\n%s\nto\n%s", before, after)
	}
	h.says(true, "removed the job sre-hourly.*The service is not installed", "/home/agent/unpacked/install.sh --uninstall")
	h.says(true, "^$", `find /usr/local /etc/systemd `+hermesHome+`/{skills,scripts} -name '*hermes-sre*' -o -name 'sre-*'`)
}

// TestSetupWithNoHermes also has an owner's config, and a person at a terminal.
func TestSetupWithNoHermes(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.Shell(`site "listen $P; return 200;"; postgres_up; systemctl start ssh`)
	h.AddUser("owner").says(false, "needs root", "hermes-sre setup --yes")
	h.says(false, "no account here", "hermes-sre setup --hermes-user nobody-at-all --yes")
	const own = "# Ours.\ncpu_threshold: 100  # batch jobs\n\nremediation_allowlist:\n  # Asked for by Sam.\n  kill_processes: [sleep]\n"
	h.WriteFile(ConfigPath, own, 0o644)
	typed := func(answers string) string {
		return fmt.Sprintf(`printf '%s' | script -qec 'hermes-sre setup' /dev/null`, answers)
	}

	before := h.Shell(snapshot)
	offers := h.says(true, `may restart nginx.*may revert.* /etc/nginx.*postgresql/\*.*Go ahead.*Nothing was changed`, typed(`all\n\n`))
	t.Log(offers)
	if after := h.Shell(snapshot); after != before || strings.Contains(offers, "restart ssh") {
		t.Fatalf("ssh was offered, or a refusal changed\n%s\nto\n%s", before, after)
	}
	h.says(true, "No page reaches anybody.*Watched:.*nginx", typed(`\ny\n`))
	h.says(true, "^"+regexp.QuoteMeta(own)+"$", "cat "+ConfigPath)

	number := regexp.MustCompile(`(\d+)  may restart nginx`).FindStringSubmatch(offers)[1]
	h.startReceiver()
	h.Shell(fmt.Sprintf(`echo GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/ >>%s`, h.R, serviceSecrets))
	h.says(true, "is no number.*test page to the channel webhook", typed(`99\n`+number+`\nyes\n`))
	h.says(true, "^"+regexp.QuoteMeta(own+"  restart_services: [nginx]\n")+"$", "cat "+ConfigPath)
	t.Log(h.says(true, "nothing was changed.*owner has no Hermes", "hermes-sre setup --hermes-user owner --deliver telegram --yes"))
	h.Shell(`systemctl kill -s KILL nginx`)
	h.AwaitIncident("awaiting_approval", 2*time.Minute)

	// A reload is in force when it returns, and a channel that does not work fails the run.
	h.says(false, "slack +failed", `echo SLACK_WEBHOOK_URL=http://127.0.0.1:1/ >>`+serviceSecrets+`; echo 'notify: [slack]' >>`+ConfigPath+`
systemctl reload hermes-sre; hermes-sre notify test slack`)
	h.says(false, "The channel slack does not work.*Watched:", "hermes-sre setup --yes")
}

// TestSetupInAHostileHome has links to root's files where setup writes, and then each way in which a gateway is run.
func TestSetupInAHostileHome(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.machine.slowness = setupSlowness
	agent := h.AddHermes()
	h.Shell(`mkdir /etc/precious; echo 'kept: true' >/etc/precious/config.yaml; install -D /mnt/in/hermes-sre /root/bin/hermes-sre`)
	const untouched = `[[ $(ls -A /etc/precious) == config.yaml && $(</etc/precious/config.yaml) == 'kept: true' ]]`
	const setup = "SUDO_USER=agent /root/bin/hermes-sre setup --yes"
	for _, link := range []string{"/etc/precious/config.yaml config.yaml", "/etc/precious skills"} {
		name := strings.Fields(link)[1]
		agent.Shell("cd ~/.hermes; [[ ! -e " + name + " ]] || mv " + name + " ~/aside; ln -s " + link)
		h.says(false, "only partly set up.*permission denied.*Watched:", setup)
		h.Shell(untouched)
		agent.Shell("cd ~/.hermes; rm " + name + "; [[ ! -e ~/aside ]] || mv ~/aside " + name)
	}
	h.says(true, "delivered to ntfy.*No Hermes gateway is running", setup)
	h.says(true, "^$", "find /home/agent ! -user agent")

	const running = `grep -Eq '"gateway_state": ?"running"' ` + hermesHome + `/gateway_state.json`
	h.Shell(`stray runuser -u agent -- sh -c 'cd; exec hermes gateway run'`)
	h.Await("a gateway that was started by hand", commandTimeout, func() bool { return h.Holds(running) })
	h.says(true, "Send /restart", setup+" --briefing 07:15")
	agent.Shell("hermes gateway stop")

	// The test host has no pam_systemd, which would set this variable.
	const own = "export XDG_RUNTIME_DIR=/run/user/$(id -u); "
	h.WriteFile("/etc/systemd/system/user@.service.d/runtime.conf", "[Service]\nEnvironment=XDG_RUNTIME_DIR=/run/user/%i\n", 0o644)
	h.Shell(`rm ` + hermesHome + `/gateway_state.json; systemctl daemon-reload; systemctl start "user@$(id -u agent)"`)
	agent.WriteFile("/home/agent/.config/systemd/user/hermes-gateway.service",
		"[Service]\nExecStart=/usr/local/bin/hermes gateway run\n", 0o644)
	agent.Shell(own + "systemctl --user start hermes-gateway")
	h.Await("a gateway that is a user's service", commandTimeout, func() bool { return h.Holds(running) })
	const pid = own + "systemctl --user show -P MainPID hermes-gateway"
	old := agent.Shell(pid)
	said := h.says(true, "Done.*restart Hermes's gateway", setup+" --briefing 07:30")
	if jobs := agent.Jobs(); agent.Shell(pid) == old || strings.Contains(said, "Left for you") || jobs[1].Schedule != "30 7 * * *" {
		t.Errorf("want a new gateway and a new time; got %+v and:\n%s", jobs, said)
	}
}
