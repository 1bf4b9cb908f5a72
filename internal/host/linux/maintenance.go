//go:build linux

package linux

import (
	"context"
	"fmt"
	"slices"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// These exist at all times, so only a lock on one means anything.
var packageLockFiles = []string{
	"var/lib/dpkg/lock-frontend", "var/lib/dpkg/lock",
	"var/lib/rpm/.rpm.lock", "usr/lib/sysimage/rpm/.rpm.lock",
	"lib/apk/db/lock", "usr/lib/apk/db/lock",
}

// Maintenance implements host.System.
func (m *Machine) Maintenance(ctx context.Context) string {
	switch {
	case m.shuttingDown(ctx):
		return host.Shutdown
	case m.packageLockHeld(), m.pacmanRunning(ctx):
		return "a package upgrade"
	}
	return ""
}

func (m *Machine) shuttingDown(ctx context.Context) (stopping bool) {
	err := m.callSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) error {
		state, err := conn.SystemStateContext(ctx)
		stopping = err == nil && state.Value.Value() == "stopping"
		return err
	})
	return err == nil && stopping
}

func (m *Machine) packageLockHeld() bool {
	locked := m.writeLockedFiles()
	for _, name := range packageLockFiles {
		path, err := m.RealPath(m.path(name))
		if err != nil {
			continue
		}
		file, err := m.Stat(path)
		if err != nil {
			continue
		}
		for _, lock := range locked {
			if lock.Inode != file.ID.Inode {
				continue
			}
			if lock.Device == file.ID.Device {
				return true
			}
			// On btrfs and overlayfs, stat gives another device than the mount table and the lock table do.
			if mount := m.hostMountOf(path); mount != nil && lock.Device == deviceOf(mount) {
				return true
			}
		}
	}
	return false
}

// writeLockedFiles reads lines such as "1: POSIX ADVISORY WRITE 812 fe:01:1234 0 EOF". One that waits has an extra field.
func (m *Machine) writeLockedFiles() (locked []host.FileID) {
	for line := range strings.Lines(readText(m.path("proc/locks"))) {
		if fields := strings.Fields(line); len(fields) >= 6 && fields[3] == "WRITE" {
			var major, minor uint32
			var inode uint64
			if _, err := fmt.Sscanf(fields[5], "%x:%x:%d", &major, &minor, &inode); err == nil {
				locked = append(locked, host.FileID{Device: unix.Mkdev(major, minor), Inode: inode})
			}
		}
	}
	return locked
}

// pacmanRunning looks for the process too: pacman's lock is a plain file, which a crash leaves behind.
func (m *Machine) pacmanRunning(ctx context.Context) bool {
	if _, err := m.Stat(m.path("var/lib/pacman/db.lck")); err != nil {
		return false
	}
	processes, _ := m.Processes(ctx)
	return slices.ContainsFunc(processes, func(p host.Process) bool { return p.Name == "pacman" })
}
