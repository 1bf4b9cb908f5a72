// Package survey answers questions about a machine that take several sources: who listens on a port,
// which files configure a unit, where it logs, what it talks to, what fills a disk.
package survey

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// Survey reads each source once, so its answers agree with each other. It serves one request, in one goroutine.
type Survey struct {
	// Known is what was seen while all was well.
	Known Map
	// Containers gives processes the names of theirs. It is set by With.
	Containers []host.Container
	// Layouts says where known programs keep their configs. It is set by Knowing.
	Layouts Layouts

	ctx     context.Context
	machine host.Observer
	clock   host.Clock
	blind   []incident.Blind
	late    []string // platforms

	processes      lazy[[]host.Process]
	mounts         lazy[[]host.Mount]
	sockets        lazy[[]host.Socket]
	addresses      lazy[host.Addresses]
	firewall       lazy[[]host.FirewallRule]
	socketOwners   lazy[map[uint64][]host.Process]
	listeningPorts lazy[map[uint16]bool]
	units          map[string]host.Unit
	openFiles      map[int][]host.OpenFile
	configs        map[string][]ConfigFile
	servedPorts    map[string][]uint16
	journals       map[string][]host.JournalEntry
	secrets        map[string]redact.Secrets
	commonSecrets  redact.Secrets
	logWriters     map[string][]host.Process // by path; a unit's settings add one that has only Unit set
}

// New starts a survey.
func New(ctx context.Context, machine host.Observer, clock host.Clock, known Map) *Survey {
	return &Survey{
		Known: known, ctx: ctx, machine: machine, clock: clock,
		units: map[string]host.Unit{}, openFiles: map[int][]host.OpenFile{},
		configs: map[string][]ConfigFile{}, servedPorts: map[string][]uint16{}, journals: map[string][]host.JournalEntry{},
		secrets: map[string]redact.Secrets{}, logWriters: map[string][]host.Process{},
	}
}

// With tells a survey of the containers that a poll has listed.
func (s *Survey) With(containers []host.Container) *Survey {
	s.Containers = containers
	host.NameContainers(s.processes.value, containers)
	return s
}

// Knowing tells a new survey how to find the configs of known programs.
func (s *Survey) Knowing(layouts Layouts) *Survey {
	s.Layouts = layouts
	return s
}

// Having gives a new survey the processes and the units that a poll has just read. Either may be empty.
func (s *Survey) Having(processes []host.Process, units []host.Unit) *Survey {
	s.processes = lazy[[]host.Process]{processes, len(processes) > 0}
	for _, unit := range units {
		s.units[unit.Name] = unit
	}
	return s
}

type lazy[T any] struct {
	value T
	done  bool
}

func (l *lazy[T]) get(s *Survey, source string, read func() (T, error)) T {
	if !l.done {
		var err error
		l.value, err = read()
		l.done = true
		s.Saw(source, err)
	}
	return l.value
}

// Saw reports whether a source could be read, and lists it as blind if not.
func (s *Survey) Saw(source string, err error) bool {
	if err != nil && !s.BlindTo(source) {
		s.blind = append(s.blind, incident.Blind{Source: source, Reason: redact.Clean(err.Error(), 200)})
	}
	return err == nil
}

// Blind lists the sources that were asked for and could not be read.
func (s *Survey) Blind() []incident.Blind { return s.blind }

// BlindTo reports whether a source was asked for and could not be read.
func (s *Survey) BlindTo(source string) bool {
	return slices.ContainsFunc(s.blind, func(b incident.Blind) bool { return b.Source == source })
}

// Sources that a caller may need to ask about.
const (
	SourceJournal   = "journal"
	SourceOpenFiles = "other users' open files"
	SourceProcesses = "processes"
)

// Observer is the machine that is surveyed, for a reading that must be fresh.
func (s *Survey) Observer() host.Observer { return s.machine }

// Now is the machine's time.
func (s *Survey) Now() time.Time { return s.clock.Now() }

// Pause waits for the machine to move on. It reports false if the survey was cancelled meanwhile.
func (s *Survey) Pause(d time.Duration) bool { return s.clock.Sleep(s.ctx, d) == nil }

// Unit returns a unit with Load == NotFound if it cannot be read.
func (s *Survey) Unit(name string) host.Unit {
	unit, ok := s.units[name]
	if !ok {
		var err error
		unit, err = s.machine.Unit(s.ctx, name)
		if !s.Saw("systemd", err) {
			unit = host.Unit{UnitStatus: host.UnitStatus{Name: name, Load: host.NotFound}}
		}
		s.units[name] = unit
	}
	return unit
}

// Mounts lists the file systems.
func (s *Survey) Mounts() []host.Mount {
	return s.mounts.get(s, "disks", func() ([]host.Mount, error) { return s.machine.Mounts(s.ctx) })
}

// Processes lists the process table.
func (s *Survey) Processes() []host.Process {
	return s.processes.get(s, SourceProcesses, func() ([]host.Process, error) {
		processes, err := s.machine.Processes(s.ctx)
		host.NameContainers(processes, s.Containers)
		return processes, err
	})
}

// ProcessesOf lists the processes of a unit.
func (s *Survey) ProcessesOf(unit string) []host.Process {
	var members []host.Process
	for _, process := range s.Processes() {
		if process.Unit == unit {
			members = append(members, process)
		}
	}
	return members
}

// OpenFiles lists the descriptors of a process.
func (s *Survey) OpenFiles(pid int) []host.OpenFile {
	files, ok := s.openFiles[pid]
	if !ok {
		var err error
		files, err = s.machine.OpenFiles(pid)
		if errors.Is(err, fs.ErrPermission) {
			s.Saw(SourceOpenFiles, errors.New("only root may list them"))
		}
		s.openFiles[pid] = files
	}
	return files
}

// Held is a file and a process that has it open.
type Held struct {
	host.OpenFile
	By host.Process
}

// HeldFiles lists the regular files that any process has open.
func (s *Survey) HeldFiles() []Held {
	var held []Held
	for _, process := range s.Processes() {
		if process.KernelThread {
			continue
		}
		for _, open := range s.OpenFiles(process.PID) {
			if open.File.Path != "" {
				held = append(held, Held{open, process})
			}
		}
	}
	return held
}

// MountsWrittenBy lists the file systems on which the processes have files open for writing.
func (s *Survey) MountsWrittenBy(processes []host.Process) []host.Mount {
	var mounts []host.Mount
	seen := map[string]bool{}
	for _, process := range processes {
		for _, open := range s.OpenFiles(process.PID) {
			if !open.Writing || open.File.Path == "" || process.ContainerID != "" {
				continue // A container's paths are not this machine's.
			}
			if mount, ok := host.MountOf(s.Mounts(), open.File.Path); ok && !seen[mount.Path] {
				seen[mount.Path], mounts = true, append(mounts, mount)
			}
		}
	}
	return mounts
}
