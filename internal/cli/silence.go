package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

func newSilenceCommand(app *app) *cobra.Command {
	var length durationFlag
	var reason string
	command := &cobra.Command{
		Use:   "silence [SUBJECT] --for DURATION",
		Short: "Start maintenance: incidents are recorded, and nothing is fixed or sent",
		Long: "Start maintenance: incidents are recorded, and nothing is fixed or sent.\n" +
			"SUBJECT is a unit, a path, a probe's URL, a category, or a glob of those. Without one, the whole host is silenced.\n" +
			"An incident's id silences that incident alone, for four hours at most, and every channel is told.",
		Example: "  hermes-sre silence nginx --for 2h --reason 'moving to the new config'",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			request := api.SilenceRequest{Subject: strings.Join(args, ""), Seconds: length.seconds(), Reason: reason}
			silence, err := ask(command.Context(), app, op.Silence, request)
			if err != nil {
				return err
			}
			app.warnOfUnknownUnit(command.Context(), silence)
			return app.print(silence, fmt.Sprintf("Silenced %s until %s.", silence.Scope(), human.Stamp(silence.Until)))
		},
	}
	command.Flags().Var(&length, "for", "how long it lasts, such as 30m or 2h")
	command.Flags().StringVar(&reason, "reason", "", "what it is for")
	_ = command.MarkFlagRequired("for") // it fails only for a flag that does not exist
	command.AddCommand(newSilenceListCommand(app), newSilenceEndCommand(app))
	return command
}

// warnOfUnknownUnit catches a typo, which would leave the real unit open to fixes and pages during its maintenance.
func (a *app) warnOfUnknownUnit(ctx context.Context, silence incident.Silence) {
	subject := silence.Subject
	if silence.Incident != "" {
		return
	}
	if _, err := netip.ParseAddr(subject); err == nil || subject == "" || strings.ContainsAny(subject, "/*?[") || slices.Contains(incident.Categories(), incident.Category(subject)) {
		return
	}
	unit, err := ask(ctx, a, op.InspectService, api.ServiceQuery{Unit: subject})
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Kind == api.NotFound {
		a.notef("warning: no unit is called %s. Unless that is a container, a process or a function, this silences nothing; check the spelling.", subject)
	} else if err == nil && !silence.Covers(incident.Finding{}, unit.Unit) {
		a.notef("warning: incidents call that unit %s; silence it by that name.", human.Unit(unit.Unit))
	}
}

func newSilenceListCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the silences in force", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			silences, err := ask(command.Context(), app, op.Silences, api.Nothing{})
			if err != nil {
				return err
			}
			return app.print(silences, render.Silences(silences, app.Clock.Now()))
		},
	}
}

func newSilenceEndCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "end [SUBJECT]", Short: "End the silence of a subject, or every silence", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ended, err := ask(command.Context(), app, op.EndSilences, api.EndSilenceRequest{Subject: strings.Join(args, "")})
			if err != nil {
				return err
			}
			return app.print(ended, fmt.Sprintf("Ended %s.", human.Count(len(ended), "silence")))
		},
	}
}
