package history

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A released migration is never edited: a change of format is a new file, and a new fixture in testdata.
//
//go:embed migrations/*.sql
var migrations embed.FS

// FormatVersion is the number of the last migration.
const FormatVersion = 1

// ErrNewerFormat means that a later release has written the history.
var ErrNewerFormat = errors.New("the history was written by a newer hermes-sre, so this one has stopped writing; upgrade it and start it again")

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func formatVersion(ctx context.Context, db querier) (version int, err error) {
	err = db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version)
	return version, err
}

func refuseNewer(ctx context.Context, db querier) error {
	version, err := formatVersion(ctx, db)
	if err == nil && version > FormatVersion {
		return fmt.Errorf("%w (its format is %d, and this one knows %d)", ErrNewerFormat, version, FormatVersion)
	}
	return err
}

// Compatible returns ErrNewerFormat if this release may read the history but not write it.
func (s *Store) Compatible(ctx context.Context) error {
	var newer error
	// A history that cannot be read at all is not known to be newer, and its readers report that.
	_ = s.read(ctx, func(db *sql.DB) error {
		if err := refuseNewer(ctx, db); errors.Is(err, ErrNewerFormat) {
			newer = err
		}
		return nil
	})
	return newer
}

func migrate(ctx context.Context, db *sql.DB) error {
	if version, err := formatVersion(ctx, db); err != nil || version >= FormatVersion {
		return err
	}
	if err := useWriteAheadLog(ctx, db); err != nil {
		return err
	}
	scripts, err := migrationScripts()
	if err != nil {
		return err
	}
	return apply(ctx, db, scripts)
}

func migrationScripts() (scripts []string, err error) {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	for _, name := range names {
		script, readErr := migrations.ReadFile(name)
		scripts, err = append(scripts, string(script)), errors.Join(err, readErr)
	}
	return scripts, err
}

// apply runs the missing scripts in one transaction, so a crash leaves the old format whole.
func apply(ctx context.Context, db *sql.DB, scripts []string) error {
	return transact(ctx, db, func(tx *sql.Tx) error {
		version, err := formatVersion(ctx, tx)
		if err != nil || version >= len(scripts) {
			return err
		}
		for ; version < len(scripts); version++ {
			if _, err := tx.ExecContext(ctx, scripts[version]); err != nil {
				return fmt.Errorf("migrating to format %d: %w", version+1, err)
			}
		}
		_, err = tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", version))
		return err
	})
}

// useWriteAheadLog also gives a new file pages that hold several records, and lets it shrink after a prune.
// It retries by itself: SQLite does not wait when two processes switch a new file at once.
func useWriteAheadLog(ctx context.Context, db *sql.DB) (err error) {
	for range 40 {
		var failure *sqlite.Error
		_, err = db.ExecContext(ctx, "PRAGMA page_size = 8192; PRAGMA auto_vacuum = full; PRAGMA journal_mode = wal")
		if !errors.As(err, &failure) || failure.Code()&0xff != sqlite3.SQLITE_BUSY {
			break
		}
		time.Sleep(25 * time.Millisecond)
	}
	return err
}
