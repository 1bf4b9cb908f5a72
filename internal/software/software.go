// Package software is the interface between the engine and the programs that it knows. Each program has a directory
// below this one and a line in the list in all. docs/adding-a-program.md shows how to add one.
//
// No phase imports this package. A phase declares what it needs, and List hands that over.
package software

import (
	"slices"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
)

// Program is all that is known of one program. Everything but its facts is optional.
type Program struct {
	program.Facts
	// Actions are its own fixes. The engine checks the allow-list and the policy for them, and redacts what they say.
	Actions []remediate.Action
	// Platforms are the places where it runs workloads of its own, which are polled if the settings watch them.
	Platforms []*detect.Platform
	// Settings returns its section of the config, with the defaults.
	Settings func() config.Section
	// Explain looks at a running server that a diagnosis has reached, and returns its fault or nil.
	Explain func(*diagnose.Server) *diagnose.Fault
	// ExplainDown says why it has died or does not start, or returns nil. The server has no processes, and Log gives its last lines.
	ExplainDown func(*diagnose.Server) *diagnose.Fault
	// ExplainDisk says why some of its OwnFiles fill a disk, or returns nil. The server has no processes if it is down.
	// The summary follows the words "/var is 93% full: ".
	ExplainDisk func(*diagnose.Server, diagnose.DiskUse) *diagnose.Fault
	// ExplainLoad says what the processes in Server.Busy take the CPU for, or returns nil.
	ExplainLoad func(*diagnose.Server) *diagnose.Fault
	// Children lists the programs that a supervisor or a scheduler runs. Each becomes a node of a diagnosis.
	Children func(*diagnose.Server) ([]diagnose.Child, error)
	// Health asks a watched server what is wrong with it, every few polls. It must be cheap. An error means that it could not look.
	Health func(*diagnose.Server) ([]diagnose.Trouble, error)
	// Inspect returns a few lines on a running server's state, for a person or a model.
	Inspect func(*diagnose.Server) []string
	// Causes lists the kinds of fault that only this program can have.
	Causes cause.Table
	// Remedies are its settings that keep a fault from coming back.
	Remedies []diagnose.Remedy
	// Gauges lists the figures that Health measures for an early warning.
	Gauges []diagnose.Gauge
	// Listed returns the addresses at which the settings say that it runs. Explain is then called for those too.
	Listed func(*config.Config) []survey.Endpoint
}

// List holds the programs that an engine knows.
type List []*Program

// Facts returns what the phases need in order to recognise the programs.
func (l List) Facts() program.List {
	facts := make(program.List, len(l))
	for n, each := range l {
		facts[n] = &each.Facts
	}
	return facts
}

// Explainers returns what a diagnosis needs in order to ask the programs.
func (l List) Explainers() []diagnose.Explainer {
	var explainers []diagnose.Explainer
	for _, each := range l {
		if each.Explain != nil || each.ExplainDown != nil || each.ExplainDisk != nil || each.Health != nil || each.Inspect != nil ||
			each.ConfigTest != nil || each.Remedies != nil {
			explainers = append(explainers, diagnose.Explainer{
				Program: &each.Facts, Explain: each.Explain, ExplainDown: each.ExplainDown, ExplainDisk: each.ExplainDisk,
				ExplainLoad: each.ExplainLoad, Children: each.Children, Health: each.Health, Inspect: each.Inspect, Listed: each.Listed,
				Remedies: each.Remedies,
			})
		}
	}
	return explainers
}

// Input returns what it takes to ask the programs of a machine. No fix counts as allowed, and there is no history.
func (l List) Input(machine host.Observer, clock host.Clock, cfg *config.Config, poll *detect.Poll) diagnose.Input {
	return diagnose.Input{
		Machine: machine, Clock: clock, Config: cfg, Poll: poll, Programs: l.Facts(), Explainers: l.Explainers(),
		Allowed: func(incident.Step) bool { return false },
	}
}

// Causes returns the common kinds of fault, and then the programs' own.
func (l List) Causes() cause.Table {
	causes := cause.Common()
	for _, each := range l {
		causes = append(causes, each.Causes...)
	}
	return causes
}

// Gauges returns the gauge of all workers, and then the programs' own.
func (l List) Gauges() []diagnose.Gauge {
	gauges := []diagnose.Gauge{diagnose.BusyWorkers}
	for _, each := range l {
		gauges = append(gauges, each.Gauges...)
	}
	return gauges
}

// Platforms returns what a detector needs in order to poll the programs' workloads.
func (l List) Platforms() []*detect.Platform {
	var platforms []*detect.Platform
	for _, each := range l {
		platforms = append(platforms, each.Platforms...)
	}
	return platforms
}

// With adds the programs of another list whose names this one lacks.
func (l List) With(others List) List {
	joined := slices.Clone(l)
	for _, other := range others {
		if !slices.ContainsFunc(l, func(each *Program) bool { return strings.EqualFold(each.Name, other.Name) }) {
			joined = append(joined, other)
		}
	}
	return joined
}

// Actions returns the actions on the host, and then those of the programs.
func (l List) Actions() remediate.Catalog {
	actions := remediate.Builtin()
	for _, each := range l {
		actions = append(actions, each.Actions...)
	}
	return actions
}

// Schema returns the settings that the actions and the programs declare.
func (l List) Schema() config.Schema {
	schema := config.Schema{Lists: l.Actions().Lists()}
	for _, kind := range l.Causes() {
		schema.Causes = append(schema.Causes, kind.Name)
	}
	for _, each := range l {
		if each.Settings != nil {
			schema.Sections = append(schema.Sections, each.Settings)
		}
	}
	return schema
}
