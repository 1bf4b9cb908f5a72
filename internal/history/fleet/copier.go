package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/history"
)

const (
	// batchBytes keeps a transaction short on a slow link.
	batchBytes = 512 << 10
	// recheckInterval is how often everything is compared, whether or not anything is known to have changed.
	recheckInterval = 6 * time.Hour

	selectDiffering = `SELECT uid, stamp FROM unnest($2::text[], $3::text[]) AS held (uid, stamp)
		WHERE stamp IS DISTINCT FROM (SELECT stamp FROM hermes_sre.incidents WHERE host = $1 AND uid = held.uid)`
	countWrite = "UPDATE hermes_sre.heartbeats SET writes = writes + 1 WHERE host = $1 RETURNING writes"
)

// copier makes a host's rows agree with its history. It stores no position: it compares the two, so it recovers
// from a restored copy of either. The open and the newest incidents go first, and the rest follow a page at a time.
type copier struct {
	db     *DB
	store  *history.Store
	host   string
	copied *atomic.Int64
	// shared is set while another machine writes as this host, whose open incidents must then be left alone.
	shared bool

	// writes is the database's count of this host's transactions, as it was last seen.
	writes int64
	progress
}

// progress is what has been found to agree. Its zero value has everything compared again.
type progress struct {
	recheckAt time.Time
	recent    []history.Version
	// pages holds the checksums of the pages that agree, and stale those of the pages that are still to be compared.
	pages, stale map[int64]string
	// pruned has been applied to the rows, and pruning is being applied, as far as the uid pruneAfter.
	pruned, pruning history.Pruning
	pruneAfter      string

	scan, withdrawal pace
}

// pace spaces a chore out, so that it takes at most a hundredth of the time, however large the history is.
type pace struct{ next time.Time }

func (p *pace) run(pause time.Duration, chore func() error) error {
	began := time.Now()
	if began.Before(p.next) {
		return nil
	}
	if err := chore(); err != nil {
		return err
	}
	p.next = time.Now().Add(max(pause, min(100*time.Since(began), 5*time.Minute)))
	return nil
}

// errHistory marks a fault of the host's own history, which the watchdog reports and repairs.
var errHistory = errors.New("the history cannot be read")

func ofHistory(err error) error {
	if err != nil {
		return errors.Join(errHistory, err)
	}
	return nil
}

// noteWrites starts over if the database has gone back in time, as after a restore or a failover.
func (c *copier) noteWrites(writes int64) {
	if writes < c.writes {
		c.progress = progress{}
	}
	c.writes = writes
}

// step does a bounded amount of work, and reports whether more is waiting.
func (c *copier) step(ctx context.Context) (behind bool, err error) {
	if now := time.Now(); now.After(c.recheckAt) {
		c.progress = progress{recheckAt: now.Add(recheckInterval), pages: map[int64]string{}}
	}
	for _, part := range []func(context.Context) (bool, error){c.copyRecent, c.copyPage, c.prune, c.withdraw} {
		behind, err = part(ctx)
		switch {
		case errors.Is(err, errWentBack), err == nil && behind:
			return true, nil
		case err != nil && !errors.Is(err, errHistory):
			return false, err
		}
	}
	return false, nil
}

func (c *copier) copyRecent(ctx context.Context) (behind bool, err error) {
	recent, err := c.store.RecentVersions(ctx)
	if err != nil || (c.recent != nil && slices.Equal(recent, c.recent)) {
		return false, ofHistory(err)
	}
	// A row that is open may belong to an incident that ended long ago, or that a restored or replaced history lacks.
	open, err := c.uids(ctx, "ended_at IS NULL")
	if err != nil {
		return false, err
	}
	open = missingFrom(recent, open)
	older, err := c.store.VersionsOf(ctx, open)
	if err != nil {
		return false, ofHistory(err)
	}
	if lost := missingFrom(older, open); len(lost) > 0 && !c.shared {
		if err := c.writeOne(ctx, closeOpenRows+" AND uid = ANY($2)", c.host, lost); err != nil {
			return false, err
		}
	}
	behind, err = c.send(ctx, slices.Concat(recent, older))
	if err == nil && !behind {
		c.recent = recent
	}
	return behind, err
}

