package scale

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
)

// loadPast gives each host the same series of ended incidents, each with a word of its own, such as req7x42.
// The rows are multiplied inside the database, with the indexes dropped, since copying a million would take too long.
func loadPast(b *testing.B, f *fleettest.Fleet, perHost int) {
	began := time.Now()
	var series []*incident.Incident
	for n := range perHost {
		series = append(series, incidenttest.Ended(n+1, began.UTC().Truncate(time.Hour).Add(time.Duration(n-perHost-1)*8*time.Hour)))
	}
	f.Put("series", series...)
	f.Exec(fleettest.Database, "SET maintenance_work_mem = '1GB'", `DO $$
		DECLARE indexes text; drops text;
		BEGIN
			SELECT string_agg(indexdef, ';'), string_agg('DROP INDEX hermes_sre.' || indexname, ';') INTO indexes, drops
			FROM pg_indexes WHERE tablename = 'incidents' AND indexname <> 'incidents_pkey';
			EXECUTE drops;
			CREATE TEMPORARY TABLE series AS SELECT * FROM hermes_sre.incidents;
			TRUNCATE hermes_sre.incidents;
			INSERT INTO hermes_sre.incidents (host, origin, uid, opened_at, ended_at, tokens, words, revision, stamp, id, status, severity,
				category, title, subjects, root, cause, cause_uid, detect_seconds, recover_seconds, ending, cure, imported, record)
			SELECT name, name, uid || n, opened_at - n * interval '25 s', ended_at - n * interval '25 s',
				tokens || array_to_tsvector(ARRAY[word]), words || E'\n' || word, revision, stamp, id, status, severity,
				category, title, subjects, root, cause, cause_uid, detect_seconds, recover_seconds, ending, cure, imported, record
			FROM series, LATERAL (
				SELECT name, n, 'req' || n || 'x' || substr(id, 5) AS word
				FROM (SELECT name, row_number() OVER (ORDER BY name) AS n FROM hermes_sre.hosts) numbered OFFSET 0
			) hosts;
			EXECUTE indexes;
		END $$`, "VACUUM ANALYZE", "CHECKPOINT")
	b.Logf("%.0f incidents were loaded in %s, and take %.0f MiB", number(b, f, "SELECT count(*) FROM hermes_sre.incidents"),
		time.Since(began).Round(time.Second), number(b, f, "SELECT pg_total_relation_size('hermes_sre.incidents') / 2 ^ 20"))
}

func number(b *testing.B, f *fleettest.Fleet, query string) (n float64) {
	b.Helper()
	check(b, f.Admin.Do(b.Context(), func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, query).Scan(&n) }))
	return n
}

// usage is what a server and its children have used so far.
type usage struct{ cpuSeconds, memoryMiB float64 }

func usageOf(b *testing.B, pid int) (used usage) {
	processes, err := procfs.AllProcs()
	check(b, err)
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil || (stat.PID != pid && stat.PPID != pid) {
			continue
		}
		used.cpuSeconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/100 // children that have ended count in ticks
		if memory, err := process.ProcSMapsRollup(); err == nil {
			used.memoryMiB += float64(memory.Pss) / (1 << 20)
		}
	}
	return used
}

const pgBouncerSettings = `[databases]
fleet = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
listen_backlog = 2000
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
auth_user = pgbouncer
pool_mode = transaction
max_client_conn = 5000
max_db_connections = %d
logfile = pgbouncer.log
`

// startPgBouncer runs Debian's, from the image of the test hosts, in transaction mode. It returns its port.
// It looks passwords up as the role pgbouncer.
func startPgBouncer(b *testing.B, f *fleettest.Fleet, serverConnections int) int {
	output, err := exec.Command("sh", "-c", "../testhost build >&2 && ../testhost image").Output()
	check(b, err)
	image, port := strings.TrimSpace(string(output)), fleettest.FreePort(b)
	for name, content := range map[string]string{
		"users":         `"pgbouncer" "pgbouncer"` + "\n",
		"pgbouncer.ini": fmt.Sprintf(pgBouncerSettings, f.Port, port, serverConnections),
	} {
		check(b, os.WriteFile(filepath.Join(f.Dir(), name), []byte(content), 0o644))
	}
	libraries, _ := filepath.Glob(image + "/usr/lib/*-linux-gnu")
	bouncer := f.Command(image+"/usr/sbin/pgbouncer", "pgbouncer.ini")
	bouncer.Env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	check(b, bouncer.Start())
	b.Cleanup(func() {
		_ = bouncer.Process.Kill()
		_ = bouncer.Wait()
	})
	return port
}
