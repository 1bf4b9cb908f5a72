package postgres_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/postgres"
	"hermes-sre/internal/software/softwaretest"
)

// These tests have no login, so all comes from titles, logs and files. The live tests cover the SQL.

const cluster = "/var/lib/postgresql/15/main"

func expect(t *testing.T, got incident.Finding, kind cause.Kind, says ...string) {
	t.Helper()
	for _, part := range says {
		if got.Cause.Kind != kind.Name || !strings.Contains(got.Cause.Summary, part) || len(got.Plan) > 0 {
			t.Errorf("want %s saying %q, got %+v, with the plan %v", kind.Name, part, got.Cause, got.Plan)
		}
	}
}

func segment(n int) string { return fmt.Sprintf("%08X%08X%08X", 1, 2, n) }

// fillWAL fills a volume of its own with 20 segments, to which the cluster has a link.
func fillWAL(site *softwaretest.Site) {
	site.Mount("/srv/wal", 20*16*sim.MiB+sim.MiB)
	site.WriteFile(cluster+"/PG_VERSION", "15\n", sim.Day)
	site.Link("/srv/wal/log", cluster+"/pg_wal")
	for n := range 20 {
		site.WriteData("/srv/wal/log/"+segment(n), 16*sim.MiB, time.Duration(20-n)*time.Minute)
	}
}

func writeSlot(site *softwaretest.Site, name string, segment uint64) {
	state := make([]byte, 200)
	binary.NativeEndian.PutUint32(state, 0x1051CA1)
	binary.NativeEndian.PutUint64(state[96:], 2<<32+segment*16*sim.MiB+40)
	site.WriteFile(cluster+"/pg_replslot/"+name+"/state", string(state), sim.Day)
}

const panicked = `[71] PANIC:  could not write to file "pg_wal/xlogtemp.71": No space left on device`

func TestTheSlotThatKilledAServerIsReadFromItsFiles(t *testing.T) {
	site, _ := newSite(t)
	fillWAL(site)
	writeSlot(site, "current", 19)
	writeSlot(site, "retired", 2)
	site.Server.Crash(1, panicked)
	expect(t, site.Diagnose(), postgres.SlotBehind, "slot retired keeps 288 MiB")
}

func TestAFailingArchiveIsQuoted(t *testing.T) {
	site, _ := newSite(t)
	fillWAL(site)
	writeSlot(site, "current", 19)
	for n := range 19 {
		site.WriteFile("/srv/wal/log/archive_status/"+segment(n)+".ready", "", time.Hour)
	}
	expect(t, site.Diagnose(), postgres.ArchiveBehind, "has fallen behind")
	site.Server.Log("rsync: mkdir failed: Disk quota exceeded (122)", "[70] LOG:  archive command failed with exit code 11")
	expect(t, site.Diagnose(), postgres.ArchiveBehind, "exit code 11", "Disk quota exceeded", "304 MiB of WAL waits")
	site.Server.Crash(1, panicked)
	expect(t, site.Diagnose(), postgres.ArchiveBehind, "exit code 11")
}

func TestTemporaryFilesLeadToTheirClient(t *testing.T) {
	site, session := newSite(t)
	session(site.App.Main(), "shop shop 127.0.0.1(40122) idle")
	backend := session(site.Run(sim.Spec{Name: "report"}).Main(), "shop shop [local] SELECT")
	site.Mount("/srv/spill", 100*sim.MiB)
	site.WriteData(fmt.Sprintf("/srv/spill/pgsql_tmp/pgsql_tmp%d.0", backend.PID()), 96*sim.MiB, 0)
	expect(t, site.Diagnose(), postgres.TemporaryFiles, "96 MiB", "“SELECT” of report")
}

func TestARecoveryShowsItsProgressAndIsNotRestarted(t *testing.T) {
	site, _ := newSite(t)
	site.Server.Main().Fork(sim.Program{Name: "postgres", Command: []string{"postgres: 15/main: startup recovering " + segment(7)}})
	site.Advance(2 * time.Minute)
	site.Server.Refuse("FATAL:  the database system is in recovery mode")
	expect(t, site.Diagnose(), cause.Recovering, "began 2 min ago", "replays the WAL segment "+segment(7))
}

func TestEachRefusedLoginSaysWhy(t *testing.T) {
	const failed = `FATAL:  password authentication failed for user "shop"`
	for _, each := range []struct {
		complaint, logged, says string
	}{
		{failed, `DETAIL:  Connection matched pg_hba.conf line 97: "host all all 127.0.0.1/32 md5"`, "its password is wrong (pg_hba.conf:97"},
		{failed, `DETAIL:  Role "shop" does not exist.`, "the role does not exist"},
		{`FATAL:  database "shpo" does not exist`, "", `database "shpo" does not exist`},
		{`no pg_hba.conf entry for host "10.1.1.1", user "shop", database "shop", no encryption`, "", "from 10.1.1.1 to database shop without TLS"},
		{`pg_hba.conf rejects connection for host "127.0.0.1", user "shop", database "shop", SSL encryption`, "", "pg_hba.conf:2 rejects"},
	} {
		site, _ := newSite(t)
		site.WriteFile("/etc/postgres/pg_hba.conf", "host other all 0.0.0.0/0 reject\nhost shop all 0.0.0.0/0 reject\n", sim.Day)
		site.Server.Refuse(each.complaint, each.complaint, each.logged)
		expect(t, site.Diagnose(), cause.LoginRefused, each.says)
	}
}

func TestAReplicaThatIsWrittenToIsNamed(t *testing.T) {
	site, _ := newSite(t)
	site.Server.Main().Fork(sim.Program{Name: "postgres", Command: []string{"postgres: startup recovering " + segment(7)}})
	site.Server.Refuse("ERROR:  cannot execute UPDATE in a read-only transaction")
	expect(t, site.Diagnose(), cause.ReadOnlyServer, "is a read-only replica")
}

func TestAValueThatDoesNotLoadIsTracedToItsLine(t *testing.T) {
	site, _ := newSite(t)
	site.WriteFile("/etc/postgres/postgres.conf", "listen 5432;\nwork_mem = 12XB\n", time.Minute)
	site.Server.Break(1, `[9] LOG:  invalid value for parameter "work_mem": "12XB"`,
		`[9] FATAL:  configuration file "/etc/postgres/postgres.conf" contains errors`)
	site.Server.Restart()
	site.Advance(time.Second)
	expect(t, site.Diagnose(), cause.BadConfig, "/etc/postgres/postgres.conf:2", "12XB")

	site.Server.Mend()
	site.Server.Restart()
	site.Advance(time.Second)
	site.Server.Log("[12] LOG:  database system is ready to accept connections")
	site.Server.Kill()
	if got := site.Diagnose(); len(got.Plan) != 1 {
		t.Errorf("an old mistake was blamed for a kill: %+v", got.Cause)
	}
}

func TestOnlyExactSlotsMayBeAllowed(t *testing.T) {
	for entry, valid := range map[string]bool{"postgresql/old_1": true, "orders/old": true, "postgresql/*": false, "*/old": false, "old": false} {
		settings := fmt.Sprintf("remediation_allowlist: {drop_replication_slots: [%q]}", entry)
		if _, _, err := (software.List{postgres.Program}).Schema().Parse("config.yaml", []byte(settings)); (err == nil) != valid {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}
