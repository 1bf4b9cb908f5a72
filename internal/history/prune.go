package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hermes-sre/internal/incident"
)

// EndedBefore returns up to limit of the incidents that ended before a time, the earliest first, and how many there are.
// It leaves out one that has only reached the spool.
func (s *Store) EndedBefore(ctx context.Context, cutoff time.Time, limit int) (found []*incident.Incident, total int, err error) {
	found, err = s.query(ctx, selectRecords+"ended_at < ? ORDER BY ended_at, number LIMIT ?",
		[]any{cutoff.Unix(), limit}, func(*incident.Incident) bool { return false })
	if err != nil {
		return nil, 0, err
	}
	err = s.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT count(*) FROM incidents WHERE ended_at < ?", cutoff.Unix()).Scan(&total)
	})
	return found, total, err
}

// Prune takes revisions by uid. It deletes each incident that ended before the cutoff and is still at that revision,
// and returns their ids, which are never given out again. The caller holds the lock.
func (s *Store) Prune(ctx context.Context, cutoff time.Time, revisions map[string]int) (deleted []string, err error) {
	// The spool is merged first, or a copy there would bring an incident back.
	err = s.mergeAnd(ctx, func(tx *sql.Tx) error {
		w := newWriter(tx)
		for uid, revision := range revisions {
			var number, opened int64
			err := tx.QueryRowContext(ctx, "DELETE FROM incidents WHERE uid = ? AND revision = ? AND ended_at < ? RETURNING number, opened_at",
				uid, revision, cutoff.Unix()).Scan(&number, &opened)
			if errors.Is(err, sql.ErrNoRows) {
				continue
			} else if err != nil {
				return err
			}
			w.stale = append(w.stale, wordsKey(time.Unix(opened, 0), number))
			if err := w.exec(ctx, "DELETE FROM records WHERE number = ?", number); err != nil {
				return err
			}
			deleted = append(deleted, incident.FormatID(number))
		}
		if err := notePruning(ctx, tx, cutoff); err != nil {
			return err
		}
		return w.index(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot prune the history in %s: %w", s.stateDir, err)
	}
	return deleted, nil
}

// Pruning lets a copy of the history tell what was pruned from what was lost.
type Pruning struct {
	// Cutoff is the latest so far, in Unix seconds.
	Cutoff  int64 `json:"cutoff"`
	Batches int   `json:"batches"`
}

func notePruning(ctx context.Context, tx *sql.Tx, cutoff time.Time) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO facts (name, value) VALUES (?1, json_object('cutoff', ?2, 'batches', 1))
		ON CONFLICT DO UPDATE SET value = json_object('cutoff', max(?2, value ->> 'cutoff'), 'batches', (value ->> 'batches') + 1)`,
		Pruned, cutoff.Unix())
	return err
}

// Discard removes a file that Keep wrote, if it can.
func (s *Store) Discard(name string) {
	for _, base := range []string{s.stateDir, s.runtimeDir} {
		_ = os.Remove(filepath.Join(base, name))
	}
}
