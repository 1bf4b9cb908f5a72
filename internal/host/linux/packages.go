//go:build linux

package linux

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// maxPackageLog is how much is read from the end of a log. Nothing rotates pacman's.
const maxPackageLog = 8 << 20

// packageLineReader adds what a line says to the changes so far.
type packageLineReader func(changes []host.PackageChange, line string) []host.PackageChange

var packageLogs = []struct {
	path string
	read packageLineReader
}{
	{"var/log/dpkg.log.1", readDpkgLine}, {"var/log/dpkg.log", readDpkgLine},
	{"var/log/dnf.rpm.log.1", readDnfLine}, {"var/log/dnf.rpm.log", readDnfLine},
	{"var/log/dnf5.log.1", readDnf5Line}, {"var/log/dnf5.log", readDnf5Line},
	{"var/log/pacman.log", readPacmanLine},
}

// PackageChanges implements host.System. A downgrade counts as an upgrade.
func (m *Machine) PackageChanges(since time.Time) ([]host.PackageChange, error) {
	var all []host.PackageChange
	for _, log := range packageLogs {
		changes, err := m.readPackageLog(m.path(log.path), since, log.read)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read package changes: %w", err)
		}
		all = append(all, changes...)
	}
	slices.SortStableFunc(all, func(a, b host.PackageChange) int { return a.At.Compare(b.At) })
	return all, nil
}

func (m *Machine) readPackageLog(path string, since time.Time, read packageLineReader) (changes []host.PackageChange, err error) {
	path, err = m.RealPath(path)
	if err != nil {
		return nil, err
	}
	log, err := m.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	if log.File().Modified.Before(since) {
		return nil, nil
	}
	lines := bufio.NewScanner(io.NewSectionReader(log, max(0, log.File().Size-maxPackageLog), maxPackageLog))
	lines.Buffer(nil, maxPackageLog+1)
	for lines.Scan() {
		changes = read(changes, lines.Text())
	}
	// The logs count whole seconds.
	since = since.Truncate(time.Second)
	return slices.DeleteFunc(changes, func(c host.PackageChange) bool { return c.At.Before(since) }), lines.Err()
}

// 2026-01-05 03:12:09 upgrade nginx:amd64 1.22.1-9 1.22.1-10
func readDpkgLine(changes []host.PackageChange, line string) []host.PackageChange {
	fields := strings.Fields(strings.ReplaceAll(line, "<none>", "-"))
	if len(fields) != 6 || !slices.Contains([]string{"install", "upgrade", "remove"}, fields[2]) {
		return changes
	}
	at, err := time.ParseInLocation(time.DateTime, fields[0]+" "+fields[1], time.Local)
	if err != nil {
		return changes
	}
	name, _, _ := strings.Cut(fields[3], ":")
	return append(changes, host.PackageChange{
		At: at, Action: fields[2], Name: name, From: strings.TrimPrefix(fields[4], "-"), To: strings.TrimPrefix(fields[5], "-"),
	})
}

const zonedTime = "2006-01-02T15:04:05Z0700"

// 2026-01-05T03:12:09+0000 SUBDEBUG Upgrade: nginx-core-1:1.20.1-16.el9.x86_64
var dnfLine = lazyregexp.New(`^(\S+) SUBDEBUG (\w+): (\S+)-([^-\s]+-[^-\s]+)\.\w+$`)

func readDnfLine(changes []host.PackageChange, line string) []host.PackageChange {
	found := dnfLine.FindStringSubmatch(line)
	if found == nil {
		return changes
	}
	at, err := time.Parse(zonedTime, found[1])
	if err != nil {
		return changes
	}
	switch name, version := found[3], found[4]; found[2] {
	case "Install", "Installed":
		return append(changes, host.PackageChange{At: at, Action: "install", Name: name, To: version})
	case "Upgrade", "Downgrade":
		return append(changes, host.PackageChange{At: at, Action: "upgrade", Name: name, To: version})
	case "Erase", "Erased", "Obsoleted":
		return append(changes, host.PackageChange{At: at, Action: "remove", Name: name, From: version})
	case "Upgraded", "Downgraded": // the old version, on a later line of its own
		for i := len(changes) - 1; i >= 0; i-- {
			if changes[i].Name == name && changes[i].Action == "upgrade" {
				changes[i].From = version
				break
			}
		}
	}
	return changes
}

// 2026-01-05T03:12:09+0000 [812] INFO RPM callback install start "nginx-core-2:1.26.2-1.fc41.x86_64" total 1702380
var dnf5Line = lazyregexp.New(`^(\S+) \[\d+\] INFO RPM callback (install|uninstall) start "(\S+)-(?:0:)?([^-\s]+-[^-\s]+)\.\w+"`)

// longestTransaction bounds the time between the two halves of an upgrade.
const longestTransaction = time.Hour

// readDnf5Line joins the two halves of an upgrade: dnf5 logs it as an install, and later an uninstall of the old version.
func readDnf5Line(changes []host.PackageChange, line string) []host.PackageChange {
	found := dnf5Line.FindStringSubmatch(line)
	if found == nil {
		return changes
	}
	at, err := time.Parse(zonedTime, found[1])
	if err != nil {
		return changes
	}
	name, version := found[3], found[4]
	if found[2] == "install" {
		return append(changes, host.PackageChange{At: at, Action: "install", Name: name, To: version})
	}
	for n, earlier := range slices.Backward(changes) {
		if earlier.Name == name && earlier.Action == "install" && earlier.To != version && at.Sub(earlier.At) < longestTransaction {
			changes[n].Action, changes[n].From = "upgrade", version
			return changes
		}
	}
	return append(changes, host.PackageChange{At: at, Action: "remove", Name: name, From: version})
}

// [2026-01-05T03:12:09+0000] [ALPM] upgraded nginx (1.26.1-1 -> 1.26.2-1)
var pacmanLine = lazyregexp.New(`^\[(\S+)\] \[ALPM\] (installed|upgraded|downgraded|removed) (\S+) \((?:(\S+) -> )?(\S+)\)$`)

func readPacmanLine(changes []host.PackageChange, line string) []host.PackageChange {
	found := pacmanLine.FindStringSubmatch(line)
	if found == nil {
		return changes
	}
	at, err := time.Parse(zonedTime, found[1])
	if err != nil {
		return changes
	}
	change := host.PackageChange{At: at, Action: "upgrade", Name: found[3], From: found[4], To: found[5]}
	switch found[2] {
	case "installed":
		change.Action = "install"
	case "removed":
		change.Action, change.From, change.To = "remove", found[5], ""
	}
	return append(changes, change)
}
