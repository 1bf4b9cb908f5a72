//go:build linux

package linux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"
	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// CPU implements host.Resources.
func (m *Machine) CPU(ctx context.Context) (host.CPUTimes, error) {
	ctx = m.gopsutilContext(ctx)
	total, totalErr := cpu.TimesWithContext(ctx, false)
	cores, coresErr := cpu.TimesWithContext(ctx, true)
	if err := errors.Join(totalErr, coresErr); err != nil {
		return host.CPUTimes{}, fmt.Errorf("read CPU times: %w", err)
	}
	if len(total) == 0 { // how gopsutil reports a file that it could not read
		return host.CPUTimes{}, fmt.Errorf("read CPU times: found none in %s", m.path("proc/stat"))
	}
	t := total[0]
	return host.CPUTimes{
		Busy:   t.User + t.Nice + t.System + t.Irq + t.Softirq, // guest time is already part of user time
		Idle:   t.Idle,
		IOWait: t.Iowait,
		Steal:  t.Steal,
		Cores:  max(len(cores), 1),
	}, nil
}

// Load implements host.Resources.
func (m *Machine) Load(ctx context.Context) (host.Load, error) {
	average, err := load.AvgWithContext(m.gopsutilContext(ctx))
	if err != nil {
		return host.Load{}, fmt.Errorf("read the load average: %w", err)
	}
	return host.Load{One: average.Load1, Five: average.Load5, Fifteen: average.Load15}, nil
}

// Pressure implements host.Resources.
func (m *Machine) Pressure() (host.Pressure, error) {
	proc, err := m.procfs()
	if err != nil {
		return host.Pressure{}, err
	}
	var pressure host.Pressure
	for name, stall := range map[string]*host.Stall{"cpu": &pressure.CPU, "memory": &pressure.Memory, "io": &pressure.IO} {
		stats, err := proc.PSIStatsForResource(name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EOPNOTSUPP) {
			return host.Pressure{}, fmt.Errorf("pressure figures are %w", host.ErrUnavailable)
		}
		if err != nil {
			return host.Pressure{}, fmt.Errorf("read %s pressure: %w", name, err)
		}
		if stats.Some == nil { // booted with psi=0: the file opens, and reading it fails
			return host.Pressure{}, fmt.Errorf("pressure figures are %w", host.ErrUnavailable)
		}
		stall.Some10, stall.Some60 = stats.Some.Avg10, stats.Some.Avg60
		if stats.Full != nil {
			stall.Full60, stall.Full300 = stats.Full.Avg60, stats.Full.Avg300
		}
	}
	return pressure, nil
}

// KernelTables implements host.Resources.
func (m *Machine) KernelTables() host.KernelTables {
	setting := func(name string) uint64 { return readNumber(m.path("proc/sys", name)) }
	tables := host.KernelTables{
		Conntrack:        host.Usage{Used: setting("net/netfilter/nf_conntrack_count"), Limit: setting("net/netfilter/nf_conntrack_max")},
		InotifyWatches:   setting("fs/inotify/max_user_watches"),
		InotifyInstances: setting("fs/inotify/max_user_instances"),
	}
	if files := strings.Fields(readText(m.path("proc/sys/fs/file-nr"))); len(files) == 3 {
		tables.Files = host.Usage{Used: minus(number(files[0]), number(files[1])), Limit: number(files[2])}
	}
	if ports := strings.Fields(readText(m.path("proc/sys/net/ipv4/ip_local_port_range"))); len(ports) == 2 {
		tables.FirstLocalPort, tables.LastLocalPort = uint16(number(ports[0])), uint16(number(ports[1]))
	}
	if average := strings.Fields(readText(m.path("proc/loadavg"))); len(average) >= 4 {
		_, tasks, _ := strings.Cut(average[3], "/")
		tables.Tasks = host.Usage{Used: number(tasks), Limit: lowestLimit(setting("kernel/pid_max"), setting("kernel/threads-max"))}
	}
	if container := m.containerTasks(); container.Percent() > tables.Tasks.Percent() {
		tables.Tasks = container
	}
	return tables
}

// lowestLimit passes over zero, which means no limit.
func lowestLimit(limits ...uint64) (lowest uint64) {
	for _, limit := range limits {
		if limit != 0 && (lowest == 0 || limit < lowest) {
			lowest = limit
		}
	}
	return lowest
}
