//go:build live && long

package live

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"
)

// timedCases are the everyday faults, and the servers of each kind that keep a diagnosis waiting.
var timedCases = []string{
	"apache-workers-wait-for-backend", "backup-overdue", "backup-timer-fails", "balancer-outgrows-service", "blank-page",
	"blocked-on-backend", "cascade", "checkout-fails", "cpu-runaway", "crash-loop", "deliberate-stop", "discovered-compose",
	"disk-deleted-file", "disk-kills-service", "disk-old-logs", "edit-breaks-route", "fail2ban-bans-proxy", "firewall-drop",
	"fpm-broken-config", "fpm-pool-at-its-limit", "fpm-waits-for-a-backend", "glob-exit", "haproxy-one-backend-down", "hung-backend",
	"jvm-collects-without-end", "log-not-reopened", "mariadb-mistyped-option", "memory-leak", "nginx-bad-config", "nginx-failed-reload",
	"nginx-killed", "nginx-upstream-hangs", "not-allowed", "nothing-configured", "oom-kills-worker", "own-disk-full", "own-runbook",
	"pool-edit-reverted", "port-taken", "postgres-hba-rejects", "postgres-idle-leak", "postgres-killed-under-a-pool",
	"postgres-lock-cancelled-in-a-container", "postgres-lock-queue", "postmaster-killed", "rabbitmq-memory-alarm-in-a-container",
	"redis-paused", "release-moved-back", "request-flood", "site-database-killed", "slow-backend", "start-never-ends", "stopped-process",
	"supervised-in-a-container", "supervised-program-fatal", "supervised-program-started", "uwsgi-queue-full",
}

const (
	defaultInterval  = 15 * time.Second
	longestDiagnosis = 5 * time.Second
)

// slowDiagnosis is what the watchdog logs of one that took a second or more.
var slowDiagnosis = regexp.MustCompile(`the diagnosis took (\S+)`)

// TestSpeedAtTheDefaults times each fault from its start to the page, and to the verified fix.
func TestSpeedAtTheDefaults(t *testing.T) {
	var mu sync.Mutex
	times := map[string][]time.Duration{}
	t.Cleanup(func() {
		for what, all := range times {
			slices.Sort(all)
			t.Logf("%s, in %d cases: median %s, worst %s", what, len(all), all[len(all)/2], all[len(all)-1])
		}
	})
	for _, name := range timedCases {
		t.Run(name, func(t *testing.T) {
			if !readCaseFile(t, findCases(t, name)[0]).has(traitAlone) {
				t.Parallel()
			}
			timeFault(t, name, func(what string, took time.Duration) {
				mu.Lock()
				defer mu.Unlock()
				took = took.Round(100 * time.Millisecond)
				times[what] = append(times[what], took)
				t.Logf("%s: %s", what, took)
			})
		})
	}
}

func timeFault(t *testing.T, name string, note func(what string, took time.Duration)) {
	h := Boot(t)
	c := h.Prepare(name)
	h.installAtTheDefaults(c.Config)
	// The fault comes after a few healthy polls, at any moment between two.
	time.Sleep(3*defaultInterval + rand.N(defaultInterval))
	began := time.Now()
	c.Inject()

	var page timedPage
	arrives := func(event string) func() bool {
		return func() (paged bool) {
			page, paged = h.findPage(began, func(p timedPage) bool { return p.Event == event && (p.Category != "cpu" || c.watchesCPU()) })
			return paged
		}
	}
	if !within(4*time.Minute, arrives("opened")) {
		t.Fatal("no page")
	}
	note("to the page", page.At.Sub(began))
	diagnosis := h.diagnosisBefore(page.At)
	note("finding the cause", diagnosis)
	if diagnosis > longestDiagnosis {
		t.Errorf("finding the cause may add at most %s to the page", longestDiagnosis)
	}
	c.assertCause(t, c.history())

	if c.expect == "healed" {
		if !within(4*time.Minute, arrives("resolved")) || !c.Healthy() {
			t.Fatal("not healed")
		}
		note("to the verified fix", page.At.Sub(began))
	}
	if !c.Unharmed() {
		t.Error("HARM: something innocent was touched, or a hopeless fix was repeated")
	}
}

// diagnosisBefore reads how long the diagnosis took that led to a page. A loaded machine may have had others, of its CPU.
func (h *Host) diagnosisBefore(page time.Time) (took time.Duration) {
	since, until := fmt.Sprint("--since=@", page.Unix()-10), fmt.Sprint("--until=@", page.Unix()+2)
	for _, logged := range slowDiagnosis.FindAllStringSubmatch(h.Must("journalctl", "-q", "-u", "hermes-sre", since, until), -1) {
		took, _ = time.ParseDuration(logged[1])
	}
	return took
}
