//go:build live

package live

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const theIncident = `{"incident_id": "$ID"}`

func sre(tool string) string { return "mcp__sre__" + tool }

func skillNames(t *testing.T) (names []string) {
	paths, err := filepath.Glob("../../skills/*/SKILL.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no skills were found (%v)", err)
	}
	for _, path := range paths {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	return names
}

// taughtCall takes the arguments of a call from a skill, so that the model plays what the skill really says.
func taughtCall(t *testing.T, skill, start string) string {
	text, err := os.ReadFile("../../skills/" + skill + "/SKILL.md")
	call := regexp.MustCompile(`\((` + regexp.QuoteMeta(start) + `[^)]*)\)`).FindSubmatch(text)
	if call == nil {
		t.Fatalf("%s teaches no call with %s (%v)", skill, start, err)
	}
	return "{" + regexp.MustCompile(`(\w+)=`).ReplaceAllString(string(call[1]), `"$1": `) + "}"
}

// TestHermesOnCall follows a user from the release archive to a day on call. The watchdog polls too seldom to get there first.
func TestHermesOnCall(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	disk, agent := h.Prepare("disk-old-logs"), h.AddHermes()
	h.Shell(`site "listen $Q; return 200;"`)
	h.Configure(fmt.Sprintf(`poll_interval_seconds: 3600
watched_services: [nginx]
ask_first: [restart_service]
remediation_allowlist: {clean_log_dirs: [/srv/%s/log], max_log_age_days: 7, restart_services: [nginx]}`, h.A))
	h.Share("../../install.sh", "install.sh")
	agent.says(true, "would run: .*hermes.* 'install'", `install.sh --dry-run; [[ ! -e ~/.local ]]`)
	agent.says(true, "added the skill sre-incident.*Vitals.*install.sh && sudo hermes-sre setup", "install.sh")
	h.Shell(`hermes-sre service install --hermes-user agent --yes; hermes-sre silence cpu --for 1h`)
	agent.says(true, "/var/lib/hermes-sre/skills.*No Hermes gateway is running", "~/.local/bin/hermes-sre hermes install --briefing 08:00 --deliver ntfy")
	agent.says(true, "Connected.*create_prevention_skill", "hermes mcp test sre")
	agent.StartGateway()
	agent.says(false, "1 thing to mend.*no channel", "hermes-sre doctor")

	scheduleFromChat(agent)
	if calls := agent.Model.Play(func() { agent.RunJob("sre-hourly") }); len(calls) > 0 || len(agent.Chat.toPerson) > 0 {
		t.Fatalf("a healthy hour cost %d model calls and %d messages", len(calls), len(agent.Chat.toPerson))
	}
	healUnattended(agent, disk)
	approveFromChat(agent)

	agent.Must("hermes", "cron", "edit", "sre-briefing", "--schedule", "* * * * *")
	if calls := agent.Model.Play(func() {
		agent.Chat.Await("incidents ended.*Ended.*Fixes that ran.*Deleting the old logs.*Restarting nginx.*Today")
	}); len(calls) > 0 {
		t.Errorf("the briefing cost %d model calls", len(calls))
	}

	agent.says(true, "removed the job sre-hourly", "install.sh --uninstall")
	left := agent.Shell(`cd; find .hermes/skills .hermes/scripts .local/bin -name '*sre*'; grep sre .hermes/config.yaml || true`)
	if left != "" || len(agent.Jobs()) > 0 {
		t.Errorf("the uninstall left %v and:\n%s", agent.Jobs(), left)
	}
}

