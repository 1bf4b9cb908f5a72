//go:build linux

package linux

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// Signal implements host.Actor.
func (m *Machine) Signal(id host.ProcessID, signal host.Signal) error {
	var code unix.Signal
	switch signal {
	case host.Terminate:
		code = unix.SIGTERM
	case host.Kill:
		code = unix.SIGKILL
	default:
		return fmt.Errorf("unknown signal %q; expected %s or %s", signal, host.Terminate, host.Kill)
	}
	if id.PID <= 0 { // kill(2) would read it as a whole group
		return fmt.Errorf("%d is not the ID of a process", id.PID)
	}
	if err := m.signalExamined(id, code); err != nil && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("send SIG%s to process %d: %w", signal, id.PID, err)
	}
	return nil
}

func (m *Machine) signalExamined(id host.ProcessID, code unix.Signal) error {
	// The pidfd comes first: if the start time matches afterwards, the pidfd is that very process.
	pidfd, pidfdErr := unix.PidfdOpen(id.PID, 0)
	if pidfdErr == nil {
		defer closeFD(pidfd)
	}
	now, err := new(statReader).read(m.pidPath(id.PID, "stat"), id.PID)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unix.Kill(id.PID, 0) // sends nothing; tells one that is gone from one that hidepid hides
	case err != nil:
		return err
	case now.ProcessID != id:
		return host.ErrChanged
	}
	err = pidfdErr
	if err == nil {
		err = unix.PidfdSendSignal(pidfd, code, nil, 0)
	}
	if unsupportedCall(err) {
		return unix.Kill(id.PID, code)
	}
	return err
}
