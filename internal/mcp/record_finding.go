package mcp

import (
	"context"
	"fmt"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

func recordFinding() tool {
	var kinds []string
	for _, kind := range incident.EntryKinds() {
		kinds = append(kinds, string(kind))
	}
	return tool{
		name: "record_finding",
		description: "Record a cause, then confirm, reject or give_up. Confirmed, it replaces the engine's. " +
			"A plan: review, agree or dissent, brief.",
		effect: changesRecords,
		params: []param{
			incidentParam(), required(choice("kind", "The step", kinds...)), required(text("text", "One or two sentences")),
			text("evidence", "Ids from tool results, with commas between; a claim needs one"),
			text("culprit", "For cause"), text("remedy", "For cause: what prevents it"), toggle("agrees", "For cause: the engine is right"),
			text("source", "For outside: the URL, or the server and tool"),
			text("plan", "For agree, dissent and brief: the plan's id"),
			text("action", "For review, if not the engine's plan"), text("target", "With action"),
		},
		handler: typed(func(ctx context.Context, engine api.Engine, request api.FindingRequest) (result, error) {
			record, err := op.RecordFinding.Call(ctx, engine, request)
			if err != nil {
				return result{}, err
			}
			next := nextFor(record, nil)
			if request.Kind == incident.ConfirmEntry && !record.Ended() {
				next += " " + toApproveCause(record)
			}
			return result{text: render.Recorded(record), next: next, more: "Call get_incident with full.", noEvidence: true}, nil
		}),
	}
}

// nextInRound says how an unfinished round goes on, to whoever began it or finds it.
func nextInRound(record *incident.Incident) string {
	call := fmt.Sprintf("call record_finding with incident_id %q and", record.ID)
	switch v, r := record.Inquiry.Investigation, record.Inquiry.Review; {
	case v.Stage == incident.UnderWay && v.Cause.Text != "":
		return fmt.Sprintf("make a call that could refute the claimed cause, then %s the kind confirm or reject, citing it. "+
			"Or, with a person in this chat, call request_decision with the decision approve_cause.", call)
	case v.Stage == incident.UnderWay:
	case r.Stage == incident.UnderWay && r.Verdicts == 0:
		return fmt.Sprintf("weigh the plan, then %s the kind agree or dissent, with evidence and plan %q.", call, incident.PlanID(r.Steps))
	case r.Stage == incident.UnderWay:
		return fmt.Sprintf("once every reviewer has given a verdict, %s the kind brief, with plan %q.", call, incident.PlanID(r.Steps))
	}
	return fmt.Sprintf("go on with the investigation (get_incident lists what is recorded), then %s the kind cause, or give_up.", call)
}
