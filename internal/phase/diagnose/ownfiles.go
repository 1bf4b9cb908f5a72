package diagnose

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
)

const (
	// notableShare is the part of the used space, in percent, from which a server is asked about its files.
	notableShare = 10
	// maxOwnDirectories bounds the directories that are listed file by file.
	maxOwnDirectories = 8
	// recentlyFull is how long a running server's complaint about space counts. It may try again only every few minutes.
	recentlyFull = 5 * time.Minute
)

// DiskUse is what one kind of a server's own files takes of a full file system. Its paths are this machine's, also for a container.
type DiskUse struct {
	Kind      program.OwnFiles
	Mount     host.Mount
	Directory string
	// Files holds the files of that kind in the directory, oldest first.
	Files []host.File
	Bytes int64

	owner *program.Facts
	// unnamed is set for files that are deleted and still open. The restart that would free them is no clean-up.
	unnamed bool
}

// ownFilesOn lists the servers' files that take a good part of a file system, the largest use first.
func (s *scene) ownFilesOn(mount host.Mount) []DiskUse {
	scan := s.contentsOf(mount).scan
	isNotable := func(bytes int64) bool { return bytes > 0 && 100*bytes >= notableShare*int64(mount.Bytes.Used) }
	directories := slices.DeleteFunc(slices.Sorted(maps.Keys(scan.Directories)), func(directory string) bool {
		return !isNotable(scan.Directories[directory].Bytes)
	})
	uses := s.unnamedFilesOn(mount)
	for _, directory := range directories[:min(len(directories), maxOwnDirectories)] {
		uses = append(uses, s.ownFilesIn(directory, mount)...)
	}
	uses = slices.DeleteFunc(uses, func(use DiskUse) bool { return !isNotable(use.Bytes) })
	slices.SortStableFunc(uses, func(a, b DiskUse) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return uses
}

func (s *scene) ownFilesIn(directory string, mount host.Mount) (uses []DiskUse) {
	var files []host.File
	for file, err := range s.Machine.Entries(directory) {
		if err == nil && file.Kind == host.Regular {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b host.File) int { return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(a.Path, b.Path)) })
	for _, facts := range s.Programs {
		for _, kind := range facts.OwnFiles {
			use := DiskUse{Kind: kind, Mount: mount, Directory: directory, owner: facts}
			for _, file := range files {
				if kind.Path.MatchString(file.Path) {
					use.Files, use.Bytes = append(use.Files, file), use.Bytes+file.Allocated
				}
			}
			uses = append(uses, use)
		}
	}
	return uses
}

// unnamedFilesOn lists the temporary files that servers delete as soon as they have opened them.
func (s *scene) unnamedFilesOn(mount host.Mount) (uses []DiskUse) {
	root, err := s.Machine.Stat(mount.Path)
	if err != nil {
		return nil
	}
	for _, server := range s.runningServers() {
		for _, kind := range server.OwnFiles {
			use := DiskUse{Kind: kind, Mount: mount, owner: server.Facts, unnamed: true}
			for _, open := range s.OpenFiles(server.Processes[0].PID) {
				if file := open.File; open.Deleted && file.ID.Device == root.ID.Device && kind.Path.MatchString(file.Path) {
					use.Directory, use.Files, use.Bytes = path.Dir(file.Path), append(use.Files, file), use.Bytes+file.Allocated
				}
			}
			uses = append(uses, use)
		}
	}
	return uses
}

// serverFillsDisk lets the server whose files fill a disk say why. The fault is then the server's, as is any outage that follows.
// A clean-up that would cure the disk comes first if it may run, or if it frees more than the server takes.
func (s *scene) serverFillsDisk(at visit, mount host.Mount, cleanUp waste, mayClean bool) *candidate {
	for _, use := range s.ownFilesOn(mount) {
		if (mayClean && !use.unnamed) || use.Bytes < cleanUp.Bytes {
			return nil
		}
		n := slices.IndexFunc(s.Explainers, func(e Explainer) bool { return e.Program == use.owner && e.ExplainDisk != nil })
		if n < 0 {
			continue
		}
		owner, instance := s.ownerOfFiles(use)
		label := cmp.Or(owner.name(), use.owner.Name)
		server := s.server(visit{edge: edge{to: owner}, symptom: at.symptom}, instance, label)
		if addresses := instance.Addresses(s.Survey); len(addresses) > 0 {
			server.Address = addresses[0]
		}
		if fault := s.Explainers[n].ExplainDisk(server, use); fault != nil {
			fault.Culprit = cmp.Or(fault.Culprit, use.Directory)
			found := s.candidateOf(fault, owner)
			found.root, found.openTo = owner, 0
			return found
		}
	}
	return nil
}

