package remediate

import (
	"fmt"
	"slices"
	"strconv"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/match"
	"hermes-sre/internal/text/redact"
)

// Target is a step whose target has its canonical name, with the way that the allow-list is to be read for it.
type Target struct {
	Step    incident.Step
	Refusal *Refusal
	// Entry is the entry that would allow the step. It defaults to the step's target.
	Entry string
	// CoveredBy replaces the usual test, which is that an entry is Entry itself or a glob that matches it.
	CoveredBy func(entry string) bool
	// ExactOnly says why no glob may allow the step, if none may.
	ExactOnly string
	// Caution follows the advice to add the entry.
	Caution string
}

// Unresolved refuses a step whose target cannot be resolved, or may never be touched.
func Unresolved(step incident.Step, format string, args ...any) Target {
	return Target{Step: step, Refusal: Refusalf(format, args...)}
}

// allow is the one check of the allow-list. No action is prepared without it.
func (a Action) allow(v *View, step incident.Step) Target {
	target := Target{Step: step}
	if a.Resolve != nil {
		target = a.Resolve(v, step)
	}
	if target.Refusal != nil {
		return target
	}
	if target.Entry == "" {
		target.Entry = target.Step.Target
	}
	covering := slices.DeleteFunc(slices.Clone(a.Allow.In(v.Config)), func(entry string) bool { return !target.coveredBy(entry) })
	switch {
	case len(covering) == 0:
		target.Refusal = a.notListed(target.Entry, target.Caution)
	case target.ExactOnly != "" && !slices.ContainsFunc(covering, isExact):
		target.Refusal = a.notListed(target.Entry, " by its exact name: "+target.ExactOnly)
	case a.Platform != nil && !watches(a.Platform, v.Config, target.Step.Target):
		target.Refusal = Refusalf("%s does not cover %s, so a fix could not be verified", a.Platform.WatchKey, target.Step.Target)
	}
	return target
}

func (t Target) coveredBy(entry string) bool {
	if t.CoveredBy != nil {
		return t.CoveredBy(entry)
	}
	return match.Name(entry, t.Entry)
}

func isExact(entry string) bool { return !match.IsGlob(entry) }

func (a Action) notListed(entry, condition string) *Refusal {
	refusal := Refusalf("it is not allowed; add it to remediation_allowlist.%s%s", a.Allow.Key, condition)
	quoted := strconv.Quote(redact.Clean(entry, incident.MaxCulprit))
	refusal.ConfigLine = fmt.Sprintf("remediation_allowlist: {%s: [%s]}", a.Allow.Key, quoted)
	return refusal
}
