//go:build live && long

package live

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"
)

// timedCases are the everyday faults, one or two of each kind.
var timedCases = []string{
	"backup-overdue", "backup-timer-fails", "blank-page", "cascade", "checkout-fails", "crash-loop", "deliberate-stop", "discovered-compose",
	"disk-deleted-file", "disk-kills-service", "disk-old-logs", "edit-breaks-route", "fail2ban-bans-proxy", "firewall-drop", "fpm-broken-config",
	"fpm-pool-at-its-limit", "glob-exit", "haproxy-one-backend-down", "hung-backend", "log-not-reopened", "nginx-bad-config",
	"nginx-failed-reload", "nginx-killed", "not-allowed", "nothing-configured", "oom-kills-worker", "own-disk-full", "own-runbook", "port-taken",
	"postgres-hba-rejects", "postgres-idle-leak", "postgres-lock-queue", "postmaster-killed", "release-moved-back", "site-database-killed",
	"start-never-ends", "supervised-program-fatal", "supervised-program-started",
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
			t.Parallel()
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
			page, paged = h.firstPage(event, began)
			return paged
		}
	}
	if !within(4*time.Minute, arrives("opened")) {
		t.Fatal("no page")
	}
	note("to the page", page.At.Sub(began))
	var diagnosis time.Duration
	if logged := slowDiagnosis.FindStringSubmatch(h.Must("journalctl", "-q", "-u", "hermes-sre")); logged != nil {
		diagnosis, _ = time.ParseDuration(logged[1])
	}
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
