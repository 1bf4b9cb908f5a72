// Package cause declares the kinds of fault that a diagnosis can name.
//
// The kinds here can befall any program. One that belongs to a single program is declared in that program's package,
// as a value of the same type. The reference in docs/faults.md is generated from both.
package cause

import (
	"slices"

	"hermes-sre/internal/incident"
)

// Kind is one kind of fault.
type Kind struct {
	// Name is stored as an incident's cause.kind, so it must not change once it is released.
	Name   string
	Family Family
	// Generic marks a kind that says only that something died, and not why. A more specific diagnosis replaces it.
	Generic bool

	// Meaning is a sentence for the reference.
	Meaning string
	// Fix tells the reader what the engine plans. It is empty if the incident is escalated.
	Fix string
	// Never tells the reader which tempting action the engine does not take.
	Never string

	// Tell says, in a prevention skill, how to tell the fault from the one that looks like it.
	Tell string
	// Call is the one tool call that shows it.
	Call Call
}

// Call is a tool call that shows a fault. "{}" stands for the argument that names the thing at fault.
type Call string

// The calls.
const (
	InspectService  Call = "inspect_service({})"
	InspectWorkload Call = "inspect_workload({})"
	InspectDisk     Call = "inspect_disk({})"
	InspectNetwork  Call = "inspect_network()"
	GetLogs         Call = `get_logs({}, level="warning")`
	GetProcessTree  Call = "get_process_tree({})"
	GetMetrics      Call = "get_metrics(since_minutes=1440)"
	GetChanges      Call = "get_changes()"
	CheckHealth     Call = "check_health()"
)

// Family groups the kinds that other code treats alike. Most kinds belong to none.
type Family int

// The families.
const (
	Death       Family = iota + 1 // a process ended, and nothing deeper is known to be behind it
	Hang                          // a process runs, but does no work
	BadChange                     // a config or a release does not work
	Memory                        // a process takes ever more memory
	CPU                           // a process takes the CPU for nothing
	Logs                          // logs fill a disk
	Data                          // data fills a disk
	Traffic                       // a client sends too much
	NetworkPath                   // packets do not arrive
	LowLimit                      // a limit is too low for honest work
)

// The kinds that name no fault.
var (
	Unknown = Kind{
		Name:    incident.UnknownCause,
		Meaning: "The evidence shows no cause. The record lists what was ruled out.",
	}
	EarlyWarning = Kind{
		Name:    incident.EarlyWarningCause,
		Meaning: "A past fault is on its way back.",
		Fix:     "What cured it before",
	}
)

// Table is a list of kinds.
type Table []Kind

// Common lists the kinds that this package declares.
func Common() Table {
	return slices.Concat(
		ofServices(), ofRunningServices(), ofRuntimes(), ofServers(), ofProxies(),
		ofResources(), ofDisks(), ofNetwork(), ofWorkloads(), ofOwner(), Table{EarlyWarning, Unknown},
	)
}

// Has reports whether a kind of that name is in the table.
func (t Table) Has(name string) bool {
	return slices.ContainsFunc(t, func(kind Kind) bool { return kind.Name == name })
}

// Named finds the kind of a stored incident. A name that is not in the table, as in an imported record, has no traits.
func (t Table) Named(name string) Kind {
	for _, kind := range t {
		if kind.Name == name {
			return kind
		}
	}
	return Kind{Name: name}
}
