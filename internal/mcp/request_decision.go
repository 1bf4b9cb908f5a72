package mcp

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// usualSilence is in minutes.
const usualSilence = 60

func requestDecision(decide api.Engine) tool {
	type args struct {
		IncidentID string `json:"incident_id"`
		Decision   string `json:"decision"`
		Minutes    int    `json:"minutes"`
	}
	var names []string
	for _, each := range decisions {
		names = append(names, each.name)
	}
	signer := newStateSigner()
	return tool{
		name:        "request_decision",
		description: "Ask the person in this chat to confirm a decision.",
		effect:      asksPerson,
		params: []param{
			incidentParam(), required(choice("decision", "What to ask", names...)),
			number("minutes", "For silence", usualSilence, int(incident.LongestIncidentSilence.Minutes())),
		},
		handler: typed(func(ctx context.Context, _ api.Engine, args args) (result, error) {
			ctx = inChat(ctx)
			record, err := op.Decidable.Call(ctx, decide, api.IncidentRef{ID: args.IncidentID})
			if err != nil {
				return result{}, err
			}
			chosen := decisions[slices.Index(names, args.Decision)]
			p, err := chosen.propose(record, time.Duration(args.Minutes)*time.Minute)
			if err != nil {
				return result{}, err
			}
			request := fmt.Sprint(api.CallerOf(ctx).Account, " ", record.UID, " ", args.Decision, " ", args.Minutes)
			shown, action := signer.answerTo(ctx, request)
			switch {
			case action == mcp.ElicitationResponseActionAccept:
				return p.carryOut(ctx, decide, api.Answer{ID: record.UID, Shown: shown})
			case action != "" || !canElicit(ctx):
				why, advice := noAnswer(action)
				text := redact.Clean(fmt.Sprintf("Nothing was changed on %s: %s.", record.Host, why), longestText) + "\n"
				return result{text: text, next: fmt.Sprintf("%s`hermes-sre %s` on the host.", advice, p.command), noEvidence: true}, nil
			}
			return result{question: &question{message: questionOf(p.lines), state: signer.sign(request, p.shown, time.Now().Add(questionTTL))}}, nil
		}),
	}
}
