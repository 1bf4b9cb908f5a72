//go:build linux

package linux

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

type fstabEntry struct{ point, fsType, options string }

var fstabEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func (m *Machine) readFstab() (entries []fstabEntry, err error) {
	text, err := os.ReadFile(m.path("etc/fstab"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the list of mounts: %w", err)
	}
	for line := range strings.Lines(string(text)) {
		fields := append(strings.Fields(line), "", "", "", "")
		if !strings.HasPrefix(fields[0], "#") && path.IsAbs(fields[1]) && fields[2] != "swap" {
			entries = append(entries, fstabEntry{path.Clean(fstabEscapes.Replace(fields[1])), fields[2], fields[3]})
		}
	}
	return entries, nil
}

func (e fstabEntry) hasAny(options ...string) bool {
	return slices.ContainsFunc(options, func(option string) bool { return hasOption(e.options, option) })
}

// asksToWrite is false for a bind mount, which says nothing about the file system behind it.
func (e fstabEntry) asksToWrite() bool { return !e.hasAny("ro", "bind", "rbind") }

func (e fstabEntry) mountedAtBoot() bool {
	return e.fsType != "ignore" && !e.hasAny("noauto", "x-systemd.automount")
}

// MissingMounts implements host.Disks.
func (m *Machine) MissingMounts() (missing []string, err error) {
	fstab, err := m.readFstab()
	if err != nil {
		return nil, err
	}
	mounted, err := m.mountPoints.get(m.hostMountInfo)
	if err != nil {
		return nil, err
	}
	for _, entry := range fstab {
		if !entry.mountedAtBoot() || mounted[entry.point] || slices.Contains(missing, entry.point) {
			continue
		}
		// fstab may name a link, such as /home on ostree, while the table has the real path.
		if resolved, err := m.RealPath(entry.point); !mounted[resolved] && !errors.Is(err, errHung) {
			missing = append(missing, entry.point)
		}
	}
	return missing, nil
}
