package fleet_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// node is a host's history and its member, without an engine.
type node struct {
	t      *testing.T
	fleet  *fleettest.Fleet
	cfg    *config.Config
	store  *history.Store
	member *fleet.Member
	stop   func()

	mu       sync.Mutex
	presence fleet.Presence
	changes  []fleet.Contact
}

func newNode(t *testing.T, f *fleettest.Fleet, name string, url config.Secret) *node {
	cfg, dir := config.Defaults(), t.TempDir()
	cfg.HostName, cfg.StateDir, cfg.Path, cfg.PollInterval = name, filepath.Join(dir, "state"), filepath.Join(dir, "config.yaml"), 1
	n := &node{t: t, fleet: f, cfg: &cfg, store: history.New(cfg.StateDir, filepath.Join(dir, "run")), stop: func() {}}
	n.presence.BootID = dir
	n.setURL(url)
	t.Cleanup(func() { n.stop(); _ = n.store.Close() })
	return n
}

func join(t *testing.T, f *fleettest.Fleet, name string) *node {
	return newNode(t, f, name, f.Add(name))
}

func (n *node) setURL(url config.Secret) {
	line := config.FleetURLVariable + "=" + url.Reveal()
	succeed(n.t, os.WriteFile(filepath.Join(filepath.Dir(n.cfg.Path), config.SecretsFileName), []byte(line), 0o600))
}

func (n *node) start() *node {
	n.member = fleet.NewMember(fleet.MemberOptions{
		Store: n.store, Config: func() *config.Config { return n.cfg }, Release: "v1",
		Presence: func(context.Context, bool) fleet.Presence {
			n.mu.Lock()
			defer n.mu.Unlock()
			return n.presence
		},
		Changed: func(_, now fleet.Contact) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.changes = append(n.changes, now)
		},
	})
	n.stop = n.member.Start(n.t.Context())
	return n
}

// record stores a new incident, which has ended unless it is told otherwise.
func (n *node) record(open bool) *incident.Incident {
	i := incidenttest.Ended(1, noon)
	if open {
		i = incidenttest.Waiting(1, noon)
	}
	i.Host = n.cfg.HostName
	succeed(n.t, n.store.Name(n.t.Context(), i))
	n.save(i)
	return i
}

func (n *node) save(i *incident.Incident) {
	succeed(n.t, n.store.Save(n.t.Context(), i))
	if n.member != nil {
		n.member.Wake()
	}
}

// backUp returns a copy of the history's directory.
func (n *node) backUp() string {
	backup := filepath.Join(n.t.TempDir(), "backup")
	succeed(n.t, n.store.Close())
	succeed(n.t, os.CopyFS(backup, os.DirFS(n.cfg.StateDir)))
	return backup
}

func (n *node) restore(backup string) {
	succeed(n.t, n.store.Close())
	succeed(n.t, os.RemoveAll(n.cfg.StateDir))
	succeed(n.t, os.CopyFS(n.cfg.StateDir, os.DirFS(backup)))
}

type summary struct {
	Status   incident.Status
	Revision int
	Title    string
}

func summaries(incidents []*incident.Incident) map[string]summary {
	byUID := map[string]summary{}
	for _, i := range incidents {
		byUID[i.UID] = summary{i.Status, i.Revision, i.Title}
	}
	return byUID
}

// awaitCopy waits until the host's rows are its history, and the extra incidents.
func (n *node) awaitCopy(extra ...*incident.Incident) {
	n.t.Helper()
	n.awaitRows(append(hosttest.Must(n.store.List(n.t.Context(), 0))(n.t), extra...)...)
}

func (n *node) awaitRows(want ...*incident.Incident) {
	n.t.Helper()
	await(n.t, func() any {
		got, err := n.fleet.Admin.Incidents(n.t.Context(), "WHERE host = $1", n.cfg.HostName)
		if diff := cmp.Diff(summaries(want), summaries(got)); err != nil || diff != "" {
			return []any{err, n.member.Contact(), diff}
		}
		return nil
	})
}

func (n *node) awaitContact(connected bool) fleet.Contact {
	n.t.Helper()
	await(n.t, func() any {
		if contact := n.member.Contact(); contact.Connected != connected || (contact.Err == nil) != connected {
			return contact
		}
		return nil
	})
	return n.member.Contact()
}

// await waits until nothing is missing.
func await(t *testing.T, missing func() any) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if reason := missing(); reason == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %+v", reason)
		}
	}
}

// execute returns the number of rows that a statement changed.
func execute(t *testing.T, db *fleet.DB, statement string, args ...any) (rows int64, err error) {
	err = db.Do(t.Context(), func(ctx context.Context, conn *pgx.Conn) error {
		tag, err := conn.Exec(ctx, statement, args...)
		rows = tag.RowsAffected()
		return err
	})
	return rows, err
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
