//go:build linux

package linux

import (
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// statLine has parent 1, two seconds of CPU, three threads and ten resident pages.
func statLine(pid int, name, state string, flags, startTicks int) string {
	return fmt.Sprintf("%d (%s) %s 1 0 0 0 -1 %d 0 0 0 0 150 50 999 999 20 0 3 0 %d 4096 10 18446744073709551615 0\n", pid, name, state, flags, startTicks)
}

func TestOddNamesShiftNoField(t *testing.T) {
	for _, name := range []string{"(sd-pam)", "a) Z 9 (b", "two\nlines", ""} {
		m := fixture(t, "", map[string]string{"proc/7/stat": statLine(7, name, "t", 0, 500), "proc/7/cgroup": "0::/system.slice/shop.service\n"})
		equal(t, "table", must(m.Processes(t.Context()))(t), []host.Process{{
			ProcessID: host.ProcessID{PID: 7, StartTicks: 500}, Parent: 1, Name: name, State: host.Stopped, Threads: 3, CPUSeconds: 2,
			Resident: uint64(10 * os.Getpagesize()), Started: m.boot.last.Add(5 * time.Second), Unit: "shop.service",
		}})
	}
}

func TestKernelThreadIsKnownByItsFlagAndNotItsName(t *testing.T) {
	m := fixture(t, "", map[string]string{"proc/2/stat": statLine(2, "kthreadd", "S", 0x208040, 0), "proc/7/stat": statLine(7, "kworker/0:1", "R", 0x400000, 9)})
	equal(t, "kthreadd", must(m.Process(2))(t).KernelThread, true)
	equal(t, "an impostor", must(m.Process(7))(t).KernelThread, false)
}

func TestUnitOfAProcess(t *testing.T) {
	const machine, container = "0::/init.scope", "1:name=systemd:/docker/abc/init.scope\n0::/"
	for _, test := range []struct{ first, own, want string }{
		{machine, "0::/system.slice/system-postgresql.slice/postgresql@15-main.service", "postgresql@15-main.service"},
		{machine, "0::/shop.slice/shop.service/workers/other.service", "shop.service"},
		{machine, "0::/system.slice/_cpu.service", "cpu.service"},
		{machine, "0::/user.slice/user-1000.slice/session-3.scope", ""},
		{machine, "0::/user.slice/user-1000.slice/user@1000.service/app.slice/nginx.service", ""},
		{machine, "0::/system.slice/docker-abc.scope/system.slice/nginx.service", ""},
		{machine, "1:name=systemd:/docker/abc/system.slice/nginx.service\n0::/", ""},
		{container, "4:memory:/docker/abc\n1:name=systemd:/docker/abc/system.slice/nginx.service\n0::/", "nginx.service"},
		{machine, machine, ""},
	} {
		m := fixture(t, "", map[string]string{"proc/1/cgroup": test.first, "proc/7/cgroup": test.own, "proc/7/stat": statLine(7, "x", "S", 0, 1)})
		equal(t, test.own, must(m.Process(7))(t).Unit, test.want)
	}
}

func TestUnitIsCachedOnlyOnceAProcessHasSettled(t *testing.T) {
	const justStarted = int(time.Hour/tick) - 1
	m := fixture(t, "", map[string]string{"proc/7/stat": statLine(7, "x", "S", 0, justStarted)})
	listedAfterMoveTo := func(unit string) string {
		write(t, m.path("proc/7/cgroup"), "0::/system.slice/"+unit)
		return must(m.Processes(t.Context()))(t)[0].Unit
	}
	equal(t, "new", listedAfterMoveTo("a.service"), "a.service")
	m.uptime = func() time.Duration { return 2 * time.Hour }
	equal(t, "moved while young", listedAfterMoveTo("b.service"), "b.service")
	equal(t, "settled", listedAfterMoveTo("c.service"), "b.service")
	equal(t, "read afresh", must(m.Process(7))(t).Unit, "c.service")
	write(t, m.path("proc/7/stat"), statLine(7, "x", "S", 0, justStarted+1))
	equal(t, "PID reused", listedAfterMoveTo("d.service"), "d.service")
	equal(t, "entries kept", len(m.lastScan.Load().settled), 1)
}

func TestASleepingProcessIsReadAgainOnlyWhenSomethingMoved(t *testing.T) {
	const counter = "sys/fs/cgroup/system.slice/a.service/cpu.stat"
	m := fixture(t, "", map[string]string{
		"proc/self/mountinfo": "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
		"proc/7/cgroup":       "0::/system.slice/a.service", counter: "usage_usec 10",
	})
	listedAfterRename := func(name, state string) string {
		write(t, m.path("proc/7/stat"), statLine(7, name, state, 0, 1))
		return must(m.Processes(t.Context()))(t)[0].Name
	}
	equal(t, "first", listedAfterRename("a", "S"), "a")
	equal(t, "before its cgroup's time is known", listedAfterRename("b", "S"), "b")
	equal(t, "nothing moved", listedAfterRename("c", "S"), "b")
	write(t, m.path(counter), "usage_usec 11")
	equal(t, "its cgroup ran", listedAfterRename("d", "S"), "d")
	write(t, m.path("proc/vmstat"), "pswpout 1")
	equal(t, "pages were swapped out", listedAfterRename("e", "S"), "e")
	m.uptime = func() time.Duration { return time.Hour + rereadAfter }
	equal(t, "much later", listedAfterRename("f", "D"), "f")
	equal(t, "it was not asleep", listedAfterRename("g", "S"), "g")
}

func TestOpenFilesTellKindsApart(t *testing.T) {
	m, top := realMachine(t), tempDirectory(t)
	write(t, top+"/gone.log", "12345")
	write(t, top+"/kept (deleted)", "")
	gone, kept := closing(t, must(os.OpenFile(top+"/gone.log", os.O_WRONLY, 0))(t)), closing(t, must(os.Open(top+"/kept (deleted)"))(t))
	goneFile := must(m.Stat(gone.Name()))(t)
	check(t, os.Remove(gone.Name()))
	var unlinked unix.Stat_t
	check(t, unix.Fstat(int(gone.Fd()), &unlinked))
	goneFile.Links, goneFile.Changed = 0, time.Unix(unlinked.Ctim.Unix()) // Removing a name changes the inode.
	watcher, memory := must(unix.InotifyInit1(unix.IN_CLOEXEC))(t), must(unix.MemfdCreate("cache", unix.MFD_CLOEXEC))(t)
	defer closeFD(watcher)
	defer closeFD(memory)
	must(unix.InotifyAddWatch(watcher, top, unix.IN_CREATE))(t)

	byFD := map[int]host.OpenFile{}
	for _, file := range must(m.OpenFiles(os.Getpid()))(t) {
		byFD[file.FD] = file
	}
	for _, want := range []host.OpenFile{
		{FD: int(gone.Fd()), File: goneFile, Deleted: true, Writing: true},
		{FD: int(kept.Fd()), File: must(m.Stat(kept.Name()))(t)},
		{FD: watcher, Inotify: true, Watches: 1},
		{FD: memory},
	} {
		equal(t, "descriptor", byFD[want.FD], want)
	}
}

func TestProcessDetail(t *testing.T) {
	m := fixture(t, "", map[string]string{"proc/7/cmdline": "shop\x00\x00--fast\x00\x00", "proc/7/status": "Uid:\t33\t33\t33\t33\n", "proc/7/wchan": "nfs_wait", "proc/8/stat": ""})
	check(t, os.Symlink("/usr/bin/shop (deleted)", m.path("proc/7/exe")))
	check(t, os.Symlink("/srv", m.path("proc/7/cwd")))
	equal(t, "detail", must(m.ProcessDetail(7))(t), host.ProcessDetail{
		Command: []string{"shop", "", "--fast"}, Program: "/usr/bin/shop", ProgramDeleted: true, Directory: "/srv", UID: 33, WaitingIn: "nfs_wait",
	})
	equal(t, "nothing readable", must(m.ProcessDetail(8))(t), host.ProcessDetail{UID: -1})
}

func TestWhoHoldsTheLockThatAProcessWaitsFor(t *testing.T) {
	m := fixture(t, "", map[string]string{"proc/7/stat": "", "proc/8/stat": "", "proc/9/stat": "", "proc/locks": `1: POSIX  ADVISORY  WRITE 8 fe:00:11 0 EOF
2: FLOCK  ADVISORY  WRITE 41 fe:00:12 0 EOF
2: -> FLOCK  ADVISORY  WRITE 7 fe:00:12 0 EOF
3: OFDLCK ADVISORY  WRITE -1 fe:00:13 0 EOF
3: -> POSIX  ADVISORY  WRITE 9 fe:00:13 0 EOF
`})
	for pid, holder := range map[int]int{7: 41, 8: 0, 9: 0} {
		equal(t, "holder", must(m.ProcessDetail(pid))(t).BlockedBy, holder)
	}
}

func BenchmarkProcesses(b *testing.B) {
	m, count := New(), 0
	for b.Loop() {
		processes, err := m.Processes(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		count += len(processes)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(count), "µs/process")
}
