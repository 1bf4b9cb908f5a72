package team

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

const entriesKept = incident.CallBudget

// move is one entry on its way into an incident. A refusal leaves the incident unsaved.
type move struct {
	incident.Entry
	i        *incident.Incident
	q        *incident.Inquiry
	receipts []receipt
	// named is the step to review, if the request names one.
	named *incident.Step
}

// RecordFinding serves op.RecordFinding.
func (t *Team) RecordFinding(ctx context.Context, request api.FindingRequest) (*incident.Incident, error) {
	entry, err := entryOf(request)
	if err != nil {
		return nil, err
	}
	m := move{Entry: entry}
	step, err := t.resolve(ctx, incident.Step{Action: request.Action, Target: request.Target})
	if err != nil {
		return nil, err
	}
	if step.Action != "" && entry.Kind == incident.ReviewEntry {
		m.named = &step
	}
	return t.ledger.Amend(ctx, request.IncidentID, func(state *ledger.State, i *incident.Incident) error {
		m.i, m.q, m.receipts, m.At, m.By = i, &i.Inquiry, t.receipts(ctx), state.Now.UTC(), api.CallerOf(ctx).String()
		if m.Kind == incident.OutsideEntry {
			outside := outsideEvidence(request.Source, m.Text)
			keepEvidence(m.q, outside)
			m.Cites = []string{outside.ID}
		}
		if err := m.record(); err != nil || !i.Ended() {
			return err
		}
		return t.store.SaveFact(ctx, history.LateInquiry, m.At)
	})
}

func entryOf(request api.FindingRequest) (incident.Entry, error) {
	entry := incident.Entry{Kind: request.Kind, Text: redact.Clean(request.Text, incident.MaxClaim), Cites: splitIDs(request.Evidence)}
	if isVerdictOnPlan(entry.Kind) || entry.Kind == incident.BriefEntry {
		entry.Plan = redact.Clean(request.Plan, 40)
	}
	if entry.Kind == incident.CauseEntry {
		entry.Culprit, entry.Remedy = redact.Clean(request.Culprit, incident.MaxCulprit), redact.Clean(request.Remedy, incident.MaxClaim)
		entry.Agrees = request.Agrees
	}
	fault := checkWords(request.Text, request.Culprit, request.Remedy)
	switch {
	case fault != "":
	case entry.Kind != incident.CauseEntry && (request.Culprit+request.Remedy != "" || request.Agrees):
		fault = "culprit, remedy and agrees go with the kind cause"
	case !slices.Contains(incident.EntryKinds(), entry.Kind):
		fault = "the kind must be one of " + strings.Trim(fmt.Sprint(incident.EntryKinds()), "[]")
	case len(entry.Cites) > mostCited:
		fault = fmt.Sprintf("an entry may cite %d ids; keep those that decide it", mostCited)
	case entry.Kind.IsClaim() && len(entry.Cites) == 0:
		fault = "a claim needs evidence; give the ids of the tool results that show it. " +
			"If results carry none, since the incident ended long ago, record the kind open first"
	case entry.Kind == incident.CauseEntry && !slices.ContainsFunc(entry.Cites, isOwnEvidence):
		fault = "a cause cannot rest on outside evidence alone; also cite a result from this host"
	case entry.Kind == incident.OutsideEntry && strings.TrimSpace(request.Source) == "":
		fault = "outside evidence needs a source: the address of the page, or the server and the tool"
	default:
		return entry, nil
	}
	return entry, api.BadRequest.Errorf("%s", fault)
}

func isVerdictOnPlan(kind incident.EntryKind) bool {
	return kind == incident.AgreeEntry || kind == incident.DissentEntry
}

func (m *move) record() error {
	if m.Kind == incident.ReviewEntry {
		m.Plan = incident.PlanID(m.stepsToReview())
	}
	if m.isRepeat() {
		// The repeat still shows that the agent is at work, which keeps the round open.
		m.q.Entries[len(m.q.Entries)-1].At = m.At
		return nil
	}
	if m.q.Calls >= incident.CallBudget {
		return api.Forbidden.Errorf("the %d tool calls for %s are spent. %s", incident.CallBudget, m.i.ID, m.onlyAPerson())
	}
	if err := cite(m.i, m.Entry, m.receipts); err != nil {
		return err
	}
	m.q.Entries = append(m.q.Entries, m.Entry)
	take := m.investigate
	if m.Plan != "" || isVerdictOnPlan(m.Kind) || m.Kind == incident.BriefEntry || (m.isReviewing() && isRemark(m.Kind)) {
		take = m.review
	}
	round, err := take()
	m.q.Entries[len(m.q.Entries)-1].Round = round
	dropOldest(m.q)
	return err
}

// isReviewing is false once the incident has ended, since there is then no plan left to review.
func (m *move) isReviewing() bool { return m.q.Review.Stage == incident.UnderWay && !m.i.Ended() }

// isRemark reports whether an entry of this kind decides nothing, and so fits any round.
func isRemark(kind incident.EntryKind) bool {
	return kind == incident.ObservationEntry || kind == incident.RuledOutEntry || kind == incident.OutsideEntry
}

// isRepeat spots a call that a client sent again because it lost the answer.
func (m *move) isRepeat() bool {
	if len(m.q.Entries) == 0 || (!m.q.Unfinished() && (m.Kind == incident.OpenEntry || m.Kind == incident.ReviewEntry)) {
		return false
	}
	last := m.q.Entries[len(m.q.Entries)-1]
	return last.Kind == m.Kind && last.Text == m.Text && last.Plan == m.Plan && slices.Equal(last.Cites, m.Cites) &&
		last.Culprit == m.Culprit && last.Remedy == m.Remedy && last.Agrees == m.Agrees
}

