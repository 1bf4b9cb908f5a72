package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"hermes-sre/internal/host"
)

func (m *Machine) service(name string) *Service {
	for _, s := range m.services {
		if s.unit.Name == name || slices.Contains(s.unit.Aliases, name) {
			return s
		}
	}
	return nil
}

// Units implements host.Services.
func (m *Machine) Units(_ context.Context, states ...host.UnitState) ([]host.UnitStatus, error) {
	defer m.lock()()
	if err := m.sees(Systemd); err != nil {
		return nil, err
	}
	var listed []host.UnitStatus
	for _, name := range slices.Sorted(maps.Keys(m.services)) {
		if unit := m.services[name].unit; len(states) == 0 || slices.Contains(states, unit.State) {
			listed = append(listed, unit.UnitStatus)
		}
	}
	return listed, nil
}

// Refresh implements host.Services.
func (m *Machine) Refresh(ctx context.Context, unit host.Unit) (host.Unit, error) {
	return m.Unit(ctx, unit.Name)
}

// Unit implements host.Services.
func (m *Machine) Unit(_ context.Context, name string) (host.Unit, error) {
	defer m.lock()()
	if err := m.sees(Systemd); err != nil {
		return host.Unit{}, err
	}
	s := m.service(name)
	if s == nil {
		return host.Unit{UnitStatus: host.UnitStatus{Name: name, Load: host.NotFound, State: host.Inactive, Sub: "dead"}}, nil
	}
	unit := s.unit
	if s.running() {
		unit.MainPID = s.main.id.PID
	}
	unit.Memory.Used, unit.Tasks.Used = memoryOf(s.members()), s.tasks()
	return unit, nil
}

func (s *Service) tasks() (count uint64) {
	for _, p := range s.members() {
		count += uint64(p.program.Threads)
	}
	return count
}

// execError is execve's: a missing interpreter reads like a missing program.
func (m *Machine) execError(program string) error {
	_, node, err := m.resolve(program, true)
	if err != nil {
		return syscall.ENOENT
	}
	if node.mode&0o111 == 0 {
		return syscall.EACCES
	}
	firstLine, _, _ := strings.Cut(node.text, "\n")
	if command, isScript := strings.CutPrefix(firstLine, "#!"); isScript {
		interpreter, _, _ := strings.Cut(command, " ")
		if _, _, err := m.resolve(interpreter, true); err != nil {
			return syscall.ENOENT
		}
	}
	return nil
}

// dataError says why the service cannot write its data, or returns nil.
func (s *Service) dataError() error {
	var holder *host.Mount
	for _, mount := range s.m.mounts {
		if host.Within(mount.Path, s.spec.Data) && (holder == nil || len(mount.Path) > len(holder.Path)) {
			holder = mount
		}
	}
	if holder == nil {
		return nil
	}
	if err := s.m.writeError(holder); err != nil {
		return fmt.Errorf("could not write %s: %w", s.spec.Data, err)
	}
	return nil
}
