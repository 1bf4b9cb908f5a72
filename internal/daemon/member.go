package daemon

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
)

// shutdownQuestionTimeout leaves the last heartbeat most of its time.
const shutdownQuestionTimeout = 500 * time.Millisecond

// NewMember returns the watchdog's part in the fleet. It does no I/O.
func NewMember(engine *engine.Engine, store *history.Store, machine host.Observer, log *Log, release string) *fleet.Member {
	return fleet.NewMember(fleet.MemberOptions{
		Store: store, Config: engine.Config, Release: release, Changed: log.contact,
		Presence: func(ctx context.Context, last bool) fleet.Presence { return presenceOf(ctx, machine, last) },
	})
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