// dropOldest bounds a record that retries have let grow.
func dropOldest(q *incident.Inquiry) {
	q.Entries = q.Entries[max(len(q.Entries)-entriesKept, 0):]
	q.Evidence = slices.DeleteFunc(q.Evidence, func(e incident.Evidence) bool {
		return !slices.ContainsFunc(q.Entries, func(entry incident.Entry) bool { return slices.Contains(entry.Cites, e.ID) })
	})
}

func (m *move) onlyAPerson() string {
	return fmt.Sprintf("Only a person can allow more, with `hermes-sre retry %s`", m.i.ID)
}

// investigate takes an entry of an investigation, and says which round it is part of.
func (m *move) investigate() (round int, err error) {
	v := &m.q.Investigation
	switch {
	case v.Stage == incident.Blocked:
		return 0, api.Forbidden.Errorf("the investigation of %s is blocked: %s. %s", m.i.ID, v.Why, m.onlyAPerson())
	case m.isReviewing():
		return 0, api.BadRequest.Errorf("a review of %s is under way; end it with a verdict and a brief first", incident.PlanID(m.q.Review.Steps))
	case v.Stage == incident.UnderWay:
	case m.Kind != incident.OpenEntry && m.Kind != incident.CauseEntry:
		return 0, api.BadRequest.Errorf("%s has no open round; begin one with the kind open, cause or review", m.i.ID)
	case v.Round >= incident.MostRounds:
		return 0, api.Forbidden.Errorf("%s has had its %d rounds of investigation. %s", m.i.ID, incident.MostRounds, m.onlyAPerson())
	default:
		*v = incident.Investigation{Stage: incident.UnderWay, Round: v.Round + 1}
		m.i.Record(m.At, "investigating", m.By, m.Text)
	}
	round = v.Round
	switch m.Kind {
	case incident.CauseEntry:
		if v.Cause.Text != "" {
			return 0, api.BadRequest.Errorf("round %d has a cause already; confirm or reject that one first", round)
		}
		v.Cause = m.Entry
		v.Cause.Round = round
	case incident.ConfirmEntry, incident.RejectEntry:
		err = m.judgeCause()
	case incident.GiveUpEntry:
		block(m.i, m.At, "the agents gave up ("+redact.Clean(strings.TrimSuffix(m.Text, "."), 200)+")")
	}
	return round, err
}

func (m *move) judgeCause() error {
	v := &m.q.Investigation
	switch {
	case v.Cause.Text == "":
		return api.BadRequest.Errorf("round %d has no cause to judge; record one with the kind cause first", v.Round)
	case m.Kind == incident.RejectEntry:
		m.i.Record(m.At, "claim_rejected", m.By, v.Cause.Text+" Against it: "+m.Text)
		v.Cause = (incident.Entry{})
		if v.Round >= incident.MostRounds {
			block(m.i, m.At, fmt.Sprintf("%d rounds found no cause that held", incident.MostRounds))
		} else {
			v.Round++
		}
	case !looksAgain(m.Entry, v.Cause, m.receipts):
		return api.BadRequest.Errorf("a confirmation needs a result from after the cause was recorded; " +
			"make a call that could refute the cause, and cite its id")
	case m.i.Confirmed != nil && m.i.Confirmed.Trusted():
		return api.Forbidden.Errorf("%s has approved a cause for %s, so only a person can replace it, with `hermes-sre cause approve %s`",
			m.i.Confirmed.ApprovedBy, m.i.ID, m.i.ID)
	default:
		m.i.Confirm(m.At, m.By, *m.i.Claimed())
		v.Stage = incident.Confirmed
	}
	return nil
}

func block(i *incident.Incident, now time.Time, why string) {
	i.Inquiry.Investigation.Stage, i.Inquiry.Investigation.Why = incident.Blocked, why
	i.Record(now, "blocked", "", why)
	handOver(i, now, Conclusion(i.Inquiry))
}

// handOver escalates the incident, unless a fix is being verified. That ends in a recovery or an escalation anyway.
func handOver(i *incident.Incident, now time.Time, why string) {
	if len(i.FixesWith(incident.Running)) == 0 {
		i.Escalate(now, why)
	}
}

func runOutOfCalls(i *incident.Incident, now time.Time) {
	why := fmt.Sprintf("its %d tool calls are spent", incident.CallBudget)
	if i.Inquiry.Investigation.Stage == incident.UnderWay {
		block(i, now, why)
		return
	}
	i.Inquiry.Review.Stage = incident.Disputed
	contest(i, now, "", "the review did not finish: "+why)
}

// Conclusion is what a person is told of an investigation that is blocked, or "".
func Conclusion(q incident.Inquiry) string {
	if q.Investigation.Stage != incident.Blocked {
		return ""
	}
	text := "The investigation is blocked: " + q.Investigation.Why + ". A person must look."
	if ruledOut := q.Texts(incident.RuledOutEntry, incident.RejectEntry); len(ruledOut) > 0 {
		text += " Ruled out: " + redact.Clean(strings.Join(ruledOut, "; "), 600) + "."
	}
	return text
}

// OpenRound says why an agent may not ask for a fix now, or returns "". It never holds the watchdog or an approval.
func OpenRound(i *incident.Incident, now time.Time) string {
	switch q := i.Inquiry; {
	case !q.RoundOpen(now):
		return ""
	case q.Review.Stage == incident.UnderWay:
		return fmt.Sprintf("round %d of a review is open", q.Review.Round)
	default:
		return fmt.Sprintf("round %d of an investigation is open", q.Investigation.Round)
	}
}
