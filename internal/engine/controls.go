package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/redact"
)

// controls carries out a person's decisions about an incident.
type controls struct {
	*core
	monitor   *monitor
	fixer     *fixer
	responder *responder
}

// Approve serves op.Approve.
func (c *controls) Approve(ctx context.Context, answer api.Answer) (api.FixResult, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.FixResult, error) {
		i, err := c.answerable(ctx, answer)
		if err != nil {
			return api.FixResult{}, err
		}
		approval := *i.Waiting()
		approval.ApprovedBy = callerOf(ctx)
		i, s, err := c.responder.rediagnose(ctx, i)
		switch {
		case err != nil:
			return api.FixResult{}, err
		case i.Ended():
			return api.FixResult{}, ledger.ErrEnded(i)
		case !s.diagnosed:
			return api.FixResult{}, errNoFault(i)
		case !stillAsked(&approval, s.plan) && onlyInMaintenance(&approval, s.plan):
			return api.FixResult{}, c.askAgain(ctx, i, s, approval)
		case !stillAsked(&approval, s.plan):
			if _, _, err := c.fixer.advance(ctx, i, s, approval.ApprovedBy, true); err != nil {
				return api.FixResult{}, err
			}
			return api.FixResult{}, api.NotNow.Errorf("%s no longer applies, so nothing was done. The cause is now: %s", approval.Step, s.cause.Summary)
		}
		return c.fixer.try(ctx, attempt{incident: i, step: approval.Step, assessment: s, approval: &approval})
	})
}

// askAgain renews a request with the maintenance that its approver was not told of, and returns the refusal.
func (c *controls) askAgain(ctx context.Context, i *incident.Incident, s *assessment, approval incident.Fix) error {
	i, err := c.ledger.Change(ctx, i.ID, func(state *ledger.State, i *incident.Incident) error {
		i.Withdraw(state.Now, planChanged)
		return nil
	})
	if err == nil {
		_, _, err = c.fixer.advance(ctx, i, s, approval.ApprovedBy, true)
	}
	reason := s.plan[slices.IndexFunc(s.plan, approval.Same)].AskBecause
	return cmp.Or(err, api.NotNow.Errorf("%s, so nothing was done; approve again to run %s all the same", reason, approval.Step))
}

// answerable returns an incident whose waiting request is the one that the answer is for.
// A request that ran out is renewed and shown, since nobody has seen the new one yet.
func (c *controls) answerable(ctx context.Context, answer api.Answer) (*incident.Incident, error) {
	i, err := c.expireRequest(ctx, answer.ID)
	if err != nil {
		return nil, err
	}
	if i.Lapsed() == nil {
		return i, waitsFor(i, answer)
	}
	i, err = c.renew(ctx, i)
	if err != nil {
		return nil, err
	}
	return nil, api.NotNow.Errorf("the request ran out, so nothing was done and %s was diagnosed again: %s %s",
		i.ID, i.RootCause().Summary, i.Next)
}

func waitsFor(i *incident.Incident, answer api.Answer) error {
	switch waiting := i.Waiting(); {
	case waiting == nil:
		return api.NotNow.Errorf("%s", strings.TrimSpace(i.ID+" has no fix waiting for approval. "+i.Next))
	case answer.Shown != "" && answer.Shown != waiting.Fingerprint():
		return ledger.ErrOvertaken(i)
	}
	return nil
}

// Deny serves op.Deny.
func (c *controls) Deny(ctx context.Context, answer api.Answer) (*incident.Incident, error) {
	return c.ledger.Change(ctx, answer.ID, func(state *ledger.State, i *incident.Incident) error {
		if err := waitsFor(i, answer); err != nil {
			return err
		}
		i.Deny(state.Now, callerOf(ctx))
		return nil
	})
}

// Ack serves op.Ack.
func (c *controls) Ack(ctx context.Context, ref api.IncidentRef) (*incident.Incident, error) {
	return c.ledger.Change(ctx, ref.ID, func(state *ledger.State, i *incident.Incident) error {
		i.Ack(state.Now, callerOf(ctx))
		return nil
	})
}

// Retry serves op.Retry.
func (c *controls) Retry(ctx context.Context, ref api.IncidentRef) (*incident.Incident, error) {
	return c.ledger.Change(ctx, ref.ID, func(state *ledger.State, i *incident.Incident) error {
		i.Retry(state.Now, callerOf(ctx))
		return nil
	})
}

// Close serves op.Close.
func (c *controls) Close(ctx context.Context, request api.CloseRequest) (api.Closure, error) {
	reason := redact.Clean(request.Reason, incident.MaxReason)
	if strings.TrimSpace(reason) == "" {
		return api.Closure{}, api.BadRequest.Errorf("closing ends an incident without proof, so it needs a reason")
	}
	if _, err := c.ledger.Ongoing(ctx, request.ID); err != nil {
		return api.Closure{}, err
	}
	observe := func(ctx context.Context) (*snapshot, error) {
		return c.monitor.observe(ctx, all.Detector(c.machine, c.clock))
	}
	s, _ := ledger.Within(ctx, observe)
	i, err := c.ledger.Change(ctx, request.ID, func(state *ledger.State, i *incident.Incident) error {
		i.Close(state.Now, callerOf(ctx), reason)
		return nil
	})
	closure := api.Closure{Incident: i}
	if err != nil || s.Poll == nil {
		return closure, err
	}
	if c.monitor.acceptAsUsual(ctx, i, s) {
		s, _ = ledger.Within(ctx, observe)
	}
	if s.Poll == nil {
		return closure, nil
	}
	for _, symptom := range s.Symptoms() {
		if i.Has(symptom.Key()) && closure.Lingering == "" {
			closure.Lingering = symptom.Before.Text
		}
	}
	return closure, nil
}

// Advise adds a model's opinion to the record. It changes neither the plan nor what policy allows.
func (c *controls) Advise(ctx context.Context, uid string, advice incident.Advice) error {
	_, err := c.ledger.Transact(ctx, func(state *ledger.State) error {
		i, text := state.Get(uid), "A model's opinion, not a measurement: "+advice.Explanation
		if advice.Fix != nil {
			text += fmt.Sprintf(" It would choose %s.", advice.Fix)
		}
		i.Advice = advice
		i.Record(state.Now, "advised", advice.Model, text)
		return nil
	}, uid)
	return err
}
