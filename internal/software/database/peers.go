package database

import (
	"net/netip"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
)

// Peer is a connection to a server that has no sessions to list, such as a cache.
type Peer struct {
	Client
	// Address is the client's, for a connection over TCP.
	Address netip.AddrPort
}

// Peers traces each connection that a running server has accepted.
func Peers(server *diagnose.Server) (peers []Peer) {
	if len(server.Processes) == 0 {
		return nil
	}
	access := accessTo(server)
	sessions := access.fromSockets()
	if len(sessions) == 0 {
		sessions = access.fromOwnNetwork()
	}
	clients := newTracer(access, &Dialect{}).trace(sessions)
	for _, s := range sessions {
		peers = append(peers, Peer{clients[s.ID], s.Address})
	}
	return peers
}

// fromOwnNetwork is fromSockets for the TCP connections of a container.
func (a Access) fromOwnNetwork() (sessions []Session) {
	sockets, _ := a.Survey.Observer().SocketsIn(a.Processes[0].PID) // A server that has ended has no clients.
	sockets = survey.HeldAmong(sockets, a.Processes, a.Survey.OpenFiles)
	ports := map[uint16]bool{}
	for _, socket := range sockets {
		ports[socket.Local.Port()] = ports[socket.Local.Port()] || socket.State == host.Listening
	}
	for _, socket := range sockets {
		if socket.State != host.Listening && socket.Remote.IsValid() && ports[socket.Local.Port()] {
			sessions = append(sessions, Session{ID: int64(len(sessions) + 1), State: Unknown, Address: socket.Remote})
		}
	}
	return sessions
}
