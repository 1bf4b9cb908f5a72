// Package login logs in to a server that speaks PostgreSQL's protocol: through its own socket, or by its entry in databases.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/software/database"
)

// Application is the name under which the server lists our session.
const Application = "hermes-sre"

// timeout bounds one login. A server that is full or frozen must not hold up a poll.
const timeout = 2 * time.Second

// maxMessageBytes is many times the longest row. The library allocates the length that a message announces, by default up to 1 GiB.
const maxMessageBytes = 16 << 20

// ErrNoAnswer is the error of a server that does not complete a login just now.
var ErrNoAnswer = errors.New("a login gets no answer")

// Local says whom to log in as through the server's own socket. Each user and database is tried until one exists.
type Local struct {
	Users     func(program.Local) []string
	Databases []string
	// PasswordEnv names the variable of the server's own environment that holds the password, if it asks for one.
	PasswordEnv string
}

// To logs in. An entry in databases comes first: it was written because the socket refuses us, and each refusal is logged.
func To(access database.Access, local Local, settings map[string]string) (*pgx.Conn, error) {
	var failure error
	if access.Entry != nil {
		conn, err := byEntry(access, local.Databases[0], settings)
		if err == nil || len(access.Processes) == 0 {
			return conn, err
		}
		failure = err
	}
	conn, err := bySocket(access, local, settings)
	if err != nil {
		return nil, cmp.Or(failure, err)
	}
	return conn, nil
}

func byEntry(access database.Access, fallback string, settings map[string]string) (*pgx.Conn, error) {
	url, err := access.URL()
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(url.Reveal())
	if err != nil { // The error quotes the URL.
		return nil, fmt.Errorf("%s has a parameter that is not valid, or names a file that cannot be read", access.Entry.URLEnv)
	}
	config.Database = cmp.Or(config.Database, fallback)
	return open(access.Ctx, config, settings, access.DialEntry)
}

func bySocket(access database.Access, as Local, settings map[string]string) (conn *pgx.Conn, err error) {
	local := access.Local()
	sockets, err := local.Sockets()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(sockets, func(socket string) bool { return strings.HasPrefix(path.Base(socket), ".s.PGSQL.") })
	if at < 0 {
		return nil, errors.New("it has no Unix socket; add it to databases")
	}
	// Whatever the PG variables of our own environment say has nothing to do with this server.
	config, err := pgx.ParseConfig("host=/ port=5432 sslmode=disable target_session_attrs=any channel_binding=disable")
	if err != nil {
		return nil, err
	}
	config.Password = local.Env(as.PasswordEnv)
	dial := func(ctx context.Context) (net.Conn, error) { return local.Dial(ctx, sockets[at]) }
	for _, config.User = range as.Users(local) {
		for _, config.Database = range as.Databases {
			conn, err = open(access.Ctx, config, settings, dial)
			if Code(err) != noSuchDatabase {
				break
			}
		}
		if !IsRefusal(err) {
			return conn, err
		}
	}
	return nil, fmt.Errorf("%w; add the server to databases", err)
}

func open(ctx context.Context, config *pgx.ConnConfig, settings map[string]string, dial func(context.Context) (net.Conn, error)) (*pgx.Conn, error) {
	config.RuntimeParams, config.DefaultQueryExecMode = maps.Clone(settings), pgx.QueryExecModeExec
	config.MaxProtocolMessageBodyLen = maxMessageBytes
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }
	config.LookupFunc = func(_ context.Context, name string) ([]string, error) { return []string{name}, nil }
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	// The library's own wording names a socket that was never dialled.
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	failure, failed := errors.AsType[*net.OpError](err)
	switch {
	case refused:
		return nil, refusal
	case err != nil && ctx.Err() != nil:
		return nil, ErrNoAnswer
	case failed:
		return nil, failure
	}
	return conn, err
}

// Close ends a session properly, even after its context has ended.
func Close(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	_ = conn.Close(ctx) // The socket is closed in any case.
}

// The SQLSTATE codes of a failed login.
const (
	TooManyConnections = "53300"
	noSuchDatabase     = "3D000"
	classAuthorization = "28"
)

// Code returns the SQLSTATE of a server's error, or "".
func Code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// IsRefusal reports whether the server has rejected the user or the password, and so would again.
func IsRefusal(err error) bool { return strings.HasPrefix(Code(err), classAuthorization) }