func (c *copier) copyPage(ctx context.Context) (behind bool, err error) {
	if len(c.stale) == 0 {
		err = c.scan.run(lookInterval/2, func() (err error) {
			c.stale, err = c.store.PageChecksums(ctx)
			return err
		})
		maps.DeleteFunc(c.stale, func(page int64, checksum string) bool { return c.pages[page] == checksum })
		if err != nil || len(c.stale) == 0 {
			return false, ofHistory(err)
		}
	}
	page := slices.Max(slices.Collect(maps.Keys(c.stale)))
	versions, err := c.store.PageVersions(ctx, page)
	if err != nil {
		return false, ofHistory(err)
	}
	behind, err = c.send(ctx, versions)
	if err == nil && !behind {
		c.pages[page] = c.stale[page]
		delete(c.stale, page)
	}
	return len(c.stale) > 0, err
}

// send copies one batch of the incidents whose rows differ, and reports whether there are more. The host's history wins
// even with a lower revision, since it may have been restored.
func (c *copier) send(ctx context.Context, held []history.Version) (behind bool, err error) {
	differing, err := c.differing(ctx, held)
	if err != nil || len(differing) == 0 {
		return false, err
	}
	for len(differing) > 0 {
		batch := &pgx.Batch{}
		for size := 0; size < batchBytes && len(differing) > 0; differing = differing[1:] {
			i, err := c.store.Get(ctx, differing[0].UID)
			if errors.Is(err, history.ErrNotFound) {
				continue
			} else if err != nil {
				return false, ofHistory(err)
			}
			queued, err := Queue(batch, c.host, differing[0].Stamp, i)
			if err != nil {
				return false, ofHistory(err)
			}
			size += queued
		}
		count := batch.Len()
		if err := c.write(ctx, batch); err != nil {
			return false, err
		}
		c.copied.Add(int64(count))
		if deadline, _ := ctx.Deadline(); len(differing) > 0 && time.Until(deadline) < stepTimeout*3/4 {
			return true, nil
		}
	}
	return false, nil
}

func (c *copier) differing(ctx context.Context, held []history.Version) (differing []history.Version, err error) {
	var uids, stamps []string
	for _, version := range held {
		uids, stamps = append(uids, version.UID), append(stamps, version.Stamp)
	}
	err = c.db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		differing, err = collect[history.Version](ctx, conn, selectDiffering, c.host, uids, stamps)
		return err
	})
	return differing, err
}

// uids lists those of the host's rows that meet a condition, whose own parameters begin at $2.
func (c *copier) uids(ctx context.Context, condition string, args ...any) (uids []string, err error) {
	err = c.db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, "SELECT uid FROM hermes_sre.incidents WHERE host = $1 AND "+condition, append([]any{c.host}, args...)...)
		uids, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return uids, err
}

func missingFrom(held []history.Version, uids []string) []string {
	return slices.DeleteFunc(slices.Clone(uids), func(uid string) bool {
		return slices.ContainsFunc(held, func(v history.Version) bool { return v.UID == uid })
	})
}

var errWentBack = errors.New("the database has lost some of this host's writes")

// write runs a batch in a transaction. Counting it locks the host's heartbeat, so a transaction that was given up
// cannot commit after a later one.
func (c *copier) write(ctx context.Context, batch *pgx.Batch) error {
	var writes int64
	err := c.db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if err := tx.QueryRow(ctx, countWrite, c.host).Scan(&writes); err != nil {
				return err
			}
			return tx.SendBatch(ctx, batch).Close()
		})
	})
	if err != nil {
		return err
	}
	c.noteWrites(writes - 1)
	c.writes = writes
	if c.pages == nil {
		return errWentBack
	}
	return nil
}

func (c *copier) writeOne(ctx context.Context, statement string, args ...any) error {
	batch := &pgx.Batch{}
	batch.Queue(statement, args...)
	return c.write(ctx, batch)
}
