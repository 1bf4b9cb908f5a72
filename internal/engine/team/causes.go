package team

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// ApproveCause serves op.ApproveCause. A person's word confirms a claim as a second look would.
func (t *Team) ApproveCause(ctx context.Context, answer api.Answer) (*incident.Incident, error) {
	return t.ledger.Amend(ctx, answer.ID, func(state *ledger.State, i *incident.Incident) error {
		claimed := i.Claimed()
		if claimed == nil {
			return api.NotNow.Errorf("%s has no cause that waits for approval; `hermes-sre cause set %s` records your own", i.ID, i.ID)
		}
		if answer.Shown != claimed.Fingerprint() {
			return errCauseChanged(i)
		}
		if v := &i.Inquiry.Investigation; v.Cause.Text != "" && v.Stage == incident.UnderWay {
			v.Stage = incident.Confirmed
		}
		claimed.ApprovedBy = api.CallerOf(ctx).String()
		i.Confirm(state.Now, claimed.ApprovedBy, *claimed)
		return nil
	})
}

// RejectCause serves op.RejectCause.
func (t *Team) RejectCause(ctx context.Context, answer api.Answer) (*incident.Incident, error) {
	return t.ledger.Amend(ctx, answer.ID, func(state *ledger.State, i *incident.Incident) error {
		if i.Confirmed == nil {
			return api.NotNow.Errorf("%s has no confirmed cause, so the engine's own counts already", i.ID)
		}
		if answer.Shown != "" && answer.Shown != i.Confirmed.Fingerprint() {
			return errCauseChanged(i)
		}
		i.RejectCause(state.Now, api.CallerOf(ctx).String())
		closeRound(i)
		return nil
	})
}

// SetCause serves op.SetCause.
func (t *Team) SetCause(ctx context.Context, request api.CauseRequest) (*incident.Incident, error) {
	if fault := checkWords(request.Summary, request.Culprit, request.Remedy); fault != "" {
		return nil, api.BadRequest.Errorf("%s", fault)
	}
	by := api.CallerOf(ctx).String()
	found := incident.Cause{
		Kind: incident.FoundCause, Confidence: incident.Medium, Evidence: []incident.Evidence{}, FoundBy: by, ApprovedBy: by,
		Summary: redact.Clean(request.Summary, incident.MaxClaim), Culprit: redact.Clean(request.Culprit, incident.MaxCulprit),
		Remedy: redact.Clean(request.Remedy, incident.MaxClaim),
	}
	return t.ledger.Amend(ctx, request.ID, func(state *ledger.State, i *incident.Incident) error {
		i.Confirm(state.Now, by, found)
		closeRound(i)
		return nil
	})
}

// closeRound ends an investigation that a person's decision has overtaken. The rounds that it has used still count.
func closeRound(i *incident.Incident) {
	i.Inquiry.Investigation = incident.Investigation{Round: i.Inquiry.Investigation.Round}
}

func errCauseChanged(i *incident.Incident) error {
	return api.NotNow.Errorf("the cause of %s is no longer the one that was shown, so nothing was changed; see `hermes-sre history show %s`",
		i.ID, i.ID)
}

// checkWords says what is wrong with the words of an entry or a cause, or returns "".
func checkWords(text, culprit, remedy string) string {
	switch {
	case strings.TrimSpace(redact.Clean(text, incident.MaxClaim)) == "" || utf8.RuneCountInString(text) > incident.MaxClaim:
		return fmt.Sprintf("the text must have 1 to %d characters", incident.MaxClaim)
	case utf8.RuneCountInString(culprit) > incident.MaxCulprit:
		return fmt.Sprintf("the culprit may have %d characters; give only its name", incident.MaxCulprit)
	case utf8.RuneCountInString(remedy) > incident.MaxClaim:
		return fmt.Sprintf("the remedy may have %d characters; shorten it", incident.MaxClaim)
	}
	return ""
}
