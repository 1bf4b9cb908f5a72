package remediate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/match"
	"hermes-sre/internal/text/redact"
)

// Action declares one kind of fix. Its settings, their validation, the install preview, the checks of doctor,
// its undo and its row in the docs all follow from this value.
type Action struct {
	Name  incident.Action
	Allow config.List
	// Permits leads the allowed targets in the install preview. It is a format for the values of Allow.Limits.
	Permits string
	Doc     Doc
	// Offers holds, by a program's name, the entry that setup offers on a host which runs that program. It is optional.
	Offers map[string]string

	// Platform is set for an action on a workload, which is fixed only while it is watched.
	Platform *detect.Platform
	// Describe stands for the target in a skill when a program or a stranger names it, as in "the process".
	Describe string
	// Transient marks a target that will not be the one at fault next time, so no lesson repeats the step.
	Transient bool
	// Harmless marks an action that may run unattended for an early warning, while nothing is broken yet.
	Harmless bool

	// Resolve gives the target its canonical name, before the allow-list is checked. It is optional.
	Resolve func(*View, incident.Step) Target
	// Prepare is called only for a step that the allow-list covers. It changes nothing.
	Prepare func(*View, incident.Step) Task
	// Undo takes back a step that did not help, and is nil if that cannot be done.
	// It may say what it did. Its error wraps host.ErrChanged if somebody else has changed the target since.
	Undo Undo
	// Spare reports whether a fix that has not ended the fault is to stay in place all the same, for now. It is optional.
	Spare func(context.Context, Env, incident.Fix) bool
	// KeepUntilJudged leaves a step in place while nothing shows whether it helped.
	KeepUntilJudged bool
	// Obstacle says what would stop the action on an entry of its list, beyond what Allow.Holds and Platform imply.
	Obstacle func(ctx context.Context, env Env, entry string) error
}

// Undo takes back a step.
type Undo func(context.Context, Env, incident.Step) (string, error)

// Doc is an action's row in the reference.
type Doc struct{ Target, Does, Never string }

// Permission words what the settings let the action do, less the targets.
func (a Action) Permission(c *config.Config) string {
	var limits []any
	for _, limit := range a.Allow.Limits {
		limits = append(limits, limit.In(c))
	}
	return fmt.Sprintf(a.Permits, limits...)
}

func watchedPart(p *detect.Platform, target string) string {
	if p.ByNamespace {
		target, _, _ = strings.Cut(target, "/")
	}
	return target
}

func watches(p *detect.Platform, c *config.Config, target string) bool {
	return config.MatchAny(p.Watched(c), watchedPart(p, target))
}

// adviseUnwatched warns of an entry whose fix can never run.
func adviseUnwatched(p *detect.Platform, c *config.Config, entry string) string {
	malformed := p.ByNamespace && !strings.Contains(entry, "/")
	mayMatch := match.IsGlob(watchedPart(p, entry)) && len(p.Watched(c)) > 0
	mayBeFound := p == detect.Docker && c.DiscoversContainers()
	if malformed || mayMatch || mayBeFound || watches(p, c, entry) {
		return ""
	}
	return "which " + p.WatchKey + " does not cover; only what is watched is fixed"
}

// Catalog is a set of actions.
type Catalog []Action

// Builtin returns the actions on the host itself, and on its containers.
func Builtin() Catalog {
	return Catalog{RestartService, ReloadService, CleanLogs, TruncateLog, KillProcess, BlockAddress, RestartContainer, RevertConfig, RollbackRelease, RunRunbook}
}

// Find returns the action of that name, or the zero value.
func (c Catalog) Find(name incident.Action) (Action, bool) {
	at := slices.IndexFunc(c, func(action Action) bool { return action.Name == name })
	if at < 0 {
		return Action{}, false
	}
	return c[at], true
}

// Names lists the actions in the order of the catalog.
func (c Catalog) Names() []string {
	names := make([]string, len(c))
	for i, action := range c {
		names[i] = string(action.Name)
	}
	return names
}

// Unknown words the refusal of a name that is not in the catalog.
func (c Catalog) Unknown(name incident.Action) string {
	return fmt.Sprintf("there is no action %q; the actions are %s", redact.Clean(string(name), 40), strings.Join(slices.Sorted(slices.Values(c.Names())), " "))
}

// Lists gives the actions' settings, for a config.Schema.
func (c Catalog) Lists() []config.List {
	lists := make([]config.List, len(c))
	for i, action := range c {
		lists[i] = action.Allow
		lists[i].Action = string(action.Name)
		if action.Platform != nil {
			lists[i].Advise = func(c *config.Config, entry string) string { return adviseUnwatched(action.Platform, c, entry) }
		}
	}
	return lists
}

// Workloads lists the workloads that must be well before an incident is over: those that show a symptom,
// and those that a fix has touched.
func (c Catalog) Workloads(i *incident.Incident) []incident.SymptomKey {
	var keys []incident.SymptomKey
	for _, symptom := range i.Symptoms {
		if symptom.Kind.WorkloadCategory() != "" {
			keys = append(keys, symptom.Key())
		}
	}
	for _, fix := range i.Fixes {
		action, _ := c.Find(fix.Action)
		if action.Platform == nil || fix.BeganAt.IsZero() {
			continue
		}
		if key := (incident.SymptomKey{Kind: action.Platform.Symptom, Subject: fix.Target}); !i.Has(key) {
			keys = append(keys, key)
		}
	}
	return keys
}
