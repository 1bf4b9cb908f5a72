package database

import (
	"fmt"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

// The names of the troubles that sessions show.
const (
	troubleLockQueue   = "lock queue"
	troubleConnections = "connections"
)

// reading is a server's activity, with the means to find the clients in it.
type reading struct {
	Activity
	access  Access
	dialect *Dialect
	clients map[int64]Client
	// programOf names the supervised program of a process, if it has one. It is nil in a fix.
	programOf func(host.Process) string
}

// client traces the sessions when it is first called, so a healthy server costs no look at the sockets.
func (r *reading) client(s Session) Client {
	if r.clients == nil {
		r.clients = newTracer(r.access, r.dialect).trace(r.Sessions)
		if r.programOf != nil {
			r.nameSupervised()
		}
	}
	return r.clients[s.ID]
}

// nameSupervised tells apart the programs that share a supervisor's unit.
func (r *reading) nameSupervised() {
	names := map[int]string{0: ""}
	for id, client := range r.clients {
		if _, known := names[client.Process.PID]; !known {
			names[client.Process.PID] = r.programOf(client.Process)
		}
		if name := names[client.Process.PID]; name != "" {
			client.Name, client.supervised = name, true
			r.clients[id] = client
		}
	}
}

// Look reasons about one reading of a server's sessions.
type Look struct {
	reading
	server *diagnose.Server
}

// NewLook is for a server that a diagnosis or a health check has reached.
func NewLook(server *diagnose.Server, dialect *Dialect, activity Activity) *Look {
	return &Look{reading{Activity: activity, access: dialect.AccessTo(server), dialect: dialect, programOf: server.ProgramOf}, server}
}

// MayBeClients reports whether a session is, or for all that is known may be, one of the client that led the diagnosis here.
func (l *Look) MayBeClients(s Session) bool {
	client, led := l.client(s), l.server.Client
	return client.isAmong(led.Processes) || (led.Certain && (len(led.Processes) == 0 || client.Process.PID == 0 || client.Guessed))
}

// Explain finds a lock queue or a lack of connections that the client suffers from, or that the health check has reported.
func (l *Look) Explain() *diagnose.Fault {
	if trouble := l.server.Trouble; trouble != "" && trouble != troubleLockQueue && trouble != troubleConnections {
		return nil
	}
	if fault := l.explainLocks(); fault != nil {
		return fault
	}
	return l.explainConnections()
}

// Troubles reports a lasting lock queue, and connections that are running out.
func (l *Look) Troubles() (troubles []diagnose.Trouble) {
	l.measure()
	if trouble, ok := l.lockTrouble(); ok {
		troubles = append(troubles, trouble)
	}
	if trouble, ok := l.connectionTrouble(); ok {
		troubles = append(troubles, trouble)
	}
	return troubles
}

// linesOfAKind bounds each list in what Lines shows.
const linesOfAKind = 5

// Lines describes the connections, the lock queues and the oldest transactions.
func (l *Look) Lines() []string {
	sessions := l.Where(Session.hasClient)
	total := human.Count(len(sessions), "connection")
	if len(l.Limits) > 0 {
		total += fmt.Sprintf(" of %d (%s)", l.Limits[0].Max, l.Limits[0].Setting)
	}
	lines := []string{fmt.Sprintf("%s, by %s", total, l.Source)}
	for _, held := range first(l.holdings(sessions), linesOfAKind) {
		lines = append(lines, held.String())
	}
	for _, q := range first(l.queues(), linesOfAKind) {
		lines = append(lines, fmt.Sprintf("Lock queue of %d in %s, led by %s", len(q.waiters), q.first.Database, l.describe(q.first)))
		for _, holder := range first(q.holders, linesOfAKind) {
			lines = append(lines, "The lock is held by "+l.describe(holder))
		}
	}
	busy := l.Where(func(s Session) bool {
		return s.State != Idle && s.State != Waiting && s.Role != Replication && s.busyFor() >= lastingWait
	})
	for _, s := range first(oldestFirst(busy), linesOfAKind) {
		lines = append(lines, "Long open: "+l.describe(s))
	}
	return lines
}

// describe says all that is known of a session, for the evidence.
func (r *reading) describe(s Session) string {
	if s.Role == Prepared {
		return fmt.Sprintf("the transaction “%s” of %s, prepared %s ago", s.Application, s.User, human.Duration(s.TransactionAge))
	}
	client := r.client(s)
	text := fmt.Sprintf("session %d of %s", s.ID, client.Name)
	if process := client.Process; process.Unit != "" {
		text += ", " + process.Label()
	}
	if client.Via.PID != 0 {
		text += ", through " + client.Via.Name
	}
	facts := []string{fmt.Sprintf("%s as %s", string(s.State)+r.lasting(s), s.User)}
	if s.TransactionAge > s.For+lastingWait {
		facts = append(facts, "in a transaction of "+human.Duration(s.TransactionAge))
	}
	if s.Awaits != "" {
		facts = append(facts, "waiting for "+s.Awaits)
	}
	if s.Query != "" {
		facts = append(facts, s.quoted(queryInEvidence))
	}
	return text + ": " + strings.Join(facts, ", ")
}

// lasting gives " for 3 s", or nothing where that is not known.
func (r *reading) lasting(s Session) string {
	if r.Outside {
		return ""
	}
	return " for " + human.Duration(s.For)
}

func (r *reading) evidence(text string) diagnose.Evidence {
	return diagnose.Evidence{Source: r.Source, Text: text}
}

func first[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }
