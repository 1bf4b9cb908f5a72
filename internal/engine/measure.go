package engine

import (
	"slices"
	"time"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/verify"
	"hermes-sre/internal/software/all"
)

// assessment is what a round found out about one incident.
type assessment struct {
	result  verify.Result
	reading string
	// diagnosed is set when the round explained the incident afresh. Only then is there a plan to act on.
	diagnosed bool
	plan      []incident.Step
	cause     incident.Cause
	seenAt    time.Time
	// leader is the incident whose fault explains this one's symptoms, and which therefore has the plan.
	leader string
	// doubted is set when the proof is complete, and a new symptom must be diagnosed before it counts.
	doubted bool
}

// measure rechecks an incident's symptoms in the latest poll. Only that can resolve it, or show that its fix has not helped.
func (f *fixer) measure(state *ledger.State, i *incident.Incident, s *snapshot, hovering bool) *assessment {
	i.ExpireRequest(state.Now)
	f.expireNotice(state, i)
	expireAlert(state, i)
	f.noticeInterruption(state, i)
	f.noteVictims(state, i)
	if !s.isCurrentFor(i) || slices.ContainsFunc(i.Fixes, incident.Fix.InFlight) {
		return &assessment{result: verify.Unmeasured, reading: "a fix is being applied"}
	}
	cfg := f.config()
	result, reading := verify.Measure(i, s.Poll, all.Actions())
	if result == verify.Gone && isDropped(i, s, cfg) {
		result = verify.Unmeasured
		keepDropped(i, reading, state.Now)
	}
	followTitle(i, s, state.Now)
	switch result {
	case verify.Absent:
		if !verify.Spans(i, s.Poll, cfg.Verify.Duration()) {
			break
		}
		if i.Proof.HeldSeconds >= cfg.Verify.Duration().Seconds() && inDoubt(state, i, s) {
			return &assessment{result: result, reading: "a new symptom may come from the fix", doubted: true}
		}
		if !hovering {
			i.Resolve(state.Now, cfg.Verify.Duration())
		}
	case verify.Gone:
		i.Close(state.Now, "hermes-sre", reading)
	case verify.Present, verify.Unmeasured:
		if running := i.FixesWith(incident.Running); len(running) > 0 && s.sinceEndOf(running[len(running)-1]) >= cfg.Settle.Duration() {
			for _, fix := range running {
				giveUpOn(state, i, fix, s, result, reading)
			}
		}
	}
	return &assessment{result: result, reading: reading}
}

// sinceEndOf is the time since a fix's action ended. It goes by the uptime, so that setting the clock does not change it.
func (s *snapshot) sinceEndOf(fix *incident.Fix) time.Duration {
	uptime, ended := s.At.Sub(s.Identity.BootedAt), time.Duration(fix.EndedUptime*float64(time.Second))
	switch {
	case ended == 0:
		return s.At.Sub(fix.EndedAt).Abs()
	case uptime < ended-time.Minute: // the host has booted since
		return uptime
	}
	return uptime - ended
}

// giveUpOn concludes a fix whose symptoms have outlasted settle_seconds.
func giveUpOn(state *ledger.State, i *incident.Incident, fix *incident.Fix, s *snapshot, result verify.Result, reading string) {
	outcome, other := incident.Failed, explainedElsewhere(state, i, s)
	switch {
	case fix.Interrupted:
		// The symptoms have now been seen to stay, so the step may be taken again.
		outcome, fix.Retried = incident.UnknownOutcome, true
	case result == verify.Unmeasured:
		outcome = incident.UnknownOutcome
	case other != nil:
		outcome, reading = incident.UnknownOutcome, reading+", which the fault of "+other.ID+" explains"
	case onlyJoinedTroublesStay(i, s):
		outcome, reading = incident.UnknownOutcome, reading+", which the fix was not meant for"
	// A runbook is meant to cure the fault by itself, and the rest of the plan is what to try next.
	case len(untried(i)) > 0 && fix.Action != incident.RunRunbook:
		outcome, reading = incident.UnknownOutcome, reading+", and the rest of the plan has not run"
	}
	i.Conclude(state.Now, fix, outcome, reading)
	if result == verify.Unmeasured && !fix.Interrupted {
		i.Escalate(state.Now, fix.String()+" was applied, and nothing shows that it worked: "+reading+".")
	}
}

// onlyJoinedTroublesStay reports whether the outage is over, and all that is left is a trouble of a server on its way.
func onlyJoinedTroublesStay(i *incident.Incident, s *snapshot) bool {
	left := stillShowing(i, s)
	return len(left) > 0 && len(i.SubjectsOf(incident.ServerTrouble)) < len(i.Symptoms) && !slices.ContainsFunc(left, func(symptom incident.Symptom) bool {
		return symptom.Kind != incident.ServerTrouble || diagnose.RootOf(detect.OwnerOf(symptom.Subject)) == i.Root
	})
}

// untried lists the steps of the recorded plan that have not been taken or turned down.
func untried(i *incident.Incident) []incident.Step {
	return slices.DeleteFunc(slices.Clone(i.Plan), func(step incident.Step) bool { return i.Earlier(step) != nil })
}

// noticeInterruption finds an action whose process died: its intent is on record, and its claim is free.
func (f *fixer) noticeInterruption(state *ledger.State, i *incident.Incident) {
	for _, fix := range i.FixesWith(incident.Running) {
		if !fix.InFlight() {
			continue
		}
		if release, err := f.claim(fix.Step); err == nil {
			release()
			fix.Interrupted = true
			f.finish(state, i, fix.Step, "hermes-sre was interrupted, so the step may not have been carried out", true)
		}
	}
}

// expireNotice turns a notice that has reached nobody into a request for approval. Only the watchdog knows what was delivered.
func (f *fixer) expireNotice(state *ledger.State, i *incident.Incident) {
	fix := i.Waiting()
	if f.policy.Announcer == nil || fix == nil || !fix.Announced || state.Now.Sub(fix.At) < f.config().Settle.Duration() {
		return
	}
	if _, delivered := f.policy.Announcer.Delivered(i, *fix); !delivered {
		i.AskInstead(state.Now, "its notice could not be delivered")
	}
}
