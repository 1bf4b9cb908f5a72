package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/engine/policy"
	"hermes-sre/internal/engine/team"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
)

// fixer takes an incident through its plan: it runs the steps that policy allows, verifies them, and undoes those that failed.
type fixer struct {
	*core
	policy     *policy.Policy
	background *background
}

// attempt is a request to run one step.
type attempt struct {
	incident   *incident.Incident
	step       incident.Step
	assessment *assessment
	requester  string
	// approval is the request that a person has just approved, with ApprovedBy filled in.
	approval *incident.Fix
	// adviseOnly records what stands in the way, and neither acts nor asks.
	adviseOnly bool
}

// claim keeps every other process from acting on the step's target.
func (f *fixer) claim(step incident.Step) (release func(), err error) {
	return f.store.Claim("fix " + step.Subject())
}

// try asks policy about a step, and runs it, requests approval or records why not. The intent is stored before the action, and the outcome after.
func (f *fixer) try(ctx context.Context, a attempt) (api.FixResult, error) {
	prepared := f.prepare(ctx, a.incident, a.step)
	turn := f.askForTurn(ctx, a, prepared)
	obstacle := f.changedSincePoll(ctx, prepared.Step, a.assessment)
	release := func() {}
	defer func() { release() }()
	if prepared.Refusal == nil && !a.adviseOnly {
		switch claimed, err := f.claim(prepared.Step); {
		case errors.Is(err, history.ErrHeld):
			obstacle = "another fix on " + prepared.Step.Subject() + " is being applied"
		case err != nil:
			return api.FixResult{}, err
		default:
			release = claimed
		}
	}
	var result api.FixResult
	_, err := f.ledger.Transact(ctx, func(state *ledger.State) error {
		i, approver := state.Get(a.incident.UID), ""
		if a.approval != nil {
			if waiting := i.Waiting(); waiting == nil || waiting.Fingerprint() != a.approval.Fingerprint() {
				return ledger.ErrOvertaken(i)
			}
			approver = a.approval.ApprovedBy
		}
		r := f.policy.Rule(state, i, prepared, a.assessment.plan, approver)
		brake(state, i, &r, turn)
		if r.Decision == api.Run && obstacle != "" {
			r.Decision, r.Reason = api.Hold, obstacle
		}
		result.Incident, result.Fix = i, a.record(state, i, &r)
		result.Verdict = r.Verdict
		return nil
	}, a.incident.UID)
	if err != nil || a.adviseOnly || result.Verdict.Decision != api.Run {
		return result, err
	}

	if !prepared.Lengthy {
		return f.carryOut(context.WithoutCancel(ctx), prepared, result)
	}
	// The claim passes to the action, which may outlast this call.
	claimed := release
	release = func() {}
	result.Fix = result.Incident.Earlier(prepared.Step)
	var ended api.FixResult
	if !f.background.run(func(ctx context.Context) {
		defer claimed()
		ended, err = f.carryOut(ctx, prepared, result)
	}) {
		return result, nil
	}
	return ended, err
}

// carryOut runs a step whose intent is on record, and stores the outcome.
func (f *fixer) carryOut(ctx context.Context, prepared remediate.Prepared, result api.FixResult) (api.FixResult, error) {
	detail, worked := prepared.Run(ctx)
	uid := result.Incident.UID
	_, err := f.ledger.Transact(context.WithoutCancel(ctx), func(state *ledger.State) error {
		result.Incident = state.Get(uid)
		f.finish(state, result.Incident, prepared.Step, detail, worked)
		result.Fix = result.Incident.Earlier(prepared.Step)
		return nil
	}, uid)
	return result, err
}

// finish records the end of an action.
func (f *fixer) finish(state *ledger.State, i *incident.Incident, step incident.Step, detail string, worked bool) {
	i.Finish(state.Now, step, detail, worked)
	if fix := i.Earlier(step); fix != nil {
		fix.EndedUptime = f.clock.Now().Sub(f.machine.Identity().BootedAt).Seconds()
	}
}

// changedSincePoll says so if somebody has started or stopped the unit since the poll that the plan rests on.
func (f *fixer) changedSincePoll(ctx context.Context, step incident.Step, s *assessment) string {
	if step.Action != incident.RestartService && step.Action != incident.ReloadService {
		return ""
	}
	if unit, err := f.machine.Unit(ctx, step.Target); err == nil && unit.StateSince.After(s.seenAt) && !unit.StateSince.After(f.clock.Now()) {
		return step.Target + " has changed its state since it was examined"
	}
	return ""
}

