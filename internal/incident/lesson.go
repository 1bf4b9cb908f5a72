package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Lesson is what the earlier incidents teach in which the engine saw the same fault. This one may still have another cause.
type Lesson struct {
	Times int `json:"times"`
	// Last is the id of the newest of them, and LastAt when it opened.
	Last   string    `json:"last"`
	LastAt time.Time `json:"last_at"`
	// Cause is the cause that was last confirmed in place of the engine's, in a model's words. CauseFrom is that incident's id.
	Cause     string `json:"cause,omitempty"`
	CauseFrom string `json:"cause_from,omitempty"`
	// Credit says who found that cause, and whether a person has approved its words.
	Credit string `json:"credit,omitempty"`
	// Fixes are ranked by how they turned out.
	Fixes []FixRecord `json:"fixes"`
	// Skill names the prevention skill, if there is one. Note is what its owner has added to it.
	Skill string `json:"skill,omitempty"`
	Note  string `json:"note,omitempty"`
}

// Held lists the fixes that held the last time that they ran, best first.
func (l *Lesson) Held() []FixRecord {
	return slices.DeleteFunc(slices.Clone(l.Fixes), func(r FixRecord) bool { return !r.Holds() })
}

// Failed lists the fixes that failed or relapsed the last time that they ran.
func (l *Lesson) Failed() []FixRecord {
	return slices.DeleteFunc(slices.Clone(l.Fixes), FixRecord.Holds)
}

// RecordOf has no counts for a step that has never run for this fault.
func (l *Lesson) RecordOf(step Step) FixRecord {
	if n := slices.IndexFunc(l.Fixes, func(r FixRecord) bool { return r.Is(step) }); n >= 0 {
		return l.Fixes[n]
	}
	return FixRecord{Action: step.Action, Target: step.Subject()}
}

// SetbacksAllowed is how often in a row a fix may fail or relapse for one fault before it needs approval.
const SetbacksAllowed = 2

// Objection says why the step must not run unattended, or returns "". The lesson may be nil.
func (l *Lesson) Objection(step Step) string {
	if l == nil {
		return ""
	}
	switch record := l.RecordOf(step); {
	case record.Setbacks >= SetbacksAllowed:
		return fmt.Sprintf("it did not hold the last %d times for this fault (%s)", record.Setbacks, record.Tally())
	case l.Cause != "" && record.Setbacks > 0:
		return fmt.Sprintf("this looks like %s, which had another cause, and the fix did not hold (%s)", l.CauseFrom, record.Tally())
	// Even a fix that held may only have hidden that cause, at a cost, as a restart does a lock.
	case l.Cause != "":
		return fmt.Sprintf("this looks like %s, which had another cause", l.CauseFrom)
	}
	return ""
}

// FixRecord counts what came of a fix.
type FixRecord struct {
	Action   Action `json:"action"`
	Target   string `json:"target"`
	Verified int    `json:"verified"`
	Relapsed int    `json:"relapsed"`
	Failed   int    `json:"failed"`
	// Setbacks counts the failures and relapses since it last held.
	Setbacks int `json:"setbacks,omitempty"`
	// Cured is set if it has ever been the first step to work. Otherwise it only failed, or followed the cure.
	Cured bool `json:"cured,omitempty"`
}

// Is reports whether this is the record of a step.
func (r FixRecord) Is(step Step) bool { return r.Action == step.Action && r.Target == step.Subject() }

// Holds reports whether the fix held the last time that it ran.
func (r FixRecord) Holds() bool { return r.Verified > 0 && r.Setbacks == 0 }

// Tally gives "2 verified, 1 failed".
func (r FixRecord) Tally() string {
	var counts []string
	for n, count := range []int{r.Verified, r.Relapsed, r.Failed} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", []string{"verified", "relapsed within an hour", "failed"}[n]))
		}
	}
	return strings.Join(counts, ", ")
}

func (r FixRecord) String() string { return fmt.Sprintf("%s %s (%s)", r.Action, r.Target, r.Tally()) }

// Diagnosis is the thing at fault and the kind of its fault, as the engine saw them.
type Diagnosis struct {
	Root string `json:"root"`
	Kind string `json:"kind"`
}
