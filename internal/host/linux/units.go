//go:build linux

package linux

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/linux/transient"
)

// Units implements host.Services.
func (m *Machine) Units(ctx context.Context, states ...host.UnitState) ([]host.UnitStatus, error) {
	var filter []string
	for _, state := range states {
		filter = append(filter, string(state))
	}
	var rows []systemd.UnitStatus
	err := m.askSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) (err error) {
		rows, err = conn.ListUnitsFilteredContext(ctx, filter)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list units: %w", err)
	}
	var units []host.UnitStatus
	for _, row := range rows {
		unit := host.UnitStatus{Name: row.Name, Load: row.LoadState, State: host.UnitState(row.ActiveState), Sub: row.SubState}
		onlyMentioned := unit.Load == host.NotFound && unit.State == host.Inactive
		// systemd also matches the filter against load states and sub-states.
		wanted := len(states) == 0 || slices.Contains(states, unit.State)
		isOurCommand := strings.HasPrefix(unit.Name, transient.Prefix)
		if wanted && !onlyMentioned && !isOurCommand && (path.Ext(unit.Name) == ".service" || unit.State == host.Failed) {
			units = append(units, unit)
		}
	}
	slices.SortFunc(units, func(a, b host.UnitStatus) int { return strings.Compare(a.Name, b.Name) })
	return units, nil
}

// Unit implements host.Services.
func (m *Machine) Unit(ctx context.Context, name string) (host.Unit, error) {
	var (
		found     properties
		triggered bool
		groups    []string
	)
	err := m.askSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) (err error) {
		found, err = conn.GetAllPropertiesContext(ctx, name)
		if err == nil {
			triggered, err = anyTriggerActive(ctx, conn, property[[]string](found, "TriggeredBy"))
		}
		if err == nil {
			groups, err = groupsOf(ctx, conn, found, 0)
		}
		return err
	})
	if isReply(err, "InvalidArgs", "UnknownObject") { // a name that no unit could have
		return host.Unit{UnitStatus: host.UnitStatus{Name: name, Load: host.NotFound, State: host.Inactive, Sub: "dead"}}, nil
	}
	if err != nil {
		return host.Unit{}, fmt.Errorf("read unit %s: %w", name, err)
	}
	unit := found.unit()
	unit.Triggered, unit.Groups = triggered, groups
	return m.withCounters(unit), nil
}

// Refresh implements host.Services. It asks systemd for one property, where Unit gets about four hundred.
func (m *Machine) Refresh(ctx context.Context, unit host.Unit) (host.Unit, error) {
	const name = "StateChangeTimestamp"
	var changed *systemd.Property
	err := m.askSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) (err error) {
		changed, err = conn.GetUnitPropertyContext(ctx, unit.Name, name)
		return err
	})
	if err != nil || !(properties{name: changed.Value.Value()}).time(name).Equal(unit.StateSince) {
		return m.Unit(ctx, unit.Name)
	}
	return m.withCounters(unit), nil
}

func (m *Machine) withCounters(unit host.Unit) host.Unit {
	if unit.Cgroup != "" {
		unit.Memory.Used, unit.OOMKills, unit.Tasks.Used = m.memoryIn(unit.Cgroup), m.oomKillsIn(unit.Cgroup), m.tasksIn(unit.Cgroup)
	}
	return unit
}

func anyTriggerActive(ctx context.Context, conn *systemd.Conn, triggers []string) (bool, error) {
	for _, trigger := range triggers {
		if kind := path.Ext(trigger); kind != ".socket" && kind != ".path" {
			continue
		}
		state, err := conn.GetUnitPropertyContext(ctx, trigger, "ActiveState")
		if err != nil {
			return false, err
		}
		if state.Value.Value() == string(host.Active) {
			return true, nil
		}
	}
	return false, nil
}

// properties are a unit's, over D-Bus. Which ones exist depends on its type and on the version of systemd.
type properties map[string]any

func property[T any](p properties, name string) T {
	value, _ := detached(p[name]).(T)
	return value
}

// detached copies text out of the D-Bus client's buffers, of which each string would keep 4 KiB alive.
func detached(value any) any {
	switch value := value.(type) {
	case string:
		return strings.Clone(value)
	case []string:
		for n := range value {
			value[n] = strings.Clone(value[n])
		}
	}
	return value
}

// column takes one member of each struct in a list.
func column[T any](p properties, name string, index int) (values []T) {
	for _, row := range property[[][]any](p, name) {
		if index < len(row) {
			value, _ := detached(row[index]).(T)
			values = append(values, value)
		}
	}
	return values
}

// finite turns the all-ones value, which stands for "infinity" or "unknown", into zero.
func finite(n uint64) uint64 {
	if n == math.MaxUint64 {
		return 0
	}
	return n
}

func (p properties) count(name string) uint64 { return finite(property[uint64](p, name)) }

func (p properties) duration(name string) time.Duration {
	return time.Duration(p.count(name)) * time.Microsecond
}

func (p properties) time(name string) time.Time {
	if p.count(name) == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(p.count(name)))
}

