// Package policy decides whether a fix runs now, waits for a person, or is refused. Rule is the whole of it.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/human"
)

// This many attempts within an hour stop unattended fixes.
const (
	attemptsPerTarget = 3
	attemptsPerHost   = 10
)

// Policy judges steps by the settings in force.
type Policy struct {
	Config func() *config.Config
	// Announcer is nil outside the watchdog. A step in announce_first then waits for approval.
	Announcer Announcer
}

// Announcer knows what has reached a person.
type Announcer interface {
	// Reaches reports whether a notice about the incident would go to a person now.
	Reaches(i *incident.Incident) bool
	// Delivered says when the notice of an incident's waiting fix arrived.
	Delivered(i *incident.Incident, fix incident.Fix) (at time.Time, ok bool)
}

// Ruling is a verdict, with what it takes to carry it out.
type Ruling struct {
	api.Verdict
	Approver string // who lets the step run
	OnPlan   bool
	Announce bool // the step is to run once its notice has been out for long enough
	Locks    bool // the limit on attempts stopped it
}

// Rule is the whole policy on whether a step runs now. plan is the engine's fresh plan for the incident,
// and approver the person who has just approved the step, if anyone has.
func (p *Policy) Rule(state *ledger.State, i *incident.Incident, prepared remediate.Prepared, plan []incident.Step, approver string) Ruling {
	step := prepared.Step
	r := Ruling{Verdict: api.Verdict{Step: step, Preview: prepared.Preview}, OnPlan: slices.ContainsFunc(plan, step.Same)}
	decide := func(decision api.Decision, format string, args ...any) Ruling {
		r.Decision, r.Reason = decision, strings.TrimSuffix(fmt.Sprintf(format, args...), ".")
		return r
	}
	earlier := i.Earlier(step)
	switch {
	case earlier != nil && earlier.Outcome == incident.Running:
		return decide(api.Hold, "it has been applied already, and is being verified")
	case i.Ended():
		return decide(api.Refuse, "%s is %s", i.ID, i.Status)
	case earlier != nil:
		return decide(api.Refuse, "%s", i.Obstacle(earlier))
	case prepared.Refusal != nil:
		r.ConfigLine = prepared.Refusal.ConfigLine
		return decide(api.Refuse, "%s", prepared.Refusal.Reason)
	}
	silence, silenced := state.SilenceOver(i, step.Target, step.Subject())
	if silenced && silence.Incident == "" {
		return decide(api.Hold, "%s silenced %s until %s; `hermes-sre silence end` ends that",
			silence.By, silence.Scope(), human.Clock(silence.Until, state.Now))
	}
	if r.OnPlan && i.IsSetAside(step) {
		return decide(api.Hold, "%s", incident.OverruledReason)
	}
	if other := fixing(state, step); other != nil {
		return decide(api.Hold, "a fix on %s is being verified for %s", step.Subject(), other.ID)
	}
	r.Approver = approver
	if approver == "" && r.OnPlan {
		r.Approver = i.ApproverOf(step)
	}
	if approver == "" && r.OnPlan && !plan[0].Same(step) {
		return decide(api.Hold, "%s comes first", plan[0])
	}
	if r.Approver != "" {
		return decide(api.Run, "")
	}
	if earlier := relievedBefore(state, i, step); earlier != nil {
		return decide(api.Refuse, "it was tried for %s, and the fault has come back. Find its cause, or run `hermes-sre retry %s` to try once more",
			earlier.ID, i.ID)
	}
	if reason := p.needsApproval(i, step, r.OnPlan); reason != "" {
		return decide(api.Ask, "%s", reason)
	}
	if silenced {
		return decide(api.Ask, "%s", silence.AskBecause())
	}
	// Running the first few would leave the fault half fixed, and the host with no attempt left for any other.
	if count := instancesIn(plan, step); count > attemptsPerHost {
		return decide(api.Ask, "%d instances need it, and only %d fixes run unattended in an hour; one approval covers them all", count, attemptsPerHost)
	}
	if reason := overBudget(state, i, step); reason != "" {
		r.Locks = true
		return decide(api.Refuse, "%s, so unattended fixes are stopped. Find out why it keeps breaking, then run `hermes-sre retry %s`", reason, i.ID)
	}
	if cfg := p.Config(); slices.Contains(cfg.AnnounceFirst, string(step.Action)) && !p.NoticeIsOver(state, i, step) {
		if p.Announcer == nil {
			return decide(api.Ask, "it is in announce_first, and only the watchdog can announce it")
		}
		r.Announce = p.Announcer.Reaches(i)
		if !r.Announce {
			return decide(api.Ask, "it is in announce_first, and there is no channel to announce it on")
		}
		return decide(api.Ask, "it is in announce_first, and runs by itself %s after this notice is delivered", human.Duration(cfg.Announce.Duration()))
	}
	r.Approver = incident.ByPolicy
	return decide(api.Run, "")
}

