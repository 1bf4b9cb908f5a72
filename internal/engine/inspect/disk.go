package inspect

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/all"
)

const (
	listedOnDisk = 10
	// leastNamed keeps out the files and directories that fill no disk, and so are nobody's business.
	leastNamed = 1 << 20
	// A directory is worth naming when it holds at least this share of the bytes or the files,
	// and no single directory in it holds nearly all of that.
	notableShare = 0.05
	nearlyAll    = 0.8
	// inodesMatter is the use of inodes, in percent, from which a number of files counts as weight.
	inodesMatter = 50
	// readingLogs bounds the time in which files that are named as logs are checked.
	readingLogs = 3 * time.Second
)

// InspectDisk serves op.InspectDisk. It always describes a whole file system, so it is no way to list a private directory.
func (i *Inspector) InspectDisk(ctx context.Context, query api.DiskQuery) (api.Disks, error) {
	v := i.visit(ctx)
	if err := checkPath(query.Path); err != nil {
		return api.Disks{}, err
	}
	mounts := slices.Clone(v.Mounts())
	slices.SortStableFunc(mounts, func(a, b host.Mount) int { return cmp.Compare(fullness(b), fullness(a)) })
	missing, err := v.machine.MissingMounts()
	v.Saw("fstab", err)
	disks := api.Disks{
		Mounts: []api.Mount{}, Missing: cleanAll(missing),
		Directories: []api.Directory{}, Largest: []api.File{}, Deleted: []api.File{}, OldLogs: []api.Directory{},
	}
	past := i.from.Past(ctx, v.Now().Add(-forecastSpan))
	for _, mount := range mounts {
		disks.Mounts = append(disks.Mounts, api.Mount{
			Path: clean(mount.Path), Type: clean(mount.Type), Bytes: api.Usage(mount.Bytes), Inodes: api.Usage(mount.Inodes),
			Condition: condition(mount), FullInSeconds: secondsUntilFull(past, mount.Path, v.Now()),
		})
	}
	if len(mounts) > 0 {
		chosen := mounts[0]
		if query.Path != "" {
			var found bool
			chosen, found = host.MountOf(mounts, realPath(v.machine, query.Path))
			if !found {
				return api.Disks{}, api.NotFound.Errorf("%s is on no file system that stores data; leave the path out to list those", clean(query.Path))
			}
		}
		if !chosen.Stuck && chosen.Err == nil {
			v.search(chosen, &disks)
		}
	}
	disks.Reading = v.reading()
	return disks, ctx.Err()
}

func fullness(mount host.Mount) float64 {
	if mount.ReadOnly && !mount.MeantWritable {
		return -1
	}
	return max(mount.Bytes.Percent(), mount.Inodes.Percent())
}

func condition(mount host.Mount) string {
	switch {
	case mount.Stuck:
		return "does not answer"
	case mount.Err != nil:
		return clean(mount.Err.Error())
	case mount.ReadOnly && mount.MeantWritable:
		return "has turned read-only"
	case mount.ReadOnly:
		return "read-only"
	default:
		return ""
	}
}

func (v visit) search(mount host.Mount, disks *api.Disks) {
	likely := slices.Concat([]string{survey.SystemLogs}, v.Expand(v.cfg.LogDirs), v.Expand(remediate.CleanLogs.Allow.In(v.cfg)))
	oldBefore := v.Now().Add(-remediate.MaxLogAge(v.cfg))
	scan := v.ScanTree(mount.Path, likely, oldBefore)
	oldLogs, partial := v.realLogs(scan.OldLogs, oldBefore)
	disks.Searched, disks.Partial = clean(mount.Path), scan.Partial || partial
	disks.Directories, disks.OldLogs = largestFirst(notable(scan.Below(mount.Path), mount)), largestFirst(oldLogs)

	holders := map[host.FileID]string{}
	for _, held := range v.HeldFiles() {
		if _, seen := holders[held.File.ID]; seen {
			continue
		}
		holders[held.File.ID] = clean(held.By.Label() + " " + held.By.Unit)
		if on, _ := host.MountOf(v.Mounts(), held.File.Path); held.Deleted && held.File.Allocated > 0 && on.Path == mount.Path {
			disks.Deleted = append(disks.Deleted, onDisk(held.File, holders))
		}
	}
	slices.SortStableFunc(disks.Deleted, func(a, b api.File) int { return cmp.Compare(b.Bytes, a.Bytes) })
	disks.Deleted = first(disks.Deleted, listedOnDisk)
	for _, file := range first(scan.Largest, listedOnDisk) {
		if file.Allocated >= leastNamed {
			disks.Largest = append(disks.Largest, onDisk(file, holders))
		}
	}
}

// realLogs counts again the directories of files that are named as logs, and takes only what clean_logs would.
func (v visit) realLogs(byName map[string]survey.Tally, before time.Time) (found map[string]survey.Tally, partial bool) {
	found = map[string]survey.Tally{}
	deadline := v.Now().Add(readingLogs)
	larger := func(a, b string) int { return cmp.Compare(byName[b].Bytes, byName[a].Bytes) }
	for _, directory := range slices.SortedFunc(maps.Keys(byName), larger) {
		if byName[directory].Bytes < leastNamed {
			break
		}
		if v.Now().After(deadline) {
			return found, true
		}
		old := all.Programs.Facts().SpareData(v.machine, v.OldLogsAmong(v.machine.Entries(directory), before))
		partial = partial || old.Partial
		if old.Tally.Bytes >= leastNamed {
			found[directory] = old.Tally
		}
	}
	return found, partial
}

func onDisk(file host.File, holders map[host.FileID]string) api.File {
	return api.File{Path: clean(file.Path), Bytes: file.Allocated, Modified: file.Modified.UTC(), HeldBy: holders[file.ID]}
}

// notable picks the directories where the bytes or the files really are.
func notable(below map[string]survey.Tally, mount host.Mount) map[string]survey.Tally {
	largestChild := map[string]survey.Tally{}
	for directory, tally := range below {
		if parent := path.Dir(directory); directory != mount.Path {
			largestChild[parent] = survey.Tally{Files: max(largestChild[parent].Files, tally.Files), Bytes: max(largestChild[parent].Bytes, tally.Bytes)}
		}
	}
	holds := func(own, child, whole int64) bool {
		return own > 0 && float64(own) >= notableShare*float64(whole) && float64(child) < nearlyAll*float64(own)
	}
	picked := map[string]survey.Tally{}
	for directory, tally := range below {
		child, whole := largestChild[directory], below[mount.Path]
		byBytes := tally.Bytes >= leastNamed && holds(tally.Bytes, child.Bytes, whole.Bytes)
		byFiles := mount.Inodes.Percent() >= inodesMatter && holds(int64(tally.Files), int64(child.Files), int64(whole.Files))
		if byBytes || byFiles {
			picked[directory] = tally
		}
	}
	return picked
}

func largestFirst(tallies map[string]survey.Tally) []api.Directory {
	var directories []api.Directory
	for directory, tally := range tallies {
		directories = append(directories, api.Directory{Path: clean(directory), Files: tally.Files, Bytes: tally.Bytes})
	}
	slices.SortFunc(directories, func(a, b api.Directory) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
	})
	return first(directories, 2*listedOnDisk)
}
