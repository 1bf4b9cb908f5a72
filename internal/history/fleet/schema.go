package fleet

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
)

// A released migration is never edited. A new one only adds tables, indexes, and columns that have a default, so that
// hosts of earlier releases go on working. One that cannot do so must raise schema_version.oldest_supported.
//
//go:embed migrations/*.sql
var migrations embed.FS

//go:embed access.sql
var accessScript string

// SchemaVersion is the number of the last migration.
const SchemaVersion = 1

const (
	// migrationTimeout leaves room to build an index.
	migrationTimeout = time.Hour

	// The advisory lock makes two runs take turns. Waiting long for a table's lock would hold up every host behind it.
	beginMigration = `SELECT pg_advisory_xact_lock(hashtext('hermes_sre'));
		SET LOCAL lock_timeout = '10s';
		CREATE SCHEMA IF NOT EXISTS hermes_sre;
		CREATE TABLE IF NOT EXISTS hermes_sre.schema_version (version integer NOT NULL, oldest_supported integer NOT NULL);
		INSERT INTO hermes_sre.schema_version SELECT 0, 1 WHERE NOT EXISTS (SELECT FROM hermes_sre.schema_version)`
)

func checkSchema(ctx context.Context, conn *pgx.Conn) error {
	var version, oldest int
	err := conn.QueryRow(ctx, "SELECT version, oldest_supported FROM hermes_sre.schema_version").Scan(&version, &oldest)
	switch {
	case hasCode(err, undefinedTable):
		return errors.New("the fleet's database has no schema; run `hermes-sre fleet init` with the administrator's URL")
	case err != nil:
		return err
	case version < SchemaVersion:
		return fmt.Errorf("the fleet's schema has version %d, and this hermes-sre needs %d; "+
			"run this release's `hermes-sre fleet init` with the administrator's URL", version, SchemaVersion)
	case oldest > SchemaVersion:
		return fmt.Errorf("the fleet's schema has version %d, which is too new for this hermes-sre (it knows %d); upgrade this host",
			version, SchemaVersion)
	}
	return nil
}

// Init creates or migrates the schema, in one transaction. It returns the version that it found, which is 0 for none.
func (db *DB) Init(ctx context.Context) (found int, err error) {
	ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
	defer cancel()
	err = db.use(ctx, func(conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) (err error) {
			found, err = migrate(ctx, tx)
			return err
		})
	})
	return found, needsAdministrator(err)
}

func migrate(ctx context.Context, tx pgx.Tx) (found int, err error) {
	if _, err := tx.Exec(ctx, beginMigration); err != nil {
		return 0, err
	}
	var database string
	err = tx.QueryRow(ctx, "SELECT version, current_database() FROM hermes_sre.schema_version").Scan(&found, &database)
	if err != nil || found > SchemaVersion { // a newer release's rules of access are left as they are
		return found, err
	}
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return found, err
	}
	for _, name := range names[found:] {
		script, err := migrations.ReadFile(name)
		if err != nil {
			return found, err
		}
		if _, err := tx.Exec(ctx, string(script)); err != nil {
			return found, err
		}
	}
	if _, err := tx.Exec(ctx, "UPDATE hermes_sre.schema_version SET version = $1", SchemaVersion); err != nil {
		return found, err
	}
	if _, err := tx.Exec(ctx, "SELECT set_config('hermes_sre.group', $1, true)", groupRole(database)); err != nil {
		return found, err
	}
	_, err = tx.Exec(ctx, accessScript)
	return found, err
}

func needsAdministrator(err error) error {
	if hasCode(err, insufficientPrivilege) {
		return fmt.Errorf("%w; this needs the administrator's URL: a role with CREATEROLE that owns the database", err)
	}
	return err
}
