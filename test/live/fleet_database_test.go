//go:build live && long

package live

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestTheFleetsDatabaseAsDocumented runs the manual's own commands, so that they cannot go stale.
func TestTheFleetsDatabaseAsDocumented(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/fleet.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```bash\n(.*?)```").FindAllStringSubmatch(string(manual), 3)
	start, add, join := blocks[0][1], blocks[1][1], blocks[2][1]

	db, web := Boot(t), Boot(t)
	connect(t, db, web)
	for _, h := range []*Host{db, web} {
		h.Shell("echo 192.0.2.1 fleet.example.com >>/etc/hosts")
	}
	url := strings.TrimSpace(db.Must("bash", "-ec", "{\n"+start+add+"} >&2; echo $url"))
	web.Shell("systemctl start redis-server")
	web.Configure("host_name: web1\nwatched_services: [redis-server]\nprobes: []\nauto_remediate: true\n" +
		"remediation_allowlist: {restart_services: [redis-server]}\nmetrics_port: 9877\ncpu_threshold: 100")
	web.InstallService()
	web.WriteFile("/etc/hermes-sre/fleet.crt", db.Must("cat", "/etc/hermes-sre/fleet.crt"), 0o644)
	web.Must("env", "url="+url, "bash", "-ec", join)

	member := web.AddUser("oncall", "hermes-sre")
	query := func(sql string) string {
		return strings.TrimSpace(db.As("postgres").Must("psql", "-At", "fleet", "-c", sql))
	}
	awaitState := func(state string) {
		web.Await("web1 to be "+state, time.Minute, func() bool { return query("SELECT state FROM hermes_sre.heartbeats") == state })
	}
	awaitState("running")
	if status := member.Must("hermes-sre", "fleet", "status"); !strings.Contains(status, "1 of 1 host alive") {
		t.Errorf("a member of the group sees:\n%s", status)
	}
	if doctor := web.Run("hermes-sre", "doctor", "--json").Stdout; !strings.Contains(doctor, `takes this host's writes"`) {
		t.Errorf("doctor says:\n%s", doctor)
	}

	const cutOff = "nft 'add table inet cut { chain in { type filter hook input priority 0; tcp dport 5432 drop; }; }'"
	db.Shell(cutOff)
	web.Shell(`mkdir -p /run/systemd/system/redis-server.service.d
		printf '[Service]\nRestart=no\n' >/run/systemd/system/redis-server.service.d/once.conf
		systemctl daemon-reload; systemctl kill -s KILL redis-server`)
	web.AwaitIncident("resolved", time.Minute)
	journal := func() string { return web.Must("journalctl", "-u", "hermes-sre") }
	web.Await("a warning", time.Minute, func() bool { return strings.Contains(journal(), "as it would alone") })
	web.Shell("curl -s 127.0.0.1:9877/metrics | grep -x 'hermes_watchdog_fleet_connected 0'")
	db.Shell("nft delete table inet cut")
	web.Await("the copy", time.Minute, func() bool {
		return query("SELECT status FROM hermes_sre.incidents WHERE category = 'service'") == "resolved"
	})
	for _, report := range []string{
		"history search --fleet redis", "history show web1/INC-1", "history stats --fleet", "briefing --fleet", "dashboard --fleet -o -",
	} {
		if shown := member.Must(strings.Fields("hermes-sre " + report)...); !strings.Contains(shown, "web1") {
			t.Errorf("`%s` shows a member of the group:\n%s", report, shown)
		}
	}
	password := regexp.MustCompile(`:(\w+)@`).FindStringSubmatch(url)[1]
	if log := journal(); strings.Count(log, "as it would alone") != 1 || strings.Contains(log, password) {
		t.Errorf("want one warning, and no password:\n%s", log)
	}

	web.Shell("systemctl stop hermes-sre")
	awaitState("stopped")
	web.Shell("systemctl start hermes-sre")
	awaitState("running")
	db.Shell(cutOff)
	web.Shell("timeout 10 systemctl stop hermes-sre")
}

func TestTheFleetOnTheNewestPostgreSQL(t *testing.T) {
	t.Parallel()
	h := bootWithoutProduct(t)
	h.shareConda("postgresql", "postgresql=18.6")
	h.Shell("mkdir /usr/lib/postgresql/18; ln -s /mnt/in/postgresql/bin /usr/lib/postgresql/18/bin")
	h.passesTestsOf("history/fleet", ".", "TestAHostWritesOnlyItsOwnRows")
}