// record writes a ruling into the incident, and returns the fix that it began or left waiting.
func (a attempt) record(state *ledger.State, i *incident.Incident, r *policy.Ruling) *incident.Fix {
	fix := incident.Fix{Step: r.Step, RequestedBy: a.requester, ApprovedBy: r.Approver, Detail: r.Preview, OffPlan: !r.OnPlan, Announced: r.Announce}
	waiting := i.Waiting()
	isWaiting := waiting != nil && waiting.Same(r.Step)
	if isWaiting {
		fix.RequestedBy, fix.Then = waiting.RequestedBy, waiting.Then
	} else if r.OnPlan {
		fix.Then = withoutDenied(i, a.assessment.plan[1:])
	}
	isNext := r.OnPlan && a.assessment.plan[0].Same(r.Step)
	earlier := i.Earlier(r.Step)

	switch {
	case r.Decision == api.Refuse && (isNext || isWaiting):
		if isWaiting {
			i.Withdraw(state.Now, r.Reason)
		}
		i.Locked = i.Locked || r.Locks
		impasse := incident.Impasse{Step: r.Step, Reason: r.Reason}
		if earlier != nil {
			i.EscalateAt(state.Now, impasse, withConclusion(i, r.Reason+"."))
		} else if isNext {
			i.EscalateAt(state.Now, impasse, withConclusion(i, fmt.Sprintf("%s: %s.", r.Step, r.Reason)))
		}
	case r.Decision == api.Hold && isNext && earlier == nil:
		i.Hold(state.Now, fmt.Sprintf("%s is held back: %s.", r.Step, r.Reason))
	case a.adviseOnly:
	case r.Decision == api.Run:
		i.Begin(state.Now, fix)
	case r.Decision == api.Ask:
		i.Request(state.Now, fix, r.Reason)
		waiting = i.Waiting()
		if waiting.Same(r.Step) {
			return waiting
		}
		r.Decision, r.Reason = api.Hold, fmt.Sprintf("it needs approval (%s), and %s is waiting for an answer already", r.Reason, waiting.Step)
	}
	return nil
}

// verdicts judges each step as if the ones before it had been taken.
func (f *fixer) verdicts(ctx context.Context, state *ledger.State, i *incident.Incident, plan []incident.Step) []api.Verdict {
	verdicts := []api.Verdict{}
	for n, step := range plan {
		prepared := f.prepare(ctx, i, step)
		// The config that fails its test now is the one that the step before puts back.
		if n > 0 && plan[n-1].GoesBack() && prepared.Refusal != nil && remediate.Allowed(ctx, f.fixEnv(), step) && f.denial(ctx, i, step) == nil {
			prepared = remediate.Prepared{Step: step, Preview: "load what was put back"}
		}
		verdicts = append(verdicts, f.policy.Rule(state, i, prepared, plan[n:], "").Verdict)
	}
	return verdicts
}

// isBusy reports whether time alone will soon change the incident.
func (f *fixer) isBusy(i *incident.Incident) bool {
	cfg := f.config()
	if waiting := i.Waiting(); waiting != nil && waiting.Announced && f.clock.Now().Sub(waiting.At) < cfg.Announce.Duration()+cfg.Settle.Duration() {
		return true
	}
	// A crash loop must stay quiet for longer than the verification lasts, and ordinary polls will do for the rest.
	if !i.Proof.Since.IsZero() {
		return i.Proof.HeldSeconds < cfg.Verify.Duration().Seconds()
	}
	return len(i.FixesWith(incident.Running)) > 0 || (i.Status == incident.Open && hasJustFailed(i))
}

// hasJustFailed reports whether the last fix of an open incident has failed, so that the next step has yet to be decided.
func hasJustFailed(i *incident.Incident) bool {
	last := len(i.Fixes) - 1
	return last >= 0 && i.Fixes[last].Outcome == incident.Failed && !i.Fixes[last].Retried
}

func withConclusion(i *incident.Incident, why string) string {
	return strings.TrimSpace(why + " " + team.Conclusion(i.Inquiry))
}

// resolve implements team.Resolver.
func (f *fixer) resolve(ctx context.Context, step incident.Step) (incident.Step, error) {
	if err := checkStep(step); err != nil || step.Action == "" {
		return step, err
	}
	return remediate.Resolve(ctx, f.fixEnv(), step), nil
}
