package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// maxCleanUps bounds the steps of one plan.
const maxCleanUps = 3

// cure picks the steps that would bring usage below the ceiling, and the waste that is most to blame.
// It reports false when all that may be freed would not be enough: deleting would then only destroy evidence.
func (s *scene) cure(all []waste, usage host.Usage, ceiling float64, size func(survey.Tally) int64) (waste, []incident.Step, bool) {
	needed := int64(usage.Used) - int64(ceiling/100*float64(usage.Limit))
	if len(all) == 0 {
		return waste{}, nil, false
	}
	bySize := slices.Clone(all)
	slices.SortStableFunc(bySize, func(a, b waste) int { return cmp.Compare(size(b.Tally), size(a.Tally)) })
	largest := bySize[0]
	gather := func(from []waste, usable func(incident.Step) bool) ([]incident.Step, bool) {
		var steps []incident.Step
		var freed int64
		for _, w := range from {
			// Crumbs are not worth a step.
			if len(steps) < maxCleanUps && freed <= needed && size(w.Tally) > needed/10 && usable(w.step) {
				steps, freed = append(steps, w.step), freed+size(w.Tally)
			}
		}
		return steps, freed > needed
	}
	if size(largest.Tally) > needed && s.Allowed(largest.step) {
		return largest, []incident.Step{largest.step}, true
	}
	if steps, enough := gather(all, s.Allowed); enough {
		return largest, steps, true
	}
	steps, enough := gather(bySize, func(incident.Step) bool { return true })
	return largest, steps, enough
}

func diskFull(s *scene, at visit) *candidate {
	mount := s.mountAt(at)
	if mount.Bytes.Percent() < s.ceiling(mount) {
		return nil
	}
	if mount.Pool.Name != "" && mount.Pool.OwnBytes < mount.Bytes.Used/2 {
		return poolFull(mount)
	}
	contents := s.contentsOf(mount)
	bytes := func(t survey.Tally) int64 { return t.Bytes }
	opening := reading{mount.Path, fmt.Sprintf("%s is %.0f%% full", mount.Path, mount.Bytes.Percent())}
	found := &candidate{category: incident.Disk, grade: confirmed, summary: opening.text + ": "}
	blamed, plan, curable := s.cure(contents.waste, mount.Bytes, s.ceiling(mount), bytes)
	if byServer := s.serverFillsDisk(at, mount, blamed, curable && s.Allowed(plan[0])); byServer != nil {
		byServer.category, byServer.summary = found.category, found.summary+byServer.summary
		found = byServer
	} else if curable {
		found.kind, found.culprit, found.remedy, found.plan = blamed.kind, blamed.culprit, blamed.remedy, plan
		found.summary += blamed.what
		if directory, tally := contents.scan.Heaviest(mount.Path, bytes); blamed.Bytes < int64(mount.Bytes.Used)/3 {
			found.summary += fmt.Sprintf(". Most of the space, %s, is taken under %s", human.Bytes(tally.Bytes), directory)
		}
	} else {
		s.blameData(found, mount, contents.scan)
	}
	if left, ok := s.Past.UntilFull(mount.Path, s.Now()); ok && mount.Bytes.Percent() < noRoom {
		found.summary += ". At this rate it is full in about " + human.Duration(left)
	}
	for _, w := range contents.waste[:min(len(contents.waste), 3)] {
		found.evidence = append(found.evidence, fact{"disk", w.what})
	}
	for _, file := range contents.scan.Largest[:min(len(contents.scan.Largest), 3)] {
		found.evidence = append(found.evidence, fact{"disk", fmt.Sprintf("%s: %s, last written at %s", file.Path, human.Bytes(file.Allocated), s.clockTime(file.Modified))})
	}
	found.opening = opening
	markPartial(found, contents.scan)
	return found
}

