package sim

import (
	"context"
	"net"
	"os"
	"syscall"
	"time"

	"hermes-sre/internal/host"
)

// dialTimeout is the time that passes on the machine while a client waits for a server that never answers.
const dialTimeout = 3 * time.Second

// Speak lets the service hold conversations in a protocol of its own. Without one, it hangs up on a client of Dial.
// The function runs in a goroutine for each connection, and may call the machine.
func (s *Service) Speak(serve func(net.Conn)) {
	defer s.m.lock()()
	s.speaks = serve
}

// Screen lets the service turn a request away with a reply, which its caller logs. The function must not call the machine.
func (s *Service) Screen(screen func() (refusal string)) {
	defer s.m.lock()()
	s.screen = screen
}

// Record adds a change that was made through the service's own protocol to the machine's actions.
func (s *Service) Record(verb, target string) {
	defer s.m.lock()()
	s.m.calls = append(s.m.calls, Call{s.m.now, verb, target})
}

// Dial implements host.Network.
func (m *Machine) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	defer m.lock()()
	if network == "unix" {
		address = unixPrefix + address
	}
	to := m.reach(address)
	if to.failure != "" || to.listener == nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	near, far := net.Pipe()
	server := to.listener.owner
	if server.hung || server.program.State != "" {
		m.owed = later(m.owed, m.now.Add(dialTimeout))
		return unanswered{near}, far.Close()
	}
	if server.service == nil || server.service.speaks == nil {
		return near, far.Close()
	}
	go func(serve func(net.Conn)) {
		defer func() { _ = far.Close() }()
		serve(far)
	}(server.service.speaks)
	return near, nil
}

// unanswered is a connection that the kernel has made, and that its server never accepts.
type unanswered struct{ net.Conn }

func (unanswered) Write(data []byte) (int, error) { return len(data), nil }
func (unanswered) Read([]byte) (int, error)       { return 0, os.ErrDeadlineExceeded }

// Session forks a child that serves one connection of a client, as a PostgreSQL backend does.
func (s *Service) Session(client *Process, program Program) *Process {
	backend := s.Main().Fork(program)
	s.serveIn(backend, client)
	return backend
}

// Accept has the main process itself serve one connection of a client.
func (s *Service) Accept(client *Process) { s.serveIn(s.Main(), client) }

func (s *Service) serveIn(backend, client *Process) {
	defer s.m.lock()()
	end := s.m.dialOut(client, s.m.reach(s.Address()))
	s.m.open(backend, client, host.Socket{State: host.Established, Local: end.Remote, Remote: end.Local, Path: end.PeerPath, Peer: end.Inode})
}
