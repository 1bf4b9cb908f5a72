package daemon

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/peers"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
)

// shutdownQuestionTimeout leaves the last heartbeat most of its time.
const shutdownQuestionTimeout = 500 * time.Millisecond

// NewMember returns the watchdog's part in the fleet. It does no I/O.
func (w *Watchdog) NewMember(store *history.Store, machine host.Observer, release string) *fleet.Member {
	return fleet.NewMember(fleet.MemberOptions{
		Store: store, Config: w.Engine.Config, Release: release,
		Presence: func(ctx context.Context, last bool) fleet.Presence { return presenceOf(ctx, machine, last) },
		Changed: func(before, now fleet.Contact) {
			w.Log.contact(before, now)
			w.peers.Wake()
		},
	})
}

// Join lets the engine and the dispatcher go by the notes of other hosts. It must come before any of them starts, and needs Wake.
func (w *Watchdog) Join(board peers.Board, machine host.Observer, d *Dispatcher) {
	w.peers = peers.New(peers.Options{Board: board, Machine: machine, Config: w.Engine.Config, Told: d.heard, Changed: w.Wake.Nudge})
	w.Engine.Join(w.peers)
	d.fleet = w.peers
}

func (d *Dispatcher) heard(uid string) incident.Severity {
	if d.notifier == nil {
		return ""
	}
	return d.notifier.Heard(uid)
}

func presenceOf(ctx context.Context, machine host.Observer, last bool) fleet.Presence {
	addresses, _ := machine.Addresses() // without them, other hosts only fail to link their faults to this one's
	presence := fleet.Presence{
		BootID:    machine.Identity().BootID,
		Addresses: slices.DeleteFunc(slices.Clone(addresses.Own), func(a netip.Addr) bool { return !a.IsGlobalUnicast() }),
	}
	if last {
		ctx, cancel := context.WithTimeout(ctx, shutdownQuestionTimeout)
		defer cancel()
		presence.ShuttingDown = machine.Maintenance(ctx) == host.Shutdown
	}
	return presence
}

// contact prints one line when the fleet's database is lost, and one when it is back.
func (l *Log) contact(before, now fleet.Contact) {
	switch {
	case now.Err != nil && before.Err == nil:
		l.Printf("warning: %v. This host pages and fixes as it would alone, and catches up afterwards", now.Err)
	case now.Connected && before.Err != nil:
		l.Printf("the fleet's database is back")
	case now.Connected && !before.Connected:
		l.Printf("joined the fleet")
	case now.Shared && !before.Shared:
		l.Printf("warning: another machine, perhaps a clone, uses this host's %s; "+
			"give it a host_name of its own, and a URL from `hermes-sre fleet add`", config.FleetURLVariable)
	}
}
