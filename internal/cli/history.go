package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

func newHistoryCommand(app *app) *cobra.Command {
	command := group("history", "Read, sum up, prune and import the record of incidents",
		newHistoryListCommand(app),
		newHistoryShowCommand(app),
		newHistorySearchCommand(app),
		newHistoryStatsCommand(app),
		newHistoryPruneCommand(app),
		newHistorySyncCommand(app),
		newHistoryRepairCommand(app),
	)
	command.Long = command.Short + ".\nThe spellings of Hermes Incident Commander work too: --search Q, --stats, --prune and --sync."
	return command
}

// withHistoryCommands turns `history --stats` and its like into `history stats`, so that both take the same flags.
func withHistoryCommands(args []string) []string {
	at := slices.Index(args, "history")
	// What follows `job run` is another program's command line.
	if at < 0 || slices.Contains(args[:at], "job") {
		return args
	}
	for n := at + 1; n < len(args) && args[n] != "--"; n++ {
		flag, value, hasValue := strings.Cut(args[n], "=")
		if !slices.Contains([]string{"--search", "--stats", "--prune", "--sync"}, flag) {
			continue
		}
		rest := slices.Concat(args[at+1:n], args[n+1:])
		if !hasValue && flag == "--search" && n+1 < len(args) && !strings.HasPrefix(args[n+1], "--") {
			value, hasValue, rest = args[n+1], true, slices.Concat(args[at+1:n], args[n+2:])
		}
		if hasValue {
			rest = append(rest, "--", value)
		}
		return slices.Concat(args[:at+1], []string{flag[2:]}, rest)
	}
	return args
}

func addFilterFlags(command *cobra.Command, filter *api.Filter) {
	flags := command.Flags()
	flags.StringVar(&filter.Since, "since", "", "only those opened since `WHEN`: an age such as 7d, or a date or time in UTC")
	flags.StringVar(&filter.Until, "until", "", "only those opened until `WHEN`; a date counts whole")
	flags.Var((*commaList)(&filter.Severity), "severity", "only these severities, such as P0,P1")
	flags.Var((*commaList)(&filter.Category), "category", "only these categories, such as disk,memory")
	flags.Var((*commaList)(&filter.Status), "status", "only these statuses, such as escalated,resolved")
	flags.StringVar(&filter.Subject, "subject", "", "only those with `TEXT` in a subject or the culprit")
}

// commaList is a flag that may be given more than once.
type commaList string

func (l *commaList) Set(text string) error { *l += commaList("," + text); return nil }
func (l *commaList) String() string        { return string(*l) }
func (*commaList) Type() string            { return "list" }

// listedByDefault keeps a table to about one screen. JSON output has no such limit.
const listedByDefault = 50

func newHistoryListCommand(app *app) *cobra.Command {
	var (
		query api.IncidentQuery
		where scope
	)
	command := &cobra.Command{
		Use: "list", Short: "List incidents, newest first", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !command.Flags().Changed("limit") && !app.json {
				query.Limit = listedByDefault
			}
			return app.listIncidents(command, where, query)
		},
	}
	command.Flags().IntVar(&query.Limit, "limit", 0, "list at most `N`, or all with 0 (default 50, and all with --json)")
	command.Flags().BoolVar(&query.ActiveOnly, "active", false, "list only those that have not ended")
	addFilterFlags(command, &query.Filter)
	where.addFlags(command)
	return command
}

func newHistorySearchCommand(app *app) *cobra.Command {
	var (
		query api.IncidentQuery
		where scope
	)
	command := &cobra.Command{
		Use: "search WORD...", Short: "Find the incidents that hold every word, best match first", Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			query.Text = strings.Join(words, " ")
			return app.listIncidents(command, where, query)
		},
	}
	command.Flags().IntVar(&query.Limit, "limit", 10, "list at most `N`")
	addFilterFlags(command, &query.Filter)
	where.addFlags(command)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; to search for a word that begins with a dash, put -- before it", err)
	})
	return command
}

func (a *app) listIncidents(command *cobra.Command, where scope, query api.IncidentQuery) error {
	query.Filter.Host = where.host
	list, err := ask(command.Context(), a, within(where, op.Incidents, op.FleetIncidents), query)
	if err != nil {
		return err
	}
	type listed struct {
		*incident.Incident
		Snippet string `json:"snippet,omitempty"`
	}
	records := []listed{}
	for _, i := range list.Incidents {
		records = append(records, listed{i, list.Snippets[i.UID]})
	}
	if a.json && list.Note != "" {
		a.notef("%s", list.Note)
	}
	return a.print(records, render.Incidents(list))
}

// shown is the result of `history show`.
type shown struct {
	*incident.Incident
	Similar []*incident.Incident `json:"similar"`
}

func newHistoryShowCommand(app *app) *cobra.Command {
	var (
		postmortem bool
		where      scope
	)
	command := &cobra.Command{
		Use: "show ID", Short: "Show an incident, with its evidence, its timeline and similar incidents", Args: oneIncident,
		Long: "Show an incident, with its evidence, its timeline and similar incidents.\n" +
			"One of the fleet is named as db1/INC-42, or with --fleet by its uid.",
		RunE: func(command *cobra.Command, args []string) error {
			host, id := incident.SplitRef(args[0])
			where.host = cmp.Or(host, where.host)
			if where.host != "" {
				id = incident.Ref(where.host, id)
			}
			i, err := ask(command.Context(), app, within(where, op.Incident, op.FleetIncident), api.IncidentRef{ID: id})
			if err != nil {
				return err
			}
			if !postmortem {
				return app.showWithSimilar(command.Context(), where, i)
			}
			markdown, err := render.Postmortem(i)
			if err != nil {
				return err
			}
			return app.print(i, markdown)
		},
	}
	command.Flags().BoolVar(&postmortem, "postmortem", false, "print the post-mortem, in Markdown")
	where.addFlags(command)
	return command
}

func (a *app) showWithSimilar(ctx context.Context, where scope, i *incident.Incident) error {
	ref := api.IncidentRef{ID: i.UID}
	if where.inFleet() {
		ref.ID = incident.Ref(i.Host, i.UID)
	}
	similar, err := ask(ctx, a, within(where, op.Similar, op.FleetSimilar), ref)
	if err != nil {
		return err
	}
	return a.print(shown{i, similar}, render.Incident(i)+render.Similar(i, similar, where.inFleet()))
}
