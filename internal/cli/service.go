package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/daemon/install"
)

func newServiceCommand(app *app) *cobra.Command {
	return group("service", "Install, reload or remove the hardened system service",
		newServiceInstallCommand(app), newServiceReloadCommand(app), newServiceUninstallCommand(app))
}

func newServiceReloadCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "reload", Short: "Have the service read its settings again, and wait until they are in force", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if app.Service == "" {
				return errors.New("the system service is not installed; a watchdog that you started yourself reloads on SIGHUP")
			}
			answer, err := ask(command.Context(), app, op.Reload, api.Nothing{})
			if err != nil {
				return err
			}
			if len(answer.Pending) == 0 {
				return app.print(answer, "The settings are in force.")
			}
			for _, change := range answer.Pending {
				app.notef("warning: %s", change)
			}
			return app.print(answer, "The other settings are in force.")
		},
	}
}

func newServiceInstallCommand(app *app) *cobra.Command {
	var (
		options                        install.Options
		yes, approveInChat, pruneTimer bool
	)
	command := &cobra.Command{
		Use:   "install",
		Short: "Run the watchdog as a system service, so that Hermes needs no root; a preview without --yes",
		Long: "Run the watchdog as a system service, so that Hermes needs no root. Without --yes this is a preview.\n" +
			"Run it again after an upgrade, or when a fix needs a new directory: it changes only what differs, and a flag that is left out keeps what is installed.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			given := command.Flags().Changed
			if given("prune-older-than-days") && (options.PruneDays < 1 || options.PruneDays > 36_500) {
				return exit{exitUsage, fmt.Errorf("--prune-older-than-days must be between 1 and 36500, not %d", options.PruneDays)}
			}
			if given("hermes-user") && options.HermesUser == "" {
				return exit{exitUsage, errors.New("--hermes-user is empty; name the account that runs Hermes")}
			}
			if given("approve-in-chat") {
				options.ApproveInChat = &approveInChat
			}
			if given("prune-timer") {
				options.PruneTimer = &pruneTimer
			}
			options.Config = app.configPath
			plan, err := install.PlanInstall(command.Context(), options, app.Machine)
			if err != nil {
				return err
			}
			return app.carryOut(command.Context(), plan, yes, "The service is running, and up to date.")
		},
	}
	flags := command.Flags()
	flags.BoolVar(&yes, "yes", false, "take the steps")
	flags.StringVar(&options.HermesUser, "hermes-user", "", "set hermes.user: the `ACCOUNT` that runs Hermes, which joins the group hermes-sre")
	flags.BoolVar(&approveInChat, "approve-in-chat", false, "set approve_in_chat: the group may approve fixes, and so may a model with a terminal")
	flags.BoolVar(&pruneTimer, "prune-timer", false, "prune the history every day")
	flags.IntVar(&options.PruneDays, "prune-older-than-days", 0, fmt.Sprintf("have the timer keep `N` days (%d at first)", install.DefaultPruneDays))
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "with-prune-timer" { // as Hermes Incident Commander spells it
			name = "prune-timer"
		}
		return pflag.NormalizedName(name)
	})
	return command
}

func newServiceUninstallCommand(app *app) *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use: "uninstall", Short: "Remove the system service, and keep the history and your settings; a preview without --yes", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			firewall, ok := app.Machine.(install.Firewall)
			if !ok {
				return errors.New("this machine cannot have the system service")
			}
			plan, err := install.PlanUninstall(command.Context(), firewall)
			if err != nil {
				return err
			}
			return app.carryOut(command.Context(), plan, yes, "The service is not installed.")
		},
	}
	command.Flags().BoolVar(&yes, "yes", false, "take the steps")
	return command
}

// carryOut applies a plan. It prints the plan even after a failure, since that shows how far it got.
func (a *app) carryOut(ctx context.Context, plan *install.Plan, yes bool, outcome string) error {
	var err error
	if yes {
		err = plan.Apply(ctx)
	}
	done, left := stepsOf(plan)
	switch {
	case err != nil && len(done) == 0:
		return err
	case err != nil:
		outcome = ""
	case len(plan.Steps) == 0:
		outcome += " There is nothing to do."
	case !yes:
		outcome = "Nothing was changed. To take these steps, run the same command as root with --yes."
	}
	sections := slices.Concat(section("The service", plan.Policy), section("Done", done), section("To do", left), section("Notes", plan.Notes))
	return errors.Join(a.print(plan, strings.Join(append(sections, outcome), "\n\n")), err)
}

func stepsOf(plan *install.Plan) (done, left []string) {
	for _, step := range plan.Steps {
		if step.Done {
			done = append(done, step.Text)
		} else {
			left = append(left, step.Text)
		}
	}
	return done, left
}

func section(title string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return []string{title + "\n  - " + strings.Join(lines, "\n  - ")}
}
