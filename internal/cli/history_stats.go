package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
)

func newHistoryStatsCommand(app *app) *cobra.Command {
	var (
		filter api.Filter
		format string
		where  scope
	)
	command := &cobra.Command{
		Use: "stats", Short: "Sum up what keeps breaking, and what cured it", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !slices.Contains([]string{"text", "json", "csv"}, format) {
				return exit{exitUsage, fmt.Errorf("--format must be text, json or csv, not %q", format)}
			}
			if app.json && format != "json" && command.Flags().Changed("format") {
				return exit{exitUsage, fmt.Errorf("--json and --format %s ask for different things; give one of them", format)}
			}
			filter.Host = where.host
			stats, err := ask(command.Context(), app, within(where, op.Stats, op.FleetStats), filter)
			if err != nil {
				return err
			}
			if format == "csv" {
				_, err := fmt.Fprint(app.Stdout, render.StatsCSV(stats))
				return err
			}
			app.json = app.json || format == "json"
			return app.print(stats, render.Stats(stats))
		},
	}
	command.Flags().StringVar(&format, "format", "text", "print `text`, json or csv")
	addFilterFlags(command, &filter)
	where.addFlags(command)
	return command
}
