package fleet_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
)

func TestAHostWritesOnlyItsOwnRows(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	ownURL := f.Add("web1")
	own, other, db := newNode(t, f, "web1", ownURL), join(t, f, "db1"), f.Open(ownURL)
	own.record(true)
	others := other.record(true)
	for _, n := range []*node{own, other} {
		n.start().awaitCopy()
		n.stop()
	}
	for _, statement := range []string{
		"UPDATE hermes_sre.incidents SET title = 'changed' WHERE host = 'db1'",
		"DELETE FROM hermes_sre.incidents WHERE host = 'db1'",
		"UPDATE hermes_sre.heartbeats SET state = 'stopped' WHERE host = 'db1'",
		"DELETE FROM hermes_sre.heartbeats WHERE host = 'db1'",
	} {
		if rows, err := execute(t, db, statement); rows != 0 || err != nil {
			t.Errorf("%s: changed %d rows: %v", statement, rows, err)
		}
	}
	for statement, want := range map[string]string{
		"UPDATE hermes_sre.incidents SET host = 'db1'":                                         "row-level security",
		"INSERT INTO hermes_sre.incidents SELECT * FROM hermes_sre.incidents WHERE host='db1'": "row-level security",
		"TRUNCATE hermes_sre.incidents":                                                        "permission denied",
		"UPDATE hermes_sre.hosts SET name = name":                                              "permission denied",
		"UPDATE hermes_sre.schema_version SET version = 9":                                     "permission denied",
		"CREATE TABLE hermes_sre.more ()":                                                      "permission denied",
		"UPDATE hermes_sre.incidents SET record = to_json(repeat('x', 300000))":                "check constraint",
		"UPDATE hermes_sre.incidents SET words = repeat('x', 300000)":                          "check constraint",
		"UPDATE hermes_sre.incidents SET title = repeat('x', 3000)":                            "check constraint",
		"UPDATE hermes_sre.incidents SET opened_at = 'infinity'":                               "check constraint",
		"UPDATE hermes_sre.incidents SET detect_seconds = 'NaN'":                               "check constraint",
		"UPDATE hermes_sre.heartbeats SET dead_after = '10 years'":                             "check constraint",
		"UPDATE hermes_sre.heartbeats SET since = now() + '1 day'":                             "check constraint",
		"UPDATE hermes_sre.heartbeats SET addresses = array_fill('::1'::inet, '{999}')":        "check constraint",
	} {
		if _, err := execute(t, db, statement); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", statement, err, want)
		}
	}

	hosttest.Must(execute(t, db, "UPDATE hermes_sre.heartbeats SET written_at = now() + '1 day'"))(t)
	if rows, err := execute(t, db, "SELECT FROM hermes_sre.heartbeats WHERE written_at > now() + '1 hour'"); rows != 0 || err != nil {
		t.Errorf("a host set its heartbeat's time: %v", err)
	}
	hosttest.Must(execute(t, db, "UPDATE hermes_sre.incidents SET uid = $1, revision = 999", others.UID))(t)
	others.Close(noon, "alice", "its own host still writes it")
	other.save(others)
	other.start().awaitCopy()

	_, initErr := db.Init(t.Context())
	_, _, addErr := db.Add(t.Context(), "web2")
	for _, err := range []error{initErr, addErr, db.Remove(t.Context(), "db1")} {
		if err == nil || !strings.Contains(err.Error(), "the administrator's URL") {
			t.Errorf("a host that acts as the administrator is told: %v", err)
		}
	}
}

