package mcp

import (
	"context"
	"fmt"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// decisions lists what request_decision can put to a person. Only a silence has a length.
var decisions = []struct {
	name    string
	propose func(record *incident.Incident, length time.Duration) (proposal, error)
}{
	{"acknowledge", proposeAck}, {"deny", proposeDenial}, {"deny_always", proposeLastingDenial}, {"silence", proposeSilence},
	{"approve_cause", proposeCause}, {"reject_cause", proposeRejection},
}

// proposal is one decision about one incident, as it is put to a person.
type proposal struct {
	// lines lead with what is decided, since some chats show only 200 characters.
	lines []string
	// shown is the fingerprint of the fix or the cause in the lines. If that has changed by the answer, the engine refuses.
	shown string
	// command does the same in a shell.
	command  string
	carryOut func(ctx context.Context, decide api.Engine, answer api.Answer) (result, error)
}

func asking(record *incident.Incident, format string, args ...any) string {
	return fmt.Sprintf("%s on %s: ", record.ID, record.Host) + fmt.Sprintf(format, args...)
}

// decided is no evidence, since it only repeats what was asked for.
func decided(text, next string) result {
	return result{text: text, next: next, more: "Call get_incident with full.", noEvidence: true}
}

func stillOpen(record *incident.Incident) error {
	if record.Ended() {
		return api.NotNow.Errorf("%s is %s already, so there is nothing to decide", record.ID, record.Status)
	}
	return nil
}

func proposeAck(record *incident.Incident, _ time.Duration) (proposal, error) {
	return proposal{
		lines:   []string{asking(record, "acknowledge it? You take it over: no reminders, and no unattended fixes."), "Fault: " + record.Title},
		command: "ack " + record.ID,
		carryOut: func(ctx context.Context, decide api.Engine, answer api.Answer) (result, error) {
			acked, err := op.Ack.Call(ctx, decide, api.IncidentRef{ID: answer.ID})
			if err != nil {
				return result{}, err
			}
			return decided(render.Decided(acked), "tell the person that the incident is theirs, and that a fix now needs their approval."), nil
		},
	}, stillOpen(record)
}

func proposeDenial(record *incident.Incident, _ time.Duration) (proposal, error) {
	fix := record.Waiting()
	if fix == nil {
		return proposal{}, api.NotNow.Errorf("%s has no fix waiting for approval, so there is none to deny", record.ID)
	}
	return proposal{
		lines: []string{asking(record, "deny %s? It is not offered again in this incident.", fix.Step), "Fault: " + record.Title},
		shown: fix.Fingerprint(), command: "deny " + record.ID,
		carryOut: func(ctx context.Context, decide api.Engine, answer api.Answer) (result, error) {
			denied, err := op.Deny.Call(ctx, decide, answer)
			if err != nil {
				return result{}, err
			}
			return decided(render.Decided(denied), "tell the person that the fix is denied, and that the fault is still there."), nil
		},
	}, nil
}

func proposeLastingDenial(record *incident.Incident, _ time.Duration) (proposal, error) {
	fix := record.Deniable()
	if fix == nil {
		return proposal{}, api.NotNow.Errorf("%s has no fix to deny: none was planned, requested or run", record.ID)
	}
	return proposal{
		lines: []string{
			asking(record, "always deny %s when the cause is %q in %s?", fix.Step, record.Cause.Kind, record.Cause.Culprit),
			"It is then neither offered nor run, until root lifts the denial.",
		},
		shown: fix.Fingerprint(), command: "deny " + record.ID + " --always",
		carryOut: func(ctx context.Context, decide api.Engine, answer api.Answer) (result, error) {
			denial, err := op.DenyAlways.Call(ctx, decide, answer)
			return decided(render.Denied(record.Host, denial), "tell the person what is denied, and how it is lifted."), err
		},
	}, nil
}

func proposeSilence(record *incident.Incident, length time.Duration) (proposal, error) {
	return proposal{
		lines: []string{
			asking(record, "silence it for %s? No pages and no unattended fixes, unless it gets worse. Every channel is told.",
				human.Duration(length)),
			"Fault: " + record.Title,
		},
		command: fmt.Sprintf("silence %s --for %.0fm", record.ID, length.Minutes()),
		carryOut: func(ctx context.Context, decide api.Engine, answer api.Answer) (result, error) {
			silence, err := op.SilenceIncident.Call(ctx, decide, api.IncidentSilenceRequest{ID: answer.ID, Seconds: length.Seconds()})
			text := fmt.Sprintf("%s on %s is silenced until %s. Other incidents still page.\n", record.ID, record.Host, human.Stamp(silence.Until))
			return decided(text, "tell the person when the silence ends."), err
		},
	}, stillOpen(record)
}

func proposeCause(record *incident.Incident, _ time.Duration) (proposal, error) {
	claimed := record.Claimed()
	if claimed == nil {
		return proposal{}, api.NotNow.Errorf("%s has no cause that waits for approval; record one with record_finding first", record.ID)
	}
	words := append(render.Claim(*claimed), "These are a model's words. If you approve, they count as the cause, and enter a skill.")
	lead := asking(record, "approve this cause? A chat may cut this short, so say yes only if you see all %d lines below.", len(words))
	return proposal{
		// A person must see every word, and a chat may cut the question short. No claim can add a line.
		lines: append([]string{lead}, words...),
		shown: claimed.Fingerprint(), command: "cause approve " + record.ID,
		carryOut: onCause(op.ApproveCause),
	}, nil
}

func proposeRejection(record *incident.Incident, _ time.Duration) (proposal, error) {
	if record.Confirmed == nil {
		return proposal{}, api.NotNow.Errorf("%s has no confirmed cause, so the engine's own counts already", record.ID)
	}
	lead := asking(record, "reject this cause? The engine's cause and plan then count again, and may run unattended.")
	return proposal{
		lines: append([]string{lead}, render.Claim(*record.Confirmed)...),
		shown: record.Confirmed.Fingerprint(), command: "cause reject " + record.ID,
		carryOut: onCause(op.RejectCause),
	}, nil
}

func onCause(operation api.Op[api.Answer, *incident.Incident]) func(context.Context, api.Engine, api.Answer) (result, error) {
	return func(ctx context.Context, decide api.Engine, answer api.Answer) (result, error) {
		record, err := operation.Call(ctx, decide, answer)
		if err != nil {
			return result{}, err
		}
		return decided(render.Decided(record), nextFor(record, nil)), nil
	}
}
