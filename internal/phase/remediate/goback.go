package remediate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/match"
)

// The entries of these lists are no config.Files, since the service's sandbox is not opened for them.
var placeRules = []config.Rule{config.Absolute, config.Glob, notTheWholeMachine}

// RevertConfig puts back the version of some config files that a service last ran well with.
var RevertConfig = Action{
	Name:    incident.RevertConfig,
	Allow:   config.List{Key: "revert_configs", Rules: placeRules},
	Permits: "may revert a bad edit of the config in",
	Doc: Doc{
		Target: "Config or unit files",
		Does:   "Puts back the version that last ran well, keeps the edit, and tests the config. A reload or a restart is the next step",
		Never:  "An environment file or a key; an edit that did not come just before the fault, or that was put back after a revert",
	},
	Describe: "the edited file", Transient: true,
	Resolve: resolvePaths, Prepare: prepareReversal, Obstacle: needsRoot,
	Undo: undoReversal, KeepUntilJudged: true, Spare: isTooEarlyToUndo,
}

// RollbackRelease moves a link back to the release that last ran well.
var RollbackRelease = Action{
	Name:    incident.RollbackRelease,
	Allow:   config.List{Key: "rollback_releases", Rules: placeRules},
	Permits: "may move back the release links",
	Doc: Doc{
		Target: "A link",
		Does:   "Points it at the release that last ran well. The new release stays on disk, and no migration is taken back",
		Never:  "A release that is gone or was never seen to run well; a link that did not move just before the fault",
	},
	Describe: "the release link", Transient: true,
	Resolve: resolvePaths, Prepare: prepareReversal, Obstacle: needsRoot,
	Undo: undoReversal, KeepUntilJudged: true, Spare: isTooEarlyToUndo,
}

func notTheWholeMachine(value string) string {
	if strings.Trim(path.Clean(value), "/*?") == "" {
		return fmt.Sprintf("must not be %s, which covers the whole machine; name a path, such as /etc/nginx or /srv/shop/current", config.Quoted(value))
	}
	return ""
}

func needsRoot(_ context.Context, env Env, _ string) error {
	return env.Machine.Permitted(host.Privilege{ManageUnits: true})
}

func pathsOf(step incident.Step) []string {
	return strings.Split(step.Target, incident.TargetSeparator)
}

// resolvePaths lets each path of a step be covered by an entry of its own.
func resolvePaths(v *View, step incident.Step) Target {
	paths := pathsOf(step)
	if slices.ContainsFunc(paths, func(each string) bool { return !path.IsAbs(each) || path.Clean(each) != each }) {
		return Unresolved(step, "the target must be an absolute path, as the plan shows it")
	}
	action, _ := v.Actions.Find(step.Action)
	entries := action.Allow.In(v.Config)
	vital := IsVital(step.Unit)
	for _, each := range paths {
		if !slices.ContainsFunc(entries, func(entry string) bool { return v.covers(entry, each) && (!vital || isExact(entry)) }) {
			return Target{Step: step, Entry: each, ExactOnly: exactIfVital(vital), CoveredBy: func(string) bool { return false }}
		}
	}
	return Target{Step: step, CoveredBy: func(string) bool { return true }}
}

// covers reports whether an entry names a path or a directory above it. It follows a link in the entry only if root alone can change that.
func (v *View) covers(entry, name string) bool {
	entry = path.Clean(entry)
	for above := name; above != "/"; above = path.Dir(above) {
		if match.Name(entry, above) {
			return true
		}
	}
	resolved, err := v.Machine.RealPath(entry)
	return err == nil && resolved != "/" && v.WriterOf(entry).IsRoot() && host.Within(resolved, name)
}

func (env Env) versions(ctx context.Context) *knowngood.Reader {
	s := survey.New(ctx, env.Machine, env.Clock, survey.Map{}).Knowing(env.Programs.Layout)
	return &knowngood.Reader{Survey: s, Archive: env.Archive, Roots: env.Programs.DocumentRoots}
}

func prepareReversal(v *View, step incident.Step) Task {
	if step.Unit == "" {
		return Refuse(step, "only a change that the diagnosis ties to the fault is taken back, and %s is none", step.Target)
	}
	versions := v.versions(v.Ctx)
	reversal, refusal := planReversal(versions, step)
	if refusal != nil {
		return Task{Step: step, Refusal: refusal}
	}
	preview := PreviewOf("put back %s as it was when %s last ran well, and keep the edit", step.Target, human.Unit(step.Unit))
	switch {
	case step.Action == incident.RollbackRelease:
		preview = PreviewOf("point %s back at %s. A migration that the new release ran is not taken back", step.Target, step.To)
	case len(reversal.Moves) == 1 && reversal.Moves[0].Good == nil:
		preview = PreviewOf("remove %s, which %s ran well without, and keep a copy", step.Target, human.Unit(step.Unit))
	}
	return Task{
		Step: step, Need: host.Privilege{ManageUnits: true}, Preview: preview,
		Run: func(ctx context.Context) (string, error) { return v.reverse(ctx, step, reversal) },
	}
}

