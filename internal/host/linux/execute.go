//go:build linux

package linux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/linux/transient"
)

const (
	standardPath        = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	defaultChildTimeout = 15 * time.Second
	maxChildOutput      = 1 << 20
)

// Execute implements host.Commands. Root uses a transient unit wherever systemd runs, since that also ends
// a process that has left its group, and keeps the time limit if this program dies.
func (m *Machine) Execute(ctx context.Context, command host.Command) (host.Output, error) {
	who, err := executor(command)
	if err != nil {
		return host.Output{}, err
	}
	command.User, command.Directory = strconv.Itoa(who.uid), cmp.Or(command.Directory, "/")
	command.Environment = append([]string{"PATH=" + standardPath, "LANG=C.UTF-8", "HOME=" + who.home, "USER=" + who.name}, command.Environment...)
	if _, err := os.Stat(m.path("run/systemd/system")); err == nil && os.Geteuid() == 0 {
		return transient.Run(ctx, command)
	}
	output, err := runChild(ctx, command, who)
	if err != nil {
		return output, fmt.Errorf("run %s: %w", command.Args[0], err)
	}
	return output, nil
}

// Executable implements host.Commands.
func (m *Machine) Executable(command host.Command) error {
	_, err := executor(command)
	return err
}

// executor returns the account that the command will run as, or says why it cannot run.
func executor(command host.Command) (login, error) {
	name := cmp.Or(command.User, "root")
	// Only root can become nobody, and another user's own rights are the nearest thing.
	if name == "nobody" && os.Geteuid() != 0 {
		name = strconv.Itoa(os.Geteuid())
	}
	who, err := findAccount(name)
	if err != nil {
		return who, err
	}
	if os.Geteuid() != 0 && who.uid != os.Geteuid() {
		return who, fmt.Errorf("only root can run a command as %s: %w", name, os.ErrPermission)
	}
	if err := isProgram(command.Args[0]); err != nil || who.uid != 0 {
		return who, err
	}
	return who, rootMayRun(command.Args)
}

// runChild runs the command in a session of its own, so that it has no terminal and its whole group can be ended.
func runChild(ctx context.Context, command host.Command, who login) (host.Output, error) {
	timeout := cmp.Or(command.Timeout, defaultChildTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it %w within %s", host.ErrTimedOut, timeout))
	defer cancel()
	stdout, stderr := startOfStream{limit: maxChildOutput}, startOfStream{limit: maxChildOutput}
	child := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	child.Env, child.Dir, child.WaitDelay = command.Environment, command.Directory, time.Second
	child.Stdin, child.Stdout, child.Stderr = bytes.NewReader(command.Input), &stdout, &stderr
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		child.SysProcAttr.Credential = who.credential()
	}
	if err := child.Start(); err != nil {
		return host.Output{}, err
	}
	// The leader is not reaped until its group has been killed, so that the id cannot have passed to another process.
	for errors.Is(unix.Waitid(unix.P_PID, child.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	_ = unix.Kill(-child.Process.Pid, unix.SIGKILL) // as a rule nothing is left
	err := child.Wait()
	output := host.Output{Stdout: stdout.kept, Stderr: stderr.kept}
	switch {
	case child.ProcessState != nil && child.ProcessState.Exited():
		output.Status = child.ProcessState.ExitCode()
		return output, nil
	case ctx.Err() != nil:
		return output, context.Cause(ctx)
	}
	return output, err
}

// startOfStream keeps the start of a command's output, and discards the rest.
type startOfStream struct {
	limit int
	kept  []byte
}

func (s *startOfStream) Write(p []byte) (int, error) {
	s.kept = append(s.kept, p[:min(len(p), s.limit-len(s.kept))]...)
	return len(p), nil
}
