package survey

import (
	"context"
	"fmt"
	"net"
	"time"

	"hermes-sre/internal/host"
)

// Talk holds one conversation with a server, within a time limit, and then closes the connection.
// It never tries a link-local address, where cloud metadata lives.
func (s *Survey) Talk(to Endpoint, timeout time.Duration, talk func(net.Conn) error) error {
	return Talk(s.ctx, s.machine, to, timeout, talk)
}

// Talk is Survey.Talk for a caller that has a context of its own, such as a fix.
func Talk(ctx context.Context, machine host.Network, to Endpoint, timeout time.Duration, talk func(net.Conn) error) error {
	if to.Addr().IsLinkLocalUnicast() {
		return fmt.Errorf("%s is a link-local address, which is never tried", to)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := to.Dial(ctx, machine)
	if err != nil {
		return err
	}
	return Converse(ctx, conn, talk)
}

// Dial connects over TCP, or to a Unix socket.
func (e Endpoint) Dial(ctx context.Context, machine host.Network) (net.Conn, error) {
	if e.Path() != "" {
		return machine.Dial(ctx, "unix", e.Path())
	}
	return machine.Dial(ctx, "tcp", string(e))
}

// Converse runs talk, whose reads and writes fail once ctx has ended, and then closes the connection.
func Converse(ctx context.Context, conn net.Conn, talk func(net.Conn) error) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	return talk(conn)
}
