//go:build live

package live

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	serviceBinary  = "/usr/local/libexec/hermes-sre/hermes-sre"
	serviceUnit    = "/etc/systemd/system/hermes-sre.service"
	serviceSecrets = "/etc/hermes-sre/secrets.env"
	serviceSocket  = "/run/hermes-sre/service.sock"
)

// says runs a script that must succeed, or must fail, and must print something that matches the pattern.
func (h *Host) says(succeeds bool, pattern, script string) string {
	h.t.Helper()
	result := h.Run(withHelpers(script)...)
	output := result.Stdout + result.Stderr
	if (result.Code == 0) != succeeds || !regexp.MustCompile("(?s)"+pattern).MatchString(output) {
		h.t.Fatalf("`%s` exited %d; wanted success=%t and /%s/ in:\n%s", script, result.Code, succeeds, pattern, output)
	}
	return output
}

func (h *Host) awaitServiceSays(phrase string) {
	h.t.Helper()
	h.Await("the service to say "+phrase, 15*time.Second, func() bool {
		return strings.Contains(h.Must("journalctl", "-q", "-o", "cat", "-u", "hermes-sre"), phrase)
	})
}

// diagnosed opens the incident about a subject, and returns its id as the arguments of a tool.
func diagnosed(client *MCPClient, subject string) (id, arguments string) {
	client.t.Helper()
	id = regexp.MustCompile(`INC-\d+`).FindString(client.Call("diagnose", fmt.Sprintf(`{"subject": %q}`, subject), `INC-\d+`))
	return id, fmt.Sprintf(`{"incident_id": %q}`, id)
}

// TestServiceBoundary has an ordinary user work through the service. The watchdog polls too seldom to get there first.
func TestServiceBoundary(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	member, outsider := h.AddUser("member"), h.AddUser("outsider")
	logs := fmt.Sprintf(`/srv/%s/100%% "old" logs`, h.A)
	h.Shell(fmt.Sprintf(`site "listen $P; return 200;"
service "$B" <<<"serve($Q)"
volume "/srv/$A" size=40m
install -d -o www-data -m 1700 '%s' "/srv/$C" "/srv/$C/sites"`, logs))
	h.Configure(fmt.Sprintf(`poll_interval_seconds: 3600
watched_services: [nginx, %s]
remediation_allowlist: {restart_services: [%[1]s], kill_processes: [sleep], clean_log_dirs: ['%s', '/srv/%s/sites/*/log']}`, h.B, logs, h.C))
	h.WriteFile(serviceUnit+".d/quick.conf", "[Service]\nWatchdogSec=5\n", 0o644)
	h.Shell(`umask 077; hermes-sre service install --hermes-user member --yes`)
	h.says(true, "^660 root hermes-sre\n$", "stat -c '%a %U %G' "+serviceSocket)

	client := member.MCP()
	fix := func(subject, action string) {
		t.Helper()
		id, incident := diagnosed(client, subject)
		client.Call("apply_fix", incident, "not yet verified")
		h.Await("a verified fix", time.Minute, func() bool { return strings.Contains(client.Call("verify_fix", incident), "is resolved") })
		for _, record := range member.Incidents() {
			if record.ID == id && record.Status == "resolved" && record.Fixes[0].Action == action && record.Fixes[0].RequestedBy == "member (mcp)" {
				return
			}
		}
		t.Fatalf("the member's history has no %s that the member asked for in %s", action, id)
	}
	h.Shell(fmt.Sprintf(`fill '%s/app.log.1' 38 '30 days ago'; chown nobody '%[1]s/app.log.1'; chmod 600 '%[1]s/app.log.1'`, logs))
	fix("/srv/"+h.A, "clean_logs")
	h.Shell(`volume "/srv/$C/sites/later" size=20m; mkdir "/srv/$C/sites/later/log"; fill "/srv/$C/sites/later/log/app.log.1" 19 '30 days ago'`)
	fix("/srv/"+h.C+"/sites/later", "clean_logs")

	h.Shell(`systemctl kill -s KILL nginx; await systemctl is-failed -q nginx; remember "$B"`)
	id, _ := diagnosed(client, "nginx")
	client.Call("apply_fix", fmt.Sprintf(`{"incident_id": %q, "action": "restart_service", "target": %q}`, id, h.B), "waits for approval")
	for _, control := range []string{"approve " + id, "deny " + id, "ack " + id, "retry " + id, "close --reason x " + id, "silence --for 1h", "history prune --yes", "history sync /etc/hostname", "history repair"} {
		member.says(false, "only root may.*sudo", "hermes-sre "+control)
	}
	// The service sees neither /tmp nor a home, so these work only because the command reads and writes the files itself.
	h.says(true, "Imported 3,000 incidents", `mkdir /tmp/old; seq -f '{"timestamp": "2025-03-01T10:15:00Z", "root_cause": "fault %g"}' 3000 >/tmp/old/history.jsonl
hermes-sre history sync /tmp/old`)
	member.says(true, "«2999»", "hermes-sre history search 2999 --status closed")
	member.says(true, "leaves out", "hermes-sre dashboard --output /tmp/page.html; test -O /tmp/page.html")
	member.says(false, "Permission denied", "echo 'approve_in_chat: true' >>"+ConfigPath)
	member.says(false, "Permission denied", "cat "+serviceSecrets)
	member.says(false, "Permission denied", "cat /var/lib/hermes-sre/history.db")
	member.says(false, "needs root", "hermes-sre service install --approve-in-chat --yes")
	member.says(false, "is not read", "hermes-sre logs --file /etc/shadow")
	client.Call("get_logs", `{"file": "/etc/shadow"}`, "is not read")
	outsider.says(false, "sudo gpasswd -a outsider hermes-sre", "hermes-sre history list")
	outsider.MCP().Call("check_health", "", "sudo gpasswd -a outsider hermes-sre")
	if !h.Holds(`untouched "$B" && [[ ! -e /home/member/.local && ! -e /home/outsider/.local ]]`) {
		t.Error("a fix ran without approval, or a command opened a history of its own")
	}

	h.Shell(`hermes-sre service install --approve-in-chat --yes`)
	member.says(false, "only root may", "hermes-sre close --reason x "+id)
	member.says(true, "", "hermes-sre deny "+id)
	stray := strings.TrimSpace(h.Shell(`stray setpriv --reuid=nobody sleep 600; await pgrep -u nobody -x sleep`))
	client.Call("apply_fix", fmt.Sprintf(`{"incident_id": %q, "action": "kill_process", "target": "sleep:%s"}`, id, stray), "waits for approval")
	member.says(false, `approved by member \(cli\)`, "hermes-sre approve "+id) // it runs, and does not cure nginx
	h.Shell("[[ ! -e /proc/" + stray + " ]]")
	member.says(true, "", "hermes-sre ack "+id)
	h.Shell(fmt.Sprintf(`systemctl start nginx; hermes-sre close --reason mended %s`, id))

	h.Shell(fmt.Sprintf(`stray runuser -u member -- python3 -c '
import socket, time
held = [socket.socket(socket.AF_UNIX) for _ in range(200)]
for connection in held: connection.connect("%s")
open("/tmp/holding", "w"); time.sleep(60)'
await test -e /tmp/holding; timeout 5 hermes-sre history list; pkill -u member -x python3`, serviceSocket))
	if !h.WatchdogAlive() {
		t.Fatal("the watchdog did not outlast a greedy client")
	}

	h.Shell(`systemctl kill --kill-who=main -s STOP hermes-sre`)
	client.Call("search_incidents", `{"query": "nginx"}`, id)
	h.says(true, "^1\n$", "systemctl show -P NRestarts hermes-sre")
	h.awaitServiceSays("Watchdog timeout")
	// A unit that exits cleanly does not fail, so no signal brings the watchdog there first.
	h.Shell(`systemctl kill -s TERM "$B"; gone() { ! systemctl is-active -q "$B"; }; await gone`)
	fix(h.B, "restart_service")
	h.Shell(`answers "127.0.0.1:$Q" && below "/srv/$A" 10 && below "/srv/$C/sites/later" 10`)
}

