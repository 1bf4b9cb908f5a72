package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/api/socket"
	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon"
	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host/jobreport"
	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// watchCommand is one run of `watch`.
type watchCommand struct {
	*app
	settings                       watchSettings
	once, dryRun, validate, listen bool
	noNotify, showBaseline         bool
	dispatcher                     *daemon.Dispatcher
	member                         *fleet.Member
	reloading                      sync.Mutex
}

func newWatchCommand(app *app) *cobra.Command {
	w := &watchCommand{app: app}
	command := &cobra.Command{
		Use:   "watch",
		Short: "Run the watchdog",
		Long: "Run the watchdog. It observes, and fixes only what the allow-list names: after approval, or by itself with auto_remediate.\n" +
			"Flags override the settings file, and SIGHUP reads the file again.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return w.run(command.Context()) },
	}
	flags := command.Flags()
	flags.BoolVar(&w.once, "once", false, "confirm what is wrong, see any fix through, and exit")
	flags.BoolVar(&w.dryRun, "dry-run", false, "show what one poll would do; change, store and send nothing")
	flags.BoolVar(&w.validate, "validate-config", false, "check the settings, and exit")
	flags.BoolVar(&w.noNotify, "no-notify", false, "send nothing: no notification, no heartbeat and no question to Claude")
	flags.BoolVar(&w.showBaseline, "show-baseline", false, "show what adaptive thresholds have learned, and exit")
	flags.BoolVar(&w.listen, "listen", false, "serve the socket of the system service")
	flags.Lookup("listen").Hidden = true
	w.settings.register(flags)
	return command
}

func (w *watchCommand) run(ctx context.Context) error {
	config.ExportSecrets(install.ConfigPath)
	cfg, warnings, err := w.settings.load(ctx, w.app)
	if w.validate {
		return w.printValidation(cfg, warnings, err)
	}
	w.warn(warnings)
	if err != nil {
		return err
	}
	log := &daemon.Log{Events: w.Stdout, Notices: w.Stderr, JSON: w.json}
	w.dispatcher = &daemon.Dispatcher{Log: log}
	engine, err := w.localEngine(engine.Options{Config: cfg, Observer: w.observe, Announcer: w.dispatcher})
	if err != nil {
		return err
	}
	watchdog := &daemon.Watchdog{Engine: engine, Clock: w.Clock, Log: log, Wake: &daemon.Alarm{}, AfterRound: w.dispatcher.AfterRound}
	watchdog.Units, _ = w.Machine.(daemon.UnitSignals)
	w.member = watchdog.NewMember(w.store, w.Machine, version())
	watchdog.Join(w.member, w.Machine, w.dispatcher)
	if w.showBaseline {
		return w.printBaseline(ctx, cfg)
	}
	if w.dryRun {
		health, err := engine.Check(ctx, api.Nothing{})
		if err != nil {
			return err
		}
		w.notef("A dry run: nothing is changed, stored or sent.")
		return w.print(health, render.Health(health))
	}
	release, err := w.claimWatchdog(ctx, cfg)
	if err != nil {
		return err
	}
	defer release()
	if cfg.HasReportedJobs() && slices.Contains(w.JobReports, jobreport.Spool) {
		_ = jobreport.MakeSpool() // it may exist, and otherwise the reports go to the next directory
	}
	if !w.noNotify {
		w.dispatcher.Start(ctx, engine, w.store)
	}
	defer w.dispatcher.Finish(w.once)
	leave := w.member.Start(ctx)
	defer leave()
	if w.once {
		return w.runOnce(ctx, watchdog)
	}
	return w.runUntilStopped(ctx, watchdog)
}

func (w *watchCommand) observe(i *incident.Incident, events []incident.Event) {
	w.dispatcher.Observe(i, events)
	w.member.Wake()
}

func (w *watchCommand) warn(warnings []config.Problem) {
	for _, warning := range warnings {
		w.notef("%s", warning)
	}
}

// claimWatchdog makes this process the only watchdog of its history.
func (w *watchCommand) claimWatchdog(ctx context.Context, cfg *config.Config) (release func(), err error) {
	if w.Service != "" && !w.listen {
		return nil, errors.New("the system service is this host's watchdog, so a second one does not start; see `systemctl status hermes-sre`, or use --dry-run")
	}
	if err := w.store.Compatible(ctx); err != nil {
		return nil, err
	}
	release, err = w.store.Claim("watchdog")
	switch {
	case errors.Is(err, history.ErrHeld):
		return nil, fmt.Errorf("another watchdog is running on %s; stop that one, or give this one its own state_dir", cfg.StateDir)
	case err != nil:
		w.notef("%v", err)
		return func() {}, nil
	case os.Geteuid() == 0:
		// Under a shared directory, another user may have created the state directory since it was first checked.
		if err := safefile.RootOnly(cfg.StateDir); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (w *watchCommand) runOnce(ctx context.Context, watchdog *daemon.Watchdog) error {
	round, err := watchdog.Once(ctx)
	if round == nil {
		return err
	}
	ongoing := 0
	for _, i := range round.Incidents {
		if !i.Ended() {
			ongoing++
			w.notef("%s is %s: %s. %s", i.ID, i.Status, i.Title, i.Next)
		}
	}
	if ongoing == 0 {
		w.notef("%s has no open incident.", watchdog.Engine.Config().HostName)
	}
	return err
}

func (w *watchCommand) runUntilStopped(ctx context.Context, watchdog *daemon.Watchdog) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	// Without this, a reader that goes away would end the watchdog at its next line.
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
				_, _ = w.reload(ctx, watchdog) // it has logged the error
			}
		}
	}()
	if err := w.serveMonitoring(ctx, watchdog); err != nil {
		return err
	}
	served := make(chan error, 1)
	if err := w.serve(ctx, watchdog, func(err error) { served <- err; stop() }); err != nil {
		return err
	}
	w.announce(watchdog)
	watchdog.Run(ctx)
	return <-served
}

// serve calls done when it has stopped serving, which is when ctx ends or the socket fails.
func (w *watchCommand) serve(ctx context.Context, watchdog *daemon.Watchdog, done func(error)) error {
	if !w.listen {
		context.AfterFunc(ctx, func() { done(nil) })
		return nil
	}
	program, err := os.Executable()
	if err == nil {
		err = safefile.RootOnly(program)
	}
	if err != nil {
		return err
	}
	listener, err := socket.Listen(install.SocketPath)
	if err != nil {
		return err
	}
	admitHermes(watchdog)
	reload := op.Reload.Handle(func(ctx context.Context, _ api.Nothing) (api.Reloaded, error) { return w.reload(ctx, watchdog) })
	handlers := append(slices.Clone(watchdog.Engine.Handlers), reload)
	go func() { done(socket.Serve(ctx, listener, handlers, watchdog.Engine.Config)) }()
	return nil
}

func (w *watchCommand) announce(watchdog *daemon.Watchdog) {
	cfg, mode := watchdog.Engine.Config(), "allowed fixes wait for approval"
	if cfg.AutoRemediate {
		mode = "allowed fixes run unattended"
	}
	watchdog.Log.Printf("watching %s every %s; %s; the history is in %s", cfg.HostName, human.Duration(cfg.PollInterval.Duration()), mode, cfg.StateDir)
}
