// Package fleet keeps a copy of every host's incidents, and its heartbeat, in one PostgreSQL database.
// Each host's own history stays its truth. Whatever is read from the database is untrusted.
//
// Nothing here keeps state in a session, so that a pooler may hand each transaction to another one.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"hermes-sre/internal/config"
	"hermes-sre/internal/text/redact"
)

const (
	connectTimeout = 5 * time.Second
	// queryTimeout is also the statement_timeout of a host's role.
	queryTimeout = 30 * time.Second
	// maxMessageBytes is many times the longest row. pgx allocates the length that a message announces, by default up to 1 GiB.
	maxMessageBytes = 16 << 20
)

// ErrNotConfigured means that this host has no fleet.
var ErrNotConfigured = errors.New(config.FleetURLVariable + " is not set; put the URL of the fleet's database in the environment, or in " +
	config.SecretsFileName + " beside the config")

var errBadURL = errors.New(config.FleetURLVariable + " cannot be used; it must look like postgres://ROLE:PASSWORD@HOST:5432/DATABASE, " +
	"with any special character percent-encoded, and with certificate files that this user can read")

// DB is one connection, which is made when it is needed. It is safe for concurrent use.
type DB struct {
	url      config.Secret
	settings *pgx.ConnConfig
	// turn is held by whoever uses conn and checked.
	turn chan struct{}
	conn *pgx.Conn
	// checked is set once the schema's version was found to suit this release.
	checked bool
}

// Open finds the database in the environment or in the secrets file. It does not connect.
func Open(cfg *config.Config) (*DB, error) {
	secrets, unreadable := cfg.LoadSecrets()
	url := secrets(config.FleetURLVariable)
	if url == "" {
		return nil, errors.Join(ErrNotConfigured, unreadable)
	}
	return OpenURL(url)
}

// OpenURL does not connect.
func OpenURL(url config.Secret) (*DB, error) {
	if scheme, _, _ := strings.Cut(url.Reveal(), "://"); scheme != "postgres" && scheme != "postgresql" {
		return nil, errBadURL
	}
	settings, err := pgx.ParseConfig(url.Reveal())
	if err != nil {
		return nil, errBadURL // pgx's own error quotes the URL
	}
	settings.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // the default prepares statements in the session
	settings.RuntimeParams["application_name"] = "hermes-sre fleet"
	settings.MaxProtocolMessageBodyLen = maxMessageBytes
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	return &DB{url: url, settings: settings, turn: make(chan struct{}, 1)}, nil
}

// Close waits for the work in progress, and ends the connection.
func (db *DB) Close() {
	db.turn <- struct{}{}
	defer func() { <-db.turn }()
	db.disconnect()
}

func (db *DB) disconnect() {
	if db.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		_ = db.conn.Close(ctx) // the socket is closed in any case
	}
	db.conn, db.checked = nil, false
}

// Do runs work on the connection, once the schema is known to suit this release. Its errors are safe to show.
func (db *DB) Do(ctx context.Context, work func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return db.use(ctx, func(conn *pgx.Conn) error {
		if !db.checked {
			if err := checkSchema(ctx, conn); err != nil {
				return err
			}
			db.checked = true
		}
		return work(ctx, conn)
	})
}

func (db *DB) use(ctx context.Context, work func(*pgx.Conn) error) error {
	select {
	case db.turn <- struct{}{}:
		defer func() { <-db.turn }()
	case <-ctx.Done():
		return db.explain(ctx.Err())
	}
	if db.conn == nil {
		conn, err := pgx.ConnectConfig(ctx, db.settings)
		if err != nil {
			return db.explain(err)
		}
		db.conn = conn
	}
	err := work(db.conn)
	// After a failover or a migration, only a new connection finds the new server and the new schema.
	if _, refused := errors.AsType[*pgconn.PgError](err); refused || db.conn.IsClosed() {
		db.disconnect()
		return db.explain(err)
	}
	return err
}

// failure is an error of the database, in words that hold no secret.
type failure struct {
	text  string
	cause error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.cause }

func (db *DB) explain(err error) error {
	if err == nil {
		return nil
	}
	reason := err
	if connecting, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		reason = connecting.Unwrap()
	}
	text, _, _ := strings.Cut(reason.Error(), "\n") // pgx lists an attempt for each address, with and without TLS
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		text = refusal.Message + nextSteps[refusal.Code]
	} else if errors.Is(err, context.DeadlineExceeded) {
		text = "it did not answer in time"
	}
	text = redact.Clean(redact.SecretsOf(db.settings.Password).Replace(text), 400)
	return failure{fmt.Sprintf("cannot use the fleet's database: %s", text), err}
}

// SQLSTATE codes.
const (
	badPassword           = "28P01"
	noSuchDatabase        = "3D000"
	tooManyConnections    = "53300"
	insufficientPrivilege = "42501"
	ownsObjects           = "2BP01"
	undefinedTable        = "42P01"
)

var nextSteps = map[string]string{
	badPassword:        "; check " + config.FleetURLVariable + ", or get this host a new URL with `hermes-sre fleet add`",
	noSuchDatabase:     "; create it, and run `hermes-sre fleet init`",
	tooManyConnections: "; each host needs one connection, so raise max_connections",
	undefinedTable:     "; run `hermes-sre fleet init` with the administrator's URL",
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}