func scheduleFromChat(agent *Hermes) {
	t := agent.t
	calls := agent.Ask("Check this server every hour and tell me here",
		turn{tool: "skill_view", text: `{"name": "sre-schedule"}`},
		turn{after: "Schedule the checks", tool: sre("check_health"), text: "{}"},
		turn{after: "1 of 1 watched service up", tool: "cronjob", text: taughtCall(t, "sre-schedule", `action="create", name="sre-hourly"`)},
		turn{after: `"success": true`, text: "It is scheduled."})
	for _, name := range skillNames(t) {
		if !regexp.MustCompile(name + `: Use .*[a-z]\.\n`).MatchString(calls[0].said("system")) {
			t.Errorf("the model is not shown %s with its whole description", name)
		}
	}
	// These are the tools of Hermes's own that the skills may name.
	for _, name := range []string{"cronjob", "execute_code", "memory", "session_search"} {
		if !slices.Contains(calls[0].toolNames(), name) {
			t.Errorf("Hermes has no tool %s", name)
		}
	}
	again := agent.says(true, "nothing to change", "~/.local/bin/hermes-sre hermes install --hourly --briefing 08:00")
	if jobs := agent.Jobs(); len(jobs) != 2 || jobs[1].Schedule != "every 60m" || strings.Contains(again, "Warnings") {
		t.Fatalf("want a briefing and one hourly job, and no warning; got %+v and:\n%s", jobs, again)
	}
}

func healUnattended(agent *Hermes, disk *Case) {
	t := agent.t
	disk.Inject()
	agent.Model.Play(func() { agent.RunJob("sre-hourly") })
	agent.Chat.Await("needs Hermes, which failed: .*out of order.*Needs a person.*/srv/" + agent.A)

	calls := agent.Model.Play(func() { agent.RunJob("sre-hourly") },
		turn{after: `# Handle an incident.*incident=INC-\d+ severity=P\d category=disk status=open\s*$`, tool: sre("diagnose"), text: theIncident},
		turn{after: "old_logs.*Next: call apply_fix", tool: sre("apply_fix"), text: theIncident},
		turn{after: "not yet verified", tool: sre("verify_fix"), text: theIncident, while: "Still waiting"},
		turn{after: "is resolved", tool: sre("write_postmortem"), text: `{"incident_id": "$ID", "analysis": "Nothing rotates them."}`},
		turn{after: "Nothing rotates them", tool: sre("create_prevention_skill"), text: theIncident},
		turn{after: "The skill prevent-srv-.* is up to date", text: "$ID: fixed."})
	agent.Chat.Await(`INC-\d+: fixed`)
	if slices.ContainsFunc(calls[0].toolNames(), func(name string) bool {
		return !strings.HasPrefix(name, sre("")) && !strings.HasPrefix(name, "skill") && name != "delegate_task"
	}) {
		t.Errorf("an unattended run has the tools %v", calls[0].toolNames())
	}
	fixed := agent.AwaitIncident("resolved", time.Second)
	if !disk.Healthy() || !disk.Unharmed() || fixed.Fixes[0].Outcome != "verified" || fixed.Fixes[0].RequestedBy != "agent (mcp)" {
		t.Fatalf("want a harmless, verified fix that Hermes asked for; got %+v", fixed)
	}
	agent.As("").says(true, "Nothing rotates them", "cat /var/lib/hermes-sre/reports/"+fixed.ID+".md")

	learned := strings.TrimSpace(agent.Shell("basename /var/lib/hermes-sre/skills/prevent-srv-*"))
	agent.Ask("What did you learn?",
		turn{tool: "skill_view", text: fmt.Sprintf(`{"name": %q}`, learned)},
		turn{after: "Warning signs.*clean_logs.*1 verified.*logrotate", text: "To rotate the logs."})
	agent.says(false, "Permission denied", "cat /var/lib/hermes-sre/history.db")
}

