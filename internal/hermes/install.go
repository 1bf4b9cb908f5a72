package hermes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/yamledit"
)

const program = "hermes-sre"

// ServerName is the name under which Hermes knows the MCP server of this host.
const ServerName = "sre"

// Setup is what an install should leave in Hermes.
type Setup struct {
	// Program is the path of this program, and Flags what its scheduled commands are given.
	Program string
	Flags   []string
	Servers []Server
	// Remotes are added to those of earlier installs.
	Remotes []Remote
	// LearnedSkills is a directory that Hermes's user can read. Empty leaves that setting alone.
	LearnedSkills string
	Hourly        bool
	// Briefing is a schedule from DailyAt. It and Deliver leave the jobs as they are when empty.
	Briefing string
	Deliver  string
}

// Change is what was done with one thing.
type Change string

// The changes.
const (
	Added   Change = "added"
	Updated Change = "updated"
	Removed Change = "removed"
	Kept    Change = "kept"
)

// Step is one line of a Result.
type Step struct {
	Change Change `json:"change"`
	What   string `json:"what"`
}

// Result is what was done, or in a dry run what would be. It also comes with an error, for the steps before it.
type Result struct {
	Home     string   `json:"home"`
	DryRun   bool     `json:"dry_run"`
	Steps    []Step   `json:"steps"`
	Backups  []string `json:"backups"`
	Warnings []string `json:"warnings"`
}

// Changed reports whether any step did more than keep something.
func (r Result) Changed() bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return step.Change != Kept })
}

// run is one install or uninstall.
type run struct {
	home     Home
	dryRun   bool
	record   record
	result   Result
	backedUp []string
}

func (r *run) note(change Change, format string, args ...any) {
	if step := (Step{change, fmt.Sprintf(format, args...)}); !slices.Contains(r.result.Steps, step) {
		r.result.Steps = append(r.result.Steps, step)
	}
}

func (r *run) warn(format string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(format, args...))
}

// change reads all that could be amiss before work writes anything.
func (h Home) change(dryRun bool, work func(r *run, settings *yamledit.Document, jobs []job) error) (Result, error) {
	r := &run{home: h, dryRun: dryRun, result: Result{Home: h.Dir, DryRun: dryRun, Steps: []Step{}, Backups: []string{}, Warnings: []string{}}}
	settings, configErr := h.readConfig()
	jobs, jobsErr := h.ownJobs()
	var recordErr error
	r.record, recordErr = h.readRecord()
	err := errors.Join(configErr, jobsErr, recordErr)
	if err == nil {
		err = work(r, settings, jobs)
	}
	return r.result, err
}

var deliveryTargets = lazyregexp.New(`^\w+(:[^\s,]+)?(,\w+(:[^\s,]+)?)*$`)

// Install changes nothing that is already as wanted.
func (h Home) Install(ctx context.Context, wanted Setup, dryRun bool) (Result, error) {
	return h.change(dryRun, func(r *run, settings *yamledit.Document, jobs []job) error {
		if wanted.Deliver != "" && !deliveryTargets.MatchString(wanted.Deliver) {
			return fmt.Errorf("cannot deliver to %q; give a platform such as telegram, or a chat such as telegram:-1001234567890", wanted.Deliver)
		}
		hermes, err := FindProgram()
		if err == nil {
			r.record.Hermes = hermes
		} else if _, err := r.record.hermesProgram(); err != nil && (wanted.Hourly || wanted.Briefing != "") {
			return fmt.Errorf("cannot schedule a job: %w", err)
		}
		files, err := h.shippedFiles()
		if err != nil {
			return err
		}
		maps.Copy(files, h.scripts(wanted))
		before := settings.Text()
		err = h.configError(r.addSettings(settings, wanted))
		if err == nil {
			err = r.writeConfig(before, settings.Text())
		}
		if err != nil {
			r.result.Steps = []Step{}
			return err
		}
		if err := errors.Join(r.syncFiles(files), r.writeRecord()); err != nil {
			return err
		}
		return r.syncJobs(ctx, jobs, wanted)
	})
}

// Uninstall takes back what Install did. It leaves the history, the learned skills and whatever the user edited.
func (h Home) Uninstall(ctx context.Context, dryRun bool) (Result, error) {
	return h.change(dryRun, func(r *run, settings *yamledit.Document, jobs []job) error {
		// The jobs go first: one without its script would send a failure every hour.
		for _, j := range jobs {
			if err := r.cron(ctx, Removed, j, "Removed job", "remove", j.ID); err != nil {
				return err
			}
		}
		before := settings.Text()
		if err := r.removeSettings(settings); err != nil {
			return h.configError(err)
		}
		if err := r.writeConfig(before, settings.Text()); err != nil {
			return err
		}
		if err := r.syncFiles(nil); err != nil || dryRun || !exists(h.path(recordFile)) {
			return err
		}
		return os.Remove(h.path(recordFile))
	})
}
