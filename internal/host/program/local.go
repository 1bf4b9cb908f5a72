package program

import (
	"context"
	"net"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// Local is the access that root has to a server on this machine, in a unit or in a container.
type Local struct {
	Machine host.Observer
	// Server is the process that listens, and whose account and root directory are used.
	Server host.Process
	// ContainerSocket is the setting of that name. Only Run needs it.
	ContainerSocket string
}

// Local gives access to the main process. If the program is not running, every use of it fails.
func (i Instance) Local(machine host.Observer, containerSocket string) Local {
	local := Local{Machine: machine, ContainerSocket: containerSocket}
	if len(i.Processes) > 0 {
		local.Server = i.Processes[0]
	}
	return local
}

// Sockets lists the paths of the Unix sockets on which the server listens, as it sees them.
func (l Local) Sockets() ([]string, error) { return l.Machine.ServerSockets(l.Server.ProcessID) }

// Dial connects to one of the server's Unix sockets from the server's own account.
func (l Local) Dial(ctx context.Context, path string) (net.Conn, error) {
	return l.Machine.DialServer(ctx, l.Server.ProcessID, path, host.OwnAccount)
}

// DialAsRoot is Dial for a server that grants root more than its own account.
func (l Local) DialAsRoot(ctx context.Context, path string) (net.Conn, error) {
	return l.Machine.DialServer(ctx, l.Server.ProcessID, path, host.RootAccount)
}

// Talk dials, holds one conversation within a time limit, and closes the connection.
func (l Local) Talk(ctx context.Context, path string, timeout time.Duration, talk func(net.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := l.Dial(ctx, path)
	if err != nil {
		return err
	}
	return survey.Converse(ctx, conn, talk)
}

// Run runs the server's admin command under its account, in its container if it has one.
func (l Local) Run(ctx context.Context, command host.Command) (host.Output, error) {
	return l.Machine.RunAsServer(ctx, l.Server.ProcessID, l.ContainerSocket, command)
}

// Files is the file tree as the server sees it, in its container or with its private /tmp.
func (l Local) Files() host.Files { return l.Machine.FilesOf(l.Server.PID) }

// Account names the server's account as the server itself would, or returns "".
func (l Local) Account() string {
	detail, err := l.Machine.ProcessDetail(l.Server.PID)
	if err != nil {
		return ""
	}
	return survey.AccountName(l.Files(), detail.UID)
}

// Env returns a variable of the server's environment, which may be a secret. It is empty if that cannot be read.
func (l Local) Env(name string) string {
	detail, _ := l.Machine.ProcessDetail(l.Server.PID) // A process that has ended has no variables.
	for _, variable := range detail.Environment {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
