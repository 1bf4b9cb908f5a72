package changes

import (
	"path"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/text/human"
)

// In a list of changes, these bound the lines of one edit, and the directories below one root.
const listedLines, listedDirectories = 6, 3

func (from Sources) versions() *knowngood.Reader {
	return &knowngood.Reader{Survey: from.Survey, Archive: from.Archive, Roots: from.Roots}
}

// ofFiles lists the changes to a unit's files. Where no earlier version is on record, it goes by their times alone.
func (from Sources) ofFiles(unit string) []Change {
	record := from.Archive.Record(unit)
	found := from.OnRecord(record, listedLines)
	for n := range found {
		found[n].Unit = unit
	}
	for _, file := range from.Survey.ConfigFiles(unit) {
		if !record.Covers(file.Modified) {
			found = append(found, Change{At: file.Modified, Kind: Edit, Unit: unit, Text: file.Path + " was changed", File: file.Path})
		}
	}
	return found
}

// OnRecord lists what changed from each version to the next, and since the last.
func (from Sources) OnRecord(record *knowngood.Record, maxLines int) (found []Change) {
	add := func(differences []knowngood.Difference, isOnDisk bool) {
		for _, d := range differences {
			change := Change{At: d.At, Kind: Edit, Text: d.Text(), Lines: d.Diff(maxLines), File: d.Path(), Cosmetic: d.Cosmetic()}
			switch d.Kind() {
			case knowngood.Release:
				change.Kind = Release
			case knowngood.Image:
				change.Kind = Image
			}
			if isOnDisk {
				_, loaded := from.versions().LoadOf(record.Subject, d)
				change.Unloaded = !loaded && d.NeedsLoad()
			}
			found = append(found, change)
		}
	}
	for n := 1; n < len(record.Versions); n++ {
		add(from.versions().Between(record.Subject, &record.Versions[n-1], &record.Versions[n]), false)
	}
	if latest := record.Latest(); latest != nil {
		add(from.versions().Since(record, latest), true)
	}
	return found
}

// Reloads lists the times at which a unit read its config again without a restart, oldest first.
func (from Sources) Reloads(unit string, since time.Time) (found []Change) {
	// A reload leaves its time on the unit, or shows only in a program whose layout is known.
	if state := from.Survey.Unit(unit); (!state.CanReload || state.StateSince.Before(since)) && !from.versions().SeesReloads(state) {
		return nil
	}
	for _, load := range from.versions().Loads(unit, since) {
		if !load.Start {
			found = append(found, Change{At: load.At, Kind: Reload, Unit: unit, Text: human.Unit(unit) + " was reloaded"})
		}
	}
	return found
}

// Deployments lists the new code that some units run or serve, and the new images of the containers that the survey knows.
// A file counts by when it was put in place, so that a shorter span leaves out nothing that a longer one dates within it.
func (from Sources) Deployments(since time.Time, units []string, codeOf knowngood.Roots) []Change {
	var found []Change
	for _, unit := range units {
		for _, root := range codeOf(from.Survey, unit) {
			found = append(found, ofCode(knowngood.ChangedCode(from.Machine, root, since, since), unit, "")...)
			found = append(found, from.ofDirectories(knowngood.ThinnedDirectories(from.Machine, root, since), unit)...)
		}
	}
	for _, container := range from.Survey.Containers {
		found = append(found, from.OnRecord(from.Archive.Record(knowngood.OfContainer(container.Name)), listedLines)...)
		found = append(found, ofCode(from.codeIn(container, since), "", " in container "+container.Name)...)
	}
	return InOrder(slices.DeleteFunc(found, func(c Change) bool { return c.At.Before(since) }))
}

// codeIn lists the new code in the working directory of a container's first process, which is often a volume.
func (from Sources) codeIn(container host.Container, since time.Time) []host.File {
	processes := from.Survey.Processes()
	at := slices.IndexFunc(processes, func(process host.Process) bool { return process.ContainerID == container.ID })
	if at < 0 || !container.Selected {
		return nil
	}
	detail, err := from.Machine.ProcessDetail(processes[at].PID)
	if err != nil || !path.IsAbs(detail.Directory) || detail.Directory == "/" {
		return nil
	}
	return knowngood.ChangedCode(from.Machine.FilesOf(processes[at].PID), detail.Directory, since, since)
}

// ofDirectories names the file that arrived as a directory changed. If none did, only the directory is known.
func (from Sources) ofDirectories(directories []host.File, unit string) (found []Change) {
	slices.SortFunc(directories, func(a, b host.File) int { return b.Modified.Compare(a.Modified) })
	for _, directory := range directories[:min(len(directories), listedDirectories)] {
		text := "something in " + directory.Path + " was removed or renamed, or a file that is not code was added"
		switch arrived := knowngood.ArrivedIn(from.Machine, directory); {
		case len(arrived) == 1:
			text = arrived[0].Path + " was added or changed"
		case len(arrived) > 1:
			text = arrived[0].Path + " and " + human.Count(len(arrived)-1, "more file") + " were added or changed"
		}
		found = append(found, Change{At: directory.Modified, Kind: Code, Unit: unit, Text: text})
	}
	return found
}

// ofCode makes one change of the files of each deployment.
func ofCode(files []host.File, unit, where string) (found []Change) {
	for len(files) > 0 {
		batch := 1
		for batch < len(files) && files[batch-1].Changed.Sub(files[batch].Changed) < time.Minute {
			batch++
		}
		found = append(found, Change{At: files[0].Changed, Kind: Code, Unit: unit, Text: knowngood.CodeText(files[0], batch-1) + where})
		files = files[batch:]
	}
	return found
}
