package program

import (
	"path"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

// OwnFiles is a kind of file that can fill a disk, and that only the server itself may delete.
type OwnFiles struct {
	// Name completes "which is", as in "a write-ahead log".
	Name   string
	Path   *lazyregexp.Regexp
	Remedy string
}

// OwnFilesAt says which kind a file is of.
func (l List) OwnFilesAt(file string) (OwnFiles, bool) {
	for _, facts := range l {
		for _, kind := range facts.OwnFiles {
			if kind.Path.MatchString(file) {
				return kind, true
			}
		}
	}
	return OwnFiles{}, false
}

// DataOwner returns the program whose data directory is, or holds, a real directory. It returns nil if there is none.
func (l List) DataOwner(files host.Files, directory string) *Facts {
	for _, facts := range l {
		for _, dataDir := range facts.DataDirs {
			if resolved, err := files.RealPath(dataDir); err == nil && host.Within(resolved, directory) {
				return facts
			}
		}
	}
	for ; directory != "/" && path.IsAbs(directory); directory = path.Dir(directory) {
		for _, facts := range l {
			isThere := func(marker string) bool {
				_, err := files.Stat(path.Join(directory, marker))
				return err == nil
			}
			if slices.ContainsFunc(facts.DataMarkers, isThere) {
				return facts
			}
		}
	}
	return nil
}

// SpareData takes the files that lie in a data directory out of a list of old logs.
func (l List) SpareData(files host.Files, old survey.OldLogs) survey.OldLogs {
	all, owners := old.Files, map[string]*Facts{}
	old.Files, old.Tally = nil, survey.Tally{}
	for _, file := range all {
		directory := path.Dir(file.Path)
		if _, known := owners[directory]; !known {
			owners[directory] = l.DataOwner(files, directory)
		}
		if owners[directory] != nil {
			old.Spared["in a server's data directory"]++
			continue
		}
		old.Files = append(old.Files, file)
		old.Tally.Add(file)
	}
	return old
}
