package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

func newDenyCommand(app *app) *cobra.Command {
	var always bool
	command := decision(app, "deny ID", "Refuse an incident's waiting plan, or with --always a fix for its cause",
		"the fix is denied, and is not offered again. The incident is escalated.",
		func(ctx context.Context, id string) (*incident.Incident, error) {
			return ask(ctx, app, op.Deny, api.Answer{ID: id})
		})
	denyOnce := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if always {
			return app.denyAlways(command.Context(), args[0])
		}
		return denyOnce(command, args)
	}
	command.Flags().BoolVar(&always, "always", false,
		"never offer or run the waiting fix, or else the last one, for this cause on this culprit, until it is lifted")
	command.AddCommand(newDenyListCommand(app), newDenyLiftCommand(app))
	return command
}

func (a *app) denyAlways(ctx context.Context, id string) error {
	i, err := ask(ctx, a, op.Decidable, api.IncidentRef{ID: id})
	if err != nil {
		return err
	}
	denial, err := ask(ctx, a, op.DenyAlways, api.Answer{ID: i.UID})
	if err != nil {
		return err
	}
	return a.print(denial, render.Denied(i.Host, denial))
}

func newDenyListCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the fixes that were denied with --always", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			denials, err := ask(command.Context(), app, op.Denials, api.Nothing{})
			if err != nil {
				return err
			}
			return app.print(denials, render.Denials(denials))
		},
	}
}

func newDenyLiftCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "lift ID [ACTION]", Short: "Lift the denials that were made in an incident, or that of one action", Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			request := api.LiftRequest{ID: args[0]}
			if len(args) > 1 {
				request.Action = incident.Action(args[1])
			}
			lifted, err := ask(command.Context(), app, op.LiftDenials, request)
			if err != nil {
				return err
			}
			return app.print(lifted, fmt.Sprintf("Lifted %s.", human.Count(len(lifted), "denial")))
		},
	}
}
