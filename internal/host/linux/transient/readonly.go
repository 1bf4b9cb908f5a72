package transient

import (
	"os"
	"path/filepath"
	"slices"

	systemd "github.com/coreos/go-systemd/v22/dbus"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	scratchSize = "size=16m"
	// maxNeighbours bounds the mounts that one scratch directory takes.
	maxNeighbours = 150
)

// plainPath keeps names that another user chose from meaning anything in the unit's file.
var plainPath = lazyregexp.New(`^(/[\w.@+-]+)+$`)

// These are systemd's structures on the bus.
type (
	temporaryFileSystem struct{ Path, Options string }
	bindMount           struct {
		Source, Destination string
		Optional            bool
		Flags               uint64
	}
)

// recursive is MS_REC of mount(2).
const recursive = 0x4000

// readOnly confines a command to reading. The directory of each scratch file is replaced by an empty one in memory,
// and the file's neighbours are mounted back into it. An overlay would be simpler, but would copy a log of
// any size as soon as the command opened it.
func readOnly(command host.Command) []systemd.Property {
	isRoot := command.User == "" || command.User == "root" || command.User == "0"
	options := scratchSize + ",mode=0777"
	if isRoot {
		options = scratchSize + ",mode=0755"
	}
	files, directories := scratchPlaces(command)
	// systemd lets a container's unit run unconfined if mounting fails, but never a unit that has a tmpfs.
	mounts := []temporaryFileSystem{{"/tmp", scratchSize + ",mode=1777"}, {"/dev/shm", scratchSize + ",mode=1777"}}
	directories = slices.DeleteFunc(directories, func(directory string) bool { return host.Within("/tmp", directory) })
	// ProtectSystem= leaves these writable, some of them depending on the version of systemd.
	alsoReadOnly := []string{"/proc/sys", "/sys"}
	if !slices.Contains(directories, "/run") {
		alsoReadOnly = append(alsoReadOnly, "/run")
	}
	var neighbours []bindMount
	for _, directory := range directories {
		mounts = append(mounts, temporaryFileSystem{directory, options})
		// Mounting a file back would show it to a user who could not have reached it.
		if isRoot || isPublic(directory) {
			neighbours = append(neighbours, neighboursIn(directory, slices.Concat(files, directories))...)
		}
	}
	all := []systemd.Property{
		property("ProtectSystem", "strict"),
		property("ProtectHome", "read-only"),
		property("ReadOnlyPaths", alsoReadOnly),
		property("PrivateDevices", true),
		property("TemporaryFileSystem", mounts),
		property("LimitFSIZE", uint64(16*maxOutput)),
		property("LimitFSIZESoft", uint64(16*maxOutput)),
	}
	if len(neighbours) > 0 {
		all = append(all, property("BindReadOnlyPaths", neighbours))
	}
	return all
}

// scratchPlaces resolves the scratch files, and lists the directories to replace. A file whose directory is missing
// gets none, so the command fails on it as it would on the host.
func scratchPlaces(command host.Command) (files, directories []string) {
	wanted := slices.Clone(command.Scratch)
	for _, directory := range command.ScratchDirectories {
		// The mount point must be made in memory too, so the nearest directory that exists is replaced.
		top := directory
		for isMissing(filepath.Dir(top)) {
			top = filepath.Dir(top)
		}
		if plainPath.MatchString(directory) && isMissing(directory) && isRealDirectory(filepath.Dir(top)) {
			wanted, directories = append(wanted, top), append(directories, directory)
		}
	}
	for _, file := range wanted {
		directory, err := filepath.EvalSymlinks(filepath.Dir(file))
		if err == nil && isRealDirectory(directory) {
			files, directories = append(files, filepath.Join(directory, filepath.Base(file))), append(directories, directory)
		}
	}
	slices.Sort(directories)
	return files, slices.Compact(directories)
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return os.IsNotExist(err)
}

// isRealDirectory reports whether a path is a directory with data in it, and leads through no link.
func isRealDirectory(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	isKernels := host.Within("/dev", path) || host.Within("/proc", path) || host.Within("/sys", path)
	return err == nil && resolved == path && plainPath.MatchString(path) && !isKernels
}

// isPublic reports whether every user can look into a directory, and only root can change it.
func isPublic(directory string) bool {
	for above := directory; above != "/"; above = filepath.Dir(above) {
		if info, err := os.Stat(above); err != nil || info.Mode().Perm()&0o001 == 0 {
			return false
		}
	}
	return safefile.RootOnly(directory) == nil
}

// neighboursIn leaves out links, which a mount would follow with root's rights, and logs, which no program reads.
func neighboursIn(directory string, hidden []string) []bindMount {
	entries, _ := os.ReadDir(directory) // a missing directory has no entries
	var mounts []bindMount
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		wanted := entry.IsDir() || entry.Type().IsRegular() && !logs.IsLogName(entry.Name())
		if wanted && plainPath.MatchString(path) && !slices.Contains(hidden, path) && len(mounts) < maxNeighbours {
			mounts = append(mounts, bindMount{path, path, true, recursive})
		}
	}
	return mounts
}
