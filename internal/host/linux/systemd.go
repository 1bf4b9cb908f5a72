//go:build linux

package linux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"hermes-sre/internal/host"
)

const (
	systemdConnectTimeout = 2 * time.Second
	systemdCallTimeout    = 10 * time.Second // it answers nobody during a daemon-reload
	systemdRetryPause     = 250 * time.Millisecond
	systemdAttempts       = 4
)

// systemdLink is one connection, made when first needed and replaced when it breaks.
type systemdLink struct {
	turn   chan struct{} // a lock that a caller can stop waiting for
	conn   *systemd.Conn
	hangUp context.CancelFunc
}

func (l *systemdLink) get(ctx context.Context) (*systemd.Conn, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.conn != nil && l.conn.Connected() {
		return l.conn, nil
	}
	l.disconnect()
	// The private socket works while D-Bus is down, which is when it is needed most.
	if os.Geteuid() == 0 && l.connect(ctx, systemd.NewSystemdConnectionContext) == nil {
		return l.conn, nil
	}
	if err := l.connect(ctx, systemd.NewSystemConnectionContext); err != nil {
		return nil, fmt.Errorf("connect to systemd: %w", err)
	}
	return l.conn, nil
}

// connect gives the connection a context of its own, since it closes when that context ends.
func (l *systemdLink) connect(ctx context.Context, dial func(context.Context) (*systemd.Conn, error)) error {
	life, hangUp := context.WithCancel(context.Background())
	ctx, cancel := context.WithTimeout(ctx, systemdConnectTimeout)
	defer cancel()
	inTime := context.AfterFunc(ctx, hangUp)
	conn, err := dial(life)
	if !inTime() {
		err = ctx.Err()
	}
	if err != nil {
		hangUp()
		return err
	}
	l.conn, l.hangUp = conn, hangUp
	return nil
}

func (l *systemdLink) disconnect() {
	if l.conn != nil {
		l.conn.Close()
		l.hangUp()
		l.conn = nil
	}
}

// drop leaves alone a connection that has already replaced the broken one.
func (l *systemdLink) drop(broken *systemd.Conn) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.conn == broken {
		l.disconnect()
	}
}

func (l *systemdLink) close() {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.disconnect()
}

// callSystemd makes one attempt, within a deadline.
func (m *Machine) callSystemd(ctx context.Context, call func(context.Context, *systemd.Conn) error) error {
	if _, err := os.Stat(m.path("run/systemd/system")); err != nil {
		return fmt.Errorf("systemd is %w", host.ErrUnavailable)
	}
	limited, cancel := context.WithTimeout(ctx, systemdCallTimeout)
	defer cancel()
	conn, err := m.systemd.get(limited)
	if err == nil {
		err = call(limited, conn)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case isReply(err, "AccessDenied", "InteractiveAuthorizationRequired"):
		return fmt.Errorf("%w: %w", fs.ErrPermission, err)
	case !linkFailed(err):
		return err
	}
	if conn != nil {
		m.systemd.drop(conn)
	}
	if limited.Err() != nil {
		return fmt.Errorf("systemd gave no answer within %s", systemdCallTimeout)
	}
	return linkError{err}
}

// askSystemd is for calls that are safe to repeat, and so rides out a daemon-reexec or a restart of D-Bus.
func (m *Machine) askSystemd(ctx context.Context, call func(context.Context, *systemd.Conn) error) error {
	for attempt := 1; ; attempt++ {
		err := m.callSystemd(ctx, call)
		if !errors.As(err, new(linkError)) || attempt == systemdAttempts {
			return err
		}
		if err := (host.SystemClock{}).Sleep(ctx, systemdRetryPause); err != nil {
			return err
		}
	}
}

// linkError means that the connection failed, and not that systemd refused.
type linkError struct{ error }

func (e linkError) Unwrap() error { return e.error }

func linkFailed(err error) bool {
	return !errors.As(err, new(dbus.Error)) || isReply(err, "NoReply", "Disconnected", "ServiceUnknown", "NameHasNoOwner")
}

// isReply tests for standard D-Bus errors.
func isReply(err error, names ...string) bool {
	var reply dbus.Error
	if errors.As(err, &reply) {
		for _, name := range names {
			if reply.Name == "org.freedesktop.DBus.Error."+name {
				return true
			}
		}
	}
	return false
}
