// Package learn draws lessons from past incidents: which fixes work, when to warn, and a skill that says so.
// A lesson informs a plan. It never allows a step that the allow-list does not.
package learn

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// fault is what makes two incidents a recurrence: the same thing at fault, in the same way.
type fault struct{ place, name, kind string }

func faultOf(i *incident.Incident) fault {
	place, name, _ := strings.Cut(i.AtFault(), ":")
	f := fault{place, name, i.Cause.Kind}
	// Which of these a death is called depends on the signal, and on who noticed.
	if kind := cause.Common().Named(f.kind); kind.Generic || kind == cause.DependencyDown {
		f.kind = "down"
	}
	return f
}

// HasSteadyRoot reports whether a recurrence would have the very same root. That of a process holds its pid.
func HasSteadyRoot(i *incident.Incident) bool { return i.AtFault() == i.Root }

// Recurrences keeps the incidents that had the same fault as this one.
func Recurrences(i *incident.Incident, among []*incident.Incident) []*incident.Incident {
	return slices.DeleteFunc(slices.Clone(among), func(other *incident.Incident) bool { return faultOf(other) != faultOf(i) })
}

// RankFixes tallies the fixes that ran in some incidents, the most successful first.
func RankFixes(incidents []*incident.Incident) []incident.FixRecord {
	records := []incident.FixRecord{}
	for _, i := range incidents {
		for _, fix := range i.Fixes {
			if !slices.Contains([]incident.Outcome{incident.Verified, incident.Relapsed, incident.Failed, incident.Undone}, fix.Outcome) {
				continue
			}
			n := slices.IndexFunc(records, func(r incident.FixRecord) bool { return r.Action == fix.Action && r.Target == fix.Subject() })
			if n < 0 {
				n, records = len(records), append(records, incident.FixRecord{Action: fix.Action, Target: fix.Subject()})
			}
			switch fix.Outcome {
			case incident.Verified:
				records[n].Verified++
			case incident.Relapsed:
				records[n].Relapsed++
			default:
				records[n].Failed++
			}
		}
	}
	slices.SortStableFunc(records, func(a, b incident.FixRecord) int { return cmp.Compare(score(b), score(a)) })
	return records
}

// score is a rate of success that trusts few tries less than many. A fix that relapsed did at least end the outage.
func score(r incident.FixRecord) float64 {
	return (float64(r.Verified) + float64(r.Relapsed)/4 + 0.5) / float64(r.Verified+r.Relapsed+r.Failed+1)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// SkillName is the same for every recurrence of a fault, and differs for any other.
func SkillName(i *incident.Incident) string {
	slug := func(text string, longest int) string {
		text = strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
		return strings.Trim(text[max(len(text)-longest, 0):], "-")
	}
	f := faultOf(i)
	subject := cmp.Or(slug(human.Unit(f.trustedName()), 24), slug(f.place, 24))
	name := "prevent-" + subject + "-" + slug(f.kind, 24)
	if f.name != subject+".service" && f.name != f.place {
		digest := sha256.Sum256([]byte(f.place + ":" + f.name))
		name += fmt.Sprintf("-%x", digest[:3])
	}
	return name
}

// plainName has no room for a sentence, for markup or for a shell's syntax.
var plainName = regexp.MustCompile(`^[\w@:./+\[\]-]{1,120}$`)

// trustedName is empty unless root chose the name. A process names itself, and an address may come from a log.
func (f fault) trustedName() string {
	if slices.Contains([]string{"unit", "mount", "check", "job"}, f.place) && plainName.MatchString(f.name) {
		return f.name
	}
	return ""
}
