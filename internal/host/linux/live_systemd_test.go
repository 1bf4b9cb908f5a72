//go:build linux && live

package linux

import (
	"context"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host"
)

func awaitMessage(t *testing.T, m *Machine, unit string, since time.Time, text string) (found host.JournalEntry) {
	t.Helper()
	eventually(t, "the journal of "+unit+" has "+text, func() bool {
		return slices.ContainsFunc(must(m.Journal(t.Context(), host.JournalQuery{Unit: unit, Since: since, Limit: 100}))(t), func(e host.JournalEntry) bool {
			found = e
			return strings.Contains(e.Message, text)
		})
	})
	return found
}

func TestLiveUnitInFull(t *testing.T) {
	const name = "live-full.service"
	m := liveMachine(t)
	installUnit(t, "live-full.socket", "[Socket]\nListenStream=/run/live-full.sock\n")
	installUnit(t, name, `[Unit]
Requires=live-full.socket
Wants=live-absent.service
[Service]
ExecStartPre=/bin/true first
ExecStart=@/bin/sleep disguise 1000
Environment=A=b
EnvironmentFile=-/etc/default/live
User=nobody
WorkingDirectory=-/tmp
MemoryMax=64M
TasksMax=20
TimeoutStartSec=infinity
TimeoutStopSec=7
`)
	check(t, os.Symlink(name, unitDirectory+"live-alias.service"))
	t.Cleanup(func() { check(t, os.Remove(unitDirectory+"live-alias.service")) })
	check(t, m.RestartUnit(t.Context(), name))

	got := must(m.Unit(t.Context(), "live-alias.service"))(t)
	equal(t, "unit", got, host.Unit{
		UnitStatus: host.UnitStatus{Name: name, Load: host.Loaded, State: host.Active, Sub: "running"},
		Aliases:    []string{"live-alias.service"}, Type: "simple", Result: "success", Triggered: true, StopTimeout: 7 * time.Second,
		Memory: host.Usage{Used: got.Memory.Used, Limit: 64 * mib}, Tasks: host.Usage{Used: 1, Limit: 20},
		Cgroup: "/system.slice/" + name, RestartPolicy: "no",
		Slice: "system.slice", Mounted: []string{"/run/credentials"}, Wants: []string{"live-absent.service"},
		Commands: [][]string{{"/bin/true", "first"}, {"/bin/sleep", "1000"}}, UnitFiles: []string{unitDirectory + name},
		Environment: []string{"A=b"}, EnvironmentFiles: []string{"/etc/default/live"}, User: "nobody", Directory: "/tmp",
		MainPID: got.MainPID, StateSince: got.StateSince, StartedAt: got.StartedAt, Requires: got.Requires,
	})
	if got.Memory.Used == 0 || got.StateSince.IsZero() || !slices.Contains(got.Requires, "live-full.socket") {
		t.Errorf("unit = %+v", got)
	}
	equal(t, "socket", must(m.Unit(t.Context(), "live-full.socket"))(t).Listen, []string{"/run/live-full.sock"})
	for _, odd := range []string{"live-*.service", "getty@.service", "two words", ""} {
		equal(t, "the name "+odd, must(m.Unit(t.Context(), odd))(t).Load, host.NotFound)
	}
}

func TestLiveLastWordsAndSpawnFailures(t *testing.T) {
	m := liveMachine(t)
	installUnit(t, "live-dying.service", "[Service]\nType=oneshot\nUser=nobody\nExecStart=/bin/sh -c 'echo last words; exit 3'\n")
	installUnit(t, "live-missing.service", "[Service]\nType=oneshot\nUser=nobody\nExecStart=/no/such/program\n")
	for range 10 { // journald races with the process's exit
		for unit, text := range map[string]string{"live-dying.service": "last words", "live-missing.service": "Failed at step EXEC spawning"} {
			since := time.Now()
			if m.RestartUnit(t.Context(), unit) == nil {
				t.Fatalf("%s started", unit)
			}
			equal(t, "written by the manager", awaitMessage(t, m, unit, since, text).Manager, false)
		}
	}
	equal(t, "exit status", must(m.Unit(t.Context(), "live-dying.service"))(t).Exit.Status, 3)
}