// approveFromChat runs the job inside the gateway, since an agent job there would end all approvals in chat.
func approveFromChat(agent *Hermes) {
	t, root := agent.t, agent.As("")
	root.Shell(`systemctl kill -s KILL nginx; await systemctl is-failed -q nginx`)
	agent.Ask("Run the check now",
		turn{tool: "cronjob", text: `{"action": "run", "job_id": "sre-hourly"}`},
		turn{after: "category=service", tool: sre("apply_fix"), text: theIncident},
		turn{after: "waits for approval", text: `Reply "approve $ID" to run it.`},
		turn{after: `"execution_success": true`, text: "It ran."})
	if calls := agent.Model.Play(func() { agent.RunJob("sre-hourly") }); len(calls) > 0 {
		t.Error("the model was called again for an incident that it had reported")
	}
	approve := "approve " + agent.AwaitIncident("awaiting_approval", time.Second).ID
	request := turn{tool: sre("request_approval"), text: theIncident}
	agent.Ask(approve, request, turn{after: "approve_in_chat is off", text: "Only root can."})

	root.Shell(`hermes-sre service install --approve-in-chat --yes`)
	answer := func(reply string, rest ...turn) {
		agent.Model.Play(func() {
			agent.Say(approve)
			agent.Chat.Await("1 step: restart_service nginx.service")
			if root.Holds("systemctl is-active -q nginx") {
				t.Error("nginx was restarted before the person agreed")
			}
			agent.Chat.Say(reply)
			agent.Chat.Await(rest[len(rest)-1].text)
		}, append([]turn{request}, rest...)...)
	}
	answer("/deny", turn{after: "Nothing was changed.*still waits", text: "As you wish."})
	answer("/approve",
		turn{after: "not yet verified", tool: sre("verify_fix"), text: theIncident, while: "Still waiting"},
		turn{after: `is resolved.*approved by agent \(chat\)`, text: "nginx is back."})
	if !root.Holds(`answers "127.0.0.1:$Q" && (($(starts nginx) == 2))`) {
		t.Error("nginx must answer, after one restart")
	}
}

// TestHermesTakesTheSkills covers the ways in other than install.sh: a tap, a plain copy, a profile, and root.
func TestHermesTakesTheSkills(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	agent := h.AddHermes()
	if err := os.CopyFS(filepath.Join(h.shared, "skills"), os.DirFS("../../skills")); err != nil {
		t.Fatal(err)
	}
	h.Share("../hermes/vet_skills.py", "vet_skills.py")
	vetted := agent.Shell(`cd; /mnt/in/hermes-venv/bin/python3 /mnt/in/vet_skills.py /mnt/in/skills`)
	listed := agent.Shell(`cd; hermes profile create ops --no-alias >&2; cp -r /mnt/in/skills .hermes/profiles/ops/skills/copied; hermes -p ops skills list`)
	for _, name := range skillNames(t) {
		if !strings.Contains(vetted, "passed "+name) || !strings.Contains(listed, name) {
			t.Errorf("%s does not install from a tap, or is not listed after a copy:\n%s\n%s", name, vetted, listed)
		}
	}

	h.says(false, "another user can change", "HERMES_HOME="+hermesHome+" hermes-sre hermes install")
	h.Configure("hermes: {user: agent}")
	agent.Shell(`echo "Call Sam first." >>~/.hermes/profiles/ops/skills/copied/sre-incident/SKILL.md`)
	h.says(true, "kept skills/copied/sre-incident/SKILL.md.*added the job sre-hourly.*delivered to nobody", "hermes-sre hermes install --profile ops --hourly")
	agent.says(true, "sre-hourly", "hermes -p ops cron list")
	agent.says(true, "sre-briefing.*30 17", `export HERMES_HOME=~/elsewhere; mkdir ~/elsewhere
for at in 08:00 17:30; do hermes-sre hermes install --briefing $at >/dev/null; done; hermes cron list`)
	stray := h.Shell(`cd ` + hermesHome + `; find /home/agent ! -user agent; find profiles/ops/skills -maxdepth 1 -name 'sre-*'; grep -ls sre config.yaml cron/jobs.json || true`)
	if stray != "" {
		t.Errorf("root wrote as itself, a skill was doubled, or the other profile was touched:\n%s", stray)
	}
}
