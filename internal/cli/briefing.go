package cli

import (
	"context"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
)

func newBriefingCommand(app *app) *cobra.Command {
	others := &otherHosts{profile: new(string)}
	var where scope
	command := &cobra.Command{
		Use:   "briefing",
		Short: "Print the last 24 hours as one chat message",
		Long:  "Print the last 24 hours as one chat message. With --json, an array with one entry for each host.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var briefings []api.Briefing
			var err error
			if where.fleet {
				briefings, err = ask(command.Context(), app, op.FleetBriefing, api.Nothing{})
			} else {
				briefings, err = app.briefings(command.Context(), others)
			}
			if err != nil {
				return err
			}
			return app.print(briefings, render.Briefing(briefings...))
		},
	}
	command.Flags().StringVarP(others.profile, "profile", "p", "", "cover the hosts of the Hermes profile `NAME`, if not the active one")
	others.register(command)
	where.addFleetFlag(command)
	command.MarkFlagsMutuallyExclusive("fleet", "local")
	return command
}

// briefings reports an engine that does not answer in the briefing itself, since the message must still go out.
func (a *app) briefings(ctx context.Context, others *otherHosts) ([]api.Briefing, error) {
	engine, err := a.engine()
	if err != nil {
		return nil, err
	}
	briefing, err := op.Briefing.Call(asCaller(ctx, "cli"), engine, api.Nothing{})
	if err != nil {
		briefing = api.Briefing{Host: a.Machine.Identity().Name, At: a.Clock.Now().UTC(), Unreachable: err.Error()}
	}
	remote, err := others.briefings(ctx, a.Clock.Now())
	if err != nil {
		remote = []api.Briefing{{Host: unknownHosts, At: a.Clock.Now().UTC(), Unreachable: err.Error()}}
	}
	return append([]api.Briefing{briefing}, remote...), ctx.Err()
}
