//go:build linux

package linux

import (
	"cmp"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// Identity implements host.System.
func (m *Machine) Identity() host.Identity {
	return host.Identity{
		Name:     readText(m.path("proc/sys/kernel/hostname")),
		BootID:   readText(m.path("proc/sys/kernel/random/boot_id")),
		BootedAt: m.boot.at(m.uptime()),
		Kernel:   readText(m.path("proc/sys/kernel/osrelease")),
		OS:       m.operatingSystem(),
		SelfPID:  os.Getpid(),
	}
}

func (m *Machine) operatingSystem() string {
	release := map[string]string{}
	for line := range strings.Lines(cmp.Or(readText(m.path("etc/os-release")), readText(m.path("usr/lib/os-release")))) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		release[key] = strings.Trim(value, `"'`)
	}
	name := cmp.Or(release["PRETTY_NAME"], release["NAME"])
	for _, detail := range []string{release["VERSION_ID"], release["BUILD_ID"]} {
		if !strings.Contains(name, detail) {
			name += " " + detail
		}
	}
	return strings.TrimSpace(name)
}

// uptime is the clock that start ticks count on. Some containers fake /proc/uptime.
func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel that Go supports has this clock
	return time.Duration(now.Nano())
}

// bootTime gives the same answer every time, until the wall clock is stepped.
type bootTime struct {
	mu   sync.Mutex
	last time.Time
}

func (b *bootTime) at(uptime time.Duration) time.Time {
	measured := time.Now().Round(0).Add(-uptime)
	b.mu.Lock()
	defer b.mu.Unlock()
	if measured.Sub(b.last).Abs() > time.Second {
		b.last = measured
	}
	return b.last
}
