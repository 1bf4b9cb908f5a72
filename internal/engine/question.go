package engine

import (
	"cmp"
	"context"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
)

// Question serves op.Question. A page is often read hours after it was sent, so a request that ran out is made again.
func (c *controls) Question(ctx context.Context, ref api.IncidentRef) (*incident.Incident, error) {
	return ledger.Within(ctx, func(ctx context.Context) (*incident.Incident, error) {
		i, err := c.expireRequest(ctx, ref.ID)
		if err == nil && i.Lapsed() != nil {
			i, err = c.renew(ctx, i)
		}
		if err != nil {
			return nil, err
		}
		return i, waitsFor(i, api.Answer{})
	})
}

func (c *controls) expireRequest(ctx context.Context, id string) (*incident.Incident, error) {
	return c.ledger.Change(ctx, id, func(state *ledger.State, i *incident.Incident) error {
		i.ExpireRequest(state.Now)
		return nil
	})
}

// renew diagnoses afresh, and replaces a request that ran out with one for the plan as it is now.
func (c *controls) renew(ctx context.Context, i *incident.Incident) (*incident.Incident, error) {
	old := *i.Lapsed()
	fresh, err := c.diagnoseAsIfUnasked(ctx, i)
	if err != nil {
		return nil, err
	}
	plan := fresh.plan
	if old.OffPlan {
		plan = []incident.Step{old.Step}
	}
	switch {
	case !fresh.diagnosed:
		return nil, errNoFault(i)
	case len(plan) == 0:
		return nil, api.NotNow.Errorf("the request to %s ran out, and no fix applies now. The cause is now: %s", old.Step, fresh.cause.Summary)
	}
	prepared := c.fixer.prepare(ctx, i, plan[0])
	if prepared.Refusal != nil {
		return nil, api.NotNow.Errorf("the request to %s ran out, and %s cannot be asked for: %s", old.Step, plan[0], prepared.Refusal.Reason)
	}
	return c.ledger.Change(ctx, i.UID, func(state *ledger.State, i *incident.Incident) error {
		lapsed := i.Lapsed()
		if lapsed == nil {
			return nil // another process has dealt with it
		}
		lapsed.Retried = true
		if earlier := i.Earlier(prepared.Step); earlier != nil && earlier.Outcome != incident.Expired {
			return api.NotNow.Errorf("the request to %s ran out, and the plan has changed. %s", old.Step, i.Obstacle(earlier))
		} else if earlier != nil {
			earlier.Retried = true
		}
		request := incident.Fix{Step: prepared.Step, Then: plan[1:], Detail: prepared.Preview, RequestedBy: old.RequestedBy, OffPlan: old.OffPlan}
		if !old.Covers(request) {
			i.Cause, i.Plan = fresh.cause, fresh.plan
			i.Record(state.Now, "diagnosed", "", fresh.cause.Summary)
		}
		i.Request(state.Now, request, cmp.Or(request.AskBecause, "the earlier request ran out"))
		return nil
	})
}

// diagnoseAsIfUnasked stores nothing. An ordinary diagnosis would pass over the step that ran out, and plan a harsher one.
func (c *controls) diagnoseAsIfUnasked(ctx context.Context, i *incident.Incident) (*assessment, error) {
	s, err := c.monitor.observe(ctx, all.Detector(c.machine, c.clock))
	if err != nil {
		return nil, err
	}
	if stored := s.before.Get(i.UID); stored != nil && stored.Lapsed() != nil {
		stored.Lapsed().Retried = true
	}
	report, err := c.monitor.explain(ctx, s, s.Symptoms())
	return (&examination{snapshot: s, findings: report.Findings}).assess(i), err
}

// assess gathers what the examination found about one incident.
func (e *examination) assess(i *incident.Incident) *assessment {
	s := &assessment{}
	for _, finding := range e.findings {
		if home := e.homeOf(finding); home == nil || home.UID != i.UID {
			continue
		}
		if !s.diagnosed {
			s.cause = finding.Cause
		}
		s.diagnosed, s.plan = true, withSteps(s.plan, i.WithoutSetAside(finding.Plan))
	}
	return s
}

func errNoFault(i *incident.Incident) error {
	return api.NotNow.Errorf("%s shows no fault to fix right now, so nothing was done; it is resolved once that has lasted", i.ID)
}
