package redis

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
)

// Paused is a server that holds back its clients on somebody's order.
var Paused = cause.Kind{
	Name:    "clients_paused",
	Meaning: "Redis holds back every command, as CLIENT PAUSE has told it to.",
	Never:   "A restart, since a failover may be under way",
	Tell:    "Redis is idle and accepts connections, but answers no command. A slow command takes a whole CPU.",
	Call:    cause.InspectService,
}

// atOnce is how long an idle server may take over a command that costs it nothing.
const atOnce = 200 * time.Millisecond

// readUnlessPaused first looks for a pause if the client gets no answer, since a reading would then only time out.
// A loaded machine may hide the pause from that quick look.
func (l *look) readUnlessPaused() reading {
	if l.Client.Waits && l.isPaused(atOnce) {
		return reading{err: os.ErrDeadlineExceeded, paused: true}
	}
	got := l.readPatiently()
	got.paused = got.timedOut() && !got.inCommand && l.isPaused(talkTimeout)
	return got
}

// isPaused tells a paused server from a slow or a hung one. It holds back HELLO, which needs no login,
// while it rejects unknown commands that were sent later.
func (l *look) isPaused(timeout time.Duration) bool {
	if l.client.usesTLS() {
		return false
	}
	paused := false
	_ = l.talk(func(conn net.Conn) error { // A server that cannot be reached is not shown to be paused.
		_, err := io.WriteString(conn, "*1\r\n$5\r\nHELLO\r\n")
		if err == nil && staysSilent(conn, atOnce) {
			began := time.Now()
			paused = l.rejectsUnknownCommands(timeout) && staysSilent(conn, max(atOnce, time.Since(began)))
		}
		return err
	})
	return paused
}

// rejectsUnknownCommands sends two in turn. By its second answer, the server has been round all its clients.
func (l *look) rejectsUnknownCommands(timeout time.Duration) bool {
	reject := program.GreetWith("*1\r\n$10\r\nHERMES-SRE\r\n")
	return l.talk(func(conn net.Conn) error {
		_ = conn.SetDeadline(time.Now().Add(timeout))
		return errors.Join(reject(conn), reject(conn))
	}) == nil
}

func staysSilent(conn net.Conn, d time.Duration) bool {
	_ = conn.SetReadDeadline(time.Now().Add(d))
	_, err := conn.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func explainPause(l *look) *diagnose.Fault {
	if !l.paused {
		return nil
	}
	return &diagnose.Fault{
		Kind: Paused, Confidence: incident.High,
		Summary:  l.Label + " is not hung: its clients are blocked by CLIENT PAUSE",
		Evidence: []diagnose.Evidence{{Source: "redis", Text: "it rejects an unknown command at once, and holds back all others"}},
		Remedy:   "The pause ends at its timeout. Find the failover or the script that asked for it, and give it a short timeout and the mode WRITE.",
	}
}
