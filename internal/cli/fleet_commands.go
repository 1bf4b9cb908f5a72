package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/config"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/software/all"
)

func newFleetCommand(app *app) *cobra.Command {
	command := group("fleet", "Join hosts through one PostgreSQL database",
		newFleetInitCommand(app), newFleetAddCommand(app), newFleetRemoveCommand(app), newFleetStatusCommand(app))
	command.Long = "Join hosts through one PostgreSQL database. Its URL is $" + config.FleetURLVariable + ", from the environment or " +
		config.SecretsFileName + ".\ninit, add and remove need the URL of an administrator: a role with CREATEROLE that owns the database."
	return command
}

func fleetURLInEnvironment() config.Secret {
	return config.Secret(strings.TrimSpace(os.Getenv(config.FleetURLVariable)))
}

// withFleet reads the settings only if the environment has no URL, since an administrator may have no right to them.
func (a *app) withFleet(work func(*fleet.DB) error) error {
	db, err := a.openFleet()
	if err != nil {
		return err
	}
	defer db.Close()
	return work(db)
}

func (a *app) openFleet() (*fleet.DB, error) {
	if url := fleetURLInEnvironment(); url != "" {
		return fleet.OpenURL(url)
	}
	cfg, _, err := all.Schema().Load(a.configPath)
	if err != nil {
		return nil, err
	}
	return fleet.Open(cfg)
}

func oneHostName(command *cobra.Command, args []string) error {
	if err := cobra.ExactArgs(1)(command, args); err != nil {
		return err
	}
	return fleet.CheckHostName(args[0])
}

func newFleetInitCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Create or migrate the schema of the fleet's database", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return app.withFleet(func(db *fleet.DB) error {
				found, err := db.Init(command.Context())
				if err != nil {
					return err
				}
				result := map[string]int{"found_version": found, "schema_version": max(found, fleet.SchemaVersion)}
				return app.print(result, initText(found))
			})
		},
	}
}

func initText(found int) string {
	switch {
	case found == 0:
		return "The fleet's schema was created. Add each host with `hermes-sre fleet add HOST`."
	case found < fleet.SchemaVersion:
		return fmt.Sprintf("The fleet's schema was migrated from version %d to %d.", found, fleet.SchemaVersion)
	case found > fleet.SchemaVersion:
		return fmt.Sprintf("The fleet's schema has version %d, from a newer hermes-sre, and was left as it is.", found)
	}
	return fmt.Sprintf("The fleet's schema is up to date, at version %d.", found)
}

func newFleetAddCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "add HOST", Short: "Make a role that can write only that host's rows, and print its URL", Args: oneHostName,
		Long: "Make a role that can write only that host's rows, and print its URL. HOST is the host's host_name.\n" +
			"The URL is not stored. Adding a host again gives it a new one, and the old one stops working.",
		RunE: func(command *cobra.Command, args []string) error {
			return app.withFleet(func(db *fleet.DB) error {
				url, wasMember, err := db.Add(command.Context(), args[0])
				if err != nil {
					return err
				}
				if wasMember {
					app.notef("%s was a member already. Its old URL makes no new connection.", args[0])
				}
				if db.IsLocal() {
					app.notef("The URL has a local address; for another machine, put in one that it can reach.")
				}
				app.notef("On %s, set %s to this URL in %s, and reload the watchdog.",
					args[0], config.FleetURLVariable, config.SecretsFileName)
				return app.print(map[string]string{"host": args[0], "url": url.Reveal()}, url.Reveal())
			})
		},
	}
}

func newFleetRemoveCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "remove HOST", Short: "Drop a host's role and its heartbeat; its incidents stay", Args: oneHostName,
		RunE: func(command *cobra.Command, args []string) error {
			return app.withFleet(func(db *fleet.DB) error {
				if err := db.Remove(command.Context(), args[0]); err != nil {
					return err
				}
				return app.print(map[string]string{"removed": args[0]},
					args[0]+" has left the fleet. Its incidents stay in the fleet's history.")
			})
		},
	}
}

func newFleetStatusCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show each host, when it was last seen, and what is open", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var status api.FleetStatus
			if fleetURLInEnvironment() == "" {
				status, err = ask(command.Context(), app, op.FleetStatus, api.Nothing{}) // the service can read its secrets
			} else {
				err = app.withFleet(func(db *fleet.DB) (err error) {
					status, err = db.Status(command.Context())
					return err
				})
			}
			if err != nil {
				return err
			}
			return app.print(status, render.FleetStatus(status))
		},
	}
}
