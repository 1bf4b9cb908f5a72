package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/engine/doctor"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/software/all"
)

func newDoctorCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check that this tool, and the Hermes beside it, can do their jobs",
		Long: "Check that this tool, and the Hermes beside it, can do their jobs, and say how to fix what is wrong.\n" +
			"It checks the profile in $HERMES_HOME, else the one in the setting hermes, else your own.\n" +
			"Exits 0 when all is well, 1 with findings, and 2 if it could not run, or could not read something.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			found, err := app.checkUp(asCaller(command.Context(), "cli"))
			if err == nil {
				err = app.print(found, render.Checkup(found))
			}
			return exitAsCheck(found.Status, err)
		},
	}
}

func newHermesExamineCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: doctor.ReaderCommand, Short: "Read Hermes's files for root, as their owner", Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return doctor.ServeReader(command.Context(), doctor.NewReader(app.Machine, app.Clock), app.Stdin, app.Stdout)
		},
	}
}

// checkUp reports an engine that cannot be reached as a failed check, and still checks Hermes.
func (a *app) checkUp(ctx context.Context) (api.Checkup, error) {
	cfg, _, configErr := all.Schema().Load(a.configPath)
	if configErr != nil {
		cfg = new(config.Defaults())
		cfg.HostName, _ = os.Hostname() // only a label
	}
	given := chooseHermes(&cfg.Hermes)
	local := doctor.Doctor{Machine: a.Machine, Clock: a.Clock, Config: cfg}
	found := api.Checkup{Host: cfg.HostName, At: a.Clock.Now().UTC()}
	var own []checkup.Result
	switch {
	case a.Service != "":
		answer, err := ask(ctx, a, op.Doctor, api.Nothing{})
		if err == nil {
			found, own = answer, append(own, checkup.OwnService.Pass("the system service answers"))
		} else {
			own = append(own, checkup.OwnService.Fail("%v", err).WithRemedy("See what `systemctl status hermes-sre` says."))
		}
	case configErr != nil:
		if errors.Is(configErr, os.ErrNotExist) {
			return found, configErr
		}
		own = append(own, doctor.BadConfig(configErr))
	default:
		engine, err := a.localEngine(engine.Options{Config: cfg})
		if err == nil {
			return engine.Doctor(ctx, api.Nothing{})
		}
		own = append(own, checkup.OwnStore.Fail("%v", err).WithRemedy("Do as that says, or set state_dir."))
	}
	found.Add(local.Finish(own)...)
	unchecked := found.HermesHome == "" && len(found.Blind) == 0
	if (given != "" && given != found.HermesHome) || (unchecked && cfg.Hermes.User+cfg.Hermes.Home != "") {
		examination, _ := local.Hermes(ctx, doctor.NewReader(a.Machine, a.Clock), doctor.Memory{})
		found.SetHermes(examination)
	}
	return found, ctx.Err()
}

// chooseHermes prefers $HERMES_HOME, then the settings, and then the caller's own Hermes. It returns $HERMES_HOME.
func chooseHermes(settings *config.Hermes) (given string) {
	given = os.Getenv("HERMES_HOME")
	if given != "" {
		given, _ = filepath.Abs(given) // with no working directory, the settings hold
		if os.Geteuid() != 0 {
			settings.User = ""
		}
	}
	settings.Home = cmp.Or(given, settings.Home)
	if settings.User+settings.Home == "" {
		settings.Home = ownHermes()
	}
	return given
}

// ownHermes returns the caller's ~/.hermes, or "" if there is none or only `dashboard` has written there.
func ownHermes() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	directory := filepath.Join(home, ".hermes")
	if _, err := os.Lstat(directory); err != nil {
		return ""
	}
	if _, err := hermes.HomeIn(directory, ""); errors.Is(err, hermes.ErrAbsent) {
		return ""
	}
	return directory
}
