package hermes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// Remote is another host, as ssh is given it: web1 or ops@web1. Ports, keys and jump hosts belong in ~/.ssh/config.
type Remote string

const (
	maxRemoteName = 63
	// closeTimeout is how long ssh is given to end by itself.
	closeTimeout = 2 * time.Second
)

var destination = lazyregexp.New(`^(\w[\w.-]*@)?\w[\w.-]*$`)

// ParseRemote refuses whatever ssh could take for an option.
func ParseRemote(text string) (Remote, error) {
	remote := Remote(text)
	if !destination.MatchString(text) || len(remote.Name()) > maxRemoteName {
		return "", fmt.Errorf("%q is not a host such as web1 or ops@web1, with a name of at most %d characters; "+
			"for a port or a longer name, give it an alias in ~/.ssh/config", redact.Clean(text, 80), maxRemoteName)
	}
	return remote, nil
}

// Name is what the gate and the briefing call the host, and what the tools take as their host.
func (r Remote) Name() string { return string(r[strings.IndexByte(string(r), '@')+1:]) }

func findSSH() (string, error) {
	path, err := exec.LookPath("ssh")
	if err != nil {
		return "", errors.New("there is no ssh on the PATH; install OpenSSH's client")
	}
	return path, refuseForRoot(path)
}

// command runs this program on the host. The arguments pass through its shell, so they must be plain words.
// ssh never asks a question, and ends a connection that has gone dead. The host's key must be known already.
func (r Remote) command(ctx context.Context, stderr io.Writer, args ...string) (*exec.Cmd, error) {
	ssh, err := findSSH()
	if err != nil {
		return nil, err
	}
	options := []string{"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=15", "--", string(r), program}
	command := exec.CommandContext(ctx, ssh, append(options, args...)...)
	// Hermes gives an MCP server no agent, so a host that needs one is out of its reach.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SSH_AUTH_SOCK=") })
	command.Stderr, command.WaitDelay = stderr, time.Second
	return command, nil
}

// reasonFor gives ssh's own words for its failure. A login banner comes first, and the reason last.
func reasonFor(err error, stderr *cappedBuffer) error {
	// A master connection that ssh leaves behind keeps the pipe open.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(stderr.data)), "\n")
	return errors.New(cmp.Or(redact.Clean(lines[len(lines)-1], 300), err.Error()))
}

// Run returns what this program prints on the host.
func (r Remote) Run(ctx context.Context, limit time.Duration, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stdout, stderr cappedBuffer
	command, err := r.command(ctx, &stderr, args...)
	if err != nil {
		return nil, err
	}
	command.Stdout = &stdout
	err = command.Run()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("no answer within %s", limit)
	}
	return stdout.data, reasonFor(err, &stderr)
}

// Ask runs a command that prints a JSON array with one entry, the host's own.
func Ask[Answer any](ctx context.Context, r Remote, limit time.Duration, args ...string) (answer Answer, err error) {
	output, err := r.Run(ctx, limit, append(args, "--local", "--json")...)
	if err != nil {
		return answer, err
	}
	var answers []Answer
	if json.Unmarshal(output, &answers) != nil || len(answers) != 1 {
		return answer, fmt.Errorf("its answer is not this program's; check that its login prints nothing: %s", redact.Clean(string(output), 80))
	}
	return answers[0], nil
}

// ServeMCP starts the host's own MCP server. The stream may be closed more than once, and then says why ssh failed, if it did.
func (r Remote) ServeMCP() (io.ReadWriteCloser, error) {
	var stderr cappedBuffer
	command, err := r.command(context.Background(), &stderr, "mcp")
	if err != nil {
		return nil, err
	}
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return stream{out, in, sync.OnceValue(func() error {
		_ = in.Close() // ssh may have ended already
		defer time.AfterFunc(closeTimeout, func() { _ = command.Process.Kill() }).Stop()
		return reasonFor(command.Wait(), &stderr)
	})}, nil
}

type stream struct {
	io.Reader
	io.Writer
	end func() error
}

func (s stream) Close() error { return s.end() }
