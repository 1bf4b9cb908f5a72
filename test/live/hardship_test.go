//go:build live && long

package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

const victimSettings = "remediation_allowlist: {restart_services: ['victim-*']}\n"

// fixedOnce fails the test unless a victim has one incident, which one restart resolved.
func (h *Host) fixedOnce(name string, incidents []Incident) Incident {
	h.t.Helper()
	unit := "victim-" + name
	incidents = slices.DeleteFunc(slices.Clone(incidents), func(i Incident) bool { return i.Subject != unit+".service" })
	starts := strings.TrimSpace(h.Shell("systemctl is-active -q " + unit + "; starts " + unit))
	if len(incidents) != 1 || incidents[0].Status != "resolved" || len(incidents[0].Fixes) == 0 || starts != "2" {
		h.t.Fatalf("%s was started %s times, want twice, with one resolved incident; it has %+v", unit, starts, incidents)
	}
	return incidents[0]
}

// The guest has 2 GiB, of which the hog leaves 100 MiB.
const memoryHog = `service hog OOMScoreAdjust=1000 Type=notify <<'PY'
import glob, re
taken = 0
for path in glob.glob("/proc/[0-9]*/status"):
    try: taken += sum(int(kib) << 10 for kib in re.findall(r"RssAnon:\s+(\d+)", open(path).read()))
    except OSError: pass
held = b"x" * ((1948 << 20) - taken)
notify_ready()
time.sleep(600)
PY`

// The mount's server never reads a request, as if it were stopped.
const hungMount = `[[ -e /dev/fuse ]] || mknod /dev/fuse c 10 229; mkdir /srv/share
systemd-run -q -u share -p Type=notify -p NotifyAccess=all bash -c 'exec 3<>/dev/fuse &&
  mount -i -t fuse.share -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other share /srv/share && systemd-notify --ready && exec sleep infinity'`

// TestTheWatchdogWorksInHardship has the hardened service detect, fix and page a killed unit in each condition.
func TestTheWatchdogWorksInHardship(t *testing.T) {
	h := bootWithWebhook(t, `volume /var/lib/hermes-sre size=8m,mode=711`, victimSettings)
	h.startReceiver()
	for _, hardship := range []struct{ name, begin, noticed, end string }{
		{"cpu", `systemd-run -q -u burn -p RuntimeMaxSec=60 bash -c "for _ in \$(seq $((8 * $(nproc)))); do while :; do :; done & done; wait"`, "", `systemctl stop burn`},
		{"memory", memoryHog, "emory", `systemctl is-active -q hog; systemctl stop hog`},
		{"disk", `fill /var/lib/hermes-sre/ballast 16`, "/var/lib/hermes-sre", `rm /var/lib/hermes-sre/ballast`},
		{"daemons", `systemctl restart dbus systemd-journald; systemctl daemon-reexec`, "", `:`},
		{"mount", hungMount, "/srv/share", `:`},
		{"started-hung", `systemctl restart hermes-sre`, "", `systemctl stop share; umount -l /srv/share`},
	} {
		unit := "victim-" + hardship.name
		h.Shell("idle_service " + unit + "\n" + hardship.begin)
		if hardship.noticed != "" {
			h.awaitPage(hardship.noticed, "opened")
		}
		h.Shell("systemctl kill -s KILL " + unit)
		killed := time.Now()
		h.awaitPage(unit, "opened")
		paged := time.Since(killed)
		h.awaitPage(unit, "resolved")
		t.Logf("%s: paged after %.1f s, resolved after %.1f s", hardship.name, paged.Seconds(), time.Since(killed).Seconds())
		if found := h.fixedOnce(hardship.name, h.Incidents()); !strings.Contains(found.Cause.Summary, "SIGKILL") {
			t.Errorf("%s: the cause is %q", hardship.name, found.Cause.Summary)
		}
		if !h.WatchdogAlive() {
			t.Fatalf("%s: the watchdog died", hardship.name)
		}
		h.Shell(hardship.end)
	}
	h.awaitAllEnded()
	h.databaseIsSound()
}

func (h *Host) awaitAllEnded(except ...string) {
	h.t.Helper()
	h.Await("every incident to end", 2*time.Minute, func() bool {
		return !slices.ContainsFunc(h.Incidents(), func(i Incident) bool {
			return i.Status != "resolved" && i.Status != "closed" && !slices.Contains(except, i.ID)
		})
	})
}

func (h *Host) databaseIsSound() {
	h.t.Helper()
	h.says(true, `^\[\('ok',\)\]`, `python3 -c 'import sqlite3; print(sqlite3.connect("/var/lib/hermes-sre/history.db").execute("PRAGMA integrity_check").fetchall())'`)
}

// killRound waits for some of the watchdog's lines, so that kills fall just after a step of the loop as well as between polls.
const killRound = `
hermes-sre watch >/run/lines 2>&1 & watchdog=$!
{
  for ((lines = RANDOM % 8; lines > 0; lines--)); do read -r -t 1.5 || break; done
  sleep "$(printf 0.%03d $((RANDOM % 2 ? RANDOM % 10 : RANDOM % 400)))"
  kill -KILL $watchdog
} </run/lines
status=0; wait $watchdog || status=$?; ((status == 137))`

func TestKillsLoseNothingAndRepeatNoFix(t *testing.T) {
	const rounds, roundsPerFault = 200, 4
	h := Boot(t)
	h.Shell(`mkfifo /run/lines; systemd-run -q -u lasting false`)
	h.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/\n", h.R), 0o600)
	h.Configure(victimSettings + "poll_interval_seconds: 0.2\nconsecutive_breaches_required: 1\nverify_seconds: 0.5\nsettle_seconds: 3")
	h.startReceiver()
	h.Must("hermes-sre", "watch", "--once")
	lasting := h.AwaitIncident("escalated", time.Second).ID

	for round := range rounds {
		if round%roundsPerFault == 0 {
			// The retry lifts the host's limit of ten attempts an hour.
			h.Shell(fmt.Sprintf(`hermes-sre retry %s; idle_service victim-%d-x; systemctl kill -s KILL victim-%[2]d-x`, lasting, round))
		}
		h.Shell(killRound)
	}
	h.databaseIsSound()
	h.StartWatchdog()
	h.awaitAllEnded(lasting)

	incidents := h.AllIncidents()
	for round := 0; round < rounds; round += roundsPerFault {
		h.fixedOnce(fmt.Sprint(round, "-x"), incidents)
		h.awaitPage(fmt.Sprint("victim-", round, "-x"), "resolved")
	}
	for n, i := range incidents {
		if want := fmt.Sprint("INC-", len(incidents)-n); i.ID != want {
			t.Fatalf("%s is missing", want)
		}
	}
	h.databaseIsSound()
	t.Logf("%d kills, %d incidents, %d pages; fixes cut short: %s", rounds, len(incidents), len(received[webhookPage](h)),
		h.Shell(`hermes-sre history list --json | grep -c '"interrupted": *true' || true`))
}
