package remediate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/match"
)

// jobTimeout is how long a fix waits for systemd. A slower job goes on, and the verification sees how it ends.
const jobTimeout = 10 * time.Second

// What it costs to start and to restart a unit, a container or a supervised program.
const (
	CostOfStart   = "It is down already, so that interrupts nothing"
	CostOfRestart = "Its open connections and unsaved state are lost"
)

// RestartService restarts a unit, or starts it.
var RestartService = Action{
	Name:    incident.RestartService,
	Allow:   config.List{Key: "restart_services", Holds: config.Units, Advise: adviseWatching},
	Permits: "may restart",
	Doc: Doc{
		Target: "A unit",
		Does:   "Restarts it, or starts a failed one. A masked unit is unmasked, after approval",
		Never:  "The unit that this program runs in; one whose config fails its test",
	},
	Resolve: resolveUnit,
	Prepare: prepareRestart,
}

// ReloadService has a unit read its config again.
var ReloadService = Action{
	Name:    incident.ReloadService,
	Allow:   config.List{Key: "reload_services", Holds: config.Units},
	Permits: "may reload",
	Doc:     Doc{Target: "A unit", Does: "Runs its `ExecReload=`", Never: "One whose config fails its test"},
	Resolve: resolveUnit,
	Prepare: prepareReload,
}

func adviseWatching(c *config.Config, entry string) string {
	if c.DiscoversServices() || match.IsGlob(entry) || config.MatchUnit(c.WatchedServices, host.UnitName(entry)) {
		return ""
	}
	return "which is not in watched_services; add it there to hear when it stops without failing"
}

func prepareRestart(v *View, step incident.Step) Task {
	unit, t := v.unitTask(step)
	if t.Refusal != nil {
		return t
	}
	masked := unit.Load == host.Masked
	switch {
	case masked:
		t.Step.AskBecause = "somebody masked it"
		t.Preview = PreviewOf("unmask and start %s. That overrides whoever masked it", unit.Name)
	case unit.Down():
		t.Preview = PreviewOf("start %s. %s", unit.Name, CostOfStart)
	default:
		t.Preview = PreviewOf("restart %s, which is running. %s", unit.Name, CostOfRestart)
	}
	t.Preview = v.afterConfigTestOf(unit.Name, t.Preview)
	t.Run = func(ctx context.Context) (string, error) {
		if masked {
			if err := v.Machine.UnmaskUnit(ctx, unit.Name); err != nil {
				return "", err
			}
		}
		return awaitJob(ctx, v.Machine.RestartUnit, unit.Name, "started")
	}
	return t
}

func prepareReload(v *View, step incident.Step) Task {
	unit, t := v.unitTask(step)
	switch {
	case t.Refusal != nil:
		return t
	case !unit.Up():
		return Refuse(t.Step, "%s is not running, so it cannot reload", unit.Name)
	case !unit.CanReload:
		return Refuse(t.Step, "%s has no way to reload (no ExecReload=)", unit.Name)
	}
	t.Preview = v.afterConfigTestOf(unit.Name, PreviewOf("have %s read its configuration again, without stopping", unit.Name))
	t.Run = func(ctx context.Context) (string, error) {
		return awaitJob(ctx, v.Machine.ReloadUnit, unit.Name, "reloaded")
	}
	return t
}

func resolveUnit(v *View, step incident.Step) Target {
	step.Target = host.UnitName(step.Target)
	unit, t := v.unitTask(step)
	if t.Refusal != nil {
		return Target{Step: step, Refusal: t.Refusal}
	}
	step.Target = unit.Name
	self, _ := v.Machine.Process(v.Machine.Identity().SelfPID) // a process that cannot read itself is in no unit that it could name
	switch {
	case unit.Load == host.NotFound:
		return Unresolved(step, "there is no unit %s", unit.Name)
	case unit.Name == self.Unit:
		return Unresolved(step, "this program runs inside %s, and could not see the fix through", unit.Name)
	}
	// A target or a mount takes whatever depends on it along.
	vital := IsVital(unit.Name) || slices.ContainsFunc(unit.Aliases, IsVital) || path.Ext(unit.Name) != ".service"
	return Target{Step: step, Entry: human.Unit(unit.Name), ExactOnly: exactIfVital(vital), CoveredBy: func(entry string) bool {
		if match.IsGlob(entry) {
			return config.MatchUnit([]string{entry}, unit.Name)
		}
		return detect.Named([]string{entry}, unit)
	}}
}

func (v *View) unitTask(step incident.Step) (host.Unit, Task) {
	unit, err := v.Machine.Unit(v.Ctx, step.Target)
	if err != nil {
		return unit, Refuse(step, "%s cannot be read: %v", step.Target, err)
	}
	return unit, Task{Step: step, Need: host.Privilege{ManageUnits: true}}
}

func awaitJob(ctx context.Context, job func(context.Context, string) error, unit, done string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	err := job(ctx, unit)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("systemd is still working on %s", unit), nil
	}
	return fmt.Sprintf("systemd %s %s", done, unit), err
}
