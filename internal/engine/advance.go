package engine

import (
	"context"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/engine/team"
	"hermes-sre/internal/incident"
)

const planChanged = "the plan has changed"

// nextStep returns the step that a freshly diagnosed incident calls for. While a fix settles, that is only ever
// a later step of the plan that the fix came from.
func nextStep(i *incident.Incident, s *assessment) (incident.Step, bool) {
	if len(s.plan) == 0 || slices.ContainsFunc(i.Fixes, incident.Fix.InFlight) {
		return incident.Step{}, false
	}
	settling := len(i.FixesWith(incident.Running)) > 0
	return s.plan[0], !settling || slices.ContainsFunc(untried(i), s.plan[0].Same)
}

// advance moves a freshly diagnosed incident on: to its next step, to a request for approval, or to a person.
// The verdict is nil when there is no next step.
func (f *fixer) advance(ctx context.Context, i *incident.Incident, s *assessment, by string, adviseOnly bool) (*incident.Incident, *api.Verdict, error) {
	state, err := f.ledger.Transact(ctx, func(state *ledger.State) error {
		i := state.Get(i.UID)
		denials, err := f.ledger.Denials(ctx, api.Nothing{})
		if err != nil {
			return err
		}
		state.ApplyDenials(i, denials...)
		if waiting := i.Waiting(); waiting != nil && !stillAsked(waiting, s.plan) && !onlyInMaintenance(waiting, s.plan) {
			i.Withdraw(state.Now, planChanged)
		}
		if len(s.plan) > 0 || len(i.FixesWith(incident.Running)) > 0 {
			return nil
		}
		if s.leader != "" {
			i.Escalate(state.Now, "What is left of it comes from the fault of "+s.leader+", which has the plan.")
		} else {
			i.Escalate(state.Now, beyondFixes(i, s.cause))
		}
		return nil
	}, i.UID)
	if err != nil {
		return i, nil, err
	}
	i = state.Get(i.UID)
	step, ok := nextStep(i, s)
	if !ok {
		return i, nil, nil
	}
	result, err := f.try(ctx, attempt{incident: i, step: step, assessment: s, requester: by, adviseOnly: adviseOnly})
	if err != nil {
		return i, nil, err
	}
	return result.Incident, &result.Verdict, nil
}

// stillAsked reports whether a request stands under a fresh plan. Whoever approves the start of a crashed unit
// has not agreed to override a person who stopped or masked it since.
func stillAsked(request *incident.Fix, plan []incident.Step) bool {
	return request.OffPlan || slices.ContainsFunc(plan, func(step incident.Step) bool {
		return step.Same(request.Step) && (step.AskBecause == "" || step.AskBecause == request.AskBecause)
	})
}

// onlyInMaintenance reports whether a request would still stand but for an upgrade or a shutdown. It is then left as it is,
// or every run of apt would page a person again. They are told of the maintenance only if they approve during it.
func onlyInMaintenance(request *incident.Fix, plan []incident.Step) bool {
	return !request.Announced && slices.ContainsFunc(plan, func(step incident.Step) bool {
		return step.Same(request.Step) && step.InMaintenance
	})
}

// beyondFixes tells a person why an incident has no plan.
func beyondFixes(i *incident.Incident, fresh incident.Cause) string {
	switch {
	case team.Conclusion(i.Inquiry) != "":
		return team.Conclusion(i.Inquiry)
	case i.Overruled():
		return i.AfterOverruling()
	case i.DeniedForGood() != nil:
		return i.Obstacle(i.DeniedForGood())
	case i.FromAnotherHost():
		return "Nothing can be fixed from this host. " + i.Cause.Remedy
	case i.Category == incident.Hermes:
		return "Hermes is left to its owner. " + fresh.Remedy
	case i.Cause.Kind == incident.UnknownCause:
		return "Nothing is touched without a cause, so a person must look."
	case fresh.Remedy == "":
		return "There is no automatic fix for this, so a person must look."
	}
	return "There is no automatic fix for this. " + fresh.Remedy
}
