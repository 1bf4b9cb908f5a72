package engine

import (
	"context"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
)

// prepare is remediate.Prepare, which also refuses a step that a person has denied for the incident's cause.
func (f *fixer) prepare(ctx context.Context, i *incident.Incident, step incident.Step) remediate.Prepared {
	prepared := remediate.Prepare(ctx, f.fixEnv(), step)
	if refusal := f.denial(ctx, i, prepared.Step); refusal != nil {
		prepared.Refusal = refusal
	}
	return prepared
}

// denial returns nil for a step that is not denied.
func (f *fixer) denial(ctx context.Context, i *incident.Incident, step incident.Step) *remediate.Refusal {
	denials, err := f.ledger.Denials(ctx, api.Nothing{})
	if err != nil {
		return &remediate.Refusal{Reason: "the history cannot be read, so it is not known whether the fix was denied"}
	}
	if denial, ok := ledger.FindDenial(denials, i.Cause, step); ok {
		return &remediate.Refusal{Reason: "it was " + denial.Detail()}
	}
	return nil
}

// withoutDenied returns a copy of the steps that lacks those that were denied in the incident.
func withoutDenied(i *incident.Incident, steps []incident.Step) []incident.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step incident.Step) bool {
		earlier := i.Earlier(step)
		return earlier != nil && earlier.Outcome == incident.Denied
	})
}
