package fleet

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host/wake"
)

const (
	// stepTimeout is for one heartbeat, or one batch of incidents.
	stepTimeout = 10 * time.Second
	// lookInterval is how soon a change by another process is noticed, and a lost database is tried again.
	lookInterval = 2 * time.Second
	// stopGrace is how long a watchdog that is stopping may take to say so. Without that word, it would be paged as dead.
	stopGrace = 1500 * time.Millisecond
)

// ErrUnavailable means that this host has no fleet, or is out of contact with it.
var ErrUnavailable = errors.New("the fleet's database is not available")

// Presence is what a heartbeat says of the machine.
type Presence struct {
	BootID    string
	Addresses []netip.Addr
	// ShuttingDown is set when the whole machine is stopping, and not only the watchdog.
	ShuttingDown bool
}

// Contact is how a member stands with the database.
type Contact struct {
	Configured, Connected bool
	// Since is when the contact was made or lost, and Err why it is lost.
	Since time.Time
	Err   error
	// Shared is set while another machine sends heartbeats with this host's URL.
	Shared bool
}

// MemberOptions are what a Member works with. Presence and Changed may be nil.
type MemberOptions struct {
	Store   *history.Store
	Config  func() *config.Config
	Release string
	// Presence is told whether the heartbeat is the last one.
	Presence func(ctx context.Context, last bool) Presence
	// Changed is called when the contact is made or lost, or found to be shared.
	Changed func(before, now Contact)
}

// Member is a host's part in the fleet: it sends the heartbeat and copies the history, in a goroutine of its own.
type Member struct {
	options      MemberOptions
	wake, reload wake.Signal

	db      atomic.Pointer[DB]
	contact atomic.Pointer[Contact]
	copied  atomic.Int64
}

// NewMember does no I/O.
func NewMember(options MemberOptions) *Member {
	m := &Member{options: options, wake: wake.New(), reload: wake.New()}
	m.contact.Store(&Contact{})
	return m
}

// Contact never waits.
func (m *Member) Contact() Contact { return *m.contact.Load() }

// Copied counts the records that have been sent.
func (m *Member) Copied() int64 { return m.copied.Load() }

// Wake has the history's changes copied at once. It never waits.
func (m *Member) Wake() { m.wake.Send() }

// Reload has the URL and the host's name read again. It never waits.
func (m *Member) Reload() { m.reload.Send() }

// Do is DB.Do on the member's connection. Out of contact, it returns ErrUnavailable at once.
func (m *Member) Do(ctx context.Context, work func(context.Context, *pgx.Conn) error) error {
	if !m.Contact().Connected {
		return ErrUnavailable
	}
	return m.db.Load().Do(ctx, work)
}

// Start works until ctx ends or stop is called, and then says that the watchdog has stopped. stop waits for that,
// for at most stopGrace. With no fleet, the member only waits for Reload.
func (m *Member) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { m.run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func (m *Member) run(ctx context.Context) {
	for again := true; again; again = ctx.Err() == nil {
		cfg := m.options.Config()
		db, err := Open(cfg)
		if err == nil {
			m.db.Store(db)
			m.setContact(Contact{Configured: true})
			m.serve(ctx, newSession(m, db, cfg.HostName))
			continue
		}
		if errors.Is(err, ErrNotConfigured) {
			m.setContact(Contact{})
		} else {
			m.setContact(Contact{Configured: true, Err: err})
		}
		select {
		case <-ctx.Done():
		case <-m.reload:
		}
	}
}

// serve returns when ctx ends, or when the settings name another database or another host.
func (m *Member) serve(ctx context.Context, s *session) {
	// The work outlasts ctx a little, since cancelling a query costs the connection that the last heartbeat needs.
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if m.Contact().Err != nil {
			cancel()
		}
		time.AfterFunc(stopGrace, cancel)
	})()
	for current := true; current && ctx.Err() == nil; {
		wait := s.step(work)
		select {
		case <-ctx.Done():
		case <-m.reload:
			current = s.isCurrent()
		case <-m.wake:
		case <-time.After(wait):
		}
	}
	s.finish(work)
}

func (m *Member) setContact(now Contact) {
	before := m.Contact()
	now.Since = before.Since
	changed := now.Connected != before.Connected || (now.Err == nil) != (before.Err == nil)
	if changed {
		now.Since = time.Now()
	}
	m.contact.Store(&now)
	if (changed || now.Shared != before.Shared) && m.options.Changed != nil {
		m.options.Changed(before, now)
	}
}
