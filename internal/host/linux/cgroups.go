//go:build linux

package linux

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hermes-sre/internal/host"
)

const (
	// systemdController names the v1 hierarchy in which systemd tracks units.
	systemdController = "name=systemd"
	// unifiedTree stands in for a controller. No v1 hierarchy has that name, so it selects the v2 tree.
	unifiedTree = "unified"
)

// hierarchy is a mounted cgroup tree.
type hierarchy struct {
	dir string
	top string // the cgroup that the directory shows; not "/" in a container that has no cgroup namespace
	v2  bool
}

func (m *Machine) readCgroupMounts() ([]mountEntry, error) {
	table, err := readMountTable(m.path("proc/self/mountinfo"))
	return slices.DeleteFunc(table, func(e mountEntry) bool { return e.FSType != "cgroup" && e.FSType != "cgroup2" }), err
}

// hierarchyOf prefers v1, since on a hybrid machine the v2 tree has no controllers.
func (m *Machine) hierarchyOf(controller string) (found hierarchy, ok bool) {
	for _, mount := range m.cgroupMounts() {
		tree := hierarchy{dir: m.path(mount.Mountpoint), top: mount.Root, v2: mount.FSType == "cgroup2"}
		if !tree.v2 && hasOption(mount.VFSOptions, controller) {
			return tree, true
		}
		if tree.v2 && !ok {
			found, ok = tree, true
		}
	}
	return found, ok
}

// dirOf fails for a cgroup outside the visible part of the tree.
func (h hierarchy) dirOf(group string) (string, bool) {
	if group == "" || !host.Within(h.top, group) || strings.HasPrefix(group, "/..") {
		return "", false
	}
	return filepath.Join(h.dir, strings.TrimPrefix(group, h.top)), true
}

// cgroupIn finds a controller's cgroup in the text of /proc/PID/cgroup.
func cgroupIn(membership, controller string) (group string) {
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) != 3:
		case hasOption(fields[1], controller):
			return fields[2]
		case fields[1] == "":
			group = fields[2]
		}
	}
	return group
}

// managerCgroup is the cgroup below which this machine's systemd keeps its units.
func (m *Machine) managerCgroup(controller string) string {
	return strings.TrimSuffix(strings.TrimSuffix(cgroupIn(readText(m.pidPath(1, "cgroup")), controller), "/init.scope"), "/")
}

// serviceOf follows systemd: the unit is the first name below the slices. What lies deeper belongs to that unit,
// so the services of a container or of a user are not mistaken for the machine's.
func serviceOf(group, managerCgroup string) string {
	below, ok := strings.CutPrefix(group, managerCgroup+"/")
	if !ok {
		return ""
	}
	for name := range strings.SplitSeq(below, "/") {
		if path.Ext(name) == ".slice" {
			continue
		}
		if path.Ext(name) == ".service" && !strings.HasPrefix(name, "user@") {
			return strings.TrimPrefix(name, "_") // systemd escapes names that could clash with the kernel's files
		}
		break
	}
	return ""
}

// containerOf finds the ID in /docker/ID, docker-ID.scope, libpod-ID.scope and the like. Podman's monitor is outside the container.
func containerOf(group, managerCgroup string) string {
	const idLength = 64
	for name := range strings.SplitSeq(strings.TrimPrefix(group, managerCgroup), "/") {
		id := strings.TrimSuffix(name[strings.LastIndexByte(name, '-')+1:], ".scope")
		if len(id) == idLength && strings.Trim(id, "0123456789abcdef") == "" && !strings.Contains(name, "conmon") {
			return strings.Clone(id)
		}
	}
	return ""
}

// containerTasks is zero on a machine of its own, where the top cgroup has no limit.
func (m *Machine) containerTasks() host.Usage {
	tree, ok := m.hierarchyOf("pids")
	if !ok {
		return host.Usage{}
	}
	return host.Usage{Used: readNumber(filepath.Join(tree.dir, "pids.current")), Limit: readNumber(filepath.Join(tree.dir, "pids.max"))}
}

// processesIn lists the members of a unit's cgroup and of those below it.
func (m *Machine) processesIn(group string) (pids []int) {
	tree, ok := m.hierarchyOf(systemdController)
	if !ok {
		return nil
	}
	top, ok := tree.dirOf(group)
	if !ok {
		return nil
	}
	// The callback returns no error: a cgroup that vanishes meanwhile has no members.
	_ = filepath.WalkDir(top, func(file string, _ fs.DirEntry, _ error) error {
		if filepath.Base(file) == "cgroup.procs" {
			for pid := range strings.FieldsSeq(readText(file)) {
				pids = append(pids, int(number(pid)))
			}
		}
		return nil
	})
	return pids
}

// tasksIn counts the threads itself for a unit that has no task accounting.
func (m *Machine) tasksIn(group string) (tasks uint64) {
	if tree, ok := m.hierarchyOf("pids"); ok {
		if directory, ok := tree.dirOf(group); ok {
			tasks = readNumber(filepath.Join(directory, "pids.current"))
		}
	}
	if tasks > 0 {
		return tasks
	}
	var reader statReader
	for _, pid := range m.processesIn(group) {
		if process, err := reader.read(m.pidPath(pid, "stat"), pid); err == nil {
			tasks += uint64(process.Threads)
		}
	}
	return tasks
}