func TestLiveEventsOfACrashLoop(t *testing.T) {
	const name = "live-loop.service"
	m, since := liveMachine(t), time.Now()
	installUnit(t, name, "[Unit]\nStartLimitBurst=2\nStartLimitIntervalSec=1h\n[Service]\nType=exec\nExecStart=/bin/sh -c 'sleep 0.1; exit 3'\nRestart=always\n")
	check(t, m.RestartUnit(t.Context(), name))
	awaitMessage(t, m, name, since, "Failed to start")
	var events []host.UnitEvent
	for _, entry := range must(m.Journal(t.Context(), host.JournalQuery{Unit: name, Since: since, Limit: 100}))(t) {
		events = append(events, entry.Event)
	}
	equal(t, "events", events[:5], []host.UnitEvent{host.UnitStarting, host.UnitStarted, host.UnitExited, host.UnitFailed, host.UnitRestarting})
	equal(t, "restarts", must(m.Unit(t.Context(), name))(t).Restarts, 2)
	check(t, m.RestartUnit(t.Context(), name)) // possible only if the start limit was cleared
}

func TestLiveHugeBinaryAndForgedMessages(t *testing.T) {
	const name = "live-noisy.service"
	m, since := liveMachine(t), time.Now()
	if !runInUnit(t) {
		return
	}
	unit := must(m.Process(os.Getpid()))(t).Unit
	journal := closing(t, must(net.Dial("unixgram", "/run/systemd/journal/socket"))(t))
	for _, fields := range []string{
		"MESSAGE=huge " + strings.Repeat("x", 200_000),
		binaryMessage("binary \x00\xff\n\n_PID=1"),
		"MESSAGE=forged\nMESSAGE_ID=" + messageFailed + "\n_PID=1\nUNIT=" + name,
	} {
		must(journal.Write([]byte(fields + "\n")))(t)
	}
	equal(t, "length", len(awaitMessage(t, m, unit, since, "huge").Message), host.MaxMessage)
	equal(t, "bytes", awaitMessage(t, m, unit, since, "binary").Message, "binary \x00\xff\n\n_PID=1")
	forged := awaitMessage(t, m, unit, since, "forged")
	equal(t, "forged", []any{forged.Manager, forged.Event, forged.Unit}, []any{false, host.UnitEvent(""), unit})
	equal(t, "the other unit's entries", must(m.Journal(t.Context(), host.JournalQuery{Unit: name, Limit: 10}))(t), nil)
}

func TestLiveReconnects(t *testing.T) {
	m := liveMachine(t)
	for range 5 {
		equal(t, "journald", must(m.Unit(t.Context(), "systemd-journald.service"))(t).State, host.Active)
		command(t, "systemctl", "daemon-reexec")
	}
	command(t, "systemctl", "stop", "dbus.socket", "dbus.service")
	t.Cleanup(func() { command(t, "systemctl", "start", "dbus.service") })
	check(t, m.Close())
	equal(t, "D-Bus", must(m.Unit(t.Context(), "dbus.service"))(t).State, host.Inactive)
}

func TestLiveJobOutlastsItsCaller(t *testing.T) {
	const name = "live-slow.service"
	m := liveMachine(t)
	installUnit(t, name, "[Service]\nType=oneshot\nExecStart=/bin/sleep 1000\n")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- m.RestartUnit(ctx, name) }()
	starting := func() bool { return must(m.Unit(t.Context(), name))(t).State == host.Activating }
	eventually(t, "the unit is starting", starting)
	cancel()
	equal(t, "result", <-result, context.Canceled)
	equal(t, "still starting", starting(), true)
}

func TestLiveOrdinaryUser(t *testing.T) {
	m := liveMachine(t)
	if !runInUnit(t, "User=nobody") {
		return
	}
	equal(t, "journald", must(m.Unit(t.Context(), "systemd-journald.service"))(t).State, host.Active)
	_, err := m.Journal(t.Context(), host.JournalQuery{Events: true, Limit: 1})
	failsWith(t, "journal", err, fs.ErrPermission)
	_, err = m.Firewall()
	failsWith(t, "firewall", err, fs.ErrPermission)
	_, err = m.OpenFiles(1)
	failsWith(t, "open files", err, fs.ErrPermission)
	failsWith(t, "restart", m.RestartUnit(t.Context(), "live-absent.service"), fs.ErrPermission)
	for _, need := range []host.Privilege{{ManageUnits: true}, {Firewall: true}, {WritePath: "/var/log"}, {SignalPID: 1}} {
		failsWith(t, "permitted", m.Permitted(need), fs.ErrPermission)
	}
}
