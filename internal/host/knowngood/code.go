package knowngood

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// maxCodeEntries bounds the search below one document root.
	maxCodeEntries = 30_000
	// oneDeployment is how close together the files of one deployment arrive.
	oneDeployment = 5 * time.Second
)

var (
	codeFile = lazyregexp.New(`\.(php|phtml|inc|py|rb|pl|cgi|lua|jsp|war|jar|js|mjs|cjs|html?)$|^\.(htaccess|user\.ini|env|maintenance)$`)
	// Programs write compiled templates and caches there as they run.
	notCode = lazyregexp.New(`^(\.git|node_modules|cache|caches|__pycache__|tmp|temp|storage|sessions|logs?|uploads)$`)
)

// ChangedCode lists the programs below a directory that are new, or were changed, since a time. The newest come first.
// An archive that is unpacked gives its files their old times, so from copiedSince on a file also counts by when it was put there.
func ChangedCode(files host.Files, root string, since, copiedSince time.Time) []host.File {
	var found []host.File
	for file := range codeTree(files, root) {
		isNew := !file.Modified.Before(since) || !copiedSince.IsZero() && file.Changed.After(copiedSince)
		if file.Kind == host.Regular && !file.Changed.Before(since) && isNew {
			found = append(found, file)
		}
	}
	slices.SortStableFunc(found, func(a, b host.File) int { return b.Changed.Compare(a.Changed) })
	return found
}

// ThinnedDirectories lists the directories of code whose entries changed since a time, with no new program or directory to show for it.
// That is the only trace of a file that was removed or renamed.
func ThinnedDirectories(files host.Files, root string, since time.Time) []host.File {
	var directories []host.File
	newest := map[string]time.Time{}
	for file := range codeTree(files, root) {
		at := file.Changed
		if file.Kind == host.Directory {
			directories, at = append(directories, file), file.Modified // a directory that is renamed keeps this time
		}
		if parent := path.Dir(file.Path); at.After(newest[parent]) {
			newest[parent] = at
		}
	}
	return slices.DeleteFunc(directories, func(directory host.File) bool {
		return directory.Modified.Before(since) || directory.Modified.Sub(newest[directory.Path]) < oneDeployment
	})
}

// ArrivedIn lists the files of any kind that were written as a directory's entries last changed.
func ArrivedIn(files host.Files, directory host.File) (found []host.File) {
	seen := 0
	for file, err := range files.Entries(directory.Path) {
		seen++
		if seen > maxCodeEntries {
			break
		}
		if err == nil && file.Kind != host.Directory && file.Changed.Sub(directory.Modified).Abs() < time.Second {
			found = append(found, file)
		}
	}
	slices.SortFunc(found, func(a, b host.File) int { return strings.Compare(a.Path, b.Path) })
	return found
}

// codeTree yields a directory, and the directories and programs below it.
func codeTree(files host.Files, root string) iter.Seq[host.File] {
	return func(yield func(host.File) bool) {
		resolved, _ := files.RealPath(root) // a missing directory fails below
		top, err := files.Stat(resolved)
		isOfAPackage := host.Within("/usr/share", resolved) || strings.HasPrefix(resolved, "/etc/")
		if err != nil || isSystems(resolved) && !isOfAPackage || !yield(top) {
			return
		}
		seen := 0
		for queue := []string{resolved}; len(queue) > 0; queue = queue[1:] {
			for file, err := range files.Entries(queue[0]) {
				seen++
				switch name := path.Base(file.Path); {
				case seen > maxCodeEntries:
					return
				case err == nil && file.Kind == host.Directory && !notCode.MatchString(name):
					queue = append(queue, file.Path)
				case err != nil || file.Kind != host.Regular || !codeFile.MatchString(name):
					continue
				}
				if !yield(file) {
					return
				}
			}
		}
	}
}

// CodeText words a change to a file and to so many others. It has yet to be cleaned.
func CodeText(file host.File, others int) string {
	switch {
	case others == 0 && file.Changed.Sub(file.Modified) > time.Minute:
		return fmt.Sprintf("%s was put in place, or given its mode %03o or its owner %d:%d", file.Path, file.Mode, file.UID, file.GID)
	case others == 0:
		return file.Path + " was added or changed"
	}
	return fmt.Sprintf("%s and %s of code were added or changed", file.Path, human.Count(others, "more file"))
}
