package history

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"
)

const (
	bulkOptions = writerOptions + "&_pragma=synchronous(normal)&_pragma=wal_autocheckpoint(0)&_pragma=cache_size(-16384)"
	// batchesInLog bounds the write-ahead log, which starts over only once the disk has caught up.
	batchesInLog = 5
)

// bulk writes the batches of an import, and lets each reach the disk while the next is written. A killed process
// loses nothing. A power cut can lose the last few batches, whole, and the same import then brings them back.
type bulk struct {
	db      *sql.DB
	batches atomic.Int64
	flush   sync.Mutex
}

// transactInBulk has a connection of its own, and leaves the checkpoints to the usual ones.
func (s *Store) transactInBulk(ctx context.Context, usual *sql.DB, change func(*sql.Tx) error) error {
	b, err := s.openBulk()
	if err != nil {
		return err
	}
	checkpoint := func() {
		b.flush.Lock()
		defer b.flush.Unlock()
		_, _ = usual.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)") // what it leaves goes with the next write, or on closing
	}
	if b.batches.Add(1)%batchesInLog == 0 {
		checkpoint()
	}
	defer func() { go checkpoint() }()
	return transact(ctx, b.db, change)
}

func (s *Store) openBulk() (*bulk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bulk == nil {
		db, err := connect(s.path(), bulkOptions)
		if err != nil {
			return nil, err
		}
		db.SetConnMaxIdleTime(5 * time.Second) // a service gets the cache's memory back
		s.bulk = &bulk{db: db}
	}
	return s.bulk, nil
}
