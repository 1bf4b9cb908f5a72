package postgres

import (
	"cmp"
	"encoding/binary"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// dataDir reads a cluster's files, for a server that is down or cannot be asked.
type dataDir struct {
	files host.Files
	path  string
}

// runningDataDir is the working directory of a running server, inside its container if it has one.
func (l *look) runningDataDir() (dataDir, bool) {
	if len(l.Processes) == 0 {
		return dataDir{}, false
	}
	machine, pid := l.Survey().Observer(), l.Processes[0].PID
	detail, _ := machine.ProcessDetail(pid) // A server that has ended has no directory.
	dir := dataDir{machine.FilesOf(pid), detail.Directory}
	return dir, detail.Directory != "" && dir.has("PG_VERSION")
}

var dataDirSetting = lazyregexp.New(`(?:^data_directory\s*=?\s*'|^PGDATA=| -D ?)(/[^' ]+)`)

// dataDirOf finds the cluster whose log is in a directory. That may lie outside the cluster, at the end of a link.
func (l *look) dataDirOf(use diagnose.DiskUse) (dataDir, bool) {
	candidates := []dataDir{{l.Files(), path.Dir(use.Directory)}}
	if running, ok := l.runningDataDir(); ok {
		candidates = append(candidates, running)
	}
	var patterns []string
	for _, line := range l.ConfigLines() {
		if match := dataDirSetting.FindStringSubmatch(line); match != nil {
			patterns = append(patterns, match[1])
		}
	}
	for _, top := range l.DataDirs {
		patterns = append(patterns, top+"/*", top+"/*/*")
	}
	for _, directory := range l.Survey().Expand(patterns) {
		candidates = append(candidates, dataDir{l.Files(), directory})
	}
	segment := use.Files[0]
	for _, dir := range candidates {
		file, err := dir.files.Stat(path.Join(dir.path, "pg_wal", path.Base(segment.Path)))
		if err == nil && file.ID == segment.ID && dir.has("PG_VERSION") {
			return dir, true
		}
	}
	return dataDir{}, false
}

func (d dataDir) has(name string) bool {
	_, err := d.files.Stat(path.Join(d.path, name))
	return err == nil
}

// list leaves out what cannot be read.
func (d dataDir) list(name string) (files []host.File) {
	directory, err := d.files.RealPath(path.Join(d.path, name))
	if err != nil {
		return nil
	}
	for file, err := range d.files.Entries(directory) {
		if err == nil {
			files = append(files, file)
		}
	}
	return files
}

// segmentName is a timeline, and a position in two halves.
var segmentName = lazyregexp.New(`^[0-9A-F]{8}([0-9A-F]{8})([0-9A-F]{8})$`)

func (d dataDir) segments() []host.File {
	return slices.DeleteFunc(d.list("pg_wal"), func(file host.File) bool { return !segmentName.MatchString(path.Base(file.Path)) })
}

// endOf is the position in the log at which a segment ends.
func endOf(segment host.File) int64 {
	halves := segmentName.FindStringSubmatch(path.Base(segment.Path))
	high, _ := strconv.ParseInt(halves[1], 16, 64) // The pattern allows only digits.
	low, _ := strconv.ParseInt(halves[2], 16, 64)
	return high<<32 + (low+1)*segment.Size
}

// slotState is the start of the file pg_replslot/NAME/state, which has been the same since version 9.4.
type slotState struct {
	Magic    uint32
	_        [3]uint32 // checksum, version and length
	Name     [64]byte
	Database uint32
	_        [3]uint32 // persistency, xmin and catalog_xmin
	Restart  int64
}

const slotMagic = 0x1051CA1

// slots lists the slots, the one that keeps most first. The files do not say whether a slot is in use.
func (d dataDir) slots() (slots []slot) {
	segments := d.segments()
	for _, entry := range d.list("pg_replslot") {
		var state slotState
		data, _, _ := host.ReadStart(d.files, path.Join(entry.Path, "state"), int64(binary.Size(state))) // Decode fails then.
		s := slot{Name: path.Base(entry.Path), Type: "physical", Unasked: true}
		_, err := binary.Decode(data, binary.NativeEndian, &state)
		if err != nil || state.Magic != slotMagic || state.Restart == 0 || namesSlot("postgresql/"+s.Name) != "" {
			continue
		}
		if state.Database != 0 {
			s.Type = "logical"
		}
		for _, segment := range segments {
			if endOf(segment) > state.Restart {
				s.Kept += segment.Size
			}
		}
		slots = append(slots, s)
	}
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Or(cmp.Compare(b.Kept, a.Kept), cmp.Compare(a.Name, b.Name)) })
	return slots
}

// archive counts the segments that are marked as ready to be archived.
func (d dataDir) archive(now time.Time) (a archive) {
	segments := d.segments()
	for _, mark := range d.list("pg_wal/archive_status") {
		if strings.HasSuffix(mark.Path, ".ready") && len(segments) > 0 {
			a.Segments, a.Bytes, a.Oldest = a.Segments+1, a.Bytes+segments[0].Size, max(a.Oldest, now.Sub(mark.Modified))
		}
	}
	a.Stalled = a.Oldest
	return a
}
