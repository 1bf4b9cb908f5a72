package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

func newCauseCommand(app *app) *cobra.Command {
	command := &cobra.Command{Use: "cause", Short: "Approve or reject the cause that agents found, or give your own"}
	reject := decision(app, "reject ID", "Drop a confirmed cause, so that the engine's cause and plan count again",
		"the confirmed cause is dropped, and the engine's own counts again.",
		func(ctx context.Context, id string) (*incident.Incident, error) {
			return ask(ctx, app, op.RejectCause, api.Answer{ID: id})
		})
	command.AddCommand(newCauseApproveCommand(app), reject, newCauseSetCommand(app))
	return command
}

func newCauseApproveCommand(app *app) *cobra.Command {
	var words string
	command := &cobra.Command{
		Use: "approve ID", Short: "Show the cause that agents found, and with --words approve it for the prevention skill", Args: oneIncident,
		RunE: func(command *cobra.Command, args []string) error {
			i, err := ask(command.Context(), app, op.Decidable, api.IncidentRef{ID: args[0]})
			if err != nil {
				return err
			}
			if claimed := i.Claimed(); claimed != nil && words == "" {
				return app.print(claimed, fmt.Sprintf("%s\nNothing was changed. To approve these words, run `hermes-sre cause approve %s --words %s`.",
					strings.Join(render.Claim(*claimed), "\n"), i.ID, claimed.Fingerprint()))
			}
			i, err = ask(command.Context(), app, op.ApproveCause, api.Answer{ID: i.UID, Shown: words})
			if err != nil {
				return err
			}
			return app.print(i, render.Decided(i))
		},
	}
	command.Flags().StringVar(&words, "words", "", "the `DIGEST` of the words that you have read, as this command shows it")
	return command
}

func newCauseSetCommand(app *app) *cobra.Command {
	var request api.CauseRequest
	command := &cobra.Command{
		Use: "set ID TEXT", Short: "Replace an incident's cause with your own, also after it has ended", Args: cobra.ExactArgs(2),
		Example: "  hermes-sre cause set INC-42 'migrate.sh held a lock on orders' --culprit migrate.sh --remedy 'Set lock_timeout to 5s in it.'",
		RunE: func(command *cobra.Command, args []string) error {
			request.ID, request.Summary = args[0], args[1]
			i, err := ask(command.Context(), app, op.SetCause, request)
			if err != nil {
				return err
			}
			return app.print(i, render.Decided(i))
		},
	}
	command.Flags().StringVar(&request.Culprit, "culprit", "", "the thing at fault")
	command.Flags().StringVar(&request.Remedy, "remedy", "", "what keeps it from happening again")
	return command
}
