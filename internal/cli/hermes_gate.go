package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/hermes"
)

// gateTimeout is how long the gate waits for a recovery to be proven.
const gateTimeout = 10 * time.Minute

func newHermesGateCommand(app *app, profile *string) *cobra.Command {
	var wake bool
	var attended []string
	others := &otherHosts{profile: profile}
	command := &cobra.Command{
		Use:   "gate",
		Short: "The hourly check: print what needs the agent, and nothing if all is well",
		Long: "Confirm what is wrong, store a sample, and measure open incidents again. It fixes nothing.\n" +
			"It prints ids and fixed words for what needs the agent, nothing otherwise, and exits 0 either way.\n" +
			"With --json, an array with one entry for each host.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if wake && app.json {
				return exit{exitUsage, errors.New("--wake prints the agent's message, which is not JSON; give one or the other")}
			}
			if len(attended) > 0 {
				app.markHandled(command.Context(), attended)
				return nil
			}
			gates, err := app.gates(command.Context(), others)
			switch {
			case err != nil:
				return err
			case !app.json && !slices.ContainsFunc(gates, api.Gate.Wakes):
				return nil
			case wake:
				return app.wake(command.Context(), others, gates)
			}
			return app.print(gates, render.Gate(gates...))
		},
	}
	command.Flags().BoolVar(&wake, "wake", false, "have Hermes handle what was found, and print its report")
	command.Flags().StringSliceVar(&attended, "attended", nil, "only record that an agent on another host has reported these incidents")
	command.Flags().Lookup("attended").Hidden = true
	others.register(command)
	return command
}

func (a *app) gates(ctx context.Context, others *otherHosts) ([]api.Gate, error) {
	engine, err := a.engine()
	if err != nil {
		return nil, err
	}
	for began := a.Clock.Now(); ; {
		gate, err := op.Gate.Call(asCaller(ctx, "cli"), engine, api.Nothing{})
		if err != nil {
			a.notef("hermes-sre: %v", err)
			gate = api.Gate{Host: a.Machine.Identity().Name, Due: []api.Due{}, Unreachable: true}
		}
		if !gate.Pending || a.Clock.Now().Sub(began) >= gateTimeout {
			remote, err := others.gates(ctx)
			if err != nil {
				a.notef("hermes-sre: %v", err)
				remote = []api.Gate{{Host: unknownHosts, Due: []api.Due{}, Unreachable: true}}
			}
			return append([]api.Gate{gate}, remote...), ctx.Err()
		}
	}
}

// wake always prints something, since a person must hear of a fault even if no model is available.
func (a *app) wake(ctx context.Context, others *otherHosts, gates []api.Gate) error {
	var message string
	var failure error
	if slices.ContainsFunc(gates, func(gate api.Gate) bool { return len(gate.Due) > 0 }) {
		var home hermes.Home
		home, failure = hermes.FindHome(*others.profile)
		if failure == nil {
			message, failure = home.Wake(ctx, render.Gate(gates...))
		}
	}
	if message != "" {
		var ids []string
		for _, due := range gates[0].Due {
			ids = append(ids, due.ID)
		}
		a.markHandled(ctx, ids)
		others.markHandled(ctx, gates[1:])
		return a.print(nil, render.FromModel(message)+render.Unreachable(gates...))
	}
	briefings, err := a.briefings(ctx, others)
	switch {
	case err != nil:
		return err
	case failure != nil:
		return a.print(nil, render.Fallback(failure, briefings...))
	}
	return a.print(nil, render.Briefing(briefings...))
}

func (a *app) markHandled(ctx context.Context, ids []string) {
	engine, err := a.engine()
	if err != nil {
		return
	}
	for _, id := range ids {
		_, _ = op.MarkHandled.Call(asCaller(ctx, "cli"), engine, api.IncidentRef{ID: id}) // it has ended, or will be reported again
	}
}
