// Package database holds what SQL servers have in common: their sessions, the faults that those cause, the fixes for them,
// and the databases setting. A server's own package reads its sessions into this model, and supplies its SQL.
package database

import (
	"net/netip"
	"slices"
	"time"
)

// State is what a session is doing.
type State string

// The states of a session, as a summary words them.
const (
	Idle              State = "idle"
	IdleInTransaction State = "idle in transaction"
	Active            State = "active"
	Queued            State = "waiting for the pool"
	Unknown           State = "in an unknown state"
	Waiting           State = "waiting for a lock"
)

// Role tells the sessions that no fix may touch from the ordinary ones, which have the zero value.
type Role string

// The roles, as a summary words them.
const (
	Backup      Role = "a backup"
	Replication Role = "a replication stream"
	Background  Role = "the server's own work"
	// Prepared is a transaction that awaits the second phase of its commit. It has no connection, and Application holds its name.
	Prepared Role = "a prepared transaction"
)

// Lock is the kind of lock that a session waits for.
type Lock int

// The kinds of lock.
const (
	// RowLock also stands for any lock whose kind is not known.
	RowLock Lock = iota
	// TableLock is granted in order, so a statement that waits for a strong one holds up all that come after it.
	TableLock
	// VoluntaryLock is one that programs wait for by design: an advisory lock, or the end of older transactions.
	VoluntaryLock
)

// Session is one connection to a server, or one piece of the server's own work.
type Session struct {
	// ID is the server's number for it. Mark tells it from another session with that number, as its start time does.
	ID   int64
	Mark uint64
	// Since changes whenever the session begins or ends a statement. It is zero if the server has no such mark.
	Since uint64

	User, Database, Application string
	Role                        Role
	State                       State
	// Query is its current or last statement. It must have passed through WithoutLiterals.
	Query string
	// Awaits names what an active session waits for, if that is remarkable, as in "its client to read".
	Awaits string
	// For is how long it has been in its state. Age and TransactionAge are zero if the server does not say.
	For, Age, TransactionAge time.Duration
	// Wrote is set if its open transaction has changed something, or if that cannot be ruled out.
	Wrote bool

	// BlockedBy lists the sessions that hold the lock which it waits for, or that are ahead of it in the queue.
	BlockedBy []int64
	// Suspects is set if BlockedBy is only a guess, with the likeliest first.
	Suspects bool
	Lock     Lock

	// Address is the client's, for a connection over TCP. If the server gives only a host name, it is unspecified but for its port.
	Address netip.AddrPort
	// Backend is the PID, as the server sees it, of a process that serves this session alone.
	Backend int
	// Descriptor is the number of the session's socket in the server's main process, if that is known.
	Descriptor int
	// ClientPID is the client's PID on this machine, if the kernel has told the server.
	ClientPID int
	// ClaimedPID is what the client says that its PID is. It only picks among the processes that are seen to be connected.
	ClaimedPID int
}

// IsIdle reports whether the server waits for the client.
func (s Session) IsIdle() bool { return s.State == Idle || s.State == IdleInTransaction }

// busyFor is how long it may have held its locks.
func (s Session) busyFor() time.Duration { return max(s.For, s.TransactionAge) }

// hasClient reports whether the session takes one of the connections that clients share.
func (s Session) hasClient() bool { return s.Role == "" || s.Role == Backup }

// Limit is a bound on connections.
type Limit struct {
	// Setting names it with its value, as in "max_connections = 100".
	Setting string
	// Max is how many connections ordinary clients may have.
	Max int
	// User and Database narrow it to some of the sessions.
	User, Database string
}

func (l Limit) covers(s Session) bool {
	return s.hasClient() && (l.User == "" || l.User == s.User) && (l.Database == "" || l.Database == s.Database)
}

// Activity is one reading of a server's sessions. It leaves out the session that read it.
type Activity struct {
	// Source names where it was read, for the evidence.
	Source   string
	Sessions []Session
	// Limits begins with the limit of the whole server.
	Limits []Limit
	// Full is set if the server had no connection left for the reading itself.
	Full bool
	// Outside is set for a reading that was made without a login. It has no true durations, and no fix is planned on a session of it.
	Outside bool
}

// Where lists the sessions that pass a test.
func (a Activity) Where(keep func(Session) bool) []Session { return where(a.Sessions, keep) }

func where(sessions []Session, keep func(Session) bool) []Session {
	return slices.DeleteFunc(slices.Clone(sessions), func(s Session) bool { return !keep(s) })
}

// AddressOf reads a client's address as a server lists it. It is invalid for a host that is no IP address, such as a local socket.
func AddressOf(host string, port int) netip.AddrPort {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}
