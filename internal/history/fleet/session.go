package fleet

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/config"
)

const (
	maxAddresses = 256
	// sharedAfter is how many heartbeats of another machine show that it uses the same URL. A restored backup shows one.
	sharedAfter = 2

	// Nothing reads the column since, but the schema demands a value that is not in the future.
	putHeartbeat = `WITH previous AS (SELECT boot_id FROM hermes_sre.heartbeats WHERE host = $1)
		INSERT INTO hermes_sre.heartbeats (host, state, since, dead_after, release, boot_id, addresses, beat)
		VALUES ($1, $2, now(), $3::interval, $4::text, $5::text, $6, $7)
		ON CONFLICT (host) DO UPDATE SET state = $2, since = now(), dead_after = $3, release = $4, boot_id = $5, addresses = $6, beat = $7
		RETURNING writes, coalesce((SELECT boot_id <> $5 FROM previous), false)`
)

// The states that a heartbeat reports.
const (
	Running  = "running"
	Stopped  = "stopped"
	ShutDown = "shutdown"
)

// BeatInterval is the time between two heartbeats.
func BeatInterval(cfg *config.Config) time.Duration {
	return min(max(cfg.PollInterval.Duration(), time.Second), cfg.Fleet.DeadAfter.Duration()/4)
}

// session is a member's work under one URL and one name.
type session struct {
	*Member
	db     *DB
	host   string
	copier *copier
	// nextBeat is also the time of the next attempt, while the contact is lost.
	nextBeat time.Time
	// rivalBeats rises when another machine has written the heartbeat, and falls when none has.
	rivalBeats int
}

func newSession(m *Member, db *DB, host string) *session {
	return &session{Member: m, db: db, host: host, copier: &copier{db: db, store: m.options.Store, host: host, copied: &m.copied}}
}

func (s *session) isCurrent() bool {
	cfg := s.options.Config()
	db, err := Open(cfg)
	return err == nil && db.url == s.db.url && cfg.HostName == s.host
}

// step does what is due, and returns how long there is nothing more to do.
func (s *session) step(ctx context.Context) time.Duration {
	before := s.Contact()
	if before.Err != nil && time.Now().Before(s.nextBeat) {
		return time.Until(s.nextBeat)
	}
	behind, err := s.exchange(ctx)
	// A connection that a restart or a firewall has ended is no outage, if a new one works.
	if err != nil && before.Connected && !errors.Is(err, context.DeadlineExceeded) {
		s.nextBeat = time.Time{}
		behind, err = s.exchange(ctx)
	}
	if ctx.Err() != nil {
		return 0
	}
	s.setContact(Contact{Configured: true, Connected: err == nil, Err: err, Shared: s.isShared()})
	switch {
	case err != nil:
		// The attempts slow down to the pace of the heartbeat.
		pause := min(lookInterval+time.Since(s.Contact().Since)/4, BeatInterval(s.options.Config()))
		s.nextBeat = time.Now().Add(pause)
		return pause
	case behind:
		return 0
	}
	return min(time.Until(s.nextBeat), lookInterval)
}

func (s *session) isShared() bool {
	return s.rivalBeats >= sharedAfter || (s.rivalBeats > 0 && s.Contact().Shared)
}

// exchange sends the heartbeat if it is due, and some of the history. It reports whether more of that is waiting.
func (s *session) exchange(ctx context.Context) (behind bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if !s.Contact().Connected {
		if err := s.db.Identify(ctx, s.host); err != nil {
			return false, err
		}
	}
	if !time.Now().Before(s.nextBeat) {
		if err := s.beat(ctx, false); err != nil {
			return false, err
		}
		s.nextBeat = time.Now().Add(BeatInterval(s.options.Config()))
	}
	s.copier.shared = s.isShared()
	return s.copier.step(ctx)
}

func (s *session) beat(ctx context.Context, last bool) error {
	var presence Presence
	if s.options.Presence != nil {
		presence = s.options.Presence(ctx, last)
	}
	state := Running
	if last && presence.ShuttingDown {
		state = ShutDown
	} else if last {
		state = Stopped
	}
	addresses := append([]netip.Addr{}, presence.Addresses[:min(len(presence.Addresses), maxAddresses)]...)
	cfg := s.options.Config()
	var writes int64
	var rival bool
	err := s.db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, putHeartbeat, s.host, state, cfg.Fleet.DeadAfter.Duration(), clip(s.options.Release, maxLabel),
			clip(presence.BootID, maxLabel), addresses, BeatInterval(cfg)).Scan(&writes, &rival)
	})
	if err != nil {
		return err
	}
	s.copier.noteWrites(writes)
	if rival && s.Contact().Connected {
		s.rivalBeats = min(s.rivalBeats+1, 2*sharedAfter)
	} else {
		s.rivalBeats = max(s.rivalBeats-1, 0)
	}
	return nil
}

// finish says that the watchdog has stopped, and copies what it can in the time that is left. The next run does the rest.
func (s *session) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	// An idle connection may have been ended unnoticed, so the heartbeat gets a second try.
	sent := false
	for tries := 0; tries < 2 && !sent && s.Contact().Err == nil; tries++ {
		sent = s.beat(ctx, true) == nil
	}
	for behind := sent; behind; {
		behind, _ = s.copier.step(ctx)
	}
	s.contact.Store(&Contact{})
	// Close waits for any other user of the connection, which must not hold up the stop.
	go func() {
		s.db.Close()
		cancel()
	}()
	<-ctx.Done()
}
