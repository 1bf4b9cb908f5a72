package peers

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// That a host has an address does not show that connections from here reach that host: private addresses repeat from one
// network to the next. So each host posts what would show it, and an address is taken for a host's only on evidence.

const (
	// beatsPerSample is how many heartbeats pass between two readings of the sockets, and between two questions about an address.
	beatsPerSample = 4
	maxAnnounced   = 16
	maxHardware    = 64
	maxClients     = 256
	maxRemotes     = 64
)

// addressNote is what a host says about one of its addresses.
type addressNote struct {
	// Hardware holds the hardware addresses of its interfaces.
	Hardware []string `json:"hardware,omitempty"`
	// Clients holds the far end of one connection from each client.
	Clients []netip.AddrPort `json:"clients,omitempty"`
	// Direct means that the database sees the host come from this address.
	Direct bool `json:"direct,omitempty"`
	// Database means that the host reaches the database on itself.
	Database bool `json:"database,omitempty"`
}

// network is what this host has seen of its surroundings.
type network struct {
	sample
	// neighbours holds the hardware address behind each address. An entry outlasts the kernel's, which goes with a dead host.
	neighbours map[netip.Addr]string
	// owners names the host behind each address that has been identified.
	owners  map[netip.Addr]string
	askedAt map[netip.Addr]time.Time
	// server is the address of the database.
	server netip.Addr
}

func newNetwork() network {
	return network{neighbours: map[netip.Addr]string{}, owners: map[netip.Addr]string{}, askedAt: map[netip.Addr]time.Time{}}
}

type sample struct {
	sampledAt time.Time
	addresses []netip.Addr
	hardware  []string
	// outgoing holds the near ends of the connections to each address, and incoming the far ends of those to each own address.
	outgoing, incoming map[netip.Addr][]netip.AddrPort
}

// lookAround reads the machine, unless there is nobody to tell.
func (p *Peers) lookAround(ctx context.Context) {
	p.mu.Lock()
	connected, current := p.view != nil, p.sample
	p.mu.Unlock()
	if !connected {
		return
	}
	if time.Since(current.sampledAt) >= beatsPerSample*p.beat() {
		current = takeSample(ctx, p.options.Machine)
	}
	neighbours := survey.Neighbours(p.options.Machine)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sample = current
	if len(p.neighbours) > len(neighbours)+maxRemotes {
		clear(p.neighbours)
	}
	maps.Copy(p.neighbours, neighbours)
}

// takeSample leaves out what cannot be read. Fewer addresses are then identified, and more is paged.
func takeSample(ctx context.Context, machine host.Observer) sample {
	addresses, _ := machine.Addresses()
	sockets, _ := machine.Sockets(ctx)
	hardware := survey.HardwareAddresses(machine)
	s := sample{
		sampledAt: time.Now(), addresses: addresses.Own, hardware: hardware[:min(len(hardware), maxHardware)],
		outgoing: map[netip.Addr][]netip.AddrPort{}, incoming: map[netip.Addr][]netip.AddrPort{},
	}
	listening := map[uint16]bool{}
	for _, socket := range sockets {
		listening[socket.Local.Port()] = listening[socket.Local.Port()] || socket.State == host.Listening
	}
	for _, socket := range sockets {
		switch near, far := socket.Local, socket.Remote; {
		case !s.isRemote(far.Addr()):
		case !listening[near.Port()]:
			s.outgoing[far.Addr()] = append(s.outgoing[far.Addr()], near)
		case socket.State == host.Established && !isPublic(near.Addr()) && !isPublic(far.Addr()):
			s.incoming[near.Addr()] = append(s.incoming[near.Addr()], far)
		}
	}
	for address, clients := range s.incoming {
		slices.SortFunc(clients, netip.AddrPort.Compare)
		clients = slices.CompactFunc(clients, func(a, b netip.AddrPort) bool { return a.Addr() == b.Addr() })
		s.incoming[address] = clients[:min(len(clients), maxClients)]
	}
	return s
}

// isRemote is false for loopback and link-local addresses, and for this host's own, such as that of Docker's bridge.
func (s sample) isRemote(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !slices.Contains(s.addresses, address)
}

// reused holds the ranges, other than the private ones, that are not unique on the internet.
var reused = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/22"), netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("2001:db8::/32"),
}

