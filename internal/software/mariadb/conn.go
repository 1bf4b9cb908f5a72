package mariadb

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"hermes-sre/internal/software/database"
)

const (
	queryTimeout = 2 * time.Second
	// mark begins each of our statements, so that they can be told in the list of sessions.
	mark = "/* hermes-sre */ "
	// limitSession sets a time limit in each server's own words. The other takes that part for a comment.
	limitSession = "SET SESSION lock_wait_timeout = 1 /*M!, max_statement_time = 2 */ /*!50708, max_execution_time = 2000 */"
	// liftLimit lets a purge take its time.
	liftLimit = "SET SESSION lock_wait_timeout = 10 /*M!, max_statement_time = 0 */"
)

// The server's error numbers that are told apart.
const (
	errTooManyConnections = 1040
	errAccessDenied       = 1045
	errSyntax             = 1064
	errUnknownVariable    = 1193
	errNoPassword         = 1698
)

var errStuck = errors.New("the server has not yet answered the same statement from an earlier look")

// conn is one connection to a server. It implements database.Conn.
type conn struct {
	database.Access
	pool *sql.DB
	link *sql.Conn
	// settings holds the server's variables that are used.
	settings row
	// processes is the latest list of sessions.
	processes []row
}

// row is one row of a result, by the names of its columns in lower case. NULL is an empty string.
type row map[string]string

func (r row) number(column string) int64 {
	n, _ := strconv.ParseInt(r[column], 10, 64)
	return n
}

func (r row) seconds(column string) time.Duration {
	return time.Duration(max(r.number(column), 0)) * time.Second
}

// open logs in, and makes the session read-only.
func open(access database.Access, login *mysql.Config) (*conn, error) {
	login.Logger, login.ConnectionAttributes = &mysql.NopLogger{}, "program_name:hermes-sre"
	connector, err := mysql.NewConnector(login)
	if err != nil {
		return nil, err
	}
	c := &conn{Access: access, pool: sql.OpenDB(connector)}
	ctx, cancel := context.WithTimeout(access.Ctx, loginTimeout)
	defer cancel()
	c.link, err = c.pool.Conn(ctx)
	if err == nil {
		err = c.begin()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) begin() error {
	for _, statement := range []string{limitSession, "SET SESSION TRANSACTION READ ONLY"} {
		if _, err := c.query(statement); err != nil {
			return err
		}
	}
	// SHOW VARIABLES would need a temporary table, and so room on a disk.
	rows, err := c.query(`SELECT @@version version, connection_id() id, @@performance_schema performance_schema,
		@@max_connections max_connections, @@global.max_user_connections max_user_connections, @@max_connect_errors max_connect_errors,
		@@read_only read_only, @@log_bin_index log_bin_index, @@datadir datadir`)
	if err == nil && len(rows) != 1 {
		err = errors.New("the server did not give its settings")
	}
	if err == nil {
		c.settings = rows[0]
	}
	return err
}

// Close ends the session properly, so that the server logs no aborted connection.
func (c *conn) Close() {
	if c.link != nil {
		_ = c.link.Close()
	}
	_ = c.pool.Close()
}

func (c *conn) isMariaDB() bool { return strings.Contains(c.settings["version"], "MariaDB") }

// isOn reads a switch, which newer servers give as a word.
func (c *conn) isOn(setting string) bool {
	return !slices.Contains([]string{"", "0", "OFF"}, c.settings[setting])
}

func (c *conn) query(statement string) ([]row, error) { return c.queryWithin(queryTimeout, statement) }

// queryWithin runs one statement. The server's own time limit does not end a wait for a mutex, as on a full disk,
// so a statement that is still stuck there is not sent again: each try would take one more connection.
func (c *conn) queryWithin(timeout time.Duration, statement string) ([]row, error) {
	statement = mark + statement
	if slices.ContainsFunc(c.processes, func(p row) bool { return p["info"] == statement && p.seconds("time") >= queryTimeout }) {
		return nil, errStuck
	}
	ctx, cancel := context.WithTimeout(c.Ctx, timeout)
	defer cancel()
	result, err := c.link.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer func() { _ = result.Close() }()
	columns, err := result.Columns()
	if err != nil {
		return nil, err
	}
	values := make([]any, len(columns))
	for n := range values {
		values[n] = new(sql.NullString)
	}
	var rows []row
	for result.Next() {
		if err := result.Scan(values...); err != nil {
			return nil, err
		}
		read := row{}
		for n, column := range columns {
			read[strings.ToLower(column)] = values[n].(*sql.NullString).String
		}
		rows = append(rows, read)
	}
	return rows, result.Err()
}

// optional runs a query that an older server, or an account with few rights, may refuse.
func (c *conn) optional(statement string) []row {
	rows, _ := c.query(statement)
	return rows
}

// hasNumber reports whether the server refused with one of some errors.
func hasNumber(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}
