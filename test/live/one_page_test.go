//go:build live && long

package live

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	defaultTimings = "poll_interval_seconds: 15\nverify_seconds: 30\nsettle_seconds: 120\n"
	quickDeath     = "fleet: {dead_after_seconds: 12}\n"
	// Redis is not restarted by systemd, and listens on the cable.
	redisOnDB1 = `printf 'bind 0.0.0.0\nprotected-mode no\n' >>/etc/redis/redis.conf
mkdir -p /etc/systemd/system/redis-server.service.d
printf '[Service]\nRestart=no\n' >/etc/systemd/system/redis-server.service.d/once.conf
aged /etc/redis/redis.conf /etc/systemd/system/redis-server.service.d/once.conf; systemctl daemon-reload; systemctl start redis-server`
	shopOnApp1 = `service shop <<'PY'
import redis
serve(8080, redis.Redis("192.0.2.2", socket_connect_timeout=1, socket_timeout=1).ping)
PY
await answers http://127.0.0.1:8080/`
	// The administrator is the server's superuser, which is enough here.
	startFleetDatabase = `cd /etc/postgresql/*/main
echo "listen_addresses = '*'" >conf.d/fleet.conf; echo 'host fleet all 192.0.2.0/24 scram-sha-256' >>pg_hba.conf
systemctl start postgresql@15-main
runuser -u postgres -- psql -q -c "ALTER ROLE postgres PASSWORD 'admin'" -c 'CREATE DATABASE fleet'`
	killFleetDatabase    = `systemctl kill -s KILL postgresql@15-main; await bash -c '! pgrep -x postgres'`
	restartFleetDatabase = `systemctl reset-failed postgresql@15-main; systemctl restart postgresql@15-main`
)

// twoHosts is a shop on app1 that needs Redis on db1. Each has the service, and a receiver of its own for its pages.
type twoHosts struct {
	*testing.T
	app, db, database *Host
}

// bootTwoHosts puts the fleet's database on the host of that name.
func bootTwoHosts(t *testing.T, databaseOn, settings string) *twoHosts {
	t.Helper()
	f := &twoHosts{T: t, app: Boot(t), db: Boot(t)}
	connect(t, f.app, f.db)
	hosts := map[string]*Host{"app1": f.app, "db1": f.db}
	addresses := map[string]string{"app1": "192.0.2.1", "db1": "192.0.2.2"}
	f.database = hosts[databaseOn]
	f.database.Shell(startFleetDatabase)
	f.db.Shell(redisOnDB1)
	f.app.Shell(shopOnApp1)
	f.admin("fleet", "init")
	watched := map[string]string{
		"app1": "watched_services: [shop]\nprobes: [{name: shop, url: 'http://127.0.0.1:8080/'}]\n",
		"db1":  "watched_services: [redis-server]\ncritical_services: [redis-server]\nprobes: []\n",
	}
	for name, h := range hosts {
		h.startReceiver()
		// The database's own host uses loopback, since the cable vanishes with the host at its other end.
		url := f.admin("fleet", "add", name)
		if h != f.database {
			url = strings.Replace(url, "127.0.0.1", addresses[databaseOn], 1)
		}
		h.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/\nHERMES_SRE_FLEET_URL=%s", h.R, url), 0o600)
		h.Configure("host_name: " + name + "\n" + watched[name] + settings)
		h.InstallService()
		h.Shell("hermes-sre silence cpu --for 2h")
	}
	f.app.Await("both hosts to post their addresses", time.Minute, func() bool {
		return f.query("SELECT count(*) FROM hermes_sre.notes WHERE topic LIKE 'address 192.0.2._'") == "2"
	})
	return f
}

func (f *twoHosts) admin(args ...string) string {
	f.Helper()
	return f.database.Must(slices.Concat([]string{"env", "HERMES_SRE_FLEET_URL=postgres://postgres:admin@127.0.0.1/fleet", "hermes-sre"}, args)...)
}

func (f *twoHosts) query(sql string) string {
	f.Helper()
	return strings.TrimSpace(f.database.As("postgres").Must("psql", "-At", "fleet", "-c", sql))
}

// fleetRecord is what these tests read of the public record.
type fleetRecord struct {
	UID, Status, Category, Subject string
	Revision                       int
	Cause                          struct{ Host, Incident, Culprit, Summary string }
}

func (f *twoHosts) records(output string) []fleetRecord {
	f.Helper()
	var records []fleetRecord
	if err := json.Unmarshal([]byte(output), &records); err != nil {
		f.Fatalf("%v in %s", err, output)
	}
	return slices.DeleteFunc(records, func(r fleetRecord) bool { return r.Category == "cpu" })
}

func (f *twoHosts) history(h *Host) []fleetRecord {
	f.Helper()
	return f.records(h.Must("hermes-sre", "history", "list", "--json"))
}

