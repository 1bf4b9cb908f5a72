//go:build live

package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const commandTimeout = 2 * time.Minute

// Host is a booted test host. Its methods fail the test that booted it.
type Host struct {
	Name string
	names

	t        *testing.T
	machine  machine
	booted   bool
	testhost string
	shared   string // appears inside as /mnt/in
	user     string // empty for root
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// AddUser makes an ordinary user with a home, in the given groups, and returns the host as that user.
func (h *Host) AddUser(name string, groups ...string) *Host {
	h.t.Helper()
	h.Must("useradd", "--create-home", "--groups", strings.Join(groups, ","), name)
	return h.As(name)
}

// As returns the same host, with commands run by an existing user.
func (h *Host) As(user string) *Host {
	other := *h
	other.user = user
	return &other
}

// Argv is the command line that runs a command inside. Stdio passes through, so it suits an MCP client.
func (h *Host) Argv(command ...string) []string {
	argv := []string{h.testhost, "run", h.Name}
	if h.user != "" {
		argv = append(argv, "runuser", "-u", h.user, "--")
	}
	return append(argv, command...)
}

// Run runs a command inside, which may exit with any code.
func (h *Host) Run(command ...string) Result {
	h.t.Helper()
	return h.run("", command)
}

// Must runs a command that has to succeed, and returns its stdout.
func (h *Host) Must(command ...string) string {
	h.t.Helper()
	return h.must("", command)
}

// Shell runs bash that has to succeed, with ../guest/helpers.sh sourced, and returns its stdout.
func (h *Host) Shell(script string) string {
	h.t.Helper()
	return h.Must(withHelpers(script)...)
}

// Holds is Shell for a question: it reports whether the script succeeds.
func (h *Host) Holds(script string) bool {
	h.t.Helper()
	return h.Run(withHelpers(script)...).Code == 0
}

// WriteFile writes a file inside, and the folders that lead to it.
func (h *Host) WriteFile(path, content string, mode fs.FileMode) {
	h.t.Helper()
	// Only root may reopen the pipe that it made, so cat makes another.
	h.must(content, []string{"sh", "-c", `cat | install -D -m "$0" /dev/stdin "$1"`, fmt.Sprintf("%o", mode), path})
}

// Share copies a file of this machine to /mnt/in/NAME, which is read-only and on the PATH.
func (h *Host) Share(source, name string) {
	h.t.Helper()
	content, err := os.ReadFile(source)
	if err != nil {
		h.t.Fatal(err)
	}
	h.share(name, content)
}

// Await fails the test unless the condition comes true in time.
func (h *Host) Await(what string, within time.Duration, condition func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(h.machine.allowing(within)); !condition(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("waited %s in vain for %s", within, what)
		}
	}
}

func (h *Host) share(name string, content []byte) {
	h.t.Helper()
	// An emulated machine has a copy of the directory, made when it booted.
	if h.booted && h.machine.isEmulated() {
		h.WriteFile("/mnt/in/"+name, string(content), 0o755)
		return
	}
	if err := os.WriteFile(filepath.Join(h.shared, name), content, 0o755); err != nil {
		h.t.Fatal(err)
	}
}

func (h *Host) must(stdin string, command []string) string {
	h.t.Helper()
	result := h.run(stdin, command)
	if result.Code != 0 {
		h.t.Fatalf("`%s` exited %d\n%s%s", strings.Join(command, " "), result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (h *Host) run(stdin string, command []string) Result {
	h.t.Helper()
	// Not the test's context, which ends before the cleanups that still run commands.
	ctx, cancel := context.WithTimeout(context.Background(), h.machine.allowing(commandTimeout))
	defer cancel()
	argv := h.Argv(command...)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.WaitDelay = 10 * time.Second

	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = ctx.Err()
	}
	if err != nil {
		h.t.Fatalf("`%s` did not finish: %v\n%s", strings.Join(command, " "), err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

func withHelpers(script string) []string {
	return []string{"bash", "-c", "source /mnt/in/helpers.sh\n" + script}
}
