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

// planner changes the plans of one diagnosis by what earlier incidents teach.
type planner struct {
	*monitor
	allowed stepFilter
	// replan gives the findings of the diagnosis with another filter.
	replan func(stepFilter) []incident.Finding
}

// applyLesson gives a finding its lesson, and puts a fix that held before one that did not.
func (p planner) applyLesson(ctx context.Context, finding *incident.Finding) {
	finding.Lesson = p.lessons.LessonFor(ctx, *finding)
	held := learn.Preferred(*finding)
	if len(held) == 0 {
		return
	}
	if plan := p.fallback(*finding, held); plan != nil {
		finding.Plan = plan
	} else if step, ok := p.repeatable(ctx, *finding, held); ok {
		finding.Plan = []incident.Step{step}
	}
}

// fallback asks the diagnosis what it would do without the steps that did not hold, and returns that plan if it begins with one that did.
// Only such a step has passed the diagnosis's own safeguards, and may run unattended.
func (p planner) fallback(finding incident.Finding, held []incident.Step) []incident.Step {
	if len(finding.Plan) == 0 {
		return nil
	}
	again := p.replan(func(step incident.Step) bool {
		return !step.Same(finding.Plan[0]) && finding.Lesson.RecordOf(step).Setbacks == 0 && p.allowed(step)
	})
	for _, other := range again {
		if other.Root != finding.Root || other.Cause.Kind != finding.Cause.Kind || len(other.Plan) == 0 {
			continue
		}
		if first := other.Plan[0]; p.allowed(first) && slices.ContainsFunc(held, finding.Lesson.RecordOf(first).Is) {
			return other.Plan
		}
	}
	return nil
}

// repeatable finds a fix that held, and that the engine would not plan by itself. It always waits for approval.
func (p planner) repeatable(ctx context.Context, finding incident.Finding, held []incident.Step) (incident.Step, bool) {
	for _, step := range held {
		// A later step of the plan needs those before it.
		if !learn.CanRepeat(step) || slices.ContainsFunc(finding.Plan, step.Same) {
			continue
		}
		step = remediate.Resolve(ctx, p.fixEnv(), step)
		if p.allowed(step) {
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
func (m *monitor) earlyWarnings(s *snapshot, symptoms []incident.Symptom, allowed stepFilter) ([]incident.Finding, []incident.Symptom) {
	var found []incident.Finding
	var rest []incident.Symptom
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