// await returns a host's newest incident about a subject, once it meets the condition.
func (f *twoHosts) await(h *Host, subject string, condition func(fleetRecord) bool) (found fleetRecord) {
	f.Helper()
	h.Await("an incident about "+subject, 3*time.Minute, func() bool {
		time.Sleep(time.Second)
		records := f.history(h)
		at := slices.IndexFunc(records, func(r fleetRecord) bool { return r.Subject == subject })
		if at >= 0 {
			found = records[at]
		}
		return at >= 0 && condition(found)
	})
	return found
}

func isLinked(r fleetRecord) bool   { return r.Cause.Incident != "" }
func isResolved(r fleetRecord) bool { return r.Status == "resolved" }

// expect compares a host's messages since the last call with their events, and returns their text.
// It leaves out the fleet's own database, which a watchdog reports as a failed unit at P3.
func (f *twoHosts) expect(h *Host, want ...string) (text string) {
	f.Helper()
	var events []string
	for _, page := range received[webhookPage](h) {
		if !strings.Contains(page.Title, "postgresql") {
			events, text = append(events, page.Event), text+page.Title+"\n"+page.Message+"\n"
		}
	}
	h.Shell(": >/run/received")
	if !slices.Equal(events, want) {
		f.Fatalf("got %q, want %q:\n%s", events, want, text)
	}
	f.Log(text)
	return text
}

func (f *twoHosts) takeDownDB1() {
	f.Helper()
	if output, err := exec.Command(f.db.testhost, "down", f.db.Name).CombinedOutput(); err != nil {
		f.Fatalf("%v\n%s", err, output)
	}
}

// expectOnePageAboutDB1 waits until dead_after_seconds are well past, since a second page would come then.
func (f *twoHosts) expectOnePageAboutDB1(says string) {
	f.Helper()
	began := time.Now()
	f.takeDownDB1()
	f.app.Await("a page", 2*time.Minute, func() bool { return len(received[webhookPage](f.app)) > 0 })
	f.Logf("paged after %.0f s", time.Since(began).Seconds())
	time.Sleep(time.Until(began.Add(150 * time.Second)))
	if page := f.expect(f.app, "opened"); !strings.Contains(page, says) {
		f.Errorf("the page does not say %q:\n%s", says, page)
	}
}

func (f *twoHosts) awaitSameHistories() {
	f.Helper()
	byUID := func(records []fleetRecord) map[string]fleetRecord {
		found := map[string]fleetRecord{}
		for _, r := range records {
			found[r.UID] = r
		}
		return found
	}
	f.app.Await("the fleet's history to agree with the hosts'", 2*time.Minute, func() bool {
		own, copied := slices.Concat(f.history(f.app), f.history(f.db)), f.records(f.admin("history", "list", "--fleet", "--json"))
		return len(own) == len(copied) && maps.Equal(byUID(own), byUID(copied))
	})
}

func TestOneFaultInAFleetIsOnePage(t *testing.T) {
	t.Parallel()
	f := bootTwoHosts(t, "app1", defaultTimings)
	f.db.Shell("systemctl kill -s KILL redis-server")
	victim, culprit := f.await(f.app, "shop", isLinked), f.history(f.db)[0]
	if c := victim.Cause; c.Host != "db1" || c.Incident != culprit.UID || c.Culprit != "redis-server.service" {
		t.Errorf("app1 has the cause %+v, and db1 the incident %s", c, culprit.UID)
	}
	time.Sleep(40 * time.Second) // longer than a victim waits
	if thread := f.expect(f.db, "opened", "affected"); !strings.Contains(thread, "It affects app1") {
		t.Errorf("db1's thread does not say who is affected:\n%s", thread)
	}

	f.db.Shell("systemctl start redis-server")
	f.await(f.app, "shop", isResolved)
	f.db.awaitPage("redis-server", "resolved")
	f.expect(f.app)

	f.expectOnePageAboutDB1("db1 is down: it does not answer, and its heartbeat stopped")
}

func TestAHostThatDiesWithTheFleetsDatabaseIsOnePage(t *testing.T) {
	t.Parallel()
	f := bootTwoHosts(t, "db1", defaultTimings)
	time.Sleep(20 * time.Second) // app1 reads db1's note with its next heartbeat
	f.expectOnePageAboutDB1("db1 is down or cut off: it does not answer, and nor does the fleet's database")
}

