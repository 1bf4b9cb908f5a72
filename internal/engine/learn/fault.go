// Package learn draws lessons from past incidents: which fixes work, when to warn, and a skill that says so.
// A lesson informs a plan. It never allows a step that the allow-list does not.
package learn

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// fault is what makes two incidents a recurrence: the same thing at fault, in the same way, as the engine sees it.
type fault struct{ place, name, kind string }

func faultOf(finding incident.Finding) fault {
	place, name, _ := strings.Cut(finding.AtFault(), ":")
	f := fault{place, name, finding.Cause.Kind}
	// Which of these a death is called depends on the signal, and on who noticed.
	if kind := cause.Common().Named(f.kind); kind.Generic || kind == cause.DependencyDown {
		f.kind = "down"
	}
	return f
}

// filedUnder gives the fault whose skill tells of an incident. One that looked like an incident with a confirmed cause goes with that,
// or it would start a new skill with the engine's wrong cause.
func filedUnder(i *incident.Incident, among []*incident.Incident) fault {
	if i.Confirmed == nil && i.Lesson != nil {
		for _, other := range among {
			if other.ID == i.Lesson.CauseFrom && other.Overruled() {
				return faultOf(other.Finding)
			}
		}
	}
	return faultOf(i.Finding)
}

// leadOf picks the incident that speaks for a fault: the newest in which the engine was shown wrong, or else the newest.
func leadOf(past []*incident.Incident) *incident.Incident {
	return past[max(slices.IndexFunc(past, (*incident.Incident).Overruled), 0)]
}

// looksLike reports whether the engine sees in a finding what it saw in an earlier incident.
func looksLike(finding incident.Finding, earlier *incident.Incident) bool {
	// Where the engine finds no cause, or found the wrong one, only the symptoms say anything.
	if (finding.Cause.Kind == incident.UnknownCause || earlier.Overruled()) && !earlier.SharesSymptom(finding) {
		return false
	}
	if faultOf(finding) == faultOf(earlier.Finding) {
		return true
	}
	// A wrong diagnosis may go by another name this time, as a hang does.
	kinds := cause.Common()
	if earlier.Overruled() && finding.Root == earlier.Root && areRelated(kinds.Named(finding.Cause.Kind), kinds.Named(earlier.Cause.Kind)) {
		return true
	}
	// A first diagnosis counts only if it misled. Any other was merely made too soon.
	first := incident.Finding{Root: earlier.FirstDiagnosis.Root, Cause: incident.Cause{Kind: earlier.FirstDiagnosis.Kind}}
	return (earlier.Overruled() || len(earlier.FixesWith(incident.Failed)) > 0) && faultOf(finding) == faultOf(first)
}

// IsRelapse reports whether a later incident has the cause of an earlier one. Another fault of the same thing is none,
// such as a hang after a crash, and nor is one that only looks the same to an engine that was wrong about it.
func IsRelapse(earlier, later *incident.Incident) bool {
	switch kind := cause.Common().Named(later.Cause.Kind); {
	case earlier.Root != later.Root, kind == cause.Stopped, kind == cause.Masked, isAnotherChange(earlier, later):
		return false
	case earlier.Overruled() || later.Overruled():
		both := earlier.Overruled() && later.Overruled()
		return both && earlier.Confirmed.Culprit != "" && sameCulprit(*earlier.Confirmed, *later.Confirmed)
	case kind == cause.Unknown && !earlier.SharesSymptom(later.Finding):
		return false
	case earlier.Cause.Kind == later.Cause.Kind:
		return sameCulprit(earlier.Cause, later.Cause)
	}
	return areRelated(cause.Common().Named(earlier.Cause.Kind), cause.Common().Named(later.Cause.Kind))
}

// areRelated reports whether one fault can go by either name, depending on when it is seen.
func areRelated(a, b cause.Kind) bool {
	leaks := func(kind cause.Kind) bool { return kind.Family == cause.Memory || kind == cause.OOMKilled }
	oneFault := []cause.Family{cause.Death, cause.Hang, cause.Logs}
	return (leaks(a) && leaks(b)) || (a.Family == b.Family && slices.Contains(oneFault, a.Family))
}

var processID = lazyregexp.New(`\s*\(?pid \d+\)?`)

func sameCulprit(a, b incident.Cause) bool {
	plain := func(c incident.Cause) string { return human.Unit(processID.ReplaceAllString(c.Culprit, "")) }
	return plain(a) == plain(b)
}

// isAnotherChange reports whether the later incident comes from a new edit or release, and not from the one that was put back.
func isAnotherChange(earlier, later *incident.Incident) bool {
	return slices.ContainsFunc(later.Plan, func(step incident.Step) bool {
		putBack := func(fix incident.Fix) bool { return fix.Same(step) && fix.From == step.From }
		return step.GoesBack() && !slices.ContainsFunc(earlier.Fixes, putBack)
	})
}

var notInName = lazyregexp.New(`[^a-z0-9]+`)

// skillName is the same for every recurrence of a fault, and differs for any other.
func (f fault) skillName() string {
	name := "prevent-" + f.slug() + "-" + slugOf(f.kind)
	if f.name != f.slug()+".service" && f.name != f.place {
		name += "-" + digestOf(f.place+":"+f.name)
	}
	return name
}

// confirmedSuffix ends the name of the skill once the engine's cause is known to be wrong. The rest changes with the confirmed cause.
func (f fault) confirmedSuffix() string {
	return "-" + incident.FoundCause + "-" + digestOf(fmt.Sprint(f))
}

func digestOf(identity string) string {
	digest := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%x", digest[:3])
}

func (f fault) slug() string { return cmp.Or(slugOf(human.Unit(f.trustedName())), slugOf(f.place)) }

const longestSlug = 24

func slugOf(text string) string {
	text = strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.Trim(text[max(len(text)-longestSlug, 0):], "-")
}

// plainName has no room for a sentence, for markup or for a shell's syntax.
var plainName = lazyregexp.New(`^[\w@:./+%\[\]-]{1,120}$`)

// trustedName is empty unless root chose the name. A process names itself, and an address may come from a log.
func (f fault) trustedName() string {
	if slices.Contains([]string{"unit", "mount", "check", "job"}, f.place) && plainName.MatchString(f.name) {
		return f.name
	}
	return ""
}
