package engine

import (
	"context"
	"slices"

	"hermes-sre/internal/engine/learn"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
)

// stepFilter says whether a plan may use a step.
type stepFilter func(incident.Step) bool

// applyLessons gives each finding its lesson, and puts a fix that held before one that did not.
// diagnoseWith repeats the diagnosis with another filter.
func (m *monitor) applyLessons(ctx context.Context, findings []incident.Finding, allowed stepFilter, diagnoseWith func(stepFilter) []incident.Finding) {
	for n := range findings {
		finding := &findings[n]
		finding.Lesson = m.lessons.LessonFor(ctx, *finding)
		held := learn.Preferred(*finding)
		if len(held) == 0 {
			continue
		}
		if plan := replan(*finding, held, allowed, diagnoseWith); plan != nil {
			finding.Plan = plan
		} else if step, ok := m.repeatable(ctx, *finding, held, allowed); ok {
			finding.Plan = []incident.Step{step}
		}
	}
}

// replan asks the diagnosis what it would do without the steps that did not hold. It returns that plan if it begins with one that did.
// Only such a step has passed the diagnosis's own safeguards, and may run unattended.
func replan(finding incident.Finding, held []incident.Step, allowed stepFilter, diagnoseWith func(stepFilter) []incident.Finding) []incident.Step {
	if len(finding.Plan) == 0 {
		return nil
	}
	again := diagnoseWith(func(step incident.Step) bool {
		return !step.Same(finding.Plan[0]) && finding.Lesson.RecordOf(step).Setbacks == 0 && allowed(step)
	})
	for _, other := range again {
		if other.Root != finding.Root || other.Cause.Kind != finding.Cause.Kind || len(other.Plan) == 0 || !allowed(other.Plan[0]) {
			continue
		}
		if slices.ContainsFunc(held, finding.Lesson.RecordOf(other.Plan[0]).Is) {
			return other.Plan
		}
	}
	return nil
}

// repeatable finds a fix that held, and that the engine would not plan by itself. It always waits for approval.
func (m *monitor) repeatable(ctx context.Context, finding incident.Finding, held []incident.Step, allowed stepFilter) (incident.Step, bool) {
	for _, step := range held {
		// A later step of the plan needs those before it.
		if !learn.CanRepeat(step) || slices.ContainsFunc(finding.Plan, step.Same) {
			continue
		}
		step = remediate.Resolve(ctx, m.fixEnv(), step)
		if allowed(step) {
			step.AskBecause = "it held when the fault looked like this before, and this one may have another cause"
			return step, true
		}
	}
	return incident.Step{}, false
}

// markRelapses marks the fixes of the last hour whose cause has come back as this incident.
// It takes that back if the incident turns out to have another cause.
func markRelapses(state *ledger.State, i *incident.Incident) {
	for _, old := range state.Incidents[slices.Index(state.Incidents, i)+1:] {
		switch {
		case old.Status != incident.Resolved:
		case learn.IsRelapse(old, i):
			old.Relapse(state.Now, i.ID)
		case old.RelapsedAs == i.ID:
			old.Unrelapse(state.Now)
		}
	}
}

// earlyWarnings takes the early warnings out of the symptoms. They need no walk, as nothing is at fault yet.
func (m *monitor) earlyWarnings(s *snapshot, symptoms []incident.Symptom, allowed stepFilter) (found []incident.Finding, rest []incident.Symptom) {
	for _, symptom := range symptoms {
		n := slices.IndexFunc(s.warnings, func(w incident.Warning) bool { return w.Key() == symptom.Key() })
		if n < 0 {
			rest = append(rest, symptom)
		} else {
			found = append(found, learn.Alert(s.warnings[n], symptom, m.config().HostName, allowed))
		}
	}
	return found, rest
}

// isTooLate reports whether the fault that a warning is of has been found in the same diagnosis.
func (s *snapshot) isTooLate(alert incident.Finding, findings []incident.Finding) bool {
	return slices.ContainsFunc(s.warnings, func(w incident.Warning) bool {
		return alert.Has(w.Key()) && slices.ContainsFunc(findings, func(f incident.Finding) bool { return learn.IsOvertaken(w, f) })
	})
}
