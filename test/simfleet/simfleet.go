// Package simfleet runs real watchdogs, with their notifiers and their part in a fleet, on simulated machines.
// They follow the clock of package time, so they run at real speed or in a synctest bubble.
package simfleet

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"testing"
	"time"

	"hermes-sre/internal/daemon"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/engine/peers"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/software/all"
)

// Host is a simulated machine with one interface.
type Host struct {
	*sim.Machine
	Name    string
	Address netip.Addr
	Store   *history.Store
	// Engine is that of the running watchdog.
	Engine *engine.Engine

	hardware, neighbours string
}

// NewHost returns an idle machine. Hosts with different numbers have different interfaces, whatever their addresses.
func NewHost(name string, number int) *Host {
	h := &Host{
		Machine: sim.NewAt(time.Now().Add(-time.Hour)), Name: name, Store: history.InMemory(),
		hardware: fmt.Sprintf("02:00:00:00:%02x:%02x", number>>8, number&0xff),
	}
	h.WriteFile("/sys/class/net/eth0/address", h.hardware+"\n", sim.Day)
	h.SetAddress(netip.AddrFrom4([4]byte{10, 0, byte(number >> 8), byte(number)}))
	return h
}

// SetAddress replaces the machine's address.
func (h *Host) SetAddress(address netip.Addr) {
	h.Address = address
	h.Set(func(f *sim.Facts) { f.Addresses.Own = []netip.Addr{netip.MustParseAddr("127.0.0.1"), address} })
}

// At names a port of the host.
func (h *Host) At(port uint16) string { return netip.AddrPortFrom(h.Address, port).String() }

// Meet puts the other host into this one's ARP table.
func (h *Host) Meet(other *Host) {
	h.neighbours += fmt.Sprintf("%s 0x1 0x2 %s * eth0\n", other.Address, other.hardware)
	h.WriteFile("/proc/net/arp", h.neighbours, sim.Day)
}

// Finds says how a port of the other host takes this one's connections. With no failure, it answers.
func (h *Host) Finds(other *Host, port uint16, failure host.ProbeFailure) {
	h.Set(func(f *sim.Facts) { f.Remotes[netip.AddrPortFrom(other.Address, port)] = failure })
}

// Watch starts a watchdog with the settings, which are YAML. It pages GENERIC_WEBHOOK_URL, and runs until stop or the test's end.
func (h *Host) Watch(t testing.TB, board peers.Board, settings string) (stop func()) {
	t.Helper()
	cfg, _, err := all.Schema().Parse("config.yaml", []byte("host_name: "+h.Name+"\n"+settings))
	if err != nil {
		t.Fatal(err)
	}
	log := &daemon.Log{Events: io.Discard, Notices: io.Discard}
	dispatcher := &daemon.Dispatcher{Log: log}
	h.Engine = engine.New(engine.Options{
		Machine: h.Machine, Clock: clock{h.Machine}, Store: h.Store, Config: cfg, Observer: dispatcher.Observe, Announcer: dispatcher,
	})
	watchdog := &daemon.Watchdog{Engine: h.Engine, Clock: clock{h.Machine}, Log: log, Wake: &daemon.Alarm{}}
	watchdog.Join(board, h.Machine, dispatcher)
	ctx, cancel := context.WithCancel(context.Background())
	dispatcher.Start(ctx, h.Engine, h.Store)
	var running sync.WaitGroup
	running.Go(func() { watchdog.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
		dispatcher.Finish(false)
	}
	t.Cleanup(stop)
	return stop
}

// clock keeps a machine's own time up with that of package time.
type clock struct{ machine *sim.Machine }

func (c clock) Now() time.Time {
	c.machine.Advance(max(time.Since(c.machine.Now()), 0))
	return c.machine.Now()
}

func (c clock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	c.Now()
	return ctx.Err()
}
