package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/config"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/software/all"
)

func newHermesCommand(app *app) *cobra.Command {
	var profile string
	command := group("hermes", "Wire the skills, the tools and the schedules into Hermes Agent",
		newHermesInstallCommand(app, &profile), newHermesUninstallCommand(app, &profile), newHermesGateCommand(app, &profile),
		newHermesExamineCommand(app), newGoOnCallCommand(app))
	command.PersistentFlags().StringVarP(&profile, "profile", "p", "", "the Hermes profile's `NAME`, if not the active one")
	return command
}

func newHermesInstallCommand(app *app, profile *string) *cobra.Command {
	var (
		setup      hermes.Setup
		briefingAt string
		hosts      []string
		dryRun     bool
	)
	command := &cobra.Command{
		Use:   "install",
		Short: "Copy the skills, register the MCP server, and create the cron jobs",
		Long: "Copy the skills, register the MCP server, and create the cron jobs.\n" +
			"It backs up what it edits, keeps what you have edited, and changes nothing on a second run.",
		Example: "  hermes-sre hermes install --hourly --briefing 08:00 --deliver telegram",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx := command.Context()
			setup.Remotes, err = parseRemotes(hosts)
			if err != nil {
				return err
			}
			if command.Flags().Changed("briefing") {
				setup.Briefing, err = hermes.DailyAt(briefingAt)
				if err != nil {
					return exit{exitUsage, fmt.Errorf("--briefing: %w", err)}
				}
			}
			return app.inHermes(ctx, *profile, func(home hermes.Home) (hermes.Result, error) {
				warnings, err := app.describeSelf(ctx, &setup, dryRun)
				if err != nil {
					return hermes.Result{}, err
				}
				result, err := home.Install(ctx, setup, dryRun)
				result.Warnings = append(result.Warnings, warnings...)
				if err == nil && !dryRun {
					result.Warnings = append(result.Warnings, tryRemotes(ctx, setup.Remotes)...)
				}
				return result, err
			})
		},
	}
	flags := command.Flags()
	flags.BoolVar(&setup.Hourly, "hourly", false, "check the host every hour; the model is called only when something is wrong")
	flags.StringVar(&briefingAt, "briefing", "", "send the briefing every day at `HH:MM`, in Hermes's time zone")
	flags.StringVar(&setup.Deliver, "deliver", "", "send to `TARGET`: a platform's home channel, as telegram, or a chat, as telegram:12345")
	flags.StringSliceVar(&hosts, "host", nil, "also look after `[USER@]HOST`, over ssh; it may be repeated")
	flags.BoolVar(&dryRun, "dry-run", false, "show the steps and take none")
	return command
}

func newHermesUninstallCommand(app *app, profile *string) *cobra.Command {
	var dryRun bool
	var hosts []string
	command := &cobra.Command{
		Use: "uninstall", Short: "Take back what install did, and keep the history and whatever you edited", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			remotes, err := parseRemotes(hosts)
			if err != nil {
				return err
			}
			if len(remotes) == 0 && command.Flags().Changed("host") {
				return exit{exitUsage, errors.New("--host is empty; name a host, or leave the flag out to uninstall everything")}
			}
			return app.inHermes(command.Context(), *profile, func(home hermes.Home) (hermes.Result, error) {
				if len(remotes) > 0 {
					return home.Forget(remotes, dryRun)
				}
				return home.Uninstall(command.Context(), dryRun)
			})
		},
	}
	command.Flags().StringSliceVar(&hosts, "host", nil, "remove only this `HOST`")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the steps and take none")
	return command
}

// describeSelf says how Hermes is to start this program, and where it will find the learned skills.
func (a *app) describeSelf(ctx context.Context, setup *hermes.Setup, dryRun bool) (warnings []string, err error) {
	setup.Program, err = ownPath()
	if err != nil {
		return nil, err
	}
	engine, err := a.engine()
	if err != nil {
		return nil, err
	}
	if a.Service == "" {
		// Hermes does not pass the variable on.
		if given := cmp.Or(a.configPath, os.Getenv("HERMES_SRE_CONFIG")); given != "" {
			given, err = filepath.Abs(given)
			if err != nil {
				return nil, err
			}
			setup.Flags = []string{"--config", given}
		}
		if os.Geteuid() != 0 {
			warnings = append(warnings, "Without the system service, Hermes can diagnose and fix little. `sudo hermes-sre setup` adds it.")
		}
	}
	setup.Servers = []hermes.Server{{Name: hermes.ServerName, Command: setup.Program, Args: append([]string{"mcp"}, setup.Flags...)}}
	setup.LearnedSkills, err = op.SkillsDirectory.Call(ctx, engine, api.SkillsDirectoryRequest{Make: !dryRun})
	if err == nil && !dryRun {
		// Hermes loads no skill at all if it cannot read one of the directories on its list.
		_, err = os.ReadDir(setup.LearnedSkills)
	}
	if err != nil {
		setup.LearnedSkills = ""
		warnings = append(warnings, fmt.Sprintf("Hermes will not see the learned skills until this is fixed and you install again: %v", err))
	}
	return warnings, nil
}

// ownPath prefers the name on the PATH, which outlasts an upgrade that moves the file behind it.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find this program's own path: %w", err)
	}
	named, _ := exec.LookPath("hermes-sre")
	if real, _ := filepath.EvalSymlinks(named); real == self && filepath.IsAbs(named) {
		return named, nil
	}
	return self, nil
}

// inHermes makes a change as the account that runs Hermes, and prints how far it got.
func (a *app) inHermes(ctx context.Context, profile string, change func(hermes.Home) (hermes.Result, error)) error {
	if os.Geteuid() == 0 {
		cfg, _, err := all.Schema().Load(a.configPath)
		if err != nil {
			return err
		}
		if cfg.Hermes.User != "" && cfg.Hermes.User != "root" {
			return a.runAs(ctx, cfg.Hermes)
		}
	}
	home, err := hermes.FindHome(profile)
	if err != nil {
		return err
	}
	result, err := change(home)
	if err != nil && len(result.Steps) == 0 {
		return err
	}
	return errors.Join(a.print(result, describeHermesResult(result, err == nil)), err)
}

// runAs runs this very command line again, with the account's rights and none of root's.
func (a *app) runAs(ctx context.Context, account config.Hermes) error {
	self, err := ownPath()
	if err != nil {
		return err
	}
	command, err := hermes.AsUser(ctx, account, self, a.Args...)
	if err != nil {
		return err
	}
	a.notef("Running as %s, who runs Hermes.", account.User)
	command.Stdout, command.Stderr = a.Stdout, a.Stderr
	err = command.Run()
	if ended, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit{code: max(ended.ExitCode(), exitFailed)}
	} else if err != nil {
		return fmt.Errorf("%s cannot run this program: %w; put it in /usr/local/bin", account.User, err)
	}
	return nil
}

func describeHermesResult(result hermes.Result, finished bool) string {
	var steps []string
	for _, step := range result.Steps {
		steps = append(steps, fmt.Sprintf("%s %s", step.Change, step.What))
	}
	parts := slices.Concat(section("In "+result.Home, steps), section("Backups", result.Backups), section("Warnings", result.Warnings))
	switch {
	case !finished:
	case !result.Changed():
		parts = append(parts, fmt.Sprintf("There is nothing to change in %s.", result.Home))
	case result.DryRun:
		parts = append(parts, "This was a dry run, so nothing was changed.")
	default:
		parts = append(parts, "A Hermes that is running sees the change after /restart in a chat, or `hermes gateway restart`.")
	}
	return strings.Join(parts, "\n\n")
}
