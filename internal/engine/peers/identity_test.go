package peers

import (
	"context"
	"encoding/json"
	"net/netip"
	"testing"

	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
)

// connected is a machine with one connection, whose ends the simulator would choose for itself.
type connected struct {
	*sim.Machine
	near, far netip.AddrPort
}

func (c connected) Addresses() (host.Addresses, error) {
	return host.Addresses{Own: []netip.Addr{c.near.Addr()}}, nil
}

func (c connected) Sockets(context.Context) ([]host.Socket, error) {
	return []host.Socket{
		{State: host.Listening, Local: netip.MustParseAddrPort("0.0.0.0:6379")},
		{State: host.Established, Local: c.near, Remote: c.far},
	}, nil
}

func TestAConnectionSeenFromBothEndsTellsTwinNetworksApart(t *testing.T) {
	server, client := netip.MustParseAddrPort("10.0.1.5:6379"), netip.MustParseAddrPort("10.0.2.7:40001")
	seeing := func(near, far netip.AddrPort) *Peers {
		p := New(Options{})
		p.view, p.sample = &view{Notes: &fleet.Notes{}}, takeSample(t.Context(), connected{sim.New(), near, far})
		return p
	}
	noteOf := func(name string, far netip.AddrPort) note[addressNote] {
		posted, n := outgoing{}, note[addressNote]{Note: fleet.Note{Author: fleet.Heartbeat{Host: name}}}
		seeing(server, far).postAddresses(posted)
		if err := json.Unmarshal([]byte(posted["address 10.0.1.5"]), &n.body); err != nil {
			t.Fatal(err)
		}
		return n
	}
	ours, twin := noteOf("db1", client), noteOf("staging-db1", netip.AddrPortFrom(client.Addr(), 51234))
	for _, c := range []struct {
		notes []note[addressNote]
		want  string
	}{
		{[]note[addressNote]{twin, ours}, "db1"},
		{[]note[addressNote]{twin}, ""},
		{[]note[addressNote]{ours, noteOf("copycat", client)}, ""},
	} {
		if got := seeing(client, server).ownerAmong(c.notes, server.Addr()); got != c.want {
			t.Errorf("got %q, want %q, among %+v", got, c.want, c.notes)
		}
	}
}
