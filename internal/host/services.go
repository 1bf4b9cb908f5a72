package host

import (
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
}

// UnitState is systemd's ActiveState.
type UnitState string

// The states of a unit.
const (
	Active       UnitState = "active"
	Reloading    UnitState = "reloading"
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
	Aliases      []string
	Type         string // simple, forking, oneshot, ...
	Result       string // success, exit-code, signal, core-dump, oom-kill, timeout, watchdog, start-limit-hit, ...
	MainPID      int
	Exit         Exit // of the last main process
	Restarts     int  // automatic ones; a restart by hand resets it
	CanReload    bool
	Triggered    bool // a socket or a path starts it on demand, and that trigger is active
	StateSince   time.Time
	StartedAt    time.Time     // when it last left the inactive state
	StartTimeout time.Duration // zero for none
	StopTimeout  time.Duration
	// Memory is its cgroup's usage less file cache, against its own limit.
	Memory Usage
	Tasks  Usage
	// Requires holds Requires= and Requisite=.
	Requires, BindsTo, Wants []string
	Commands                 [][]string // ExecStartPre= and then ExecStart=, each with the program's path first
	UnitFiles                []string   // the unit file and its drop-ins
	Environment              []string   // Environment=, which may hold secrets
	EnvironmentFiles         []string
	User, Folder             string
	Listen                   []string // for a socket unit, its addresses
}

// Up reports whether the unit is running.
func (u UnitStatus) Up() bool { return u.State == Active || u.State == Reloading }

// Down reports whether the unit is neither running nor on its way.
func (u UnitStatus) Down() bool { return u.State == Inactive || u.State == Failed }

// InTransition reports whether the unit is starting or stopping, and still within its own timeout.
func (u Unit) InTransition(now time.Time) bool {
	limit := u.StartTimeout
	switch u.State {
	case Activating:
	case Deactivating:
		limit = u.StopTimeout
	default:
		return false
	}
	return limit == 0 || now.Sub(u.StateSince) < limit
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
