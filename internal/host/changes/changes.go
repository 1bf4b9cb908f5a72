// Package changes lists what was done to a machine lately: packages, edits, releases, reloads, restarts, reboots, a new kernel or OS build.
package changes

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// Kind is what sort of thing changed.
type Kind string

// The kinds of change.
const (
	Package Kind = "package"
	Edit    Kind = "edit"
	Release Kind = "release"
	Code    Kind = "code"
	Image   Kind = "image"
	Reload  Kind = "reload"
	Restart Kind = "restart"
	Reboot  Kind = "reboot"
	Kernel  Kind = "kernel"
	OS      Kind = "os"
)

// Change is one thing that was done.
type Change struct {
	At   time.Time `json:"at"`
	Kind Kind      `json:"kind"`
	// Unit is the unit that it bears on, if any.
	Unit string `json:"unit,omitempty"`
	Text string `json:"text"`
	// Lines are those that an edit removed and added, redacted.
	Lines []string `json:"lines,omitempty"`
	// Unloaded marks an edit that the service is not running with yet.
	Unloaded bool `json:"unloaded,omitempty"`
	// File is the file that was edited. Cosmetic is set if only its comments were.
	File     string `json:"-"`
	Cosmetic bool   `json:"-"`
}

// Boot is one start of the machine. Only a stored list of them shows that the kernel or the OS is new.
type Boot struct {
	ID     string    `json:"id"`
	At     time.Time `json:"at"` // of the boot, or of first seeing the OS build change within it
	Kernel string    `json:"kernel"`
	OS     string    `json:"os"`
}

const (
	bootsKept = 50
	// Units that start this soon after the machine are part of its boot.
	bootTime = 2 * time.Minute
)

// Note adds the present boot or OS build to the list, and reports whether it was new.
func Note(boots []Boot, identity host.Identity, now time.Time) ([]Boot, bool) {
	current := Boot{ID: identity.BootID, At: identity.BootedAt.UTC(), Kernel: identity.Kernel, OS: identity.OS}
	if len(boots) > 0 && boots[len(boots)-1].ID == current.ID {
		if boots[len(boots)-1].OS == current.OS {
			return boots, false
		}
		current.At = now.UTC()
	}
	boots = append(slices.Clone(boots), current)
	return boots[max(len(boots)-bootsKept, 0):], true
}

// Sources are what a listing reads.
type Sources struct {
	Machine host.Observer
	Survey  *survey.Survey
	Boots   []Boot
	// Archive holds the versions that ran well, and Roots finds a unit's document roots. Either may be left out.
	Archive knowngood.Archive
	Roots   knowngood.Roots
}

// Since lists the changes since a time, newest first. Edits and restarts are those of the given units.
func (from Sources) Since(since time.Time, units []string) []Change {
	identity := from.Machine.Identity()
	boots, _ := Note(from.Boots, identity, from.Survey.Now())
	found := slices.Concat(ofBoots(boots), from.ofPackages(since, units))
	for _, name := range units {
		found = slices.Concat(found, from.ofFiles(name), from.Reloads(name, since))
		if unit := from.Survey.Unit(name); unit.StartedAt.After(identity.BootedAt.Add(bootTime)) && unit.Type != "oneshot" {
			found = append(found, Change{At: unit.StartedAt, Kind: Restart, Unit: name, Text: human.Unit(name) + " was started"})
		}
	}
	return InOrder(slices.DeleteFunc(found, func(c Change) bool { return c.At.Before(since) }))
}

// InOrder cleans the changes, and puts the newest first.
func InOrder(found []Change) []Change {
	for n := range found {
		found[n].At, found[n].Text = found[n].At.UTC(), redact.Clean(found[n].Text, 300)
	}
	slices.SortStableFunc(found, func(a, b Change) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Text, b.Text)) })
	return slices.CompactFunc(found, func(a, b Change) bool { return a.Text == b.Text && a.At.Equal(b.At) })
}

// Services lists the units whose changes a listing of the whole host covers: all that run or have failed.
func (from Sources) Services(ctx context.Context) []string {
	listed, err := from.Machine.Units(ctx, host.Active, host.Reloading, host.Activating, host.Failed)
	from.Survey.Saw("systemd", err)
	var names []string
	for _, unit := range listed {
		if unit.Sub != "exited" {
			names = append(names, unit.Name)
		}
	}
	return names
}

func ofBoots(boots []Boot) []Change {
	var found []Change
	for n, boot := range boots {
		before := Boot{Kernel: boot.Kernel, OS: boot.OS}
		if n > 0 {
			before = boots[n-1]
		}
		if boot.ID != before.ID {
			found = append(found, Change{At: boot.At, Kind: Reboot, Text: "the machine booted"})
		}
		if boot.Kernel != before.Kernel {
			found = append(found, Change{At: boot.At, Kind: Kernel, Text: fmt.Sprintf("the kernel went from %s to %s", before.Kernel, boot.Kernel)})
		}
		if boot.OS != before.OS {
			found = append(found, Change{At: boot.At, Kind: OS, Text: fmt.Sprintf("the OS went from %s to %s", before.OS, boot.OS)})
		}
	}
	return found
}

func (from Sources) ofPackages(since time.Time, units []string) []Change {
	packages, err := from.Machine.PackageChanges(since)
	from.Survey.Saw("package log", err)
	var found []Change
	for _, p := range packages {
		found = append(found, Change{At: p.At, Kind: Package, Unit: from.unitOf(p.Name, units), Text: describe(p)})
	}
	return found
}

// describe leaves out the versions that a package manager did not log.
func describe(p host.PackageChange) string {
	known := func(word, version string) string {
		if version == "" {
			return ""
		}
		return word + version
	}
	switch p.Action {
	case "upgrade":
		return "package " + p.Name + " was upgraded" + known(" from ", p.From) + known(" to ", p.To)
	case "remove":
		return "package " + p.Name + " was removed"
	}
	return "package " + p.Name + known(" ", p.To) + " was installed"
}

// unitOf goes by names, which works with every package manager: nginx-common bears on nginx.service.
func (from Sources) unitOf(packageName string, units []string) string {
	stem := func(name string) string {
		if cut := strings.IndexAny(name, "-.@:"); cut > 0 {
			return name[:cut]
		}
		return name
	}
	for _, name := range units {
		stems := []string{stem(name)}
		for _, command := range from.Survey.Unit(name).Commands {
			if len(command) > 0 {
				stems = append(stems, stem(path.Base(command[0])))
			}
		}
		if slices.Contains(stems, stem(packageName)) {
			return name
		}
	}
	return ""
}