// planReversal refuses unless the paths are still as they were when the step was planned.
func planReversal(versions *knowngood.Reader, step incident.Step) (*knowngood.Reversal, *Refusal) {
	record, paths, isRelease := versions.Archive.Record(step.Unit), pathsOf(step), step.Action == incident.RollbackRelease
	good := record.Named(step.To)
	if isRelease {
		good = record.Pointing(step.Target, step.To)
	}
	if good == nil {
		return nil, Refusalf("the version of %s that ran well is no longer kept", step.Target)
	}
	differences := slices.DeleteFunc(versions.Since(record, good), func(d knowngood.Difference) bool {
		return !slices.Contains(paths, d.Path()) || (d.Kind() == knowngood.Release) != isRelease
	})
	changedAgain := Refusalf("%s has changed again since the plan was made, so it is left alone", step.Target)
	if len(differences) != len(paths) {
		return nil, changedAgain
	}
	reversal := versions.Reverse(record, differences)
	if isRelease && differences[0].PointsAt() != step.From || !isRelease && reversal.Fingerprint != step.From {
		return nil, changedAgain
	}
	for _, d := range differences {
		if reason := versions.Obstacle(d); reason != "" {
			return nil, Refusalf("%s is not put back, since %s", d.Path(), reason)
		}
	}
	return reversal, nil
}

func (env Env) reverse(ctx context.Context, step incident.Step, reversal *knowngood.Reversal) (string, error) {
	if err := env.versions(ctx).Apply(ctx, env.Machine, reversal); err != nil {
		return "", err
	}
	after := env.versions(ctx)
	if verdict := env.Programs.TestConfig(ctx, after.Survey, step.Unit); verdict.Complaint != "" {
		failure := fmt.Errorf("the config fails its test with the earlier version too, so the change was left in place: %s", verdict.Mistake())
		return "", errors.Join(failure, after.Undo(ctx, env.Machine, reversal))
	}
	switch first := reversal.Moves[0]; {
	case step.Action == incident.RollbackRelease && first.Edit != nil:
		return fmt.Sprintf("moved it back to %s; the new release is still at %s", step.To, first.Edit.Destination()), nil
	case len(reversal.Moves) == 1 && first.Edit == nil:
		return "put it back, as it had been removed", nil
	}
	return "put back what ran well; the edit is kept in " + env.Archive.KeptAt(reversal), nil
}

func (env Env) reversalOf(step incident.Step) *knowngood.Reversal {
	return env.Archive.Newest(func(move knowngood.Move) bool { return move.Path() == pathsOf(step)[0] })
}

// isTooEarlyToUndo leaves a reversal in place until the unit has had its chance with it, and for as long as the unit runs only thanks to it.
func isTooEarlyToUndo(ctx context.Context, env Env, fix incident.Fix) bool {
	reversal := env.reversalOf(fix.Step)
	if reversal == nil || len(fix.Then) == 0 {
		return false
	}
	// Nothing here tells whether a supervised program runs only thanks to it.
	if next := fix.Then[0].Action; next != incident.RestartService && next != incident.ReloadService {
		return true
	}
	unit, err := env.Machine.Unit(ctx, fix.Then[0].Target)
	if err != nil || unit.StateSince.Before(fix.BeganAt) {
		return true
	}
	return unit.Up() && (!reversal.WasUp || env.Clock.Now().Sub(unit.StateSince) < env.Config.Settle.Duration())
}

func undoReversal(ctx context.Context, env Env, step incident.Step) (string, error) {
	reversal := env.reversalOf(step)
	if reversal == nil || !reversal.UndoneAt.IsZero() {
		return "", fmt.Errorf("nothing of it is left in place: %w", host.ErrChanged)
	}
	versions := env.versions(ctx)
	loads := versions.Loads(step.Unit, reversal.At)
	if err := versions.Undo(ctx, env.Machine, reversal); err != nil {
		return "", err
	}
	done := "the edit is back in place"
	if step.Action == incident.RollbackRelease {
		done = "the link points at the new release again"
	}
	switch name := human.Unit(step.Unit); {
	case len(loads) == 0 || !versions.Unit(step.Unit).Up():
		return done, nil
	case !reversal.WasUp:
		return done + "; " + name + " could not start with that, so it is left running as it is", nil
	}
	return done + "; " + env.loadAgain(ctx, step.Unit, loads[len(loads)-1]), nil
}

// loadAgain has a unit take up an edit that is back, in the way that it took up the reversal, if that may run unattended.
func (env Env) loadAgain(ctx context.Context, unit string, last knowngood.Load) string {
	step := incident.Step{Action: incident.ReloadService, Target: unit}
	if last.Start {
		step.Action = incident.RestartService
	}
	prepared := Prepare(ctx, env, step)
	needsPerson := slices.Contains(slices.Concat(env.Config.AskFirst, env.Config.AnnounceFirst), string(step.Action))
	if prepared.Refusal != nil || prepared.Step.AskBecause != "" || needsPerson {
		return human.Unit(unit) + " has not loaded it"
	}
	detail, _ := prepared.Run(ctx)
	return detail
}
