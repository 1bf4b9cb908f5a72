package incident

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Action is a kind of fix.
type Action string

// The actions.
const (
	RestartService  Action = "restart_service"
	ReloadService   Action = "reload_service"
	CleanLogs       Action = "clean_logs"
	TruncateLog     Action = "truncate_log"
	KillProcess     Action = "kill_process"
	BlockAddress    Action = "block_address"
	RevertConfig    Action = "revert_config"
	RollbackRelease Action = "rollback_release"
	RunRunbook      Action = "run_runbook"
)

// TargetSeparator joins the files of a step that changes several together.
const TargetSeparator = ", "

// Step is an action on a target.
type Step struct {
	Action Action `json:"action"`
	Target string `json:"target"`
	// StartTicks binds a process target to the process that was examined.
	StartTicks uint64 `json:"start_ticks,omitempty"`
	// From and To are what a step on a workload changes: a revision, a count or a limit. From binds the step to
	// what was examined, and is what an undo puts back. For a pod or a container, it is the one that was examined.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Unit is the service whose config or release a step puts back.
	Unit string `json:"unit,omitempty"`
	// AskBecause says why the step must not run unattended, whatever the settings.
	AskBecause string `json:"ask_because,omitempty"`
	// Once marks a step that only relieves a fault. If that comes back within an hour, it goes to a person.
	Once bool `json:"once,omitempty"`
	// InMaintenance is set when AskBecause is a package upgrade or a shutdown, which passes by itself.
	InMaintenance bool `json:"in_maintenance,omitempty"`
}

// Same reports whether two steps do the same thing to the same target.
func (s Step) Same(other Step) bool {
	return s.Action == other.Action && s.Target == other.Target && s.StartTicks == other.StartTicks
}

// GoesBack reports whether the step puts back a config or a release on this host.
func (s Step) GoesBack() bool { return s.Action == RevertConfig || s.Action == RollbackRelease }

// TemplateOf gives worker@.service for worker@7.service, and "" for anything that is not an instance of a unit's template.
func TemplateOf(unit string) string {
	name, _, isInstance := strings.Cut(unit, "@")
	if !isInstance || strings.Contains(unit, "/") {
		return ""
	}
	return name + "@" + path.Ext(unit)
}

// Subject is what attempts are counted against: the target, or a process's name, since its PID changes.
func (s Step) Subject() string {
	if cut := strings.LastIndexByte(s.Target, ':'); s.Action == KillProcess && cut >= 0 {
		return s.Target[:cut]
	}
	return s.Target
}

func (s Step) String() string { return string(s.Action) + " " + s.Target }

// Impasse is the step at which a plan has stopped, and why it cannot be taken.
type Impasse struct {
	Step   Step   `json:"step"`
	Reason string `json:"reason,omitempty"`
}

// Outcome is what became of a fix.
type Outcome string

// The outcomes.
const (
	Waiting        Outcome = "waiting"
	Denied         Outcome = "denied"
	Expired        Outcome = "expired"
	Running        Outcome = "running" // being applied, or applied and not yet proven
	Verified       Outcome = "verified"
	Failed         Outcome = "failed"
	Undone         Outcome = "undone"
	Relapsed       Outcome = "relapsed"
	UnknownOutcome Outcome = "unknown"
)

// ByPolicy is the approver of a fix that ran unattended.
const ByPolicy = "policy"

// RequestLife is how long a request for approval stands.
const RequestLife = time.Hour

// Fix is a step that was asked for or carried out.
type Fix struct {
	Step
	Outcome     Outcome   `json:"outcome"`
	RequestedBy string    `json:"requested_by"`
	ApprovedBy  string    `json:"approved_by,omitempty"`
	At          time.Time `json:"at"`
	// Detail is the preview while the fix waits, and afterwards what it did or why it did not.
	Detail string `json:"detail,omitempty"`
	// Reason says why approval was asked for.
	Reason string `json:"reason,omitempty"`
	// Then holds the later steps that one approval covers too.
	Then []Step `json:"then,omitempty"`
	// OffPlan marks a step that the engine did not propose.
	OffPlan bool `json:"off_plan,omitempty"`
	// BeganAt is stored before the action and EndedAt after it, so a crash between the two shows.
	BeganAt time.Time `json:"began_at,omitzero"`
	EndedAt time.Time `json:"ended_at,omitzero"`
	// EndedUptime is the host's uptime in seconds at EndedAt. Unlike the clock, it is never set.
	EndedUptime float64 `json:"ended_uptime,omitempty"`
	// Announced marks a request that runs by itself once its notice has been delivered and nobody has denied it.
	Announced bool `json:"announced,omitempty"`
	// Interrupted marks an action whose process died, so that nobody knows whether it was carried out.
	Interrupted bool `json:"interrupted,omitempty"`
	// Retried marks an attempt that a person has allowed to be made again.
	Retried bool `json:"retried,omitempty"`
	// DeniedIn is set for a fix that a Denial covers, and is the id of the incident in which that was made.
	DeniedIn string `json:"denied_in,omitempty"`
	// Kept marks a change that is not undone, because the figure is no longer the one that it set.
	Kept bool `json:"kept,omitempty"`
}

// InFlight reports whether the action has begun and its end was not recorded.
func (f Fix) InFlight() bool { return f.Outcome == Running && f.EndedAt.IsZero() }

// Covers reports whether whoever agreed to this request has also agreed to all of another.
func (f Fix) Covers(other Fix) bool {
	return !slices.ContainsFunc(other.steps(), func(step Step) bool { return !slices.Contains(f.steps(), step) })
}

func (f Fix) steps() []Step { return append([]Step{f.Step}, f.Then...) }

// Fingerprint identifies one request for approval, with every step that it covers.
func (f Fix) Fingerprint() string {
	steps, _ := json.Marshal(f.steps()) // as they are stored, so that saving a request does not change its fingerprint
	digest := sha256.Sum256(fmt.Appendf(steps, " %d", f.At.Unix()))
	return hex.EncodeToString(digest[:8])
}
