package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/postgres/login"
)

// queryTimeout bounds one statement here. The server's own limit is shorter, so that it gives up first.
const queryTimeout = 2500 * time.Millisecond

// sessionSettings come with the login, so they override those of the role and the database.
var sessionSettings = map[string]string{
	"application_name":                    login.Application,
	"default_transaction_read_only":       "on",
	"search_path":                         "pg_catalog, pg_temp",
	"statement_timeout":                   "2s",
	"lock_timeout":                        "500ms",
	"idle_in_transaction_session_timeout": "5s",
}

// conn is the one connection of a look or a fix.
type conn struct {
	ctx context.Context
	pg  *pgx.Conn
	// version is the server's server_version_num, such as 150004.
	version int
}

func connect(access database.Access) (*conn, error) { return connectWith(access, sessionSettings) }

// connectWith logs in, and checks that the role may see the sessions of others.
func connectWith(access database.Access, session map[string]string) (*conn, error) {
	if len(access.Processes) > 0 && access.Processes[0].State == host.Stopped {
		return nil, fmt.Errorf("%w: it is stopped by a signal", login.ErrNoAnswer)
	}
	// A login that waits for a locked catalog outlasts its client, so each further one would take a connection away.
	if startupWaits(access) {
		return nil, fmt.Errorf("%w: new sessions wait for a lock on a system catalog", login.ErrNoAnswer)
	}
	as := login.Local{Users: superusers, Databases: []string{"postgres", "template1"}, PasswordEnv: "POSTGRES_PASSWORD"}
	pg, err := login.To(access, as, session)
	if err != nil {
		return nil, err
	}
	c := &conn{ctx: access.Ctx, pg: pg}
	server, _, err := queryOne[struct {
		Version int
		SeesAll bool
	}](c, `select current_setting('server_version_num')::int, pg_has_role('pg_read_all_stats', 'usage')`)
	if err == nil && !server.SeesAll {
		err = fmt.Errorf("the role %s may not see other sessions; grant it pg_monitor", pg.Config().User)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.version = server.Version
	return c, nil
}

// superusers lists the names that the cluster's first role may have. The usual images take it from POSTGRES_USER,
// and initdb from the account that ran it.
func superusers(local program.Local) []string {
	names := []string{local.Env("POSTGRES_USER"), local.Account(), "postgres"}
	return slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
}

// query runs a read-only statement, and scans the columns of each row into the fields of a struct, in their order.
func query[Row any](c *conn, sql string, args ...any) ([]Row, error) {
	ctx, cancel := context.WithTimeout(c.ctx, queryTimeout)
	defer cancel()
	rows, err := c.pg.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// queryOne is query for a statement that gives at most one row. Without one, it returns the zero value.
func queryOne[Row any](c *conn, sql string, args ...any) (row Row, found bool, err error) {
	rows, err := query[Row](c, sql, args...)
	if len(rows) == 0 {
		return row, false, err
	}
	return rows[0], true, err
}

// change runs the statement of a fix, in the only transaction that is not read-only.
func (c *conn) change(sql string, args ...any) error {
	ctx, cancel := context.WithTimeout(c.ctx, queryTimeout)
	defer cancel()
	return pgx.BeginTxFunc(ctx, c.pg, pgx.TxOptions{AccessMode: pgx.ReadWrite}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, sql, args...)
		return err
	})
}

// Close says goodbye, so that the server logs nothing.
func (c *conn) Close() { login.Close(c.ctx, c.pg) }