// TestServiceLifecycle goes from a user's own config to an installed service, through changes and mistakes, and back.
func TestServiceLifecycle(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	owner := h.AddUser("owner")
	const own = "/home/owner/.config/hermes-sre/config.yaml"
	h.Shell(`site "listen $P; return 200;"; mkdir /srv/first /srv/second; systemctl kill -s KILL nginx; await systemctl is-failed -q nginx`)
	h.WriteFile(own, strings.Join(testSettings, "\n")+`

# Written with care.
watched_services: [nginx]
remediation_allowlist: {restart_services: [nginx], clean_log_dirs: [/srv/first]}
`, 0o644)
	h.Must("chown", "-R", "owner:", "/home/owner")
	owner.says(true, "needs root.*sudo hermes-sre service install --yes", "hermes-sre watch --once")

	h.says(false, "belongs to user", "hermes-sre service install --yes --config "+own)
	const sudo = "SUDO_UID=$(id -u owner) hermes-sre service install "
	h.says(false, "no account here", sudo+"--hermes-user nobody-at-all --yes")
	h.says(true, "may restart nginx.*unattended.*To do.*--approve-in-chat.*Nothing was changed", sudo)
	h.Shell(`[[ ! -e /etc/hermes-sre && ! -e ` + serviceUnit + ` ]] && ! getent group hermes-sre`)

	h.Shell(`systemd-run -q -u hermes-sre sleep 600; hermes-sre history list; find /home -ls >/run/homes`)
	h.says(true, "running, and up to date", sudo+"--hermes-user owner --prune-older-than-days 30 --yes")
	h.Shell(`find /home -ls | cmp /run/homes; grep -q 'Written with care' ` + ConfigPath + `; systemctl is-active -q hermes-sre-prune.timer`)
	h.says(true, "^600 root\n$", "stat -c '%a %U' "+serviceSecrets)
	h.says(true, "^$", "systemd-analyze verify /etc/systemd/system/hermes-sre*")
	t.Log(h.says(true, "", "systemd-analyze security --threshold=40 hermes-sre"))
	first := h.AwaitIncident("resolved", 30*time.Second)
	h.Shell("remember hermes-sre")
	h.says(true, "nothing to do", sudo+"--yes")
	h.Shell("systemctl start hermes-sre-prune.service; grep -q 'days 30 ' /etc/systemd/system/hermes-sre-prune.service")

	h.says(false, "a second one does not start", "hermes-sre watch")
	h.says(false, "another watchdog is running", "hermes-sre watch --listen")

	h.Shell("cp " + ConfigPath + " /run/good.yaml; echo 'watched_service: [x]' >>" + ConfigPath)
	h.says(false, "", "systemctl reload hermes-sre")
	h.says(false, "did you mean", "hermes-sre service install --yes")
	h.Shell("systemctl kill --kill-who=main -s HUP hermes-sre")
	h.awaitServiceSays("the old ones stay in force")
	h.Shell(": >" + ConfigPath + "; systemctl kill --kill-who=main -s HUP hermes-sre")
	h.awaitServiceSays("is empty or gone")
	h.Shell("sed 's|/srv/first|&, /srv/second|; 1i host_name: renamed' /run/good.yaml >" + ConfigPath + "; systemctl reload hermes-sre")
	h.awaitServiceSays("/srv/second is allowed, but outside the service's sandbox; run `sudo hermes-sre service install --yes` again")
	h.says(true, "The other settings are in force.*/srv/second is allowed, but outside", "hermes-sre service reload")
	owner.says(true, "renamed", "hermes-sre check || true")
	h.Shell("untouched hermes-sre")

	const inSandbox = `test -w "/proc/$(systemctl show -P MainPID hermes-sre)/root"`
	h.Shell("echo TOKEN=kept >>" + serviceSecrets + "; touch /run/hermes-sre/spooled; hermes-sre service install --yes")
	h.Shell(inSandbox + "/srv/second && ! " + inSandbox + "/etc && test -e /run/hermes-sre/spooled")
	h.Shell("rmdir /srv/second; mkdir /srv/second; hermes-sre service install --yes; " + inSandbox + "/srv/second")

	for _, path := range []string{serviceBinary, ConfigPath} {
		h.says(false, "", "chmod o+w "+path+"; systemctl restart hermes-sre")
		h.awaitServiceSays("other users can write to " + path)
		h.Shell("systemctl stop hermes-sre; chmod o-w " + path)
	}
	h.says(false, "does not answer.*systemctl restart hermes-sre", "hermes-sre history list")
	h.Shell("echo '# by hand' >>" + serviceUnit + "; " + sudo + "--yes --prune-timer=false --config " + own)
	h.Shell("grep -q renamed " + ConfigPath + ".*.bak; grep -q 'by hand' " + serviceUnit + ".*.bak; ! systemctl is-active -q hermes-sre-prune.timer")

	h.says(true, "Nothing was changed", "hermes-sre service install --with-prune-timer --yes; hermes-sre service uninstall; systemctl is-active -q hermes-sre")
	h.says(true, "history stays in /var/lib/hermes-sre", serviceBinary+" service uninstall --yes")
	h.says(true, "^$", `find /etc/systemd /usr/local /var/lib/systemd /run/hermes-sre \( -name 'hermes-sre*' -o -type s \) ! -name '*.bak' ! -path /run/hermes-sre
getent group hermes-sre || true; systemctl list-units --all --no-legend 'hermes-sre*'`)
	h.Shell("grep -q TOKEN=kept " + serviceSecrets + "; cmp " + own + " " + ConfigPath)
	h.says(true, "nothing to do", "hermes-sre service uninstall --yes")
	h.says(true, "resolved", "hermes-sre history show "+first.ID)
}

// TestServiceOnABareHost has no config, and then a state folder on a disk with no room to make it.
func TestServiceOnABareHost(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.says(true, "fixes nothing.*observe only", "hermes-sre service install --yes")
	h.says(true, `^\[`, "/usr/local/bin/hermes-sre history list --json")
	h.Shell("hermes-sre service uninstall --yes; [[ ! -e /etc/hermes-sre ]]")

	h.Shell(`volume /srv/full size=10m,nr_inodes=20; for n in {1..30}; do touch /srv/full/$n 2>/dev/null || true; done`)
	h.Configure("state_dir: /srv/full/state")
	h.InstallService()
	found := h.AwaitIncident("escalated", 30*time.Second)
	h.Shell("systemctl restart hermes-sre; hermes-sre history show " + found.ID + "; rm /srv/full/*")
	h.AwaitIncident("resolved", 30*time.Second)
	h.Shell("await test -s /srv/full/state/history.db")
}
