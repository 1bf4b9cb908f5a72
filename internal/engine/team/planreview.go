package team

import (
	"fmt"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

func (m *move) stepsToReview() []incident.Step {
	if m.named != nil {
		return []incident.Step{*m.named}
	}
	return m.i.Proposed()
}

// review takes an entry of a review, and says which round it is part of.
func (m *move) review() (round int, err error) {
	r := &m.q.Review
	plan := incident.PlanID(r.Steps)
	switch {
	case m.i.Ended():
		err = ledger.ErrEnded(m.i)
	case m.Kind == incident.ReviewEntry:
		err = m.openReview()
	case r.Stage != incident.UnderWay:
		err = api.BadRequest.Errorf("%s has no open review; begin one with the kind review", m.i.ID)
	case isRemark(m.Kind):
	case m.Plan != plan:
		err = api.BadRequest.Errorf("the plan under review is %s (%s), not %q; judge that one, and give its id as plan", plan, wordSteps(r.Steps), m.Plan)
	case m.Kind == incident.BriefEntry:
		err = m.endReview()
	case !r.OffPlan && incident.PlanID(m.i.Proposed()) != plan:
		err = api.BadRequest.Errorf("%s is no longer what the engine proposes, so a verdict on it is void; review the new plan, or end with a brief", plan)
	default:
		r.Verdicts++
		if m.Kind == incident.DissentEntry {
			contest(m.i, m.At, m.By, m.Text)
		}
	}
	return r.Round, err
}

func (m *move) openReview() error {
	r, steps := &m.q.Review, m.stepsToReview()
	switch {
	case m.q.Investigation.Stage == incident.UnderWay:
		return api.BadRequest.Errorf("an investigation of %s is under way; end it with confirm or give_up first", m.i.ID)
	case len(steps) == 0:
		return api.BadRequest.Errorf("the engine has no step left to propose for %s; give the action and the target to review", m.i.ID)
	case r.Round >= incident.MostRounds:
		return api.Forbidden.Errorf("%s has had its %d rounds of review; end an open one with a brief. %s", m.i.ID, incident.MostRounds, m.onlyAPerson())
	}
	*r = incident.Review{Stage: incident.UnderWay, Round: r.Round + 1, Steps: steps, OffPlan: m.named != nil}
	m.i.Record(m.At, "reviewing", m.By, wordSteps(steps))
	return nil
}

func (m *move) endReview() error {
	r := &m.q.Review
	outdated := !r.OffPlan && incident.PlanID(m.i.Proposed()) != m.Plan
	if r.Verdicts == 0 && !outdated {
		return api.BadRequest.Errorf("round %d has no verdict; record agree or dissent first", r.Round)
	}
	r.Stage, r.Brief = incident.Agreed, m.Text
	for _, step := range r.Steps {
		if m.q.Contests(step) || r.Verdicts == 0 {
			r.Stage = incident.Disputed
		}
	}
	m.i.Record(m.At, "reviewed", m.By, fmt.Sprintf("%s: %s", wordSteps(r.Steps), r.Stage))
	return nil
}

// contest sends the plan under review to a person. No later round takes that back, or a team could ask until it agreed.
func contest(i *incident.Incident, now time.Time, by, why string) {
	q := &i.Inquiry
	for _, step := range q.Review.Steps {
		if !q.Contests(step) {
			q.Contested = append(q.Contested, step)
		}
	}
	i.Record(now, "dissent", by, why)
	if fix := i.Waiting(); fix != nil && q.Contests(fix.Step) {
		i.AskInstead(now, incident.DissentReason)
	}
	handOver(i, now, fmt.Sprintf("A person must decide on %s, since %s: %s", wordSteps(q.Review.Steps), incident.DissentReason, redact.Clean(why, 300)))
}

func wordSteps(steps []incident.Step) string {
	var texts []string
	for _, step := range steps {
		texts = append(texts, step.String())
	}
	return strings.Join(texts, ", then ")
}
