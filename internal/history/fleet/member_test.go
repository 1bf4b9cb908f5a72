package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
)

func TestAnOutageIsToldOnceAndCaughtUp(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	n := join(t, f, "web1")
	open := n.record(true)
	n.start().awaitCopy()
	n.awaitContact(true)
	reconnect := "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'fleet'"
	for _, outage := range []struct {
		begin, end func()
		want       string
	}{
		{f.Stop, f.Start, "cannot use the fleet's database"},
		{
			func() { f.Exec("postgres", "ALTER DATABASE fleet SET default_transaction_read_only = on", reconnect) },
			func() { f.Exec("postgres", "ALTER DATABASE fleet RESET default_transaction_read_only") },
			"primary",
		},
	} {
		outage.begin()
		n.awaitContact(false)
		await(t, func() any {
			if err := n.member.Contact().Err; !strings.Contains(err.Error(), outage.want) {
				return err
			}
			return nil
		})
		if _, err := n.member.ReadNotes(t.Context(), fleet.NoteQuery{}); !errors.Is(err, fleet.ErrUnavailable) {
			t.Errorf("a read during the outage gives %v", err)
		}
		open.Title += " and more"
		n.save(open)
		n.record(false)
		outage.end()
		n.awaitCopy()
		n.awaitContact(true)
	}
	n.stop()
	var told []bool
	for _, contact := range n.changes {
		told = append(told, contact.Connected)
	}
	if fmt.Sprint(told) != "[true false true false true]" {
		t.Errorf("the contact was told as %v", told)
	}
}

func TestASilentDatabaseHoldsNothingUp(t *testing.T) {
	t.Parallel()
	listener := hosttest.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	n := newNode(t, nil, "web1", config.Secret("postgres://web1:secret@"+listener.Addr().String()+"/fleet?connect_timeout=3600")).start()
	defer hosttest.Must(listener.Accept())(t).Close()

	n.record(true)
	if err := n.member.Do(t.Context(), func(context.Context, *pgx.Conn) error { return nil }); !errors.Is(err, fleet.ErrUnavailable) {
		t.Errorf("Do gives %v", err)
	}
	n.stop()
	if len(n.changes) > 0 {
		t.Errorf("stopping waited until the attempt had timed out: %+v", n.changes)
	}
}

func TestTheStatusTellsHowEachHostWasLastSeen(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	f.Add("new")
	f.Add("dead")
	hosttest.Must(execute(t, f.Admin, `INSERT INTO hermes_sre.heartbeats (host, state, since, dead_after, release, boot_id, addresses)
		VALUES ('dead', 'running', now(), '0', '', '', '{}')`))(t)
	alive, stopped, shutDown := newNode(t, f, "alive", ""), join(t, f, "stopped"), join(t, f, "shut-down")
	alive.presence.Addresses = []netip.Addr{netip.MustParseAddr("192.0.2.7"), netip.MustParseAddr("2001:db8::7")}
	shutDown.presence.ShuttingDown = true
	for _, n := range []*node{stopped, shutDown} {
		n.start().awaitContact(true)
		n.stop()
	}
	for range 12 {
		alive.record(true)
	}
	alive.start().setURL(f.Add("alive"))
	alive.member.Reload()
	alive.awaitCopy()

	status := hosttest.Must(f.Admin.Status(t.Context()))(t)
	var got []string
	for _, host := range status.Hosts {
		got = append(got, fmt.Sprintf("%s %s %d/%d", host.Host, host.State, len(host.Open), host.OpenCount))
		if seen := host.LastSeen; (seen == nil) != (host.State == api.HostNeverSeen) || (seen != nil && status.At.Sub(*seen) > time.Hour) {
			t.Errorf("%s was last seen at %v", host.Host, seen)
		}
	}
	want := "alive alive 10/12, dead dead 0/0, new never_seen 0/0, shut-down shutdown 0/0, stopped stopped 0/0"
	if strings.Join(got, ", ") != want {
		t.Errorf("the status is %q, want %q", got, want)
	}
	if rows, err := execute(t, f.Admin, "SELECT FROM hermes_sre.heartbeats WHERE '192.0.2.7' = ANY(addresses)"); rows != 1 {
		t.Errorf("%d hosts have the address: %v", rows, err)
	}
}

func TestHostsOfTwoReleasesShareASchema(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	n := join(t, f, "old")
	open := n.record(true)
	n.start().awaitCopy()
	newer := `{"status": "open", "severity": "P1", "opened_at": "2026-03-01T12:00:00Z", "title": "from a newer host", "later": {"a": 1}}`
	f.Put("new", open)
	f.Exec(fleettest.Database,
		"ALTER TABLE hermes_sre.incidents ADD later text DEFAULT ''", "ALTER TABLE hermes_sre.heartbeats ADD later int DEFAULT 0",
		"UPDATE hermes_sre.incidents SET later = 'kept'", "UPDATE hermes_sre.incidents SET record = '"+newer+"' WHERE host = 'new'",
		"UPDATE hermes_sre.schema_version SET version = version + 1")
	n.stop()
	open.Title = "written by the older host"
	n.save(open)
	n.start().awaitCopy()
	if found := hosttest.Must(f.Admin.Init(t.Context()))(t); found != fleet.SchemaVersion+1 {
		t.Errorf("an older `fleet init` found version %d", found)
	}
	n.awaitContact(true)
	read := hosttest.Must(f.Admin.Incidents(t.Context(), "WHERE host = 'new'"))(t)
	if len(read) != 1 || read[0].Title != "from a newer host" {
		t.Errorf("the older host reads %+v", read)
	}
	kept := "SELECT FROM hermes_sre.incidents WHERE later = 'kept' AND (host = 'old' OR record -> 'later' IS NOT NULL)"
	if rows, err := execute(t, f.Admin, kept); rows != 2 {
		t.Errorf("%d rows kept their newer fields: %v", rows, err)
	}

	for change, want := range map[string]string{
		"version = 0, oldest_supported = 0":   "run this release's `hermes-sre fleet init`",
		"version = 99, oldest_supported = 99": "upgrade this host",
	} {
		f.Exec(fleettest.Database, "UPDATE hermes_sre.schema_version SET "+change)
		n.stop()
		if err := n.start().awaitContact(false).Err; !strings.Contains(err.Error(), want) {
			t.Errorf("with %s the host says: %v", change, err)
		}
	}
}
