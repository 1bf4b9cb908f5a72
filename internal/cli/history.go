package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/report"
)

func newHistoryCommand(app *app) *cobra.Command {
	return group("history", "Read the record of incidents",
		newHistoryListCommand(app),
		newHistoryShowCommand(app),
		newHistorySearchCommand(app),
		newHistoryPruneCommand(app),
	)
}

// listedByDefault keeps a table to about a screen. JSON is for programs, and has everything.
const listedByDefault = 50

func newHistoryListCommand(app *app) *cobra.Command {
	var query api.IncidentQuery
	command := &cobra.Command{
		Use: "list", Short: "List incidents, newest first", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !command.Flags().Changed("limit") && !app.json {
				query.Limit = listedByDefault
			}
			return app.listIncidents(command, query)
		},
	}
	command.Flags().IntVar(&query.Limit, "limit", 0, "list at most `N`, or all with 0 (default 50, and all with --json)")
	command.Flags().BoolVar(&query.ActiveOnly, "active", false, "list only those that have not ended")
	return command
}

func newHistorySearchCommand(app *app) *cobra.Command {
	var query api.IncidentQuery
	command := &cobra.Command{
		Use: "search WORD...", Short: "Find the incidents that hold every word, best match first", Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			query.Text = strings.Join(words, " ")
			return app.listIncidents(command, query)
		},
	}
	command.Flags().IntVar(&query.Limit, "limit", 10, "list at most `N`")
	return command
}

func (a *app) listIncidents(command *cobra.Command, query api.IncidentQuery) error {
	list, err := ask(command.Context(), a, api.Engine.Incidents, query)
	if err != nil {
		return err
	}
	return a.print(list.Incidents, report.Incidents(list))
}

func newHistoryShowCommand(app *app) *cobra.Command {
	var postmortem bool
	command := &cobra.Command{
		Use: "show ID", Short: "Show an incident, with its evidence and timeline", Args: oneIncident,
		RunE: func(command *cobra.Command, args []string) error {
			i, err := ask(command.Context(), app, api.Engine.Incident, api.IncidentRef{ID: args[0]})
			if err != nil {
				return err
			}
			if !postmortem {
				return app.print(i, report.Incident(i))
			}
			markdown, err := report.Postmortem(i)
			if err != nil {
				return err
			}
			return app.print(i, markdown)
		},
	}
	command.Flags().BoolVar(&postmortem, "postmortem", false, "print the post-mortem, in Markdown")
	return command
}
