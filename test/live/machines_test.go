//go:build live && long

package live

import (
	"slices"
	"testing"
	"time"
)

var (
	// emulated has a kernel of its own, with cgroup v2. It takes a whole core, so its tests run one at a time.
	emulated = machine{script: "testvm", release: "bookworm", slowness: 4}
	debian13 = machine{script: "testhost", release: "trixie", slowness: 1}
)

func TestFaultsOnARealKernel(t *testing.T) {
	for _, name := range []string{
		"many-small-workers", "oom-at-unit-limit", "oom-kills-worker", "descriptor-leak", "zombies-exhaust-tasks",
		"discovered-compose", "ext4-errors", "cascade",
	} {
		t.Run(name, func(t *testing.T) { judge(emulated.boot(t), name, (*Host).InstallService) })
	}
}

func TestFaultsOnDebian13(t *testing.T) {
	for _, name := range []string{
		"cascade", "crash-loop", "deliberate-stop", "disk-old-logs", "killed-with-broken-config", "postmaster-killed", "postgres-lock-queue",
		"postgres-hba-rejects", "fpm-pool-at-its-limit", "php-fatal-error", "nothing-configured", "redis-cannot-save",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			judge(debian13.boot(t), name, (*Host).InstallService)
		})
	}
}

func TestACrashOfTheHostIsPagedAndARebootIsNot(t *testing.T) {
	h := emulated.boot(t)
	h.Configure("watched_services: []\nprobes: []")
	h.InstallService()
	restartWith := func(command string) {
		h.Await("a poll in this boot", 30*time.Second, func() bool { return h.Run("hermes-sre", "check").Code == 0 })
		before := h.Must("cat", "/proc/sys/kernel/random/boot_id")
		h.Shell("sync; systemd-run -q --on-active=1 sh -c '" + command + "'")
		h.Await("the next boot", 2*time.Minute, func() bool {
			now := h.Run("cat", "/proc/sys/kernel/random/boot_id")
			return now.Code == 0 && now.Stdout != before && h.Holds("systemctl is-active -q hermes-sre")
		})
	}

	restartWith("systemctl reboot")
	time.Sleep(30 * time.Second)
	if found := h.Incidents(); len(found) > 0 {
		t.Fatalf("a clean reboot opened %+v", found)
	}
	restartWith("echo b >/proc/sysrq-trigger")
	h.Await("an incident about the crash", 30*time.Second, func() bool {
		return slices.ContainsFunc(h.Incidents(), func(i Incident) bool { return i.Cause.Kind == "host_crashed" && i.Severity == "P1" })
	})
}

func TestAStepOfTheClockNeitherOpensNorEndsAnIncident(t *testing.T) {
	h := emulated.boot(t)
	c := h.Prepare("nginx-killed")
	h.Configure(c.Config + "verify_seconds: 20")
	h.InstallService()
	step := func(by string) { h.Must("date", "--set", by) }

	for _, by := range []string{"+2 days", "-3 days"} {
		step(by)
		time.Sleep(20 * time.Second)
	}
	if found := h.Incidents(); len(found) > 0 {
		t.Fatalf("steps of the clock opened %+v", found)
	}

	c.Inject()
	h.Await("the restart", 40*time.Second, c.Healthy)
	restarted := time.Now()
	step("+1 day")
	incident := h.AwaitIncident("resolved", time.Minute)
	if held := time.Since(restarted); held < 15*time.Second {
		t.Errorf("FALSE RECOVERY: the step counted as proof, after %s", held)
	}
	if len(incident.Fixes) != 1 || !h.WatchdogAlive() {
		t.Errorf("want one fix and a running watchdog; got %+v", incident.Fixes)
	}
}
