package survey

import (
	"cmp"
	"path"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
)

// A search of a tree stops at these bounds, and says so.
const (
	scanBudget      = 3 * time.Second
	scanDirectories = 200_000
	largestFiles    = 20
)

// Tally is a number of files and the space that they take.
type Tally struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Add counts one file.
func (t *Tally) Add(file host.File) { t.Files, t.Bytes = t.Files+1, t.Bytes+file.Allocated }

// Scan is what a search of one file system found.
type Scan struct {
	// Partial is set when the time ran out or a directory could not be read.
	Partial bool
	Total   Tally
	Largest []host.File
	// Directories tallies the entries directly in each directory, and OldLogs the old log-named files among them.
	// Those have not been read, so some may be no logs: OldLogsIn tells.
	Directories, OldLogs map[string]Tally
}

// ScanTree searches a directory within a time budget, without leaving its file system.
// It searches the likely directories first, so that a partial search has seen them.
func (s *Survey) ScanTree(top string, likely []string, oldBefore time.Time) Scan {
	scan := Scan{Directories: map[string]Tally{}, OldLogs: map[string]Tally{}}
	deadline := s.Now().Add(scanBudget)
	mount, _ := host.MountOf(s.Mounts(), top)
	stack := []string{top}
	if top == mount.Path {
		stack = append(stack, mount.Subvolumes...)
	}
	for _, directory := range likely {
		if other, _ := host.MountOf(s.Mounts(), directory); host.Within(top, directory) && other.Path == mount.Path {
			stack = append(stack, directory)
		}
	}
	linked := map[host.FileID]bool{}
	for len(stack) > 0 {
		directory := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if _, done := scan.Directories[directory]; done {
			continue
		}
		var all, old Tally
		for file, err := range s.machine.Entries(directory) {
			if scan.Total.Files%256 == 0 && (s.Now().After(deadline) || s.ctx.Err() != nil || len(scan.Directories) > scanDirectories) {
				scan.Partial, stack = true, nil
				break
			}
			if err != nil {
				scan.Partial = scan.Partial || !slices.Contains(likely, directory)
				continue
			}
			if file.Kind == host.Directory {
				stack = append(stack, file.Path)
			} else if file.Links > 1 {
				if linked[file.ID] {
					continue
				}
				linked[file.ID] = true
			}
			all.Add(file)
			scan.Total.Add(file)
			if file.Kind == host.Regular {
				scan.consider(file)
				if file.Modified.Before(oldBefore) && logs.IsLogName(path.Base(file.Path)) && !IsExecutable(file) {
					old.Add(file)
				}
			}
		}
		scan.Directories[directory] = all
		if old.Files > 0 {
			scan.OldLogs[directory] = old
		}
	}
	return scan
}

func (s *Scan) consider(file host.File) {
	at, _ := slices.BinarySearchFunc(s.Largest, file, func(a, b host.File) int {
		return cmp.Or(cmp.Compare(b.Allocated, a.Allocated), cmp.Compare(a.Path, b.Path))
	})
	if at < largestFiles {
		s.Largest = slices.Insert(s.Largest, at, file)
		s.Largest = s.Largest[:min(len(s.Largest), largestFiles)]
	}
}

// Below adds up everything in and under each directory.
func (s Scan) Below(top string) map[string]Tally {
	below := make(map[string]Tally, len(s.Directories))
	for directory, tally := range s.Directories {
		for ; host.Within(top, directory); directory = path.Dir(directory) {
			below[directory] = Tally{below[directory].Files + tally.Files, below[directory].Bytes + tally.Bytes}
			if directory == top {
				break
			}
		}
	}
	return below
}

// Heaviest descends from top for as long as one subdirectory holds more than half of the weight.
func (s Scan) Heaviest(top string, weight func(Tally) int64) (string, Tally) {
	below := s.Below(top)
	best := top
	for directory, tally := range below {
		// Directories that hold more than half all lie on one path, so the longest is the deepest.
		if 2*weight(tally) > weight(below[top]) && len(directory) > len(best) {
			best = directory
		}
	}
	return best, below[best]
}
