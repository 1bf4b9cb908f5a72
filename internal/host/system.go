package host

import (
	"context"
	"time"
)

// Shutdown is what Maintenance returns while the machine is stopping.
const Shutdown = "a shutdown"

// System describes the machine as a whole.
type System interface {
	// Identity leaves empty whatever it cannot read.
	Identity() Identity
	// Maintenance names a shutdown or a package manager run that is under way ("a package upgrade"), or returns "".
	Maintenance(ctx context.Context) string
	// PackageChanges lists installs, upgrades and removals, oldest first.
	PackageChanges(since time.Time) ([]PackageChange, error)
}

// Identity says which machine this is, and which boot of it.
type Identity struct {
	Name     string
	BootID   string
	BootedAt time.Time
	Kernel   string
	OS       string // with its version and build
	SelfPID  int
}

// PackageChange is one entry of a package manager's log.
type PackageChange struct {
	At       time.Time
	Action   string // install, upgrade or remove
	Name     string
	From, To string // versions, where known
}