func markPartial(found *candidate, scan survey.Scan) {
	if scan.Partial {
		found.summary += " (the search was partial)"
		found.evidence = append(found.evidence, fact{"disk", fmt.Sprintf("the search ran out of time or permission after %s", human.Count(scan.Total.Files, "file"))})
	}
}

// blameData names what fills a disk when it is nothing that a fix may remove.
func (s *scene) blameData(found *candidate, mount host.Mount, scan survey.Scan) {
	directory, tally := scan.Heaviest(mount.Path, func(t survey.Tally) int64 { return t.Bytes })
	found.kind, found.culprit, found.remedy = cause.DiskData, directory, "Move or expire the data, or make the file system larger."
	if unseen := int64(mount.Bytes.Used) - scan.Total.Bytes; unseen > scan.Total.Bytes {
		found.kind, found.culprit, found.grade = cause.Unknown, mount.Path, hint
		found.summary += fmt.Sprintf("the search accounts for only %s of the %s in use", human.Bytes(scan.Total.Bytes), human.Bytes(mount.Bytes.Used))
		found.remedy = "Look for snapshots, and for files hidden under a mount point."
		s.ruleOut("old logs, live logs and deleted files that are still open would not free enough")
		return
	}
	found.summary += fmt.Sprintf("%s is in %s under %s", human.Bytes(tally.Bytes), human.Count(tally.Files, "file"), directory)
	if len(scan.Largest) > 0 && host.Within(directory, scan.Largest[0].Path) {
		largest := scan.Largest[0]
		found.summary += fmt.Sprintf(" (the largest is %s, %s)", path.Base(largest.Path), human.Bytes(largest.Allocated))
		if 2*largest.Allocated > int64(mount.Bytes.Used) {
			found.culprit = largest.Path
		}
	}
	what := "data that no fix may delete"
	for _, file := range scan.Largest {
		if own, ok := s.Programs.OwnFilesAt(file.Path); ok && host.Within(directory, file.Path) {
			what, found.remedy = own.Name+" that only the server may delete", own.Remedy
			break
		}
	}
	found.summary += ", which is " + what
	missing, err := s.Machine.MissingMounts()
	s.Saw("fstab", err)
	for _, point := range missing {
		if point != mount.Path && host.Within(point, directory) {
			found.kind, found.culprit = cause.MountMissing, point
			found.summary = fmt.Sprintf("%s is %.0f%% full because %s is not mounted, so %s meant for it landed on %s",
				mount.Path, mount.Bytes.Percent(), point, human.Bytes(tally.Bytes), mount.Path)
			found.remedy = "Move the files away before mounting it again, or the mount hides them. Make the job check the mount first."
		}
	}
}

func inodesExhausted(s *scene, at visit) *candidate {
	mount := s.mountAt(at)
	if mount.Inodes.Percent() < s.ceiling(mount) || mount.Inodes.Percent() < mount.Bytes.Percent() {
		return nil
	}
	contents := s.contentsOf(mount)
	files := func(t survey.Tally) int64 { return int64(t.Files) }
	directory, tally := contents.scan.Heaviest(mount.Path, files)
	found := &candidate{
		kind: cause.InodesExhausted, culprit: directory, category: incident.Disk, grade: confirmed,
		summary: fmt.Sprintf("%s has used %.0f%% of its inodes, though only %.0f%% of its bytes: %s holds %s",
			mount.Path, mount.Inodes.Percent(), mount.Bytes.Percent(), directory, human.Count(tally.Files, "file")),
		evidence: []fact{{"disk", fmt.Sprintf("%s: %s, %s", directory, human.Count(tally.Files, "file"), human.Bytes(tally.Bytes))}},
		remedy:   "Repair whatever should be deleting these files, and delete them in batches.",
	}
	if blamed, plan, ok := s.cure(contents.waste, mount.Inodes, s.ceiling(mount), files); ok {
		found.plan = plan
		found.summary = human.Then(found.summary, blamed.what)
	}
	markPartial(found, contents.scan)
	return found
}
