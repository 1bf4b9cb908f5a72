package host

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"
)

// Services reads the service manager.
type Services interface {
	// Units lists the loaded services, and failed units of any other type. Given states, it lists only units in those.
	Units(ctx context.Context, states ...UnitState) ([]UnitStatus, error)
	// Unit takes any full name of a unit, aliases included. One that does not exist has Load == NotFound.
	Unit(ctx context.Context, name string) (Unit, error)
	// Refresh is a cheaper Unit. While the unit's state has not changed, it may bring only its counters up to date.
	Refresh(ctx context.Context, unit Unit) (Unit, error)
}

// UnitState is systemd's ActiveState.
type UnitState string

// The states of a unit.
const (
	Active       UnitState = "active"
	Reloading    UnitState = "reloading"
	Refreshing   UnitState = "refreshing" // its mounts are being changed while it runs
	Inactive     UnitState = "inactive"
	Failed       UnitState = "failed"
	Activating   UnitState = "activating"
	Deactivating UnitState = "deactivating"
)

// Values of UnitStatus.Load.
const (
	Loaded   = "loaded"
	NotFound = "not-found"
	Masked   = "masked"
)

// UnitStatus is a row of the unit list.
type UnitStatus struct {
	Name  string // canonical
	Load  string
	State UnitState
	Sub   string // running, exited, auto-restart, ...
}

// Unit is a unit in full. Times are zero for what has not happened.
type Unit struct {
	UnitStatus
	Aliases    []string
	Type       string // simple, forking, oneshot, ...
	Result     string // success, exit-code, signal, core-dump, oom-kill, timeout, watchdog, start-limit-hit, ...
	MainPID    int
	ControlPID int    // of a command such as ExecStartPre=, while one runs
	Status     string // what the service last told systemd about itself
	Enabled    bool
	// RemainsAfterExit marks a one-shot that counts as active once it has run.
	RemainsAfterExit bool
	// Members lists the loaded units that this one only groups, as Debian's postgresql does its clusters.
	// Groups lists the names of the units that only group this one.
	Members, Groups []string
	Exit            Exit          // of the last main process
	Restarts        int           // automatic ones; a restart by hand resets it
	RestartPolicy   string        // Restart=: no, on-failure, always, ...
	CPUQuota        time.Duration // of each second; zero for none
	CanReload       bool
	ReloadFailed    bool     // the command of its latest reload did
	Triggered       bool     // a socket or a path starts it on demand, and that trigger is active
	Timers          []string // those that start it, as far as they are loaded
	StateSince      time.Time
	StartedAt       time.Time // when it last left the inactive state
	// LeftAt is set while the unit starts or stops: when it left the state that it last rested in.
	LeftAt       time.Time
	StartTimeout time.Duration // zero for none
	StopTimeout  time.Duration
	// Memory is its cgroup's usage less file cache, against its own limit.
	Memory Usage
	Tasks  Usage
	// OOMKills counts the processes that the OOM killer took from its present run.
	OOMKills uint64
	Slice    string // the slice that holds it
	Cgroup   string
	// Requires holds Requires= and Requisite=.
	Requires, BindsTo, Wants []string
	Commands                 [][]string // ExecStartPre= and then ExecStart=, each with the program's path first
	UnitFiles                []string   // the unit file and its drop-ins
	Outdated                 bool       // those have changed since systemd read them
	Environment              []string   // Environment=, which may hold secrets
	EnvironmentFiles         []string
	// Root is its RootDirectory= or RootImage=. Provided lists the directories that systemd makes for it at a start,
	// and Mounted the paths at which it sees other files than the host does.
	Root              string
	Provided, Mounted []string
	Group             string
	User, Directory   string
	Listen            []string // for a socket unit, its addresses
}

// Up reports whether the unit is running.
func (u UnitStatus) Up() bool {
	return u.State == Active || u.State == Reloading || u.State == Refreshing
}

// Down reports whether the unit is neither running nor on its way.
func (u UnitStatus) Down() bool { return u.State == Inactive || u.State == Failed }

// InTransition reports whether the unit is starting or stopping.
func (u UnitStatus) InTransition() bool { return !u.Up() && !u.Down() && u.State != "" }

// TransitionBegan is when a unit in transition set out. A restart, or a series of failed starts, counts as one transition.
func (u Unit) TransitionBegan() time.Time { return cmp.Or(u.LeftAt, u.StateSince) }

// IsJob reports whether the unit is meant to do some work and end.
func (u Unit) IsJob() bool { return u.Type == "oneshot" && !u.RemainsAfterExit }

// IsGroup reports whether the unit only groups others.
func (u Unit) IsGroup() bool { return len(u.Members) > 0 }

// ReportsReadiness reports whether the unit becomes active only when its program says that it is ready.
func (u Unit) ReportsReadiness() bool {
	return u.Type == "notify" || u.Type == "notify-reload" || u.Type == "dbus"
}

// Exit is how a process ended. The zero value is a clean exit, or none.
type Exit struct {
	At     time.Time
	Status int
	Signal string // such as SIGKILL
}

// UnitName completes a name as systemctl does: nginx is nginx.service.
func UnitName(name string) string {
	types := []string{".service", ".socket", ".mount", ".timer", ".target", ".path", ".swap", ".scope", ".slice", ".automount", ".device"}
	if slices.Contains(types, path.Ext(name)) {
		return name
	}
	return name + ".service"
}
