package mariadb

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/software/database"
)

const (
	// loginTimeout allows for the transient unit that connects for the system service.
	loginTimeout = 3 * time.Second
	// retryRefused spaces out the logins that a server refuses, since it logs each one.
	retryRefused = 10 * time.Minute
	maxPassword  = 1024
)

var errNoSocket = errors.New("it listens on no Unix socket; add it to the databases setting")

// logins is what a health check remembers, so as not to repeat a login that fails.
type logins struct {
	worked    string
	refusedAt time.Time
	refusal   error
}

// connect logs in with the URL of the settings, or else as root would on the server's own socket.
func connect(access database.Access, known *logins) (*conn, error) {
	if access.Entry != nil {
		login, err := listedLogin(access)
		if err != nil {
			return nil, err
		}
		return open(access, login)
	}
	now := access.Survey.Now()
	if known.refusal != nil && now.Sub(known.refusedAt).Abs() < retryRefused {
		return nil, known.refusal
	}
	candidates, err := localLogins(access)
	if err != nil {
		return nil, err
	}
	if candidates[len(candidates)-1].User == known.worked {
		slices.Reverse(candidates)
	}
	denials := 0
	for _, login := range candidates {
		c, failure := open(access, login)
		if failure == nil {
			*known = logins{worked: login.User}
			return c, nil
		}
		// Another account would fare no better with a server that is full or silent.
		if hasNumber(failure, errTooManyConnections) || errors.Is(failure, context.DeadlineExceeded) {
			return nil, failure
		}
		if hasNumber(failure, errAccessDenied, errNoPassword) {
			denials++
		}
		err = cmp.Or(err, failure)
	}
	if denials == len(candidates) {
		err = fmt.Errorf("%w; add the server to the databases setting", err)
		known.refusedAt, known.refusal = now, err
	}
	return nil, err
}

// localLogins are root, whom Debian and Ubuntu let in by the socket, and mysql, whom MariaDB does.
func localLogins(access database.Access) ([]*mysql.Config, error) {
	local := access.Local()
	sockets, err := local.Sockets()
	// MySQL has a second socket, for its X Protocol.
	sockets = slices.DeleteFunc(sockets, func(socket string) bool { return strings.HasPrefix(path.Base(socket), "mysqlx") })
	if err != nil || len(sockets) == 0 {
		return nil, cmp.Or(err, errNoSocket)
	}
	login := func(user string, dial func(context.Context, string) (net.Conn, error)) *mysql.Config {
		config := mysql.NewConfig()
		config.User, config.Net, config.Addr = user, "unix", sockets[0]
		config.DialFunc = func(ctx context.Context, _, socket string) (net.Conn, error) {
			conn, err := dial(ctx, socket)
			if err != nil {
				return nil, err
			}
			return &boundedConn{Conn: conn, in: bufio.NewReader(conn)}, nil
		}
		return config
	}
	root := login("root", local.DialAsRoot)
	// The official images take root's password from these variables, or from the files that they name.
	for _, name := range []string{"MARIADB_ROOT_PASSWORD", "MYSQL_ROOT_PASSWORD"} {
		root.Passwd = cmp.Or(root.Passwd, local.Env(name))
		// Outside a container, the server could name a file that only root may read.
		if file := local.Env(name + "_FILE"); root.Passwd == "" && file != "" && local.Server.ContainerID != "" {
			root.Passwd = readPassword(local, file)
		}
	}
	return []*mysql.Config{root, login("mysql", local.Dial)}, nil
}

func readPassword(local program.Local, file string) string {
	password, _, _ := host.ReadStart(local.Files(), file, maxPassword) // Without it the login is refused, which is reported.
	return strings.TrimRight(string(password), "\n")
}

// listedLogin reads mysql://USER:PASSWORD@HOST:PORT/?tls=true, or the same with ?socket=PATH. No error may quote the URL.
func listedLogin(access database.Access) (*mysql.Config, error) {
	secret, err := access.URL()
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(secret.Reveal())
	if err != nil {
		return nil, errors.New("its URL must look like mysql://USER:PASSWORD@HOST:PORT/")
	}
	login := mysql.NewConfig()
	login.User = address.User.Username()
	login.Passwd, _ = address.User.Password()
	login.Net, login.Addr = "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "3306"))
	login.TLSConfig = cmp.Or(address.Query().Get("tls"), "preferred")
	if socket := address.Query().Get("socket"); socket != "" {
		login.Net, login.Addr, login.TLSConfig = "unix", socket, ""
	}
	login.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return access.DialEntry(ctx) }
	return login, nil
}
