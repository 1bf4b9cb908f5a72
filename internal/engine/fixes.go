package engine

import (
	"context"
	"fmt"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/engine/team"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/phase/verify"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/redact"
)

// PlanFix serves op.PlanFix.
func (r *responder) PlanFix(ctx context.Context, request api.FixRequest) (api.FixResult, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.FixResult, error) {
		i, err := r.subjectOf(ctx, request)
		if err != nil {
			return api.FixResult{}, err
		}
		e, err := r.monitor.examine(ctx)
		if err != nil {
			return api.FixResult{}, err
		}
		s := e.assess(i)
		step, held, err := r.choose(ctx, i, s, request)
		if held != nil || err != nil {
			return api.FixResult{Incident: i, Verdict: orZero(held)}, err
		}
		ruling := r.fixer.policy.Rule(e.before, i, r.fixer.prepare(ctx, i, step), s.plan, "")
		if round := team.OpenRound(i, r.clock.Now()); round != "" && ruling.Decision != api.Refuse {
			ruling.Decision, ruling.Reason = api.Hold, round
		}
		return api.FixResult{Incident: i, Verdict: ruling.Verdict}, nil
	})
}

// ApplyFix serves op.ApplyFix.
func (r *responder) ApplyFix(ctx context.Context, request api.FixRequest) (api.FixResult, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.FixResult, error) {
		i, err := r.subjectOf(ctx, request)
		if err != nil {
			return api.FixResult{}, err
		}
		if round := team.OpenRound(i, r.clock.Now()); round != "" {
			step := incident.Step{Action: request.Action, Target: request.Target}
			return api.FixResult{Incident: i, Verdict: api.Verdict{Step: step, Decision: api.Hold, Reason: round}}, nil
		}
		if err := r.reinstate(ctx, i, request); err != nil {
			return api.FixResult{}, err
		}
		i, s, err := r.rediagnose(ctx, i)
		if err != nil {
			return api.FixResult{}, err
		}
		step, held, err := r.choose(ctx, i, s, request)
		if held != nil || err != nil {
			return api.FixResult{Incident: i, Verdict: orZero(held)}, err
		}
		return r.fixer.try(ctx, attempt{incident: i, step: step, assessment: s, requester: callerOf(ctx)})
	})
}

// reinstate puts a step that a confirmed cause has withdrawn back in the plan, if the request names it.
func (r *responder) reinstate(ctx context.Context, i *incident.Incident, request api.FixRequest) error {
	if request.Action == "" || len(i.SetAside) == 0 {
		return nil
	}
	named := remediate.Resolve(ctx, r.fixEnv(), incident.Step{Action: request.Action, Target: request.Target})
	_, err := r.ledger.Change(ctx, i.UID, func(_ *ledger.State, i *incident.Incident) error {
		i.Reinstate(named)
		return nil
	})
	return err
}

func orZero(verdict *api.Verdict) api.Verdict {
	if verdict == nil {
		return api.Verdict{}
	}
	return *verdict
}

// subjectOf checks a request, and returns the incident that it is about.
func (r *responder) subjectOf(ctx context.Context, request api.FixRequest) (*incident.Incident, error) {
	if err := checkStep(incident.Step{Action: request.Action, Target: request.Target}); err != nil {
		return nil, err
	}
	return r.ledger.Ongoing(ctx, request.IncidentID)
}

// checkStep checks a step as it was typed. An empty one stands for the next step of the plan.
func checkStep(step incident.Step) error {
	switch {
	case (step.Action == "") != (step.Target == ""):
		return api.BadRequest.Errorf("give both action and target, or neither for the next step of the engine's plan")
	case step.Action != "" && !slices.Contains(all.Actions().Names(), string(step.Action)):
		return api.BadRequest.Errorf("%s", all.Actions().Unknown(step.Action))
	case step.Target != redact.Clean(step.Target, 4096):
		return api.BadRequest.Errorf("the target must be one line of plain text, as the plan shows it")
	}
	return nil
}

// rediagnose measures and explains one incident afresh. No step is ever taken on an older diagnosis.
func (r *responder) rediagnose(ctx context.Context, i *incident.Incident) (*incident.Incident, *assessment, error) {
	round, err := r.newLoop(callerOf(ctx), diagnoseOnly, i.UID).Recheck(ctx)
	if err != nil {
		return nil, nil, err
	}
	if now := round.get(i.UID); now != nil {
		i = now
	}
	s := round.assessments[i.UID]
	if s == nil {
		s = &assessment{result: verify.Unmeasured}
	}
	return i, s, nil
}

// choose finds the step that a request means. It gives a verdict instead when no step is called for at all.
func (r *responder) choose(ctx context.Context, i *incident.Incident, s *assessment, request api.FixRequest) (incident.Step, *api.Verdict, error) {
	running := i.FixesWith(incident.Running)
	step, planned := nextStep(i, s)
	switch {
	case request.Action != "":
		step = remediate.Resolve(ctx, r.fixEnv(), incident.Step{Action: request.Action, Target: request.Target})
		// The plan's own step knows which process was examined, and why a person must be asked.
		for _, known := range slices.Concat(i.SetAside, i.Plan, s.plan) {
			if known.Action == step.Action && known.Target == step.Target {
				step = known
			}
		}
	case !planned && len(running) > 0:
		step = running[len(running)-1].Step
	case !planned && s.diagnosed:
		return step, nil, api.NotNow.Errorf("the engine has no fix for %s on %s. %s", i.ID, i.Host, beyondFixes(i, i.Cause))
	case !planned:
		return step, nil, api.NotNow.Errorf("%s on %s shows no fault to fix right now; verify it, to see whether that lasts", i.ID, i.Host)
	}
	hold := func(reason string) (incident.Step, *api.Verdict, error) {
		return step, &api.Verdict{Step: step, Decision: api.Hold, Reason: reason}, nil
	}
	switch {
	case i.Earlier(step) != nil || i.Ended() || !remediate.Allowed(ctx, r.fixEnv(), step):
	case !s.diagnosed:
		return hold("the incident shows no fault to fix right now; verify it, to see whether that lasts")
	case len(running) > 0 && !slices.ContainsFunc(untried(i), step.Same):
		return hold(fmt.Sprintf("%s is still being verified", running[len(running)-1].Step))
	}
	return step, nil, nil
}
