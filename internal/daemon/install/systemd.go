package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host/safefile"
)

const (
	useAnotherSupervisor = "run `hermes-sre watch` under its own supervisor"
	systemPath           = "/usr/sbin:/usr/bin:/sbin:/bin"
)

func hasSystemd() bool { return exists("/run/systemd/system") }

// run ignores the caller's PATH and environment, which sudo may have passed on.
func run(ctx context.Context, line ...string) (string, error) {
	for _, directory := range filepath.SplitList(systemPath) {
		program := filepath.Join(directory, line[0])
		if !exists(program) {
			continue
		}
		if err := safefile.RootOnly(program); err != nil {
			return "", err
		}
		command := exec.CommandContext(ctx, program, line[1:]...)
		command.Env = []string{"PATH=" + systemPath, "LC_ALL=C"}
		output, err := command.Output()
		if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
			err = errors.New(strings.TrimSpace(string(failure.Stderr)))
		}
		return strings.TrimSpace(string(output)), err
	}
	return "", fmt.Errorf("%s is in none of %s; install it", line[0], systemPath)
}

// Systemctl runs that program with none of the caller's environment, and returns what it prints.
func Systemctl(ctx context.Context, args ...string) (string, error) {
	return run(ctx, append([]string{"systemctl"}, args...)...)
}

// unitState is what systemd says of a unit.
type unitState struct {
	active, enabled, masked, transient, outdated bool

	pid     int
	started time.Time
}

func stateOf(ctx context.Context, unit string) (unitState, error) {
	if !hasSystemd() {
		return unitState{}, nil
	}
	output, err := run(ctx, "systemctl", "show", unit,
		"--property=ActiveState,UnitFileState,LoadState,Transient,NeedDaemonReload,MainPID,ExecMainStartTimestampMonotonic")
	if err != nil {
		return unitState{}, fmt.Errorf("cannot ask systemd about %s: %w", unit, err)
	}
	property := map[string]string{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		property[name] = value
	}
	pid, _ := strconv.Atoi(property["MainPID"])
	startedAfter, _ := time.ParseDuration(property["ExecMainStartTimestampMonotonic"] + "us")
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has this clock
	return unitState{
		active:    property["ActiveState"] == "active",
		enabled:   property["UnitFileState"] == "enabled",
		masked:    property["LoadState"] == "masked",
		transient: property["Transient"] == "yes",
		outdated:  property["NeedDaemonReload"] == "yes",
		pid:       pid,
		started:   time.Now().Add(startedAfter - time.Duration(now.Nano())),
	}, nil
}

// predates reports whether the unit began before one of the files was last written.
func (s unitState) predates(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(s.started) && info.ModTime().Before(time.Now())
	})
}

// lostAny reports whether the running unit can no longer write to one of the directories, which happens when one is deleted or recreated.
func (s unitState) lostAny(directories []string) bool {
	readOnly := func(path string) bool { return errors.Is(unix.Access(path, unix.W_OK), unix.EROFS) }
	return slices.ContainsFunc(directories, func(directory string) bool {
		return !exists(directory) || readOnly(fmt.Sprintf("/proc/%d/root%s", s.pid, directory)) && !readOnly(directory)
	})
}

// restart adds what the service said to systemd's own report, which names no cause.
func restart(ctx context.Context) error {
	since := "--since=@" + strconv.FormatInt(time.Now().Unix(), 10)
	_, err := run(ctx, "systemctl", "restart", watchUnit)
	if err == nil {
		return nil
	}
	_, _ = run(ctx, "journalctl", "--sync")
	if said, _ := run(ctx, "journalctl", "--quiet", "--output=cat", "--lines=10", "--identifier=hermes-sre", since); said != "" {
		return errors.New(said)
	}
	return err
}

// stop leaves no failed state behind.
func stop(ctx context.Context, unit string) error {
	_, err := run(ctx, "systemctl", "stop", unit)
	_, _ = run(ctx, "systemctl", "reset-failed", unit) // this fails for a unit that is no longer loaded
	return err
}

func retire(ctx context.Context, unit string) error {
	if _, err := run(ctx, "systemctl", "disable", unit); err != nil {
		return err
	}
	return stop(ctx, unit)
}
