package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/report"
)

// longestGate is how long the gate waits for a recovery to be proven.
const longestGate = 10 * time.Minute

func newHermesGateCommand(app *app, profile *string) *cobra.Command {
	var wake bool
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
			gates, err := app.gates(command.Context())
			switch {
			case err != nil:
				return err
			case !app.json && !slices.ContainsFunc(gates, api.Gate.Wakes):
				return nil
			case wake:
				return app.wake(command.Context(), *profile, gates)
			}
			return app.print(gates, report.Gate(gates...))
		},
	}
	command.Flags().BoolVar(&wake, "wake", false, "have Hermes handle what was found, and print its report")
	return command
}

func (a *app) gates(ctx context.Context) ([]api.Gate, error) {
	engine, err := a.engine()
	if err != nil {
		return nil, err
	}
	for began := a.Clock.Now(); ; {
		gate, err := engine.Gate(asCaller(ctx, "cli"), api.Nothing{})
		if err != nil {
			a.notef("hermes-sre: %v", err)
			gate = api.Gate{Host: a.Machine.Identity().Name, Due: []api.Due{}, Unreachable: true}
		}
		if !gate.Pending || a.Clock.Now().Sub(began) >= longestGate {
			return []api.Gate{gate}, ctx.Err()
		}
	}
}

// wake always prints something, since the person must hear of a fault whether or not a model can be had.
func (a *app) wake(ctx context.Context, profile string, gates []api.Gate) error {
	var message string
	var failure error
	if slices.ContainsFunc(gates, func(gate api.Gate) bool { return len(gate.Due) > 0 }) {
		var home hermes.Home
		if home, failure = hermes.FindHome(profile); failure == nil {
			message, failure = home.Wake(ctx, report.Gate(gates...))
		}
	}
	if message != "" {
		a.attend(ctx, gates)
		return a.print(nil, report.FromModel(message))
	}
	briefings, err := a.briefings(ctx)
	switch {
	case err != nil:
		return err
	case failure != nil:
		return a.print(nil, report.Fallback(failure, briefings...))
	}
	return a.print(nil, report.Briefing(briefings...))
}

func (a *app) attend(ctx context.Context, gates []api.Gate) {
	engine, err := a.engine()
	if err != nil {
		return
	}
	for _, due := range gates[0].Due {
		_, _ = engine.Attend(asCaller(ctx, "cli"), api.IncidentRef{ID: due.ID}) // it has ended, or will be reported again
	}
}
