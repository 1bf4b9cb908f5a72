package cli

import (
	"context"
	"fmt"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/socket"
	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon"
	"hermes-sre/internal/daemon/install"
)

// reload returns once the new settings are in force, or with the reason why the old ones stay.
func (w *watchCommand) reload(ctx context.Context, watchdog *daemon.Watchdog) (api.Reloaded, error) {
	w.reloading.Lock()
	defer w.reloading.Unlock()
	old := watchdog.Engine.Config()
	cfg, warnings, err := w.settings.load(ctx, w.app)
	for _, warning := range warnings {
		watchdog.Log.Printf("%s", warning)
	}
	if err == nil && cfg.IsEmpty() && !old.IsEmpty() {
		err = fmt.Errorf("%s is empty or gone, as after a write that failed; to run on the defaults, restart the watchdog", old.Path)
	}
	if err != nil {
		err = fmt.Errorf("%w\nthe new settings were refused, and the old ones stay in force", err)
		watchdog.Log.Printf("%v", err)
		return api.Reloaded{}, err
	}
	pending := w.pendingChanges(old, cfg)
	for _, change := range pending {
		watchdog.Log.Printf("warning: %s", change)
	}
	cfg.StateDir = old.StateDir
	watchdog.Engine.Reconfigure(cfg)
	w.dispatcher.Reload()
	w.member.Reload()
	if w.listen {
		admitHermes(watchdog)
	}
	watchdog.Log.Printf("the settings were reloaded")
	watchdog.Wake.Ring()
	return api.Reloaded{Pending: pending}, nil
}

// pendingChanges lists the new settings that a running watchdog cannot take.
func (w *watchCommand) pendingChanges(old, cfg *config.Config) (pending []string) {
	if cfg.StateDir != old.StateDir {
		pending = append(pending, "state_dir changes only with a restart; the history stays in "+old.StateDir)
	}
	if w.listen {
		for _, path := range install.OutsideSandbox(cfg, w.Machine) {
			pending = append(pending, path+" is allowed, but outside the service's sandbox; run `sudo hermes-sre service install --yes` again")
		}
	}
	if listenersOf(cfg) != listenersOf(old) {
		pending = append(pending, "the ports and addresses for metrics and alerts change only with a restart")
	}
	return pending
}

func admitHermes(watchdog *daemon.Watchdog) {
	if err := socket.Admit(install.SocketPath, watchdog.Engine.Config().Hermes.User); err != nil {
		watchdog.Log.Printf("warning: %v", err)
	}
}
