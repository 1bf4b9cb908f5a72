package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/incident"
)

// decision makes a command that records one decision about an incident, and says what follows from it.
func decision(app *app, use, short, follows string, decide func(ctx context.Context, id string) (*incident.Incident, error)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: oneIncident,
		RunE: func(command *cobra.Command, args []string) error {
			i, err := decide(command.Context(), args[0])
			if err != nil {
				return err
			}
			return app.print(i, fmt.Sprintf("%s on %s: %s", i.ID, i.Host, follows))
		},
	}
}

func newAckCommand(app *app) *cobra.Command {
	return decision(app, "ack ID", "Say that you have an incident: no repeats, and no unattended fixes",
		"it is yours. Nothing is fixed unattended until `hermes-sre retry`.",
		func(ctx context.Context, id string) (*incident.Incident, error) {
			return ask(ctx, app, op.Ack, api.IncidentRef{ID: id})
		})
}

func newRetryCommand(app *app) *cobra.Command {
	return decision(app, "retry ID", "Hand an incident back: lift the limit on attempts, and allow failed fixes again",
		"any fix that was not denied may be tried again, at the watchdog's next poll or through apply_fix.",
		func(ctx context.Context, id string) (*incident.Incident, error) {
			return ask(ctx, app, op.Retry, api.IncidentRef{ID: id})
		})
}

func newCloseCommand(app *app) *cobra.Command {
	var reason string
	command := decision(app, "close ID --reason TEXT", "End an incident without proof",
		"closed, which does not count as a recovery.",
		func(ctx context.Context, id string) (*incident.Incident, error) {
			closure, err := ask(ctx, app, op.Close, api.CloseRequest{ID: id, Reason: reason})
			if closure.Lingering != "" {
				app.notef("warning: %s, so a new incident will open. To keep it quiet, use `hermes-sre silence`, or change the settings.", closure.Lingering)
			}
			return closure.Incident, err
		})
	command.Flags().StringVar(&reason, "reason", "", "why it needs no proof")
	_ = command.MarkFlagRequired("reason") // it fails only for a flag that does not exist
	return command
}
