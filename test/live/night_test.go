//go:build live && long

package live

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var nightLasts = flag.Duration("night", 2*time.Hour, "how long the long night lasts")

// stack is one of the applications of the night's host. Its first case sets it up, and all of them suit it.
type stack struct {
	cases []string
	// chores is what its owner does between two faults: a deploy, a backup.
	chores string
	names
}

func nightStacks() []*stack {
	const deploy = `echo "# $RANDOM" >>"/opt/$A/app.py"; systemctl restart "$A"` + "\n"
	return []*stack{
		{cases: []string{"nothing-configured", "nginx-killed", "nginx-failed-reload"}, chores: `mariadb-dump shop | gzip >/var/backups/blog.gz`},
		{
			cases:  []string{"postgres-hba-rejects", "postgres-lock-queue", "postmaster-killed", "firewall-drop"},
			chores: deploy + `runuser -u postgres -- env -C / pg_dump shop | gzip >/var/backups/shop.gz`,
		},
		{cases: []string{"redis-cannot-save", "redis-paused"}, chores: deploy + `redis-cli bgsave`},
		{cases: []string{"disk-old-logs"}, chores: `echo rotated >>"/srv/$A/log/app.log"`},
	}
}

// night is a host with several stacks, which is watched as discovery finds it.
type night struct {
	*Host
	stacks []*stack
	// explained holds the incidents of the faults so far. Any other is a false alarm.
	explained map[string]bool
	// privateKiB and descriptors are the watchdog's, before each fault.
	privateKiB, descriptors []int
}

func TestALongNight(t *testing.T) {
	t.Parallel()
	n := &night{Host: Boot(t), stacks: nightStacks(), explained: map[string]bool{}}
	n.setUp()
	faults := 0
	for end := time.Now().Add(*nightLasts); time.Now().Before(end); faults++ {
		n.passQuietly()
		n.noteUse()
		s := n.stacks[rand.IntN(len(n.stacks))]
		n.use(s.names)
		n.suffer(s.cases[rand.IntN(len(s.cases))])
	}
	n.passQuietly()
	if !n.Holds("orders_kept && posts_kept") || !n.WatchdogAlive() {
		t.Error("want the orders, the posts and the watchdog to outlast the night")
	}
	t.Logf("%d faults; private memory in KiB: %v; descriptors: %v", faults, n.privateKiB, n.descriptors)
	assertFlat(t, "private memory", n.privateKiB, 3<<10)
	assertFlat(t, "descriptors", n.descriptors, 3)
}

func (n *night) setUp() {
	for _, s := range n.stacks {
		s.names = drawNames()
		n.use(s.names)
		n.loadCase(s.cases[0])
		n.Must("step", "prepare")
		n.Shell(`cd /etc/nginx/sites-enabled
if [[ -e default ]]; then cat default >"$A"; rm default; aged "$A"; systemctl reload nginx; visitors "127.0.0.1:$P" 3; fi
await front_door_up`)
	}
	// MariaDB is left out, as its case expects.
	n.installAtTheDefaults(fmt.Sprintf(`remediation_allowlist:
  restart_services: [nginx, "php*-fpm", postgresql, redis-server, %s, %s]
  clean_log_dirs: [/srv/%s/log]`, n.stacks[1].A, n.stacks[2].A, n.stacks[3].A))
	time.Sleep(time.Minute)
}

// passQuietly does one stack's chores and rotates the logs, none of which may open an incident.
func (n *night) passQuietly() {
	s := n.stacks[rand.IntN(len(n.stacks))]
	n.use(s.names)
	n.Shell(s.chores + "\nlogrotate --force /etc/logrotate.d/{nginx,php*-fpm,postgresql-common,redis-server}")
	time.Sleep(2*time.Minute + rand.N(time.Minute))
	for _, i := range n.unexplained() {
		n.t.Errorf("false alarm: %+v", i)
		n.explained[i.ID] = true
	}
}

func (n *night) unexplained() []Incident {
	return slices.DeleteFunc(n.Incidents(), func(i Incident) bool { return n.explained[i.ID] })
}

// suffer takes one fault from its start to its end. What the watchdog leaves to a person is repaired as a person would.
func (n *night) suffer(name string) {
	c, began := n.loadCase(name), time.Now()
	fail := func(format string, args ...any) {
		n.t.Errorf("%s at %s: %s", name, began.Format(time.TimeOnly), fmt.Sprintf(format, args...))
	}
	// The lock queue's migration must be able to run again.
	n.Shell(`pg_sql 'alter table orders drop column if exists paid'; remember nginx "$FPM" "$PG" mariadb redis-server "$A"`)
	c.Inject()
	isPaged := func() bool { _, paged := n.firstPage("opened", began); return paged }
	paged := within(3*time.Minute, isPaged)
	if !paged && slices.ContainsFunc(n.unexplained(), isHeldForFlapping) {
		paged = within(defaultCooldown, isPaged)
	}
	if !paged {
		fail("no page")
	}
	isOver := func() bool {
		found := n.unexplained()
		over := len(found) > 0 && allAre(found, "resolved")
		if over && !c.Healthy() {
			fail("FALSE RECOVERY")
		}
		return over
	}
	healed := within(90*time.Second, isOver)
	found := n.unexplained()
	c.assertCause(n.t, found)
	if !c.Unharmed() {
		fail("HARM: %+v", found)
	}
	if !healed {
		c.Mend()
		if !within(5*time.Minute, isOver) {
			fail("not resolved after the repair: %+v", n.unexplained())
		}
		if after := n.unexplained(); fixesRun(after) > fixesRun(found) {
			fail("HARM: a fix ran after the repair: %+v", after)
		}
	}
	if !within(time.Minute, func() bool { _, paged := n.firstPage("resolved", began); return paged }) {
		fail("no word of the recovery")
	}
	var causes []string
	for _, i := range n.unexplained() {
		n.explained[i.ID] = true
		causes = append(causes, i.ID+" "+i.Cause.Kind)
	}
	n.t.Logf("%s %s: %s; fixed unattended: %t", began.Format(time.TimeOnly), name, strings.Join(causes, ", "), healed)
}

const defaultCooldown = 15 * time.Minute

// isHeldForFlapping reports whether the page of an incident may wait for one cooldown. It must still come.
func isHeldForFlapping(i Incident) bool { return i.Severity >= "P2" && i.Flapping.Count > 3 }

func fixesRun(incidents []Incident) (count int) {
	for _, i := range incidents {
		for _, fix := range i.Fixes {
			if fix.ApprovedBy != "" {
				count++
			}
		}
	}
	return count
}

func (n *night) noteUse() {
	var private, descriptors int
	output := n.Shell(`cd "/proc/$(systemctl show -P MainPID hermes-sre)"; awk '/^RssAnon/ {print $2}' status; ls fd | wc -l`)
	if _, err := fmt.Sscan(output, &private, &descriptors); err != nil {
		n.t.Fatal(err)
	}
	n.privateKiB, n.descriptors = append(n.privateKiB, private), append(n.descriptors, descriptors)
}

// assertFlat compares the medians of the second and the last quarter. The first is a warm-up.
func assertFlat(t *testing.T, what string, readings []int, slack int) {
	t.Helper()
	median := func(part []int) int { return slices.Sorted(slices.Values(part))[len(part)/2] }
	quarter := len(readings) / 4
	if quarter == 0 {
		t.Fatalf("%d readings of %s are too few", len(readings), what)
	}
	if early, late := median(readings[quarter:2*quarter]), median(readings[len(readings)-quarter:]); late > early+slack {
		t.Errorf("%s grew from %d to %d", what, early, late)
	}
}
