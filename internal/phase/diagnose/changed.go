package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// justBefore is how long before the onset a change is worth a mention.
	justBefore = 30 * time.Minute
	maxChanges = 3
	// A service that has run this long with a change is not brought down by it at a stroke.
	provingTime = time.Minute
	// maxLinksChecked bounds the search for a symbolic link that was moved.
	maxLinksChecked = 300
)

// changesBefore lists the recent changes that could have brought a fault about, newest first.
func (s *scene) changesBefore(onset time.Time, found explained) []fact {
	var units []string
	if found.root.kind == unitNode {
		units = []string{found.root.id}
	} else if holder := found.root.holder(); holder != "" {
		units = []string{found.root.id, holder}
	}
	unexplained := found.kind == cause.Unknown
	// For a fault of the network or of no known cause, changes to the whole machine count too.
	wide := unexplained || found.category == incident.Network
	if unexplained {
		units = found.units()
	}
	if (len(units) == 0 && !wide) || s.wasKilledFromOutside(found) {
		return nil
	}
	if recorded := s.onsetOf(found.symptom); recorded.Before(onset) {
		onset = recorded
	}
	since := onset.Add(-justBefore)
	sources := changes.Sources{Machine: s.Machine, Survey: s.Survey, Boots: s.Boots, Archive: s.Archive, Roots: s.Programs.DocumentRoots}
	listed := slices.Concat(sources.Since(since, units), s.changesOnTheWay(found))
	listed = slices.DeleteFunc(listed, func(change changes.Change) bool {
		routine := isLoading(change)
		outOfTime := change.At.Before(since) || change.At.After(onset.Add(time.Second))
		return outOfTime || (change.Unit == "" && !wide) || (routine && !unexplained) || s.isRuledOut(change, found)
	})
	slices.SortStableFunc(listed, func(a, b changes.Change) int { return b.At.Compare(a.At) })
	var facts []fact
	for _, change := range listed {
		told := fact{"changes", strings.Join(append([]string{change.Text + " at " + s.clockTime(change.At)}, change.Lines...), "\n")}
		if len(facts) < maxChanges && !slices.Contains(facts, told) {
			facts = append(facts, told)
		}
	}
	return facts
}

func (s *scene) wasKilledFromOutside(found explained) bool {
	if found.root.kind != unitNode || found.kind.Family != cause.Death {
		return false
	}
	d := s.deathOf(found.root.id)
	return d != nil && d.exit.Signal == "SIGKILL" && s.Unit(found.root.id).Result != "timeout"
}

// isRuledOut reports whether the service has run well with a change, or the change is to another site.
func (s *scene) isRuledOut(change changes.Change, found explained) bool {
	isProbe := found.symptom.Kind == incident.ProbeFailed
	if change.Cosmetic || change.Unloaded && found.kind.Family != cause.BadChange {
		return true
	}
	if change.File != "" && s.sitesBeside(change.Unit, found.symptom)[change.File] {
		return true
	}
	// These faults build up while the service seems well.
	if found.kind.Family == cause.Memory || found.kind == cause.OOMKilled || found.kind == cause.DescriptorLeak {
		return false
	}
	well := s.lastSeenWell(found.symptom)
	// Without history, nothing shows that a fault began with a boot or a start.
	if well.IsZero() && isLoading(change) {
		return true
	}
	var died *death
	if change.Unit != "" {
		died = s.deathOf(change.Unit)
	}
	if died != nil && died.lasted >= provingTime && change.At.Before(died.at.Add(-died.lasted)) {
		return true
	}
	loaded, wasLoaded := s.firstLoadAfter(change)
	switch {
	case wasLoaded && isProbe:
		return well.Sub(loaded) >= startUp
	case wasLoaded:
		return well.Sub(loaded) >= provingTime
	default:
		return isProbe && died == nil && well.Sub(change.At) >= provingTime
	}
}

// firstLoadAfter returns when the unit that a change bears on first started or reloaded with it.
func (s *scene) firstLoadAfter(change changes.Change) (time.Time, bool) {
	if isLoading(change) {
		return change.At, true
	}
	if change.Unit == "" {
		return time.Time{}, false
	}
	for _, entry := range s.Journal(change.Unit) {
		if isLoad(entry) && entry.At.After(change.At) {
			return entry.At, true
		}
	}
	started := s.Unit(change.Unit).StartedAt
	return started, started.After(change.At)
}

func isLoading(change changes.Change) bool {
	return change.Kind == changes.Restart || change.Kind == changes.Reboot || change.Kind == changes.Reload
}

func isLoad(entry host.JournalEntry) bool {
	return entry.Manager && (isStart(entry) || strings.HasPrefix(entry.Message, "Reloaded "))
}

// changesOnTheWay finds what no listing of config files shows: an edit of a source file that an error names,
// and a link, such as a release's "current", that was moved.
func (s *scene) changesOnTheWay(found explained) []changes.Change {
	if !found.root.isService() {
		return nil
	}
	var listed []changes.Change
	var paths []string
	for _, each := range found.evidence {
		for _, named := range survey.PathsIn(each.text) {
			paths = append(paths, named)
			if file, err := s.Machine.Stat(named); err == nil && file.Kind == host.Regular && s.isSource(found.root.id, named) {
				listed = append(listed, changes.Change{At: file.Modified, Kind: changes.Edit, Unit: found.root.id, Text: named + " was changed"})
			}
		}
	}
	for _, unit := range found.units() {
		if unit != found.root.id && s.deathOf(found.root.id) != nil {
			continue
		}
		others := s.sitesBeside(unit, found.symptom)
		for where, line := range s.ConfigLines(unit) {
			if !others[fileOf(where)] {
				paths = append(paths, survey.PathsIn(line)...)
			}
		}
	}
	checked := map[string]bool{}
	for _, named := range paths {
		for dir := path.Clean(named); isDeployed(dir) && !checked[dir] && len(checked) < maxLinksChecked; dir = path.Dir(dir) {
			checked[dir] = true
			link, err := s.Machine.Stat(dir)
			if err != nil || link.Kind != host.Link {
				continue
			}
			if target, err := s.Machine.RealPath(dir); err == nil {
				text := fmt.Sprintf("%s was pointed at %s", dir, target)
				listed = append(listed, changes.Change{At: link.Modified, Kind: changes.Edit, Unit: found.root.id, Text: text})
			}
		}
	}
	return listed
}

// isDeployed reports whether a path lies where applications are installed.
func isDeployed(file string) bool {
	return slices.ContainsFunc([]string{"/srv", "/opt", "/var/www", "/home", "/usr/local", "/data", "/app"}, func(top string) bool {
		return host.Within(top, file)
	})
}

// unloadedEdit names a config file of a running unit that was edited after the unit last read it, or returns "".
// A restart would load an edit that has never run, and could turn a service that still works into an outage.
func (s *scene) unloadedEdit(name string) string {
	unit := s.Unit(name)
	loadedAt := unit.StartedAt
	for _, entry := range s.Journal(name) {
		if isLoad(entry) && entry.At.After(loadedAt) {
			loadedAt = entry.At
		}
	}
	for _, file := range s.ConfigFiles(name) {
		if unit.Up() && (file.Included || settingsFile.MatchString(file.Path)) && file.Modified.After(loadedAt) {
			return file.Path
		}
	}
	return ""
}

// Other files in /etc, and JSON or YAML beside a program, are as often state that the service itself writes.
var settingsFile = lazyregexp.New(`^/etc/.*(\.(conf|cfg|cnf|ini|env|ya?ml|toml|json|properties)$|/sites-)|^/etc/default/`)