func TestASilentHostIsToldFromADeadOne(t *testing.T) {
	t.Parallel()
	f := bootTwoHosts(t, "app1", quickDeath)
	f.app.Shell("hermes-sre silence shop --for 1h; sed -i 's/^probes:.*/probes: []/' " + ConfigPath + "; systemctl reload hermes-sre")
	f.db.Shell("systemctl stop hermes-sre; sleep 25; systemctl start hermes-sre")
	f.expect(f.app)

	f.db.Shell("sleep 3; systemctl kill -s STOP hermes-sre")
	f.app.awaitPage("db1 is up, but its watchdog is silent", "opened")
	f.db.Shell("systemctl kill -s CONT hermes-sre")
	f.app.awaitPage("db1", "resolved")
	f.expect(f.app, "opened", "resolved")

	f.db.Shell("ip link set cable down")
	f.app.awaitPage("db1 is down", "opened")
	f.db.Shell("ip link set cable up")
	f.app.awaitPage("db1", "resolved")
	f.expect(f.app, "opened", "resolved")
	f.expect(f.db)
}

func TestEveryFaultIsPagedWithTheFleetsDatabaseKilled(t *testing.T) {
	t.Parallel()
	f := bootTwoHosts(t, "app1", quickDeath)
	f.db.Shell("idle_service victim-late; systemctl kill -s KILL redis-server")
	f.await(f.app, "shop", isLinked)
	f.db.awaitPage("redis-server", "affected")

	f.database.Shell(killFleetDatabase)
	f.db.Shell("systemctl kill -s KILL victim-late")
	f.db.awaitPage("victim-late", "opened")
	f.app.awaitPage("shop", "opened")
	f.db.Shell("systemctl start redis-server victim-late")
	f.app.awaitPage("shop", "resolved")
	f.db.awaitPage("redis-server", "resolved")

	f.database.Shell(restartFleetDatabase)
	f.awaitSameHistories()
	time.Sleep(20 * time.Second) // every heartbeat was old, and no host is paged as dead
	f.expect(f.app, "opened", "resolved")
}

// In each cycle Redis dies and is started again, and so does a unit of app1's own, while the kills go on.
func TestKillsInAFleetLoseNoIncidentAndNoPage(t *testing.T) {
	const cycles, roundsPerCycle = 10, 10
	f := bootTwoHosts(t, "app1", "")
	for _, h := range []*Host{f.app, f.db} {
		h.Shell(`mkdir /etc/systemd/system/hermes-sre.service.d
			printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=100ms\n' >/etc/systemd/system/hermes-sre.service.d/quick.conf
			systemctl daemon-reload`)
	}
	const killWatchdog = `sleep $((RANDOM % 2)).$((RANDOM % 10)); systemctl kill -s KILL --kill-whom=main hermes-sre; sleep 0.2
		await systemctl is-active -q hermes-sre`
	kill := func(from, to int) {
		for round := from; round < to; round++ {
			switch round % 3 {
			case 0:
				f.app.Shell(killWatchdog)
			case 1:
				f.db.Shell(killWatchdog)
			default:
				f.database.Shell(killFleetDatabase + "; " + restartFleetDatabase)
			}
		}
	}
	isOpen := func(r fleetRecord) bool { return !isResolved(r) }
	for cycle := range cycles {
		own, first := fmt.Sprintf("victim-%d-x", cycle), cycle*roundsPerCycle
		f.db.Shell("systemctl kill -s KILL redis-server")
		f.app.Shell("idle_service " + own + "; systemctl kill -s KILL " + own)
		kill(first, first+roundsPerCycle*2/3)
		f.await(f.db, "redis-server.service", isOpen)
		f.await(f.app, "shop", isOpen)
		f.await(f.app, own+".service", isOpen)
		f.db.Shell("systemctl start redis-server")
		f.app.Shell("systemctl start " + own)
		kill(first+roundsPerCycle*2/3, first+roundsPerCycle)
		f.await(f.db, "redis-server.service", isResolved)
		f.await(f.app, "shop", isResolved)
	}
	f.app.awaitAllEnded()
	f.awaitSameHistories()

	counts := map[string]int{}
	for _, h := range []*Host{f.app, f.db} {
		h.databaseIsSound()
		for _, r := range f.history(h) {
			subject := r.Subject
			if strings.HasPrefix(subject, "victim-") {
				subject = "victim"
			}
			counts[subject]++
			// A victim is not paged if its culprit was, and each of those is.
			if subject == "victim" || subject == "redis-server.service" || (subject == "shop" && !isLinked(r)) {
				h.Await("a page about "+r.UID, time.Minute, func() bool { return h.Holds("grep -q " + r.UID + " /run/received") })
			}
		}
	}
	if counts["redis-server.service"] != cycles || counts["shop"] != cycles || counts["victim"] != cycles {
		t.Errorf("want %d incidents of each, and got %v", cycles, counts)
	}
	t.Logf("%d kills; incidents: %v; pages about the shop: %v", cycles*roundsPerCycle, counts, f.app.pagesAbout("shop"))
}
