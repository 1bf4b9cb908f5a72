package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/human"
)

// maxLogDirectories bounds the directories of old logs that are examined file by file.
const maxLogDirectories = 4

// diskContents is what takes the space on one file system.
type diskContents struct {
	scan survey.Scan
	// waste is what a fix could give back, mildest fix first.
	waste []waste
}

// waste is space that one step would free.
type waste struct {
	survey.Tally
	step            incident.Step
	kind            cause.Kind
	culprit, remedy string
	what            string // "87 MiB is in 3 old logs in /var/log/shop"
}

func (s *scene) contentsOf(mount host.Mount) *diskContents {
	if contents, ok := s.disks[mount.Path]; ok {
		return contents
	}
	likely := slices.Concat([]string{survey.SystemLogs}, s.Expand(s.Config.LogDirs), s.Expand(remediate.CleanLogs.Allow.In(s.Config)))
	for n, directory := range likely {
		if resolved, err := s.Machine.RealPath(directory); err == nil {
			likely[n] = resolved
		}
	}
	scan, scanned := s.scans[mount.Path]
	if !scanned {
		scan = s.ScanTree(mount.Path, likely, s.Now().Add(-remediate.MaxLogAge(s.Config)))
		s.scans[mount.Path] = scan
	}
	held := slices.DeleteFunc(s.HeldFiles(), func(file survey.Held) bool {
		holder, _ := host.MountOf(s.Poll.Mounts, file.File.Path)
		return holder.Path != mount.Path
	})
	contents := &diskContents{scan: scan, waste: slices.Concat(s.oldLogs(scan), s.liveLogs(scan, held), s.deletedFiles(held))}
	s.disks[mount.Path] = contents
	return contents
}

func cleanLogs(directory string) incident.Step {
	return incident.Step{Action: incident.CleanLogs, Target: directory}
}

// oldLogs groups the old logs by the highest directory that may be cleaned, so that one step takes them all.
func (s *scene) oldLogs(scan survey.Scan) []waste {
	targets := map[string]int64{}
	for _, directory := range slices.Sorted(maps.Keys(scan.OldLogs)) {
		target := directory
		for above := directory; above != "/"; {
			above = path.Dir(above)
			if scan.Directories[above].Files == 0 || !s.Allowed(cleanLogs(above)) {
				break
			}
			target = above
		}
		targets[target] += scan.OldLogs[directory].Bytes + int64(scan.OldLogs[directory].Files)
	}
	ranked := human.LargestFirst(targets)
	var found []waste
	for _, target := range ranked[:min(len(ranked), maxLogDirectories)] {
		old := s.Programs.SpareData(s.Machine, s.OldLogsIn(target, s.Now().Add(-remediate.MaxLogAge(s.Config))))
		if len(old.Files) == 0 || slices.ContainsFunc(found, func(w waste) bool { return host.Within(w.step.Target, target) }) {
			continue
		}
		largest := slices.MaxFunc(old.Files, func(a, b host.File) int { return cmp.Compare(a.Allocated, b.Allocated) })
		directory, _ := survey.Scan{Directories: scan.OldLogs}.Heaviest(target, func(t survey.Tally) int64 { return t.Bytes + int64(t.Files) })
		found = append(found, waste{
			Tally: old.Tally, step: cleanLogs(target), kind: cause.OldLogs, culprit: directory,
			what:   fmt.Sprintf("%s is in %s in %s (the largest is %s)", human.Bytes(old.Tally.Bytes), human.Count(old.Tally.Files, "old log"), directory, path.Base(largest.Path)),
			remedy: "Have logrotate compress these logs and delete them after a while.",
		})
	}
	return found
}

// liveLogs lists the large logs that are still written to, or too young to be deleted.
func (s *scene) liveLogs(scan survey.Scan, held []survey.Held) []waste {
	files, writers := slices.Clone(scan.Largest), map[host.FileID]host.Process{}
	for _, file := range held {
		if !file.Deleted && file.Writing {
			// A partial search may have missed it.
			files, writers[file.File.ID] = append(files, file.File), file.By
		}
	}
	slices.SortStableFunc(files, func(a, b host.File) int { return cmp.Compare(b.Allocated, a.Allocated) })
	var found []waste
	for _, file := range files {
		writer, open := writers[file.ID]
		old := !open && file.Modified.Before(s.Now().Add(-remediate.MaxLogAge(s.Config)))
		known := slices.ContainsFunc(found, func(w waste) bool { return w.step.Target == file.Path })
		if old || known || len(found) == maxLogDirectories || file.Links > 1 || !logs.IsLogName(path.Base(file.Path)) || !s.IsText(file) {
			continue
		}
		if !open && survey.IsExecutable(file) || s.Programs.DataOwner(s.Machine, path.Dir(file.Path)) != nil {
			continue
		}
		what := fmt.Sprintf("%s is in the log %s, last written at %s", human.Bytes(file.Allocated), file.Path, s.clockTime(file.Modified))
		if open {
			what = fmt.Sprintf("%s is in the one live log %s, which %s is writing", human.Bytes(file.Allocated), file.Path, ownerNode(writer).name())
		}
		log := waste{
			Tally: survey.Tally{Bytes: file.Allocated}, step: incident.Step{Action: incident.TruncateLog, Target: file.Path},
			kind: cause.LargeLog, culprit: file.Path, what: what, remedy: "Rotate this log by size, and find out why so much is logged.",
		}
		if name, ok := s.containerOfFile(file.Path); ok {
			log.kind, log.culprit, log.what = cause.ContainerLog, name, fmt.Sprintf("%s is in the log of container %s", human.Bytes(file.Allocated), name)
			log.remedy = "Set the log option max-size on the container, and find out why it logs so much. Do not prune: that can delete the data of stopped containers."
		}
		found = append(found, log)
	}
	return found
}

// deletedFiles lists the space that df counts and du cannot find. Only its holder can give it back.
func (s *scene) deletedFiles(held []survey.Held) []waste {
	var found []waste
	counted := map[host.FileID]bool{}
	slices.SortStableFunc(held, func(a, b survey.Held) int { return cmp.Compare(b.File.Allocated, a.File.Allocated) })
	for _, file := range held {
		if !file.Deleted || counted[file.File.ID] {
			continue
		}
		counted[file.File.ID] = true
		owner := ownerNode(file.By)
		at := slices.IndexFunc(found, func(w waste) bool { return w.culprit == owner.id })
		if at < 0 {
			at, found = len(found), append(found, waste{
				step: s.letGoOf(file), kind: cause.DeletedFile, culprit: owner.id,
				what:   fmt.Sprintf("is in %s, which was deleted but is still held open by %s", file.File.Path, owner.name()),
				remedy: "Have the program reopen its log after rotation, or rotate with copytruncate.",
			})
		}
		found[at].Add(file.File)
	}
	for n := range found {
		found[n].what = human.Bytes(found[n].Bytes) + " " + found[n].what
	}
	return found
}

// letGoOf prefers a reload for a log, since most servers reopen theirs then. If that does not help, the restart comes next.
func (s *scene) letGoOf(file survey.Held) incident.Step {
	unit := file.By.Unit
	if unit != "" && logs.IsLogName(path.Base(file.File.Path)) && s.Unit(unit).CanReload && s.Allowed(reload(unit)) {
		return reload(unit)
	}
	return release(file.By)
}