func (p properties) unit() host.Unit {
	text := func(name string) string { return property[string](p, name) }
	list := func(names ...string) (all []string) {
		for _, name := range names {
			all = append(all, property[[]string](p, name)...)
		}
		return all
	}
	unit := host.Unit{
		UnitStatus:       host.UnitStatus{Name: text("Id"), Load: text("LoadState"), State: host.UnitState(text("ActiveState")), Sub: text("SubState")},
		Type:             text("Type"),
		Cgroup:           text("ControlGroup"),
		Slice:            text("Slice"),
		Result:           text("Result"),
		MainPID:          int(property[uint32](p, "MainPID")),
		ControlPID:       int(property[uint32](p, "ControlPID")),
		Status:           text("StatusText"),
		Enabled:          strings.HasPrefix(text("UnitFileState"), "enabled"),
		RemainsAfterExit: property[bool](p, "RemainAfterExit"),
		Members:          p.members(),
		Exit:             exitOf(int(property[int32](p, "ExecMainCode")), int(property[int32](p, "ExecMainStatus")), p.time("ExecMainExitTimestamp")),
		Restarts:         int(property[uint32](p, "NRestarts")),
		RestartPolicy:    text("Restart"),
		CPUQuota:         p.duration("CPUQuotaPerSecUSec"),
		ReloadFailed:     !slices.Contains([]string{"", "success"}, text("ReloadResult")),
		CanReload:        property[bool](p, "CanReload"),
		Outdated:         property[bool](p, "NeedDaemonReload"),
		StateSince:       p.time("StateChangeTimestamp"),
		StartedAt:        p.time("InactiveExitTimestamp"),
		StartTimeout:     p.duration("TimeoutStartUSec") + p.duration("TimeoutUSec"), // services have the first, mounts and sockets the second
		StopTimeout:      p.duration("TimeoutStopUSec") + p.duration("TimeoutUSec"),
		Memory:           host.Usage{Limit: lowestLimit(p.count("MemoryMax"), p.count("MemoryLimit"))},
		Tasks:            host.Usage{Limit: p.count("TasksMax")},
		Requires:         list("Requires", "Requisite"),
		BindsTo:          list("BindsTo"),
		Wants:            list("Wants"),
		Commands:         append(p.commands("ExecStartPre"), p.commands("ExecStart")...),
		Environment:      list("Environment"),
		EnvironmentFiles: column[string](p, "EnvironmentFiles", 0),
		Root:             text("RootDirectory") + text("RootImage"),
		Provided:         p.providedDirectories(),
		Mounted:          slices.Concat(column[string](p, "BindPaths", 1), column[string](p, "BindReadOnlyPaths", 1), []string{"/run/credentials"}),
		Group:            text("Group"),
		User:             text("User"),
		Directory:        strings.TrimLeft(text("WorkingDirectory"), "!-"), // the mark of a directory that may be missing
		Listen:           column[string](p, "Listen", 1),
	}
	if unit.InTransition() {
		unit.LeftAt = p.leftAt()
	}
	for _, name := range list("Names") {
		if name != unit.Name {
			unit.Aliases = append(unit.Aliases, name)
		}
	}
	for _, trigger := range list("TriggeredBy") {
		if path.Ext(trigger) == ".timer" {
			unit.Timers = append(unit.Timers, trigger)
		}
	}
	if file := text("FragmentPath"); file != "" {
		unit.UnitFiles = []string{file}
	}
	unit.UnitFiles = append(unit.UnitFiles, list("DropInPaths")...)
	return unit
}

// leftAt dates a transition. StateChangeTimestamp will not do, since each step of a start or a stop moves it.
func (p properties) leftAt() time.Time {
	const restartGap = 5 * time.Second
	leftActive, leftInactive := p.time("ActiveExitTimestamp"), p.time("InactiveExitTimestamp")
	restarting := !leftActive.IsZero() && leftInactive.Sub(p.time("InactiveEnterTimestamp")) < restartGap
	if restarting || leftActive.After(leftInactive) {
		return leftActive
	}
	return leftInactive
}

func (p properties) providedDirectories() (directories []string) {
	bases := map[string]string{"RuntimeDirectory": "/run", "StateDirectory": "/var/lib", "CacheDirectory": "/var/cache", "LogsDirectory": "/var/log"}
	for setting, base := range bases {
		for _, name := range property[[]string](p, setting) {
			directories = append(directories, path.Join(base, name))
		}
	}
	slices.Sort(directories)
	return directories
}

// commands puts the program's path in place of argv[0], which a unit may set to anything.
func (p properties) commands(name string) (commands [][]string) {
	programs := column[string](p, name, 0)
	for i, arguments := range column[[]string](p, name, 1) {
		commands = append(commands, append([]string{programs[i]}, arguments[min(1, len(arguments)):]...))
	}
	return commands
}

// How a child ended, as in waitid(2).
const (
	childExited = 1
	childKilled = 2
	childDumped = 3
)

func exitOf(how, status int, at time.Time) host.Exit {
	switch {
	case how == childKilled || how == childDumped:
		name := unix.SignalName(unix.Signal(status))
		if name == "" {
			name = fmt.Sprintf("signal %d", status)
		}
		return host.Exit{At: at, Signal: name}
	case how == childExited && status != 0:
		return host.Exit{At: at, Status: status}
	}
	return host.Exit{}
}
