package supervisor

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/kolo/xmlrpc"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
)

const (
	readTimeout   = 2 * time.Second
	maxReplyBytes = 4 << 20
)

var errNoSocket = errors.New("it listens on no Unix socket; add a [unix_http_server] section to its config")

// client speaks XML-RPC on a supervisord's own socket.
type client struct {
	local    program.Local
	settings settings
	// files are those that the settings come from.
	files []string
}

func newClient(s *survey.Survey, supervisord program.Instance) client {
	read, files := readSettings(supervisord.ConfigSource(s))
	return client{supervisord.Local(s.Observer(), ""), read, files}
}

// process is a row of `supervisorctl status`.
type process struct {
	Name        string `xmlrpc:"name"`
	Group       string `xmlrpc:"group"`
	State       string `xmlrpc:"statename"`
	Description string `xmlrpc:"description"`
	SpawnError  string `xmlrpc:"spawnerr"`
	PID         int    `xmlrpc:"pid"`
	Start       int64  `xmlrpc:"start"`
	Stop        int64  `xmlrpc:"stop"`
	ExitStatus  int    `xmlrpc:"exitstatus"`
	Stdout      string `xmlrpc:"stdout_logfile"`
	Stderr      string `xmlrpc:"stderr_logfile"`
}

// fullName is the name that supervisorctl shows and takes.
func (p process) fullName() string {
	if p.Group == "" || p.Group == p.Name {
		return p.Name
	}
	return p.Group + ":" + p.Name
}

func (p process) isRunning() bool { return p.State == "RUNNING" || p.State == "STARTING" }

func (c client) processes(ctx context.Context) (processes []process, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return processes, c.call(ctx, &processes, "supervisor.getAllProcessInfo")
}

func (c client) socket() (string, error) {
	sockets, err := c.local.Sockets()
	if err != nil || len(sockets) == 0 {
		return "", cmp.Or(err, errNoSocket)
	}
	// It also holds the sockets of its FastCGI programs.
	named := survey.Unix(c.settings.get("unix_http_server", "file"))
	return sockets[max(slices.IndexFunc(sockets, func(socket string) bool { return survey.Unix(socket) == named }), 0)], nil
}

func (c client) call(ctx context.Context, result any, method string, args ...any) error {
	body, err := xmlrpc.EncodeMethodCall(method, args...)
	if err != nil {
		return err
	}
	reply, err := c.post(ctx, body)
	if err != nil {
		return err
	}
	return cmp.Or(reply.Err(), reply.Unmarshal(result))
}

func (c client) post(ctx context.Context, body []byte) (reply xmlrpc.Response, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/RPC2", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "text/xml")
	if user, password := c.settings.login(); user != "" {
		request.SetBasicAuth(user, password)
	}
	socket, err := c.socket()
	if err != nil {
		return nil, err
	}
	conn, err := c.local.DialAsRoot(ctx, socket)
	if err != nil {
		return nil, err
	}
	err = survey.Converse(ctx, conn, func(conn net.Conn) error {
		if err := request.Write(conn); err != nil {
			return err
		}
		response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxReplyBytes)), request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", socket, response.Status)
		}
		reply, err = io.ReadAll(response.Body)
		return err
	})
	return reply, err
}
