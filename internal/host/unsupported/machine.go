// Package unsupported is a machine that does not run Linux. Each of its sources says that it cannot be read,
// so a check there is blind, and never healthy.
package unsupported

import (
	"context"
	"fmt"
	"iter"
	"net"
	"net/netip"
	"os"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/docker"
)

// Machine implements host.Machine.
type Machine struct {
	host.Clients
	docker.Provider
	unreached

	OS string
}

// unreached stands for the methods that take something from an earlier answer, such as a process from the table or a unit
// to restart. Nothing calls those here, since every such answer is an error. Only a source that is asked first needs a method below.
type unreached struct{ host.Machine }

var _ host.Machine = (*Machine)(nil)

func (m *Machine) lacks() error {
	return fmt.Errorf("%w: hermes-sre reads this on Linux only, and this is %s", host.ErrUnavailable, m.OS)
}

func (m *Machine) Identity() host.Identity {
	name, _ := os.Hostname()
	return host.Identity{Name: name, OS: m.OS, SelfPID: os.Getpid()}
}

func (m *Machine) Probe(context.Context, host.Probe) host.ProbeResult {
	return host.ProbeResult{Failure: host.NotTried, Detail: m.lacks().Error()}
}

func (m *Machine) Entries(string) iter.Seq2[host.File, error] {
	return func(yield func(host.File, error) bool) { yield(host.File{}, m.lacks()) }
}

func (m *Machine) Units(context.Context, ...host.UnitState) ([]host.UnitStatus, error) {
	return nil, m.lacks()
}

func (m *Machine) Journal(context.Context, host.JournalQuery) ([]host.JournalEntry, error) {
	return nil, m.lacks()
}

func (m *Machine) DryRun(context.Context, host.Command) (host.Output, error) {
	return host.Output{}, m.lacks()
}

func (m *Machine) Execute(context.Context, host.Command) (host.Output, error) {
	return host.Output{}, m.lacks()
}

func (m *Machine) Executable(host.Command) error { return m.lacks() }
func (m *Machine) UserID(string) (int, error)    { return 0, m.lacks() }

func (m *Machine) Dial(context.Context, string, string) (net.Conn, error) { return nil, m.lacks() }

func (m *Machine) Close() error                       { return nil }
func (m *Machine) Maintenance(context.Context) string { return "" }
func (m *Machine) KernelTables() host.KernelTables    { return host.KernelTables{} }

func (m *Machine) PackageChanges(time.Time) ([]host.PackageChange, error) { return nil, m.lacks() }
func (m *Machine) CPU(context.Context) (host.CPUTimes, error)             { return host.CPUTimes{}, m.lacks() }
func (m *Machine) Memory(context.Context) (host.Memory, error)            { return host.Memory{}, m.lacks() }
func (m *Machine) Load(context.Context) (host.Load, error)                { return host.Load{}, m.lacks() }
func (m *Machine) Pressure() (host.Pressure, error)                       { return host.Pressure{}, m.lacks() }
func (m *Machine) Refresh(context.Context, host.Unit) (host.Unit, error) {
	return host.Unit{}, m.lacks()
}
func (m *Machine) Unit(context.Context, string) (host.Unit, error) { return host.Unit{}, m.lacks() }

func (m *Machine) Mounts(context.Context) ([]host.Mount, error) { return nil, m.lacks() }
func (m *Machine) MissingMounts() ([]string, error)             { return nil, m.lacks() }
func (m *Machine) RealPath(string) (string, error)              { return "", m.lacks() }
func (m *Machine) Stat(string) (host.File, error)               { return host.File{}, m.lacks() }
func (m *Machine) Open(string) (host.Content, error)            { return nil, m.lacks() }

func (m *Machine) Processes(context.Context) ([]host.Process, error) { return nil, m.lacks() }
func (m *Machine) Process(int) (host.Process, error)                 { return host.Process{}, m.lacks() }
func (m *Machine) ProcessDetail(int) (host.ProcessDetail, error) {
	return host.ProcessDetail{}, m.lacks()
}

func (m *Machine) SocketsIn(int) ([]host.Socket, error)           { return nil, m.lacks() }
func (m *Machine) Sockets(context.Context) ([]host.Socket, error) { return nil, m.lacks() }
func (m *Machine) Firewall() ([]host.FirewallRule, error)         { return nil, m.lacks() }
func (m *Machine) Blocked() ([]netip.Addr, error)                 { return nil, m.lacks() }
func (m *Machine) Addresses() (host.Addresses, error)             { return host.Addresses{}, m.lacks() }

func (m *Machine) Block(netip.Addr, time.Duration) error { return m.lacks() }
func (m *Machine) Unblock(netip.Addr) error              { return m.lacks() }
func (m *Machine) Permitted(host.Privilege) error        { return m.lacks() }

func (m *Machine) ServerSockets(host.ProcessID) ([]string, error)      { return nil, m.lacks() }
func (m *Machine) Threads(host.ProcessID) (map[int]host.Thread, error) { return nil, m.lacks() }

func (m *Machine) DialServer(context.Context, host.ProcessID, string, host.Account) (net.Conn, error) {
	return nil, m.lacks()
}

func (m *Machine) RunAsServer(context.Context, host.ProcessID, string, host.Command) (host.Output, error) {
	return host.Output{}, m.lacks()
}
