//go:build linux

package linux

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// Permitted implements host.Actor.
func (m *Machine) Permitted(need host.Privilege) error {
	switch {
	case need.ManageUnits && os.Geteuid() != 0:
		return fmt.Errorf("managing units needs root: %w", fs.ErrPermission)
	case need.Firewall && !hasCapability(unix.CAP_NET_ADMIN):
		return fmt.Errorf("the firewall needs root with CAP_NET_ADMIN: %w", fs.ErrPermission)
	case need.SignalPID > 0 && errors.Is(unix.Kill(need.SignalPID, 0), unix.EPERM):
		return fmt.Errorf("process %d belongs to another user, so a signal needs root with CAP_KILL: %w", need.SignalPID, fs.ErrPermission)
	case need.WritePath != "":
		return m.mayWrite(need.WritePath)
	}
	return nil
}

func hasCapability(capability uint) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

func (m *Machine) mayWrite(path string) error {
	resolved, err := m.RealPath(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // no privilege is lacking, and the action will find nothing to do
	}
	if err != nil {
		return err
	}
	var stat unix.Statfs_t
	if unix.Statfs(resolved, &stat) == nil && stat.Flags&unix.ST_RDONLY != 0 {
		if mount := m.hostMountOf(resolved); mount != nil && hasOption(mount.Options, "rw") && !superblockReadOnly(mount) {
			return fmt.Errorf("%s is %w", path, host.ErrSandboxed)
		}
		return fmt.Errorf("%s is on a read-only file system: %w", path, fs.ErrPermission)
	}
	if err := unix.Faccessat(unix.AT_FDCWD, resolved, unix.W_OK, unix.AT_EACCESS); err != nil {
		return fmt.Errorf("user %d may not write to %s: %w", os.Geteuid(), path, fs.ErrPermission)
	}
	return nil
}
