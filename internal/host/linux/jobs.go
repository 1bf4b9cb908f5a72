//go:build linux

package linux

import (
	"context"
	"errors"
	"fmt"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// RestartUnit implements host.Actor.
func (m *Machine) RestartUnit(ctx context.Context, name string) error {
	err := m.askSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) error { return conn.ResetFailedUnitContext(ctx, name) })
	// systemd unloads a unit that is merely stopped, and then there is nothing to clear.
	if reply := (dbus.Error{}); err == nil || errors.As(err, &reply) && reply.Name == "org.freedesktop.systemd1.NoSuchUnit" {
		err = m.runJob(ctx, name, (*systemd.Conn).RestartUnitContext)
	}
	return jobError(ctx, "restart", name, err)
}

// ReloadUnit implements host.Actor.
func (m *Machine) ReloadUnit(ctx context.Context, name string) error {
	return jobError(ctx, "reload", name, m.runJob(ctx, name, (*systemd.Conn).ReloadUnitContext))
}

// UnmaskUnit implements host.Actor.
func (m *Machine) UnmaskUnit(ctx context.Context, name string) error {
	return jobError(ctx, "unmask", name, m.askSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) error {
		for _, runtime := range []bool{false, true} {
			if _, err := conn.UnmaskUnitFilesContext(ctx, []string{name}, runtime); err != nil {
				return err
			}
		}
		return conn.ReloadContext(ctx) // until then, systemd goes by the mask that it has loaded
	}))
}

func jobError(ctx context.Context, verb, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%s %s: %w", verb, name, err)
}

type jobStarter func(conn *systemd.Conn, ctx context.Context, name, mode string, result chan<- string) (int, error)

// runJob never asks twice, since a request whose answer was lost may still have been carried out.
func (m *Machine) runJob(ctx context.Context, name string, start jobStarter) error {
	var used *systemd.Conn
	result := make(chan string, 1) // go-systemd blocks on it, even when nobody waits any more
	err := m.callSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) error {
		used = conn
		_, err := start(conn, ctx, name, "replace", result)
		return err
	})
	if err != nil {
		return err
	}
	// Nothing announces a lost connection.
	check := time.NewTicker(systemdRetryPause)
	defer check.Stop()
	for {
		select {
		case outcome := <-result:
			if outcome != "done" {
				return fmt.Errorf("its job ended with the result %q", outcome)
			}
			return nil
		case <-check.C:
			if !used.Connected() && len(result) == 0 {
				return errors.New("the connection to systemd was lost while its job ran, so the result is unknown")
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
