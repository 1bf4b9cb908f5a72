package remediate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/match"
)

// CleanLogs deletes old logs.
var CleanLogs = Action{
	Name:    incident.CleanLogs,
	Allow:   config.List{Key: "clean_log_dirs", Holds: config.Directories, Limits: []config.Limit{maxLogAgeDays}},
	Permits: "may delete logs older than %g days in",
	Doc: Doc{
		Target: "A directory",
		Does:   "Deletes the old, closed, log-named files in and below it",
		Never: "Through a link or across a mount; in a server's data directory; a file with several hard links; " +
			"an executable one; one that is neither text nor compressed text",
	},
	Harmless: true,
	Resolve:  resolveLogDirectory,
	Prepare:  prepareCleanLogs,
}

var maxLogAgeDays = config.Limit{Key: "max_log_age_days", Default: 14, Highest: 36_500}

// MaxLogAge is how old a log must be before clean_logs may delete it.
func MaxLogAge(c *config.Config) time.Duration {
	return time.Duration(maxLogAgeDays.In(c) * float64(24*time.Hour))
}

func resolveLogDirectory(v *View, step incident.Step) Target {
	directory, t := v.existing(step, host.Directory, "directory")
	return Target{Step: t.Step, Refusal: t.Refusal, CoveredBy: func(entry string) bool { return v.coversDirectory(entry, directory.Path) }}
}

func prepareCleanLogs(v *View, step incident.Step) Task {
	directory := step.Target
	if owner := v.Programs.DataOwner(v.Machine, directory); owner != nil {
		return Refuse(step, "%s is in the data directory of %s, where nothing is ever deleted", directory, owner.Name)
	}
	t := Task{Step: step, Need: host.Privilege{WritePath: directory}}
	var old survey.OldLogs
	t.Preview = func() (string, *Refusal) {
		age := MaxLogAge(v.Config)
		old = v.Programs.SpareData(v.Machine, v.OldLogsIn(directory, v.Now().Add(-age)))
		if len(old.Files) == 0 {
			return "", Refusalf("%s holds no closed text log older than %s%s", directory, human.Duration(age), spared(old))
		}
		names := make([]string, len(old.Files))
		for n, file := range old.Files {
			names[n] = path.Base(file.Path)
		}
		slices.Sort(names)
		return fmt.Sprintf("delete %s (%s) older than %s from %s, for good: %s%s", human.Count(len(names), "log"),
			human.Bytes(old.Tally.Bytes), human.Duration(age), directory, human.List(names, 5), spared(old)), nil
	}
	t.Run = func(context.Context) (string, error) { return remove(v.Machine, old.Files) }
	return t
}

// existing resolves a target that is a path.
func (v *View) existing(step incident.Step, kind host.FileKind, noun string) (host.File, Task) {
	if !path.IsAbs(step.Target) {
		return host.File{}, Refuse(step, "the target must be the absolute path of a %s", noun)
	}
	resolved, err := v.Machine.RealPath(step.Target)
	var file host.File
	if err == nil {
		file, err = v.Machine.Stat(resolved)
	}
	if err != nil {
		return file, Refuse(step, "%s cannot be read: %v", step.Target, err)
	}
	step.Target = resolved
	if file.Kind != kind {
		return file, Refuse(step, "%s is not a %s", resolved, noun)
	}
	return file, Task{Step: step, Need: host.Privilege{WritePath: resolved}}
}

// coversDirectory lets an entry cover the directories below it, as far as its own file system goes.
// Entries are not resolved: whoever could plant a link would then choose what is deleted.
func (v *View) coversDirectory(entry, directory string) bool {
	for ; ; directory = path.Dir(directory) {
		if match.Name(entry, directory) {
			return true
		}
		mount, known := host.MountOf(v.Mounts(), directory)
		if !known || directory == "/" || directory == mount.Path || slices.Contains(mount.Aliases, directory) {
			return false
		}
	}
}

func spared(old survey.OldLogs) (text string) {
	var kept []string
	for _, reason := range slices.Sorted(maps.Keys(old.Spared)) {
		kept = append(kept, fmt.Sprintf("%d %s", old.Spared[reason], reason))
	}
	if len(kept) > 0 {
		text = ". The other files stay (" + strings.Join(kept, ", ") + ")"
	}
	if old.Partial {
		text += ". The search was partial"
	}
	return text
}

func remove(machine host.Actor, files []host.File) (string, error) {
	var freed survey.Tally
	var lastErr error
	for _, file := range files {
		if err := machine.RemoveFile(file); err != nil {
			lastErr = err
		} else {
			freed.Add(file)
		}
	}
	if freed.Files == 0 {
		return "", errors.Join(errors.New("no log could be deleted"), lastErr)
	}
	detail := fmt.Sprintf("deleted %s (%s)", human.Count(freed.Files, "log"), human.Bytes(freed.Bytes))
	if lastErr != nil {
		detail += fmt.Sprintf(", and left %d (%v)", len(files)-freed.Files, lastErr)
	}
	return detail, nil
}
