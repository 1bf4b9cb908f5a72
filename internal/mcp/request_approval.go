package mcp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// question is put to the person by the client itself, past the model. Their reply comes with a second call.
type question struct {
	message string
	// state is the signed fingerprint of the fix that the message shows.
	state string
}

const questionID = "approval"

func (q *question) toolResult() *mcp.CallToolResult {
	// Hermes accepts with no content, so the form has no fields.
	form := mcp.ToolInputSchema{Type: "object", Properties: map[string]any{}}
	return server.NewInputRequestBuilder(q.state).Elicit(questionID, mcp.ElicitationParams{Message: q.message, RequestedSchema: form}).ToolResult()
}

func requestApproval(decide api.Engine) tool {
	type args struct {
		IncidentID string `json:"incident_id"`
	}
	signer := newStateSigner()
	return tool{
		name: "request_approval",
		description: "Show the person in this chat an incident's waiting fix, and run it if they confirm. " +
			"Use it when they ask to approve, and never in a scheduled run.",
		effect: asksPerson,
		params: []param{incidentParam()},
		handler: typed(func(ctx context.Context, _ api.Engine, args args) (result, error) {
			ctx = inChat(ctx)
			request := api.CallerOf(ctx).Account + " " + args.IncidentID
			shown, action := signer.answerTo(ctx, request)
			if action == mcp.ElicitationResponseActionAccept {
				approved, err := op.Approve.Call(ctx, decide, api.Answer{ID: args.IncidentID, Shown: shown})
				if err != nil {
					return result{}, err
				}
				return fixResult(api.FixRequest{}, approved), nil
			}
			record, err := op.Question.Call(ctx, decide, api.IncidentRef{ID: args.IncidentID})
			switch {
			case err != nil:
				return result{}, err
			case action == mcp.ElicitationResponseActionDecline && record.Waiting().Announced:
				// To go on waiting would be to run it.
				denied, err := op.Deny.Call(ctx, decide, api.Answer{ID: record.UID, Shown: shown})
				if err != nil {
					return result{}, err
				}
				return result{text: render.Incident(denied), next: "tell the person that the fix was called off."}, nil
			case action != "" || !canElicit(ctx):
				why, advice := noAnswer(action)
				text := fmt.Sprintf("Nothing was changed on %s: %s. %s still waits for approval.", record.Host, why, record.Waiting().Step)
				next := fmt.Sprintf("%s`hermes-sre approve %s` on the host.", advice, record.ID)
				return result{text: redact.Clean(text, longestText) + "\n", next: next}, nil
			}
			state := signer.sign(request, record.Waiting().Fingerprint(), time.Now().Add(questionTTL))
			return result{question: &question{message: questionText(record), state: state}}, nil
		}),
	}
}

// inChat names the caller as the person in the chat.
func inChat(ctx context.Context) context.Context {
	return api.WithCaller(ctx, api.Caller{Account: api.CallerOf(ctx).Account, Via: "chat"})
}

// noAnswer says why nothing was decided, and gives advice that ends before a command. With no action, nobody could be asked.
func noAnswer(action mcp.ElicitationResponseAction) (why, advice string) {
	if action == "" {
		return "this client cannot put a question to a person", "tell the person to run "
	}
	// Hermes also declines when it could not ask, so this is not recorded as a person's no.
	return "the request was declined, or got no answer",
		"do not ask again unless they do. If they saw no prompt, Hermes could not show one: in a chat, /restart fixes that. Or they can run "
}

// questionText puts the steps first, since some chats show only 200 characters.
func questionText(record *incident.Incident) string {
	fix := record.Waiting()
	steps := []string{fix.String()}
	for _, step := range fix.Then {
		steps = append(steps, step.String())
	}
	lines := []string{fmt.Sprintf("%s on %s, %s: %s", record.ID, record.Host, human.Count(len(steps), "step"), strings.Join(steps, ", then "))}
	if fix.OffPlan {
		lines = append(lines, "This is not the engine's own plan.")
	}
	lines = append(lines, "Effect: "+fix.Detail, "Fault: "+record.Title, "Cause: "+render.CauseLine(record))
	return questionOf(append(lines, render.Review(record)...))
}

// questionOf keeps each line one line, and inside the code block that Hermes puts around a question.
func questionOf(lines []string) string {
	for n, line := range lines {
		lines[n] = strings.ReplaceAll(redact.Clean(line, 1000), "`", "'")
	}
	return strings.Join(lines, "\n")
}

// reply is the client's word on what the person answered. It travels beside the arguments, where no model can write.
type reply struct {
	action mcp.ElicitationResponseAction
	state  string
}

type replyKey struct{}

func withReply(ctx context.Context, request mcp.CallToolRequest) context.Context {
	answer := server.ElicitationResponse(request.Params.InputResponses, questionID)
	if answer == nil {
		return ctx
	}
	return context.WithValue(ctx, replyKey{}, reply{answer.Action, request.Params.RequestState})
}

func replyOf(ctx context.Context) reply {
	given, _ := ctx.Value(replyKey{}).(reply)
	return given
}
