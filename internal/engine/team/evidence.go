package team

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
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

const (
	// receiptsKept covers the whole budget of two teams at once. A result that an entry cites is copied to its incident.
	receiptsKept = 2 * incident.CallBudget
	// roomForResults is for the newest results, which are kept whole until an entry's words show which lines matter.
	roomForResults = 256 << 10 // bytes
	mostCited      = 8
	outsidePrefix  = "out-"
)

// receipt is a tool result that can be cited.
type receipt struct {
	incident.Evidence
	At time.Time `json:"at"`
	// Shortened means that only the start of the result is left.
	Shortened bool `json:"shortened,omitempty"`
}

// RecordToolCall serves op.RecordToolCall.
func (t *Team) RecordToolCall(ctx context.Context, call api.ToolCall) (api.Receipt, error) {
	// Taking the lock creates files, which a healthy host must not get.
	if before, err := t.ledger.Read(ctx); err != nil || !t.wantsEvidence(ctx, before) {
		return api.Receipt{}, err
	}
	var answer api.Receipt
	_, err := t.ledger.Transact(ctx, func(state *ledger.State) error {
		for _, i := range state.Active() {
			if i.Inquiry.RoundOpen(state.Now) && isAbout(call, i) {
				i.Inquiry.Calls++
				if i.Inquiry.Calls >= incident.CallBudget {
					runOutOfCalls(i, state.Now)
					answer.Spent = append(answer.Spent, i.ID)
				}
			}
		}
		if call.Result == "" {
			return nil
		}
		// An id that could be guessed could be cited by a model that never saw the result.
		answer.EvidenceID = "ev-" + strings.ToLower(rand.Text()[:8])
		issued := receipt{At: state.Now.UTC(), Evidence: incident.Evidence{
			ID: answer.EvidenceID, Source: redact.Clean(call.Tool+" "+call.Arguments, 160),
			Text: redact.CleanLines(call.Result, api.LongestResult),
		}}
		return t.store.SaveFact(ctx, history.Receipts, bounded(append(t.receipts(ctx), issued)))
	})
	if err != nil {
		return api.Receipt{}, err
	}
	return answer, nil
}

// bounded drops the oldest receipts, and shortens those that there is no room for.
func bounded(receipts []receipt) []receipt {
	receipts, room := receipts[max(len(receipts)-receiptsKept, 0):], roomForResults
	for n, each := range slices.Backward(receipts) {
		room -= len(each.Text)
		if room < 0 {
			receipts[n].Text, receipts[n].Shortened = redact.Cut(each.Text, longestExcerpt), true
		}
	}
	return receipts
}

// wantsEvidence reports whether an incident is going on or has just ended, or agents are at work on an older one.
func (t *Team) wantsEvidence(ctx context.Context, state *ledger.State) bool {
	if len(state.Incidents) > 0 {
		return true
	}
	var lastEntry time.Time
	return t.store.LoadFact(ctx, history.LateInquiry, &lastEntry) == nil && state.Now.Sub(lastEntry).Abs() < incident.RoundLife
}

func isAbout(call api.ToolCall, i *incident.Incident) bool {
	number, ok := incident.ParseID(call.IncidentID)
	return !ok || incident.FormatID(number) == i.ID
}

// receipts returns none if they cannot be read, so that no id can then be cited.
func (t *Team) receipts(ctx context.Context) (receipts []receipt) {
	_ = t.store.LoadFact(ctx, history.Receipts, &receipts)
	return receipts
}

// splitIDs keeps the order, since a model cites first what matters most.
func splitIDs(text string) []string {
	ids := strings.FieldsFunc(strings.ToLower(text), func(char rune) bool { return strings.ContainsRune(",; \t\n[]()\"'", char) })
	seen := map[string]bool{}
	return slices.DeleteFunc(ids, func(id string) bool {
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
}

// cite copies the evidence behind each of an entry's ids to the incident, and refuses an id that has none.
func cite(i *incident.Incident, entry incident.Entry, receipts []receipt) error {
	known := slices.Concat(i.Inquiry.Evidence, i.Cause.Evidence)
	for _, each := range receipts {
		if each.At.Before(i.OpenedAt) || !slices.Contains(entry.Cites, each.ID) {
			continue
		}
		each.Text = excerpt(each.Text, entry.Text+" "+entry.Culprit)
		known = append(known, each.Evidence)
		// A cause chooses the lines anew, since an earlier entry may have cited the result for something else.
		at := slices.IndexFunc(i.Inquiry.Evidence, func(e incident.Evidence) bool { return e.ID == each.ID })
		if at >= 0 && entry.Kind == incident.CauseEntry && !each.Shortened {
			i.Inquiry.Evidence[at] = each.Evidence
		}
	}
	for _, id := range entry.Cites {
		at := slices.IndexFunc(known, func(e incident.Evidence) bool { return e.ID == id })
		if at < 0 {
			return api.BadRequest.Errorf("%q is not evidence for %s: no tool result has carried that id since the incident opened, or it is too old. "+
				"Make the call that shows what you claim, and cite the id in its result", redact.Clean(id, 40), i.ID)
		}
		keepEvidence(&i.Inquiry, known[at])
	}
	return nil
}

func keepEvidence(q *incident.Inquiry, evidence incident.Evidence) {
	if !slices.ContainsFunc(q.Evidence, func(e incident.Evidence) bool { return e.ID == evidence.ID }) {
		q.Evidence = append(q.Evidence, evidence)
	}
}

// outsideEvidence is what a model says that it read elsewhere. The same words get the same id.
func outsideEvidence(source, text string) incident.Evidence {
	digest := sha256.Sum256([]byte(source + "\n" + text))
	return incident.Evidence{
		ID:     fmt.Sprintf("%s%x", outsidePrefix, digest[:4]),
		Source: "outside, unchecked: " + redact.Clean(source, 200),
		Text:   redact.Clean(text, longestExcerpt),
	}
}

func isOwnEvidence(id string) bool { return !strings.HasPrefix(id, outsidePrefix) }

// looksAgain reports whether a verdict rests on a result from after the claim that it judges.
func looksAgain(verdict, claim incident.Entry, receipts []receipt) bool {
	return slices.ContainsFunc(receipts, func(r receipt) bool {
		return slices.Contains(verdict.Cites, r.ID) && !slices.Contains(claim.Cites, r.ID) && !r.At.Before(claim.At)
	})
}