func (p *Policy) needsApproval(i *incident.Incident, step incident.Step, onPlan bool) string {
	switch cfg := p.Config(); {
	case i.Overruled() && (!onPlan || step.AskBecause == ""):
		return incident.OverruledReason
	case !onPlan:
		return "it is not in the engine's plan, which blames " + i.Cause.Culprit
	case step.AskBecause != "":
		return step.AskBecause
	case i.Inquiry.Contests(step):
		return incident.DissentReason
	case i.Acked.By != "":
		return i.Acked.By + " has acknowledged the incident"
	case i.DeniedForGood() != nil:
		return fmt.Sprintf("%s was %s", i.DeniedForGood().Step, i.DeniedForGood().Detail)
	// After a mild step was turned down, the plan falls back on a harsher one. That must not run unasked.
	case slices.ContainsFunc(i.Fixes, turnedDown):
		return "an earlier step was denied or left unanswered"
	case i.Lesson.Objection(step) != "" && i.Retried.At.IsZero():
		return i.Lesson.Objection(step)
	case !cfg.AutoRemediate:
		return "auto_remediate is off"
	case slices.Contains(cfg.AskFirst, string(step.Action)):
		return "it is in ask_first"
	}
	return ""
}

// instancesIn counts the steps of a plan that act on instances of the same template as the step.
func instancesIn(plan []incident.Step, step incident.Step) (count int) {
	template := incident.TemplateOf(step.Target)
	for _, other := range plan {
		if template != "" && incident.TemplateOf(other.Target) == template {
			count++
		}
	}
	return count
}

func turnedDown(fix incident.Fix) bool {
	return !fix.OffPlan && !fix.Retried && (fix.Outcome == incident.Denied || fix.Outcome == incident.Expired)
}

// NoticeIsOver reports whether the notice of an announced step reached a person at least announce_seconds ago.
func (p *Policy) NoticeIsOver(state *ledger.State, i *incident.Incident, step incident.Step) bool {
	fix := i.Waiting()
	if fix == nil || !fix.Announced || !fix.Same(step) || p.Announcer == nil {
		return false
	}
	at, delivered := p.Announcer.Delivered(i, *fix)
	return delivered && state.Now.Sub(at) >= p.Config().Announce.Duration()
}

// fixing finds the incident that has a running fix on the very target of a step.
func fixing(state *ledger.State, step incident.Step) *incident.Incident {
	for _, i := range state.Active() {
		if slices.ContainsFunc(i.FixesWith(incident.Running), func(fix *incident.Fix) bool { return fix.Target == step.Target }) {
			return i
		}
	}
	return nil
}

// overBudget counts the attempts of the last hour that no retry has forgiven.
func overBudget(state *ledger.State, i *incident.Incident, step incident.Step) string {
	hostSince, targetSince := state.Now.Add(-ledger.RecentPast), state.Now.Add(-ledger.RecentPast)
	for _, each := range state.Incidents {
		if each.Retried.At.After(state.Now) {
			continue // the clock was set back, and a retry forgives nothing that came after it
		}
		if each.Retried.At.After(hostSince) {
			hostSince = each.Retried.At
		}
		if each.Retried.At.After(targetSince) && each.Root == i.Root {
			targetSince = each.Retried.At
		}
	}
	onHost, onTarget := 0, 0
	for _, each := range state.Incidents {
		for _, fix := range each.Fixes {
			if fix.BeganAt.After(hostSince) {
				onHost++
			}
			if fix.BeganAt.After(targetSince) && fix.Subject() == step.Subject() {
				onTarget++
			}
		}
	}
	switch {
	case onTarget >= attemptsPerTarget:
		return fmt.Sprintf("there were %d attempts at %s within an hour", attemptsPerTarget, step.Subject())
	case onHost >= attemptsPerHost:
		return fmt.Sprintf("there were %d attempts on this host within an hour", attemptsPerHost)
	case i.Locked:
		return "there were too many attempts within an hour"
	}
	return ""
}

// relievedBefore finds the recent incident in which a step that is taken only once has run, unless a retry has forgiven that.
func relievedBefore(state *ledger.State, i *incident.Incident, step incident.Step) *incident.Incident {
	for _, each := range state.Incidents {
		if step.Once && slices.ContainsFunc(each.Fixes, func(fix incident.Fix) bool {
			return fix.Once && fix.Subject() == step.Subject() && fix.BeganAt.After(i.Retried.At)
		}) {
			return each
		}
	}
	return nil
}
