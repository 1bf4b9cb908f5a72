package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/software/all"
)

// DefaultPruneDays is the age at which the timer deletes an incident, unless another is given.
const DefaultPruneDays = 90

const defaultStateDir = "/var/lib/hermes-sre"

const emptySecrets = `# The environment of the hermes-sre service, for tokens and webhook addresses: one NAME=value a line.
# Only root can read this file. After a change, run: sudo systemctl restart hermes-sre
`

// Options are the choices of an install. One that is left out keeps what is installed.
type Options struct {
	Config        string
	HermesUser    string
	ApproveInChat *bool
	PruneTimer    *bool
	// PruneDays above zero asks for the timer too.
	PruneDays int
	// Edit makes further changes to the text of the config, which holds those settings. It is optional.
	Edit func(text string, settings *config.Config) (string, error)
	// BeforeStart adds steps that are taken once all files are in place, and before the service starts. It is optional.
	BeforeStart func(*Plan)
}

// Settings returns the config that an install would start from. named is the value of --config.
func Settings(named string) (*config.Config, error) {
	from, err := findSource(named)
	if err != nil {
		return nil, err
	}
	settings, _, err := from.parse()
	return settings, err
}

// PlanInstall compares the host with what the options ask for.
func PlanInstall(ctx context.Context, options Options, machine host.Observer) (*Plan, error) {
	p := newPlan()
	from, settings, err := p.chooseSettings(ctx, options, machine)
	if err != nil {
		return nil, err
	}
	state, err := stateOf(ctx, watchUnit)
	if err != nil {
		return nil, err
	}
	if state.masked {
		return nil, fmt.Errorf("%s is masked; if it should run, lift that with: sudo systemctl unmask hermes-sre", watchUnit)
	}
	values := valuesFor(settings, pruneDays(options))
	p.describePolicy(settings, values.Writable)
	newGroup, err := p.admit(ctx, settings.Hermes.User)
	if err != nil {
		return nil, err
	}
	newFiles, err := p.placeFiles(from)
	if err != nil {
		return nil, err
	}
	newUnit, err := p.placeUnits(ctx, values, state)
	if err != nil {
		return nil, err
	}
	if options.BeforeStart != nil {
		options.BeforeStart(p)
	}
	if err := p.startUnits(ctx, values, state, newGroup || newFiles || newUnit); err != nil {
		return nil, err
	}
	if err := checkSystemd(ctx); err != nil {
		p.note("It cannot be installed here: %s.", err)
	}
	return p, nil
}

// chooseSettings returns the bytes to install, and what they say.
func (p *Plan) chooseSettings(ctx context.Context, options Options, machine host.Observer) (source, *config.Config, error) {
	from, err := findSource(options.Config)
	name := from.name()
	if err == nil && options.HermesUser != "" {
		from.content, err = hermesUser(options.HermesUser).set(name, from.content)
	}
	if err == nil && options.ApproveInChat != nil {
		from.content, err = approveInChat(*options.ApproveInChat).set(name, from.content)
	}
	if err == nil && options.Edit != nil {
		err = from.edit(options.Edit)
	}
	if err != nil {
		return source{}, nil, err
	}
	settings, warnings, err := from.parse()
	if err != nil {
		return source{}, nil, err
	}
	for _, warning := range append(warnings, all.Schema().CheckAgainst(ctx, settings, machine)...) {
		p.note("%s", warning)
	}
	if err := safefile.RootOnly(settings.StateDir); err != nil {
		return source{}, nil, fmt.Errorf("the service cannot keep its history in state_dir: %w (with no state_dir it uses %s)", err, defaultStateDir)
	}
	return from, settings, nil
}

// pruneDays returns zero for no timer.
func pruneDays(options Options) int {
	unit, _ := os.ReadFile(unitDir + pruneUnit)
	days := cmp.Or(options.PruneDays, pruneDaysIn(unit))
	switch {
	case options.PruneTimer == nil:
		return days
	case *options.PruneTimer:
		return cmp.Or(days, DefaultPruneDays)
	}
	return 0
}

