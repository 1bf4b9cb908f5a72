package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/notify"
	"hermes-sre/internal/software/all"
)

// Own checks this program, with the rights of the process that would make the fixes.
func (d Doctor) Own(ctx context.Context, store *history.Store) []checkup.Result {
	return d.Finish(slices.Concat(d.checkConfig(ctx), d.checkPermissions(ctx), d.checkFixes(ctx),
		[]checkup.Result{d.checkStore(ctx, store), d.checkRootAnyway(ctx)}, d.checkFleet(ctx)))
}

func (d Doctor) checkConfig(ctx context.Context) []checkup.Result {
	if d.Config.Path == "" {
		return []checkup.Result{checkup.OwnConfig.Pass("there is no config, so the defaults hold and nothing is fixed")}
	}
	// A service goes on with its old settings when the file has been broken since.
	data, err := config.Read(d.Config.Path)
	var written *config.Config
	var warnings []config.Problem
	if err == nil {
		written, warnings, err = all.Schema().Parse(d.Config.Path, data)
	}
	if err != nil {
		return []checkup.Result{BadConfig(err)}
	}
	var faults []checkup.Result
	for _, warning := range slices.Concat(warnings, all.Schema().CheckAgainst(ctx, d.Config, d.Machine)) {
		faults = append(faults, checkup.OwnWarning.Fail("%s", warning).WithRemedy("Correct that line of the config."))
	}
	if written.AlertsPort != 0 {
		secrets, _ := written.LoadSecrets() // what cannot be read leaves the token missing
		if err := config.CheckAlertsToken(secrets(config.AlertsTokenVariable)); err != nil {
			faults = append(faults, checkup.OwnWarning.Fail("%v", err).WithRemedy("Put it in %s, and restart the watchdog.", config.SecretsFileName))
		}
	}
	return append(faults, checkup.OwnConfig.Pass("%s is valid", d.Config.Path), checkChannel(written))
}

// checkChannel goes by the settings as they are written, since the caller may have named another Hermes.
func checkChannel(written *config.Config) checkup.Result {
	if written.Hermes.User+written.Hermes.Home == "" {
		return checkup.OwnChannel.Skip("the watchdog does not watch Hermes; set hermes.user for that")
	}
	secrets, secretsErr := written.LoadSecrets()
	channels, err := notify.Channels(written, secrets)
	switch {
	case err != nil:
		return checkup.OwnChannel.Fail("%v", errors.Join(secretsErr, err)).WithRemedy("Correct that, then run `hermes-sre notify test`.")
	case !slices.ContainsFunc(channels, func(c notify.Channel) bool { return c.Type != config.HermesWebhook }):
		return checkup.OwnChannel.Fail("there is no channel that works without Hermes's gateway, so nobody would hear that it is down").
			WithRemedy("Add one to the setting notify, such as {type: hermes, to: telegram}, then run `hermes-sre notify test`.")
	}
	return checkup.OwnChannel.Pass("a channel is set up that does not need Hermes's gateway")
}

// BadConfig is the result for settings that cannot be loaded.
func BadConfig(err error) checkup.Result {
	return checkup.OwnConfig.Fail("%v", err).WithRemedy("Correct the file; `hermes-sre watch --validate-config` lists every fault in it.")
}

func (d Doctor) checkStore(ctx context.Context, store *history.Store) checkup.Result {
	dir := d.Config.StateDir
	nearest := dir
	for nearest != filepath.Dir(nearest) && d.lacks(nearest) != nil {
		nearest = filepath.Dir(nearest)
	}
	_, readErr := store.Active(ctx)
	switch writeErr := d.Machine.Permitted(host.Privilege{WritePath: nearest}); {
	case readErr != nil:
		return checkup.OwnStore.Fail("%v", readErr).WithRemedy("Nothing is fixed until it can be read. Put back a backup, or move %s aside.", filepath.Join(dir, history.FileName))
	case writeErr != nil:
		return checkup.OwnStore.Fail("the history cannot be written: %v", writeErr).WithRemedy("Make that directory writable, or set state_dir.")
	case store.Spooling():
		return checkup.OwnStore.Fail("the history in %s has not taken the newest records, which a reboot would lose", dir).WithRemedy("Free some space on its disk.")
	}
	return checkup.OwnStore.Pass("the history in %s can be read and written", dir)
}

func (d Doctor) journalAccess(ctx context.Context) error {
	_, err := d.Machine.Journal(ctx, host.JournalQuery{Events: true, Since: d.Clock.Now(), Limit: 1})
	return err
}

func (d Doctor) checkPermissions(ctx context.Context) (results []checkup.Result) {
	switch err := d.journalAccess(ctx); {
	case err == nil:
		results = append(results, checkup.OwnPermission.Pass("the journal can be read").Of("journal"))
	case errors.Is(err, fs.ErrPermission):
		results = append(results, checkup.OwnPermission.Fail("the journal cannot be read, so the cause of a failed service will often be unknown").Of("journal").
			WithRemedy("Join the group systemd-journal, or run `sudo hermes-sre service install --yes`."))
	default:
		results = append(results, checkup.OwnPermission.Skip("there is no journal to read: %v", err).Of("journal"))
	}
	private := []string{filepath.Join(d.Config.StateDir, history.FileName)}
	if d.Config.Path != "" {
		private = append(private, filepath.Join(filepath.Dir(d.Config.Path), config.SecretsFileName))
	}
	for _, path := range private {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			results = append(results, checkup.OwnPermission.Fail("other users can open %s", path).Of(filepath.Base(path)).WithRemedy("Run: chmod 600 %s", path))
		}
	}
	return results
}

// lacks returns nil if the path exists.
func (d Doctor) lacks(path string) error {
	resolved, err := d.Machine.RealPath(path)
	if err == nil {
		_, err = d.Machine.Stat(resolved)
	}
	return err
}

// programsOf returns a unit's main program. It leaves out ExecStartPre, whose failure the unit may ignore.
func programsOf(unit host.Unit) []string {
	if last := len(unit.Commands) - 1; last >= 0 && len(unit.Commands[last]) > 0 && filepath.IsAbs(unit.Commands[last][0]) {
		return unit.Commands[last][:1]
	}
	return nil
}
