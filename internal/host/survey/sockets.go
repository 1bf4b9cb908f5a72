package survey

import (
	"cmp"
	"net/netip"
	"slices"

	"hermes-sre/internal/host"
)

// Sockets lists the sockets as they were when first asked for.
func (s *Survey) Sockets() []host.Socket {
	return s.sockets.get(s, "sockets", func() ([]host.Socket, error) { return s.machine.Sockets(s.ctx) })
}

// Addresses lists the machine's own addresses, gateways and resolvers.
func (s *Survey) Addresses() host.Addresses {
	return s.addresses.get(s, "addresses", s.machine.Addresses)
}

// Firewall lists the rules as they were when first asked for.
func (s *Survey) Firewall() []host.FirewallRule {
	return s.firewall.get(s, "firewall", s.machine.Firewall)
}

// IsOwn reports whether an address is one of this machine's.
func (s *Survey) IsOwn(address netip.Addr) bool {
	return address.IsLoopback() || address.IsUnspecified() || slices.Contains(s.Addresses().Own, address)
}

// IsLocal reports whether an endpoint is on this machine.
func (s *Survey) IsLocal(endpoint Endpoint) bool {
	return endpoint.Path() != "" || endpoint.Host() == "localhost" || s.IsOwn(endpoint.Addr())
}

// HoldersOf lists the processes that hold a socket, oldest first. PID 1 comes last: it holds sockets for others.
func (s *Survey) HoldersOf(socket host.Socket) []host.Process {
	return s.socketOwners.get(s, SourceProcesses, func() (map[uint64][]host.Process, error) {
		owners := map[uint64][]host.Process{}
		processes := slices.Clone(s.Processes())
		slices.SortFunc(processes, func(a, b host.Process) int {
			return cmp.Or(cmp.Compare(min(b.PID, 2), min(a.PID, 2)), cmp.Compare(a.StartTicks, b.StartTicks))
		})
		for _, process := range processes {
			if process.KernelThread {
				continue
			}
			for _, open := range s.OpenFiles(process.PID) {
				if open.Socket != 0 {
					owners[open.Socket] = append(owners[open.Socket], process)
				}
			}
		}
		return owners, nil
	})[socket.Inode]
}

// SocketsOf lists the sockets that any of the processes hold.
func (s *Survey) SocketsOf(processes []host.Process) []host.Socket {
	return HeldAmong(s.Sockets(), processes, s.OpenFiles)
}

// HeldAmong picks the sockets that any of the processes hold.
func HeldAmong(sockets []host.Socket, processes []host.Process, openFiles func(pid int) []host.OpenFile) []host.Socket {
	held := map[uint64]bool{}
	for _, process := range processes {
		for _, open := range openFiles(process.PID) {
			held[open.Socket] = open.Socket != 0
		}
	}
	var own []host.Socket
	for _, socket := range sockets {
		if held[socket.Inode] {
			own = append(own, socket)
		}
	}
	return own
}

// LocalEnd names the near end of a socket.
func LocalEnd(socket host.Socket) Endpoint {
	if !socket.Local.IsValid() {
		return Unix(socket.Path)
	}
	return Endpoint(socket.Local.String())
}

// Listeners lists the listening sockets on the port or the file of a local endpoint, whatever their address.
func (s *Survey) Listeners(endpoint Endpoint) []host.Socket {
	var listeners []host.Socket
	for _, socket := range s.Sockets() {
		if socket.State == host.Listening && At(socket, endpoint) {
			listeners = append(listeners, socket)
		}
	}
	return listeners
}

// At reports whether the near end of a socket is on the port or the file of an endpoint.
func At(socket host.Socket, endpoint Endpoint) bool {
	if socket.Local.IsValid() {
		return socket.Local.Port() == endpoint.Port()
	}
	return socket.Path != "" && Unix(socket.Path) == endpoint
}

// Serves reports whether a listener on the endpoint's port takes connections to its address.
func Serves(listener host.Socket, endpoint Endpoint) bool {
	bound, wanted := listener.Local.Addr(), endpoint.Addr()
	if !bound.IsValid() || bound.IsUnspecified() || bound == wanted {
		return true
	}
	return bound.IsLoopback() && (!wanted.IsValid() || wanted.IsUnspecified())
}

// Outgoing names the far end of a connection that this machine made, or returns "" for any other socket.
func (s *Survey) Outgoing(socket host.Socket) Endpoint {
	switch {
	case socket.PeerPath != "" && socket.Path == "":
		return Unix(socket.PeerPath)
	case socket.State == host.Listening || !socket.Remote.IsValid() || s.listening()[socket.Local.Port()]:
		return ""
	}
	return Endpoint(socket.Remote.String())
}

func (s *Survey) listening() map[uint16]bool {
	return s.listeningPorts.get(s, "sockets", func() (map[uint16]bool, error) {
		ports := map[uint16]bool{}
		for _, socket := range s.Sockets() {
			if socket.State == host.Listening && socket.Local.IsValid() {
				ports[socket.Local.Port()] = true
			}
		}
		return ports, nil
	})
}

// Clients counts the open connections to a port by the address that they come from.
// Half-open ones are left out, since their source can be forged.
func (s *Survey) Clients(port uint16) map[netip.Addr]int {
	clients := map[netip.Addr]int{}
	for _, socket := range s.Sockets() {
		if (socket.State == host.Established || socket.State == host.CloseWait) && socket.Local.IsValid() && socket.Local.Port() == port {
			clients[socket.Remote.Addr()]++
		}
	}
	return clients
}

// PeersOf lists the local processes at the other end of the connections that a process has accepted.
func (s *Survey) PeersOf(server host.Process) []host.Process {
	var peers []host.Process
	for _, accepted := range s.SocketsOf([]host.Process{server}) {
		if accepted.State == host.Listening || s.Outgoing(accepted) != "" {
			continue
		}
		for _, other := range s.Sockets() {
			overTCP := accepted.Remote.IsValid() && other.Local == accepted.Remote && other.Remote == accepted.Local
			overUnix := accepted.Path != "" && accepted.Peer != 0 && other.Inode == accepted.Peer
			if !overTCP && !overUnix {
				continue
			}
			if holders := s.HoldersOf(other); len(holders) > 0 {
				peers = append(peers, holders[0])
			}
		}
	}
	return peers
}