// placeFiles reports whether the running service would miss a change.
func (p *Plan) placeFiles(from source) (changed bool, err error) {
	// This is the program that is running, even if its file has been replaced since.
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return false, fmt.Errorf("cannot read this program to copy it: %w", err)
	}
	files := []file{
		{BinaryPath, program, 0o755, "a copy of this program", func([]byte) bool { return true }},
		{ConfigPath, from.content, from.mode, from.origin(), isText(observeOnly)},
	}
	if !exists(SecretsPath) {
		files = append(files, file{SecretsPath, []byte(emptySecrets), 0o600, "for secrets; only root can read it", isText(emptySecrets)})
	} else if err := p.guardSecrets(); err != nil {
		return false, err
	}
	for _, wanted := range files {
		differs, err := p.write(wanted)
		if err != nil {
			return false, err
		}
		changed = changed || differs
		p.ReplacesProgram = p.ReplacesProgram || differs && wanted.path == BinaryPath
	}
	if exists(filepath.Dir(commandPath)) && !exists(commandPath) && !exists("/usr/bin/hermes-sre") {
		p.add(fmt.Sprintf("link %s to %s, so that sudo finds the command", commandPath, BinaryPath),
			func(context.Context) error { return os.Symlink(BinaryPath, commandPath) })
	}
	return changed, nil
}

func isText(text string) func([]byte) bool {
	return func(content []byte) bool { return string(content) == text }
}

// guardSecrets leaves the content alone. Whoever can write the file chooses the environment of a root process.
func (p *Plan) guardSecrets() error {
	if err := safefile.RootOnly(SecretsPath); err != nil {
		return err
	}
	if info, err := os.Stat(SecretsPath); err == nil && info.Mode().Perm()&0o077 != 0 {
		p.add("make "+SecretsPath+" readable by root alone", func(context.Context) error { return os.Chmod(SecretsPath, 0o600) })
	}
	return nil
}

// placeUnits reports whether the running service would miss a change.
func (p *Plan) placeUnits(ctx context.Context, values unitValues, state unitState) (changed bool, err error) {
	if state.transient { // it would hide the unit file
		p.add("stop the transient "+watchUnit, func(ctx context.Context) error { return stop(ctx, watchUnit) })
	}
	before := len(p.Steps)
	names := []string{watchUnit, pruneUnit, pruneTimer}
	if values.PruneDays == 0 {
		names = names[:1]
		if err := p.removeUnits(ctx, pruneTimer, pruneUnit); err != nil {
			return false, err
		}
	}
	for _, name := range names {
		text, err := renderUnit(name, values)
		if err != nil {
			return false, err
		}
		about := fmt.Sprintf("prunes incidents after %d days", values.PruneDays)
		if name == watchUnit {
			p.Unit, about = string(text), "the hardened unit"
		}
		differs, err := p.write(file{unitDir + name, text, 0o644, about, isSealed})
		if err != nil {
			return false, err
		}
		changed = changed || differs && name == watchUnit
	}
	if len(p.Steps) > before || state.outdated || state.transient {
		p.command("systemctl", "daemon-reload")
	}
	return changed, nil
}

func (p *Plan) startUnits(ctx context.Context, values unitValues, state unitState, mustRestart bool) error {
	timer, err := stateOf(ctx, pruneTimer)
	if err != nil {
		return err
	}
	if !state.enabled {
		p.command("systemctl", "enable", watchUnit)
	}
	if !state.active || state.transient {
		p.add("start "+watchUnit, restart)
	} else if mustRestart || state.predates(BinaryPath, ConfigPath, SecretsPath, unitDir+watchUnit) || state.lostAny(values.Writable) {
		p.add("restart "+watchUnit, restart)
	}
	if values.PruneDays > 0 && (!timer.enabled || !timer.active) {
		p.command("systemctl", "enable", "--now", pruneTimer)
	}
	return nil
}
