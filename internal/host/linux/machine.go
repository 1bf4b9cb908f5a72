//go:build linux

// Package linux is the real machine: /proc, /sys, systemd, the journal, netlink and nftables.
// It uses no shell, and runs only journalctl and the commands that are given to DryRun, Execute and RunAsServer.
package linux

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"github.com/shirou/gopsutil/v3/common"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/docker"
)

// Machine is the Linux host that this program runs on.
type Machine struct {
	host.Clients
	docker.Provider

	// root holds proc, sys, etc, run and var. A fixture is a plain directory with the same layout.
	root string

	// What a directory cannot stand in for.
	uptime      func() time.Duration
	statfs      func(path string) (diskFigures, error)
	dumpSockets func(request []byte) ([][]byte, error)
	dryRun      func(context.Context, host.Command) (host.Output, error)
	stuckAfter  time.Duration

	cgroupMounts      func() []mountEntry
	boot              bootTime
	mountPoints       mountPointCache
	diskQueries       diskQueries
	pools             poolCache
	lastScan          atomic.Pointer[scan]
	stuckCommandLines sync.Map // by PID
	systemd           systemdLink
}

var _ host.Machine = (*Machine)(nil)

// New does no I/O: each source is opened when it is first needed.
func New() *Machine { return newAt("/") }

func newAt(root string) *Machine {
	m := &Machine{root: root, uptime: uptime, statfs: statfs, dumpSockets: dumpSockets, stuckAfter: 2 * time.Second}
	m.dryRun = m.DryRun
	m.cgroupMounts = keepOnceRead(m.readCgroupMounts)
	m.systemd.turn = make(chan struct{}, 1)
	return m
}

// Close releases the connection to systemd and the watch on the mount table. A later call opens them again.
func (m *Machine) Close() error {
	m.systemd.close()
	m.mountPoints.close()
	return nil
}

func (m *Machine) path(parts ...string) string {
	return filepath.Join(m.root, filepath.Join(parts...))
}

func (m *Machine) pidPath(pid int, parts ...string) string {
	return m.path("proc", strconv.Itoa(pid), filepath.Join(parts...))
}

func (m *Machine) procfs() (procfs.FS, error) { return procfs.NewFS(m.path("proc")) }

// gopsutilContext also keeps a stray HOST_PROC variable from redirecting gopsutil.
func (m *Machine) gopsutilContext(ctx context.Context) context.Context {
	return context.WithValue(ctx, common.EnvKey, common.EnvMap{
		common.HostProcEnvKey: m.path("proc"),
		common.HostSysEnvKey:  m.path("sys"),
		common.HostEtcEnvKey:  m.path("etc"),
	})
}

// keepOnceRead is sync.OnceValue, except that a failure is tried again.
func keepOnceRead[T any](read func() (T, error)) func() T {
	var (
		mu    sync.Mutex
		value T
		known bool
	)
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if !known {
			var err error
			value, err = read()
			known = err == nil
		}
		return value
	}
}

// readText is for optional sources: it gives "" for a file that cannot be read.
func readText(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// readNumber gives zero for a file that is missing or holds a word, such as "max".
func readNumber(path string) uint64 { return number(readText(path)) }

// readCounters reads lines that start with a name and end with a number.
func readCounters(path string) map[string]uint64 {
	text := readText(path)
	counters := make(map[string]uint64, strings.Count(text, "\n"))
	for line := range strings.SplitSeq(text, "\n") {
		if gap := strings.IndexAny(line, " \t"); gap > 0 {
			counters[line[:gap]] = number(line[strings.LastIndexAny(line, " \t")+1:])
		}
	}
	return counters
}

func number(text string) uint64 {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// minus stops at zero, since counters that are read one after another can disagree.
func minus(a, b uint64) uint64 { return a - min(a, b) }

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
