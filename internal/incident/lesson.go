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

// FixRecord counts what came of a fix.
type FixRecord struct {
	Action   Action `json:"action"`
	Target   string `json:"target"`
	Verified int    `json:"verified"`
	Relapsed int    `json:"relapsed"`
	Failed   int    `json:"failed"`
	// Setbacks counts the failures and relapses since it last held.
	Setbacks int `json:"setbacks,omitempty"`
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