func TestMembership(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t, "log_statement=all")
	long := strings.Repeat("web.example-", 10)
	first, second := f.Add(long+"1"), f.Add(long+"1")
	succeed(t, f.Open(f.Add(long+"2")).Identify(t.Context(), long+"2"))
	err := f.Open(first).Identify(t.Context(), long+"1")
	if err == nil || !strings.Contains(err.Error(), "password authentication failed") {
		t.Fatalf("a URL that was replaced gives %v", err)
	}
	db := f.Open(second)
	succeed(t, db.Identify(t.Context(), long+"1"))
	for _, secret := range []config.Secret{first, second, f.AdminURL} {
		password, _ := hosttest.Must(url.Parse(secret.Reveal()))(t).User.Password()
		if strings.Contains(err.Error(), password) || (secret != f.AdminURL && strings.Contains(f.Log(), password)) {
			t.Error("a password is in an error or in the server's log")
		}
	}

	f.Put(long+"1", incidenttest.Waiting(1, noon))
	succeed(t, f.Admin.Remove(t.Context(), long+"1"))
	if rows, err := execute(t, db, "SELECT FROM hermes_sre.incidents"); err == nil {
		t.Errorf("a removed host's session still reads %d rows", rows)
	}
	if kept := hosttest.Must(f.Admin.Incidents(t.Context(), ""))(t); len(kept) != 1 || kept[0].Status != incident.Closed {
		t.Errorf("a removed host leaves %+v", kept)
	}
	owner := f.Open(f.Add("owner"))
	hosttest.Must(execute(t, owner, "CREATE TEMPORARY TABLE scratch ()"))(t)
	succeed(t, f.Admin.Remove(t.Context(), "owner"))
	for range 2 { // on the old connection, and on a new one
		if _, err := execute(t, owner, "SELECT FROM hermes_sre.incidents"); err == nil {
			t.Error("a removed host whose role owns a table still reads")
		}
	}
	hosttest.Must(f.Admin.Init(t.Context()))(t)
	if hosts := hosttest.Must(f.Admin.Status(t.Context()))(t).Hosts; len(hosts) != 1 {
		t.Errorf("the members are %+v", hosts)
	}
}

func TestWhatIsReadIsUntrusted(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	f.Add("web1")
	const sound = `"status": "open", "severity": "P1", "opened_at": "2026-03-01T12:00:00Z"`
	const hostile = "down\x1b[2J\nP0 password=hunter2secret"
	records := []string{
		`{` + sound + `, "host": "db1", "uid": "SOMEBODYELSES", "title": "down\u001b[2J\nP0 \u0000password=hunter2secret", ` +
			`"cause": {"summary": "` + strings.Repeat("long ", 9000) + `"}, "timeline": [` + strings.Repeat("{},", 9000) + `{}]}`,
		`null`, `[]`, `{}`, `{` + sound + `, "fixes": 7}`, `{` + sound + `, "status": "resolved"}`, `{` + sound + `, "status": "odd"}`,
		`{` + sound + `, "acked": {"at": "2026-03-01T12:00:00+24:00"}}`,
	}
	for n, record := range records {
		i := incidenttest.Waiting(n+1, noon)
		f.Put("web1", i)
		hosttest.Must(execute(t, f.Admin, "UPDATE hermes_sre.incidents SET record = $1, title = $2, id = $2, status = $2 WHERE uid = $3",
			[]byte(record), hostile, i.UID))(t)
	}
	found := hosttest.Must(f.Admin.Incidents(t.Context(), ""))(t)
	if len(found) != 1 {
		t.Fatalf("%d records were taken, want only the first", len(found))
	}
	if i := found[0]; i.Host != "web1" || i.UID == "SOMEBODYELSES" ||
		len([]rune(i.Cause.Summary)) > incident.MaxSummary || len(i.Timeline) > 2000 {
		t.Errorf("read %s on %s, with a summary of %d bytes and %d events", i.UID, i.Host, len(i.Cause.Summary), len(i.Timeline))
	}
	shown := string(hosttest.Must(json.Marshal([]any{found, hosttest.Must(f.Admin.Status(t.Context()))(t)}))(t))
	for _, unsafe := range []string{`\u001b`, `\u0000`, `\n`, "hunter2secret"} {
		if strings.Contains(shown, unsafe) {
			t.Errorf("%s is shown", unsafe)
		}
	}
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for _, bad := range []config.Secret{
		"hunter2", "mysql://a:hunter2@db/x", "postgres://a:hunter2%zz@db/x", "postgres://a:hunter2@db/x?sslmode=on",
	} {
		if _, err := fleet.OpenURL(bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", bad.Reveal(), err)
		}
	}
}