func isPublic(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(reused, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

func (p *Peers) postAddresses(notes outgoing) {
	announced := slices.DeleteFunc(slices.Clone(p.addresses), func(address netip.Addr) bool { return !address.IsGlobalUnicast() })
	for _, address := range announced[:min(len(announced), maxAnnounced)] {
		notes.put(addressTopic.of(address.String()), addressNote{
			Hardware: p.hardware, Clients: p.incoming[address], Direct: address == p.view.Client, Database: !p.isRemote(p.server),
		})
	}
}

// addressesToAsk lists those that matter now, and those that this host talks to. The evidence for these must be gathered while all is well.
func (p *Peers) addressesToAsk() []netip.Addr {
	if p.sampledAt.IsZero() {
		return nil
	}
	usual := slices.Concat(sortedKeys(p.outgoing), sortedKeys(p.neighbours))
	addresses := slices.DeleteFunc(usual[:min(len(usual), maxRemotes)], func(address netip.Addr) bool {
		_, asked := p.askedAt[address]
		return asked
	})
	addresses = append(addresses, p.server)
	for _, i := range p.own {
		addresses = append(addresses, survey.Endpoint(i.Cause.Address).Addr())
	}
	for _, beat := range p.silentHosts() {
		addresses = append(addresses, beat.Addresses[:min(len(beat.Addresses), maxAnnounced)]...)
	}
	return slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !p.isRemote(address) })
}

func sortedKeys[V any](m map[netip.Addr]V) []netip.Addr {
	return slices.SortedFunc(maps.Keys(m), netip.Addr.Compare)
}

// identify decides whose each address is that the view has been asked about.
func (p *Peers) identify() {
	if p.sampledAt.IsZero() {
		p.Wake() // this is the first contact, and the machine has yet to be read
	}
	p.server = p.view.Server
	for _, address := range p.addressesToAsk() {
		topic := addressTopic.of(address.String())
		if !p.view.hasRead(topic) {
			continue
		}
		p.askedAt[address] = time.Now()
		if owner := p.ownerAmong(read[addressNote](p.view, topic), address); owner != "" {
			p.owners[address] = owner
		} else {
			delete(p.owners, address)
		}
	}
	maps.DeleteFunc(p.askedAt, func(_ netip.Addr, at time.Time) bool { return time.Since(at) >= beatsPerSample*p.beat() })
}

// ownerAmong names the one host with evidence, or else the one that had it before. If several have it, it names none.
func (p *Peers) ownerAmong(notes []note[addressNote], address netip.Addr) string {
	var shown []string
	before, kept := p.owners[address], ""
	for _, i := range p.own {
		if survey.Endpoint(i.Cause.Address).Addr() == address && len(i.Cause.Via) == 0 {
			before = cmp.Or(before, i.Cause.Host) // what the watchdog knew before it was restarted
		}
	}
	for _, n := range notes {
		if p.shows(n.body, address) || (isPublic(address) && len(notes) == 1) {
			shown = append(shown, n.Author.Host)
		} else if n.Author.Host == before {
			kept = before
		}
	}
	switch len(shown) {
	case 0:
		return kept
	case 1:
		return shown[0]
	}
	return ""
}

// shows reports whether a note is evidence that connections from here to the address reach its author.
func (p *Peers) shows(n addressNote, address netip.Addr) bool {
	hardware, isNeighbour := p.neighbours[address]
	sameCable := isNeighbour && slices.Contains(n.Hardware, hardware)
	sameConnection := slices.ContainsFunc(p.outgoing[address], func(end netip.AddrPort) bool { return slices.Contains(n.Clients, end) })
	// If the database reaches both hosts at their own addresses, those are of one network.
	direct := p.view.Client.IsGlobalUnicast() && slices.Contains(p.addresses, p.view.Client)
	return sameCable || sameConnection || (direct && n.Direct) || (n.Database && address == p.server)
}

func (p *Peers) ownerOf(address string) string { return p.owners[survey.Endpoint(address).Addr()] }

// addressOf returns an address at which a host is known to be reached from here, or an invalid one.
func (p *Peers) addressOf(name string) netip.Addr {
	for _, address := range sortedKeys(p.owners) {
		if p.owners[address] == name {
			return address
		}
	}
	return netip.Addr{}
}

// databaseHost names the other host that the fleet's database runs on, if any.
func (p *Peers) databaseHost() string { return p.owners[p.server] }
