// Package cli is the command line. Each command is one file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/jobreport"
)

// Env is what a command takes from its surroundings. Tests replace it.
type Env struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Machine        host.Machine
	Clock          host.Clock
	// Service is the socket of the system service, or empty where none is installed.
	Service string
	// JobReports lists the directories that `job run` may write its reports to.
	JobReports []string
}

// Main runs the process's own command line on the real machine, and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	machine := NewMachine()
	defer machine.Close()
	env := Env{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Machine: machine, Clock: host.SystemClock{}}
	env.JobReports = jobreport.Directories
	if install.Installed() {
		env.Service = install.SocketPath
	}
	return Run(ctx, env)
}

// The exit codes. `check` has its own meanings for them.
const (
	exitFailed = 1
	exitUsage  = 2
)

// exit is the error of a command that chooses its exit code. If err is nil, nothing more is printed.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }
func (e exit) Unwrap() error { return e.err }

// Run runs one command, and returns its exit code.
func Run(ctx context.Context, env Env) int {
	app := &app{Env: env}
	defer app.close(ctx)
	root := newRootCommand(app)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	chosen := exit{exitFailed, err}
	if !errors.As(err, &chosen) && !app.started {
		chosen = exit{exitUsage, fmt.Errorf("%w\nRun `%s --help` for the usage", err, command.CommandPath())}
	}
	var invalid *config.Invalid
	switch {
	case chosen.err == nil:
	case errors.As(chosen.err, &invalid):
		fmt.Fprintln(env.Stderr, invalid)
	case errors.Is(chosen.err, context.Canceled):
		fmt.Fprintln(env.Stderr, "hermes-sre: interrupted")
	default:
		fmt.Fprintln(env.Stderr, "hermes-sre:", chosen.err)
	}
	return chosen.code
}

func newRootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "hermes-sre",
		Short: "An on-call engineer for Linux hosts",
		Long: "hermes-sre detects a fault, finds its cause, applies only an allow-listed fix, and proves that the fix held.\n" +
			"Start with `hermes-sre check`, which changes nothing. `sudo hermes-sre setup` puts it on call.",
		Version: versionWithCommit(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			app.started = err == nil
			return err
		},
	}
	// Cobra adds these too late to know that they take no value, and would read `--help --config FILE` as a command.
	root.InitDefaultHelpFlag()
	root.InitDefaultVersionFlag()
	root.SetArgs(append([]string{}, withHistoryCommands(app.Args)...))
	root.SetIn(app.Stdin)
	root.SetOut(app.Stdout)
	root.SetErr(app.Stderr)
	root.PersistentFlags().StringVar(&app.configPath, "config", "", "the settings `FILE`")
	root.PersistentFlags().BoolVar(&app.json, "json", false, "print JSON")
	root.AddCommand(
		newManualCommand(),
		newCheckCommand(app),
		newWatchCommand(app),
		newMCPCommand(app),
		newLogsCommand(app),
		newJobCommand(app),
		newApproveCommand(app),
		newDenyCommand(app),
		newAckCommand(app),
		newCauseCommand(app),
		newCloseCommand(app),
		newRetryCommand(app),
		newUndoCommand(app),
		newSilenceCommand(app),
		newNotifyCommand(app),
		newHistoryCommand(app),
		newFleetCommand(app),
		newDashboardCommand(app),
		newBriefingCommand(app),
		newDrillCommand(app),
		newGymCommand(app),
		newSetupCommand(app),
		newInitCommand(app),
		newDoctorCommand(app),
		newHermesCommand(app),
		newServiceCommand(app),
	)
	root.AddCommand(machineCommands()...)
	return root
}

// group makes a command that only holds others. Left to itself, cobra answers a mistyped one with help and success.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	command.AddCommand(commands...)
	return command
}
