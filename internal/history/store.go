// Package history stores incidents, samples and facts in SQLite, for several processes at once.
// What the database cannot take goes to a spool in the runtime directory: readers see it, and a later write merges it.
package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	_ "modernc.org/sqlite" // the driver
)

// FileName is the database's name in the state directory.
const FileName = "history.db"

const writerOptions = "mode=rw&_txlock=immediate&_pragma=busy_timeout(2000)"

// ErrNotFound means that no incident has that id.
var ErrNotFound = errors.New("no such incident")

// Store creates nothing on disk until something is written.
type Store struct {
	stateDir, runtimeDir string
	spool                spool
	locks                locks
	// memory is set by InMemory, and is then both the spool and the locks.
	memory *memory

	mu sync.Mutex
	db *sql.DB
	// opened is the file behind db, and damaged the last one in which damage was met.
	opened, damaged fs.FileInfo
}

// New does no I/O.
func New(stateDir, runtimeDir string) *Store {
	return &Store{stateDir: stateDir, runtimeDir: runtimeDir, spool: spoolIn(runtimeDir), locks: fileLocks{stateDir, runtimeDir}}
}

// Close releases the database.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.disconnect()
}

func (s *Store) disconnect() (err error) {
	if s.db != nil {
		err = s.db.Close()
	}
	s.db = nil
	return err
}

// Dir is the state directory.
func (s *Store) Dir() string { return s.stateDir }

func (s *Store) path() string { return filepath.Join(s.stateDir, FileName) }

func connect(path, options string) (*sql.DB, error) {
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
}

// open connects to a database file that exists, and brings an older format up to date.
func (s *Store) open(ctx context.Context, file fs.FileInfo) (*sql.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil && os.SameFile(s.opened, file) {
		return s.db, nil
	}
	_ = s.disconnect() // from a file that another process has set aside
	// The kernel caches the file anyway, so each connection's own cache is kept to 128 KiB.
	db, err := connect(s.path(), writerOptions+"&_pragma=synchronous(full)&_pragma=journal_size_limit(1048576)&_pragma=cache_size(-128)")
	if err != nil {
		return nil, err
	}
	// The connections stay open: once the disk is full, a new one could not create its side files.
	db.SetMaxIdleConns(2)
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.db, s.opened = db, file
	return db, nil
}

// read runs a query. Where there is no database yet, it does nothing.
func (s *Store) read(ctx context.Context, query func(*sql.DB) error) error {
	if s.memory != nil {
		return nil // all is in the spool
	}
	info, err := os.Stat(s.path())
	if errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0 && s.logIsEmpty()) {
		return nil
	}
	if err == nil {
		err = s.readExisting(ctx, info, query)
	}
	if err != nil {
		return fmt.Errorf("cannot read the history in %s: %w", s.stateDir, err)
	}
	return nil
}

func (s *Store) readExisting(ctx context.Context, file fs.FileInfo, query func(*sql.DB) error) error {
	db, err := s.open(ctx, file)
	if err == nil {
		return s.noteDamage(file, query(db))
	}
	err = s.noteDamage(file, err)
	if errors.Is(err, ErrDamaged) || !s.logIsEmpty() {
		return err
	}
	// On a full or read-only disk SQLite cannot make its side files. With an empty log, the main file is complete.
	frozen, frozenErr := connect(s.path(), "mode=ro&immutable=1")
	if frozenErr != nil {
		return err
	}
	defer frozen.Close()
	if version, versionErr := formatVersion(ctx, frozen); versionErr != nil {
		return err
	} else if version == 0 {
		return nil
	}
	return query(frozen)
}

func (s *Store) logIsEmpty() bool {
	info, err := os.Stat(s.path() + "-wal")
	return err != nil || info.Size() == 0
}

// write runs a transaction, creating the database if need be.
func (s *Store) write(ctx context.Context, change func(*sql.Tx) error) error {
	if err := s.create(); err != nil {
		return err
	}
	file, err := os.Stat(s.path())
	if err != nil {
		return err
	}
	db, err := s.open(ctx, file)
	if err != nil {
		return s.noteDamage(file, err)
	}
	return s.noteDamage(file, transact(ctx, db, func(tx *sql.Tx) error {
		// Another process may have been upgraded since this one opened the file.
		if err := refuseNewer(ctx, tx); err != nil {
			return err
		}
		return change(tx)
	}))
}

// create makes the empty file itself, since SQLite would make it readable by all.
func (s *Store) create() error {
	// Closing any descriptor of a file drops this process's locks on it, so an existing database is never opened here.
	if _, err := os.Stat(s.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(s.stateDir, 0o700); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	file, err := os.OpenFile(s.path(), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // SQLite has often rolled back already; the first error is the one that matters
		return err
	}
	return tx.Commit()
}

// eachRow calls visit with the text in the first column of each row.
func eachRow(ctx context.Context, db querier, visit func([]byte) error, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		if err := visit(text); err != nil {
			return err
		}
	}
	return rows.Err()
}
