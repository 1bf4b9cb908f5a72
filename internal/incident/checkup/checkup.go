// Package checkup is the vocabulary of `doctor`: the checks, and what came of each. It does no I/O.
package checkup

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/incident"
)

// Check names one way in which Hermes or this program can fail.
type Check string

// The checks on Hermes, which the watchdog makes too.
const (
	GatewayDown      Check = "gateway_down"
	GatewayTwice     Check = "gateway_twice"
	GatewayPID       Check = "gateway_pid"
	SchedulerStalled Check = "scheduler_stalled"
	JobsOverdue      Check = "jobs_overdue"
	SessionLoop      Check = "session_loop"
	CapabilityLost   Check = "capability_lost"
	ConfigBroken     Check = "config_broken"
	ConfigStale      Check = "config_stale"
	HardStopOff      Check = "hard_stop_off"
	ProviderConflict Check = "provider_conflict"
	ServerMissing    Check = "server_missing"
	SkillsMissing    Check = "skills_missing"
)

// The checks on this program.
const (
	OwnConfig     Check = "config"
	OwnWarning    Check = "config_warning"
	OwnService    Check = "service"
	OwnStore      Check = "store"
	OwnPermission Check = "permissions"
	OwnFixes      Check = "fixes"
	OwnChannel    Check = "channel"
	OwnFleet      Check = "fleet"
	RootAnyway    Check = "root_anyway"
)

// OfHermes lists the checks on Hermes, the gravest first.
func OfHermes() []Check {
	return []Check{
		GatewayDown, GatewayTwice, SchedulerStalled, JobsOverdue, SessionLoop, CapabilityLost, ConfigBroken,
		GatewayPID, ConfigStale, HardStopOff, ProviderConflict, ServerMissing, SkillsMissing,
	}
}

// All lists every check.
func All() []Check {
	return append(OfHermes(), OwnConfig, OwnWarning, OwnService, OwnStore, OwnPermission, OwnFixes, OwnChannel, OwnFleet, RootAnyway)
}

// Severity tells work that is being lost from a setting that is likely to lose some.
func (c Check) Severity() (incident.Severity, string) {
	switch c {
	case GatewayDown, SchedulerStalled, JobsOverdue, GatewayTwice, SessionLoop, CapabilityLost, ConfigBroken:
		return incident.P2, "Hermes is not doing its work as it should"
	case OwnConfig, OwnService, OwnStore, OwnFixes, OwnFleet:
		return incident.P2, "hermes-sre cannot do all of its work"
	}
	return incident.P3, "something is set up in a way that is known to fail"
}

// State is what came of a check.
type State string

// The states.
const (
	Passed State = "passed"
	Failed State = "failed"
	// Advised is a setting that is worth changing, and no fault. It opens no incident.
	Advised State = "advised"
	// Skipped means that there was nothing to check, such as the scheduler of a gateway that is not running.
	Skipped State = "skipped"
	Blind   State = "blind"
	// Ignored is a failure that the setting hermes.ignore accepts.
	Ignored State = "ignored"
)

// Result is what one check found. A check that fails for several subjects has a result for each.
type Result struct {
	Check    Check             `json:"check"`
	Subject  string            `json:"subject,omitempty"`
	State    State             `json:"state"`
	Severity incident.Severity `json:"severity,omitempty"`
	Text     string            `json:"text"`
	// Remedy says what a person can do. It holds no log text.
	Remedy string `json:"mend,omitempty"`
}

// Pass is a check that found nothing wrong.
func (c Check) Pass(format string, args ...any) Result { return c.ends(Passed, format, args) }

// Skip is a check with nothing to check.
func (c Check) Skip(format string, args ...any) Result { return c.ends(Skipped, format, args) }

// Fail is a check that found a fault.
func (c Check) Fail(format string, args ...any) Result { return c.ends(Failed, format, args) }

// Advise is a check that found a setting worth changing.
func (c Check) Advise(format string, args ...any) Result { return c.ends(Advised, format, args) }

// Unreadable is a check whose source could not be read.
func (c Check) Unreadable(err error) Result { return c.ends(Blind, "%v", []any{err}) }

func (c Check) ends(state State, format string, args []any) Result {
	return Result{Check: c, State: state, Text: fmt.Sprintf(format, args...)}
}

// Of names the job, the program or the target that the result is about.
func (r Result) Of(subject string) Result {
	r.Subject = subject
	return r
}

// WithRemedy adds what to do about a failure.
func (r Result) WithRemedy(format string, args ...any) Result {
	r.Remedy = fmt.Sprintf(format, args...)
	return r
}

// IsFinding reports whether the check failed or has advice.
func (r Result) IsFinding() bool { return r.State == Failed || r.State == Advised }

// ID is the subject of the result's incident, and its name in hermes.ignore: session_loop:nightly-report.
func (r Result) ID() string { return strings.TrimSuffix(string(r.Check)+":"+r.Subject, ":") }

// CheckOf is the check in an ID.
func CheckOf(id string) Check {
	check, _, _ := strings.Cut(id, ":")
	return Check(check)
}

// OrElse gives the failures of a check, or with none the result that says so.
func OrElse(failures []Result, passed Result) []Result {
	if len(failures) == 0 {
		return []Result{passed}
	}
	return failures
}

// Examination is the checks on one Hermes profile. With no results, Blind says why.
type Examination struct {
	Home    string
	Results []Result
	Blind   error
	// Gateway is the pid of the running gateway, or zero.
	Gateway int
}

// Find returns the result that speaks of an ID: its own, or else what its check says of all other subjects.
func (e Examination) Find(id string) Result {
	if at := slices.IndexFunc(e.Results, func(r Result) bool { return r.ID() == id }); at >= 0 {
		return e.Results[at]
	}
	check := CheckOf(id)
	found := check.Unreadable(fmt.Errorf("%s could not be checked", id))
	for _, r := range e.Results {
		switch {
		case r.Check != check:
		case r.State == Blind || r.State == Skipped:
			return r
		default:
			found = check.Pass("%s is no longer found", id)
		}
	}
	return found
}
