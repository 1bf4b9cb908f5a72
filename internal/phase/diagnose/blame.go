package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/redact"
)

const (
	maxLinesShown   = 4
	maxChangeClause = 250
)

// blame is what a summary and its evidence say of the changes that bear on a fault.
type blame struct {
	// clauses are ways to say it, the fullest first.
	clauses []string
	facts   []fact
	// owner is set if a change makes another node the culprit than the one at which the walk ended.
	owner node
}

// weighChanges ties a fault to the changes that came just before it. It may name the cause, and plan the way back.
func (s *scene) weighChanges(best explained, symptoms []incident.Symptom) blame {
	f := s.faultOf(best, symptoms)
	leads := s.leads(f)
	if len(leads) == 0 {
		s.blameCode(f)
		s.finishGoingBack(f)
		return *f.blame
	}
	first := leads[0]
	for _, each := range leads {
		for _, c := range each.suspects {
			f.blame.facts = append(f.blame.facts, s.factOfChange(each.runner, c))
		}
	}
	chief := first.suspects[0]
	ending := s.whenOf(first.runner, chief) + s.returnOf(chief)
	f.blame.clauses = []string{"before that, " + chief.Brief() + ending, "before that, " + chief.Text() + ending}
	if first.bearing() == implicated && f.kind == cause.Unknown {
		s.nameChangeAsCause(f, first, chief.Brief()+ending)
	}
	if first.owner.kind == unitNode {
		s.planWayBack(f, leads)
	}
	return *f.blame
}

func (s *scene) factOfChange(owner node, c suspect) fact {
	lines := append([]string{c.Text() + s.whenOf(owner, c)}, c.Diff(maxLinesShown)...)
	return fact{"changes", strings.Join(lines, "\n")}
}

func (s *scene) whenOf(owner node, c suspect) string {
	text := " at " + s.clockTime(c.At)
	if c.load.At.IsZero() || c.load.At.Equal(c.At) {
		return text
	}
	verb := "reloaded"
	if c.load.Start {
		verb = "started"
	}
	text += fmt.Sprintf(", and %s was %s", owner.name(), verb)
	if s.clockTime(c.load.At) != s.clockTime(c.At) {
		text += " at " + s.clockTime(c.load.At)
	}
	return text
}

// cameBack reports whether something other than an undo has put a reverted edit back.
func (c suspect) cameBack() bool { return c.earlier != nil && c.At.After(c.earlier.UndoneAt) }

func (s *scene) returnOf(c suspect) string {
	if !c.cameBack() || !c.earlier.UndoneAt.IsZero() {
		return ""
	}
	return ". That change had been reverted, and configuration management or a person put it back"
}

// nameChangeAsCause is for a fault that shows no other evidence.
func (s *scene) nameChangeAsCause(f fault, found lead, change string) {
	if f.ownGrade > deadEnd {
		f.remark(f.summary)
	} else {
		f.remarks, f.consequences = nil, []string{f.symptom.Before.Text}
	}
	f.kind, f.remedy = cause.BadConfig, "Correct the change, and try it before it goes live."
	if kind := found.suspects[0].Kind(); kind == knowngood.Release || kind == knowngood.Image || kind == knowngood.Code {
		f.kind, f.remedy = cause.BadRelease, "Go back to the previous release, and find out what the new one lacks."
	}
	if found.suspects[0].Kind() == knowngood.Place {
		f.kind, f.remedy = cause.PermissionDenied, "Give the directory its earlier mode and owner."
	}
	f.blame.owner, f.culprit, f.grade = found.runner, found.runner.id, likely
	f.summary, f.blame.clauses = "The fault began when "+change, nil
}

// blameCode names the code below a document root that was added or edited just before a fault.
func (s *scene) blameCode(f fault) {
	if !s.followsFromChange(f) || s.rootHasDied(f) || f.kind == cause.WrongPort || f.kind == cause.NotListening {
		return
	}
	symptom := f.symptom
	symptom.Since = f.onset
	since, copiedSince := f.onset.Add(-justBefore), time.Time{}
	if well := s.lastSeenWell(symptom); !well.IsZero() {
		since = well.Add(-provingTime) // PHP may go on with the code that it has compiled
	}
	var files []host.File
	for _, unit := range f.units() {
		if record := s.Archive.Record(unit); record.Latest() != nil {
			copiedSince = record.Versions[0].Since
		}
		roots := s.Programs.DocumentRoots(s.Survey, unit)
		if probe, probed := f.probe(); probed && len(roots) > 0 {
			if root, routed := s.rootServing(unit, probe); routed {
				roots = []string{root}
			}
		}
		for _, root := range roots {
			files = append(files, knowngood.ChangedCode(s.Machine, root, since, copiedSince)...)
		}
	}
	files = slices.DeleteFunc(files, func(file host.File) bool { return file.Changed.After(f.onset.Add(onsetSlack)) })
	if len(files) == 0 {
		return
	}
	told := f.told()
	named := max(slices.IndexFunc(files, func(file host.File) bool { return strings.Contains(told, file.Path) }), 0)
	text := knowngood.CodeText(files[named], len(files)-1) + " at " + s.clockTime(files[named].Changed)
	*f.blame = blame{clauses: []string{"before that, " + text}, facts: []fact{{"changes", text}}}
}

// rootServing gives the document root from which a unit serves a probe, which is empty for a request that it only passes on.
// It reports false if the unit's config does not route the probe.
func (s *scene) rootServing(unit string, probe incident.Symptom) (string, bool) {
	server, ok := s.Programs.WebServerOfUnit(s.Survey, unit)
	if !ok {
		return "", false
	}
	asked := trace{Probe: s.Poll.Probes[probe.Subject]}
	_, path := asked.asked()
	to, ok := server.Route(survey.OfURL(asked.Request.URL), asked.Request.HostName(), path)
	return to.Route.Root, ok && !to.Route.Unknown && !strings.Contains(to.Route.Root, "$")
}

// withBlame joins the clauses of a summary so that the change is among them, even if others must give way.
func withBlame(clauses []string, changes []string) string {
	if len(changes) == 0 {
		return sentence(clauses)
	}
	own := redact.Clean(clauses[0], incident.MaxSummary)
	fits := func(change string) bool { return len([]rune(own+change)) < incident.MaxSummary-3 }
	// If the first clause must be cut anyway, the change is told in full.
	change := redact.Clean(changes[max(slices.IndexFunc(changes, fits), 0)], maxChangeClause)
	room := incident.MaxSummary - len([]rune(change)) - 2
	return strings.TrimSuffix(sentenceWithin(clauses, room), ".") + "; " + change + "."
}
