// Package systemd holds the lasting remedies that are settings of a unit.
package systemd

import (
	"errors"
	"fmt"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
)

const inDropIn = "Set `{name}={value}` in the Service section of {file}, and run `systemctl daemon-reload`"

// Program is systemd.
var Program = &software.Program{
	Facts: program.Facts{Name: "systemd"},
	Remedies: []diagnose.Remedy{{
		Prevents: cause.Table{cause.Killed, cause.Crashed, cause.DependencyDown}, For: diagnose.AnyUnit,
		Name: "Restart", Value: "on-failure", Change: inDropIn + ", so that systemd starts it again at once.",
		Accepts: oneOf("on-failure", "always"), Read: restartPolicy,
	}, {
		Prevents: cause.Table{cause.Exited}, For: diagnose.AnyUnit,
		Name: "Restart", Value: "always", Change: inDropIn + ", if it should never end.",
		Accepts: oneOf("always", "on-success"), Read: restartPolicy,
	}, {
		Prevents: cause.Table{cause.MemoryLeak, cause.TooManyWorkers}, For: diagnose.AnyUnit,
		Name: "MemoryMax", Value: "50%", Change: inDropIn + ", so that it cannot take the machine down.", Read: memoryMax,
	}, {
		Prevents: cause.Table{cause.OOMKilled}, For: diagnose.AnyUnit,
		Name: "MemoryMax", Value: "50%", Raise: true, Change: inDropIn + ", if it needs that much and does not leak.", Read: memoryMax,
	}, {
		Prevents: cause.Table{cause.RunawayProcess}, For: diagnose.AnyUnit,
		Name: "CPUQuota", Value: "50%", Change: inDropIn + ", so that it leaves time for the others.", Read: cpuQuota,
	}, {
		Prevents: cause.Table{cause.DescriptorLimit}, For: diagnose.AnyUnit,
		Name: "LimitNOFILE", Value: "65536", Raise: true, Change: inDropIn + ". It takes effect at the next start.", Read: inUnitFiles,
	}},
}

var (
	restartPolicy = ofUnit(func(unit host.Unit) string { return unit.RestartPolicy })
	memoryMax     = ofUnit(func(unit host.Unit) string { return figure("%d", unit.Memory.Limit) })
	cpuQuota      = ofUnit(func(unit host.Unit) string { return figure("%d%%", uint64(unit.CPUQuota.Seconds()*100)) })
)

// ofUnit reads what systemd has in force, so a drop-in counts only once it is loaded.
func ofUnit(value func(host.Unit) string) func(*diagnose.Server, string) (diagnose.Setting, error) {
	return func(server *diagnose.Server, _ string) (diagnose.Setting, error) {
		unit := server.Survey().Unit(server.Owner().Unit)
		setting := diagnose.Setting{Value: value(unit), Unlimited: value(unit) == "", File: dropInOf(server)}
		if unit.Load != host.Loaded {
			return setting, errors.New("the unit is not loaded")
		}
		return setting, nil
	}
}

func inUnitFiles(server *diagnose.Server, name string) (diagnose.Setting, error) {
	setting, err := diagnose.InConfig(server, name)
	setting.File, setting.Moot = dropInOf(server), setting.Value == "infinity"
	return setting, err
}

// dropInOf names the file that `systemctl edit` opens.
func dropInOf(server *diagnose.Server) string {
	return "/etc/systemd/system/" + server.Owner().Unit + ".d/override.conf"
}

func figure(format string, limit uint64) string {
	if limit == 0 {
		return ""
	}
	return fmt.Sprintf(format, limit)
}

func oneOf(values ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(values, value) }
}