// ownerOfFiles finds the server that some files belong to. Paths differ inside a container, so it goes by the files' identity.
// The node is empty if several servers could be it.
func (s *scene) ownerOfFiles(use DiskUse) (node, program.Instance) {
	ids := map[host.FileID]bool{}
	for _, file := range use.Files {
		ids[file.ID] = true
	}
	var unsure []program.Instance
	for _, instance := range s.runningServers() {
		if instance.Facts != use.owner {
			continue
		}
		if s.holdsFile(instance, func(file host.File) bool { return ids[file.ID] }) {
			return ownerNode(instance.Processes[0]), instance
		}
		unsure = append(unsure, instance)
	}
	down := s.downServersOf(use.owner)
	if len(unsure)+len(down) > 1 {
		device := use.Files[0].ID.Device
		unsure = slices.DeleteFunc(unsure, func(instance program.Instance) bool {
			return !s.holdsFile(instance, func(file host.File) bool { return file.ID.Device == device })
		})
	}
	if len(unsure)+len(down) > 1 {
		down = slices.DeleteFunc(down, func(n node) bool {
			return !slices.ContainsFunc(s.lastRunLines(n), func(line survey.Line) bool { return saysNoSpace.MatchString(line.Text) })
		})
	}
	switch {
	case len(down) == 1:
		return down[0], program.Instance{Facts: use.owner}
	case len(down) == 0 && len(unsure) == 1:
		return ownerNode(unsure[0].Processes[0]), unsure[0]
	}
	return node{}, program.Instance{Facts: use.owner}
}

func (s *scene) holdsFile(server program.Instance, is func(host.File) bool) bool {
	return slices.ContainsFunc(server.Processes, func(process host.Process) bool {
		return slices.ContainsFunc(s.OpenFiles(process.PID), func(open host.OpenFile) bool { return open.File.Path != "" && is(open.File) })
	})
}

// downServersOf lists the units and containers of a program in which it does not run.
func (s *scene) downServersOf(facts *program.Facts) (nodes []node) {
	for _, server := range s.downServers(node{}) {
		if server.Facts == facts && len(s.ProcessesOf(server.unit)) == 0 {
			nodes = append(nodes, node{unitNode, server.unit})
		}
	}
	for _, c := range s.Poll.Containers {
		if c.Selected && c.State != host.ContainerRunning && facts.RunsIn(c.Image) {
			nodes = append(nodes, node{containerNode, c.Name})
		}
	}
	return nodes
}

// lastRunLines returns what a unit or a container that is down logged shortly before its end, oldest first.
func (s *scene) lastRunLines(n node) []survey.Line {
	const span = 15 * time.Minute
	switch n.kind {
	case containerNode:
		c := s.container(n)
		return s.containerLines(c, c.Last.Ended.Add(-span))
	case unitNode:
		return s.Lines(n.id, s.Unit(n.id).StateSince.Add(-span))
	}
	return nil
}

// diskFilledBy leads from a data server that has run out of space to the full file system on which its files lie.
// It may hold no file open there, and the paths in a container's log are not this machine's.
func (s *scene) diskFilledBy(at visit) []edge {
	instances := s.programsAt(at.to)
	n := slices.IndexFunc(instances, func(i program.Instance) bool { return i.Holds == program.Data })
	if n < 0 || !slices.ContainsFunc(s.Poll.Mounts, s.isFull) {
		return nil
	}
	server := instances[n]
	last, logged := s.server(at, server, "").LastLogged(saysNoSpace)
	if !logged || (len(server.Processes) > 0 && s.Now().Sub(last.At) > recentlyFull) {
		return nil
	}
	isOwn := func(use DiskUse) bool {
		owner, _ := s.ownerOfFiles(use)
		return owner == at.to
	}
	for _, mount := range s.Poll.Mounts {
		if s.isFull(mount) && (s.worksOn(server, mount) || slices.ContainsFunc(s.ownFilesOn(mount), isOwn)) {
			says := at.to.name() + " cannot write there: " + quote(last)
			return []edge{{to: node{mountNode, mount.Path}, sure: true, complaint: &last, says: says, evidence: []fact{factOf(last)}}}
		}
	}
	return nil
}

// worksOn reports whether a server's working directory, which is where most keep their data, lies on a file system.
func (s *scene) worksOn(server program.Instance, mount host.Mount) bool {
	if len(server.Processes) == 0 {
		return false
	}
	pid := server.Processes[0].PID
	detail, _ := s.Machine.ProcessDetail(pid) // One that has ended works nowhere.
	if detail.Directory == "" || detail.Directory == "/" {
		return false
	}
	directory, err := s.Machine.FilesOf(pid).Stat(detail.Directory)
	top, topErr := s.Machine.Stat(mount.Path)
	return err == nil && topErr == nil && directory.ID.Device == top.ID.Device
}
