package incident

import (
	"fmt"
	"slices"
	"time"
)

// The engine plans for its own cause. Once another is confirmed, its steps are set aside: those that it has planned,
// and any that it plans later. None is requested unless somebody names it, so none stands in the way of the right fix.

// IsSetAside reports whether a confirmed cause keeps a step of the engine's out of the plan.
// A fix that is under way keeps its later steps, which may be needed to finish it.
func (i *Incident) IsSetAside(step Step) bool {
	isUnderWay := slices.ContainsFunc(i.FixesWith(Running), func(fix *Fix) bool { return slices.ContainsFunc(fix.steps(), step.Same) })
	return i.Confirmed != nil && i.Confirmed.Kind == FoundCause && !isUnderWay && !slices.ContainsFunc(i.Inquiry.Reinstated, step.Same)
}

// WithoutSetAside returns a copy of a plan that lacks the steps that are set aside.
func (i *Incident) WithoutSetAside(plan []Step) []Step {
	return slices.DeleteFunc(slices.Clone(plan), i.IsSetAside)
}

// TakePlan is WithoutSetAside that also records what it has left out.
func (i *Incident) TakePlan(plan []Step) []Step {
	if leftOut := slices.DeleteFunc(slices.Clone(plan), func(step Step) bool { return !i.IsSetAside(step) }); len(leftOut) > 0 {
		i.SetAside = leftOut
	}
	return i.WithoutSetAside(plan)
}

// Reinstate lets the engine plan a step that was set aside, with those that follow it. They still wait for approval.
func (i *Incident) Reinstate(step Step) {
	at := slices.IndexFunc(i.SetAside, func(s Step) bool { return s.Action == step.Action && s.Target == step.Target })
	if at >= 0 {
		i.Inquiry.Reinstated, i.SetAside = slices.Concat(i.Inquiry.Reinstated, i.SetAside[at:]), i.SetAside[:at]
	}
}

func (i *Incident) withdrawPlan(now time.Time) {
	i.Inquiry.Reinstated = nil
	kept := i.TakePlan(i.Plan)
	if i.Ended() {
		return
	}
	i.Plan = kept
	if fix := i.Waiting(); fix != nil && !fix.OffPlan && i.IsSetAside(fix.Step) {
		i.Withdraw(now, OverruledReason)
	}
	i.AskInstead(now, OverruledReason)
	if len(i.FixesWith(Running)) == 0 {
		i.Escalate(now, i.AfterOverruling())
	}
}

// AfterOverruling says what an incident waits for once a confirmed cause has left it without a plan.
func (i *Incident) AfterOverruling() string {
	next := fmt.Sprintf("A person must decide on a fix. If the confirmed cause is wrong, run `hermes-sre cause reject %s`.", i.ID)
	if len(i.SetAside) == 0 {
		return next
	}
	return fmt.Sprintf("%s is withdrawn, since %s. %s", i.SetAside[0], OverruledReason, next)
}
