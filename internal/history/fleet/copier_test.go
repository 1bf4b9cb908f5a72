package fleet_test

import (
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
)

func (n *node) importAll(fingerprint int64, incidents ...*incident.Incident) {
	var arrivals []history.Arrival
	for _, i := range incidents {
		arrived := *i
		if arrived.Imported == nil {
			arrived.Imported = &incident.Import{Format: incident.ArchiveFormat}
		}
		arrivals = append(arrivals, history.Arrival{Incident: &arrived, Fingerprint: fingerprint})
	}
	_, _, err := n.store.Import(n.t.Context(), arrivals)
	succeed(n.t, err)
}

func TestCopying(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	for name, test := range map[string]func(*testing.T, *fleettest.Fleet){
		"a history from before joining, and each later change": copiesAll,
		"a restored history":                followsARestoredHistory,
		"a replaced history":                keepsWhatAReplacedHistoryLost,
		"a clone":                           countsAClonesPastOnce,
		"a clone with one URL":              noticesASharedURL,
		"an archive on two hosts":           countsAnArchiveOnce,
		"a history that only has its spool": copiesTheSpool,
		"pruning":                           followsPruning,
		"records that do not fit":           cutsRecordsToFit,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, f) })
	}
}

func copiesAll(t *testing.T, f *fleettest.Fleet) {
	n := join(t, f, "all")
	first, open := n.record(false), n.record(true)
	var past []*incident.Incident
	for number := range 300 {
		past = append(past, incidenttest.Ended(1000+number, noon))
	}
	n.importAll(1, past...)
	n.start().awaitCopy()

	open.Close(noon, "alice", "mended by hand")
	n.save(open)
	first.Title = "changed by another process, which wakes nobody"
	succeed(t, n.store.Save(t.Context(), first))
	n.awaitCopy()

	n.stop()
	n.start().record(true)
	n.awaitCopy()
	n.stop()
	if copied := n.member.Copied(); copied != 1 {
		t.Errorf("%d records were sent after a restart, want only the new one", copied)
	}
}

func copiesTheSpool(t *testing.T, f *fleettest.Fleet) {
	n := join(t, f, "spooling")
	n.store = history.InMemory()
	open := n.record(true)
	n.start().awaitCopy()
	open.Close(noon, "alice", "while the disk is full")
	n.save(open)
	n.awaitCopy()
}

func followsARestoredHistory(t *testing.T, f *fleettest.Fleet) {
	n := join(t, f, "restored")
	open := n.record(true)
	backup, earlier := n.backUp(), *open
	open.Title = "a later revision"
	n.save(open)
	lost := n.record(false)
	n.start().awaitCopy()
	n.stop()

	n.restore(backup)
	earlier.Close(noon, "alice", "the same revision, with another ending")
	n.save(&earlier)
	if reused := n.record(false); reused.ID != lost.ID {
		t.Fatalf("%s was expected to be given out again, not %s", lost.ID, reused.ID)
	}
	n.start().awaitCopy(lost)
}

func keepsWhatAReplacedHistoryLost(t *testing.T, f *fleettest.Fleet) {
	n := join(t, f, "replaced")
	ended, open := n.record(false), n.record(true)
	n.start().awaitCopy()
	n.stop()
	n.restore(t.TempDir())
	open.Status = incident.Closed
	n.start().awaitCopy(ended, open)
}

func countsAClonesPastOnce(t *testing.T, f *fleettest.Fleet) {
	original, early, late := join(t, f, "original"), join(t, f, "early-clone"), join(t, f, "late-clone")
	original.record(false)
	early.restore(original.backUp())
	late.restore(original.backUp())

	early.start().awaitCopy()
	early.stop()
	original.start().awaitCopy()
	for _, clone := range []*node{early, late} {
		own := clone.record(false)
		clone.start().awaitRows(own)
	}
	original.awaitCopy()
}

func noticesASharedURL(t *testing.T, f *fleettest.Fleet) {
	url := f.Add("twin")
	one, other, renamed := newNode(t, f, "twin", url), newNode(t, f, "twin", url), newNode(t, f, "renamed", url)
	one.record(false)
	others := other.record(false)
	other.start()
	one.start().awaitCopy(others)
	await(t, func() any {
		if !one.member.Contact().Shared && !other.member.Contact().Shared {
			return "neither has noticed the other"
		}
		return nil
	})
	if err := renamed.start().awaitContact(false).Err; !strings.Contains(err.Error(), "hermes-sre fleet add renamed") {
		t.Errorf("a host with another's URL is told: %v", err)
	}
}

func countsAnArchiveOnce(t *testing.T, f *fleettest.Fleet) {
	first, second := join(t, f, "importer1"), join(t, f, "importer2")
	archived := incidenttest.Ended(5000, noon)
	archived.Revision, archived.Imported = 0, &incident.Import{Format: incident.CommanderFormat, Report: "the first draft"}
	first.importAll(1, archived)
	first.start().awaitCopy()
	second.importAll(1, archived)
	own := second.record(false)
	second.start().awaitRows(own)

	archived.Imported = &incident.Import{Format: incident.CommanderFormat, Report: "edited, with no new revision"}
	first.importAll(2, archived)
	await(t, func() any {
		found, err := f.Admin.Incidents(t.Context(), "WHERE uid = $1", archived.UID)
		if len(found) != 1 || found[0].Imported.Report != archived.Imported.Report {
			return []any{found, err}
		}
		return nil
	})
}

func followsPruning(t *testing.T, f *fleettest.Fleet) {
	n := join(t, f, "pruned")
	pruned, _, _ := n.record(false), n.record(false), n.record(true)
	n.start().awaitCopy()
	deleted := hosttest.Must(n.store.Prune(t.Context(), noon.Add(24*time.Hour), map[string]int{pruned.UID: pruned.Revision}))(t)
	if len(deleted) != 1 {
		t.Fatalf("pruned %v", deleted)
	}
	n.awaitCopy()
}

func cutsRecordsToFit(t *testing.T, f *fleettest.Fleet) {
	n := join(t, f, "large")
	bulky, huge, odd := n.record(false), n.record(false), n.record(false)
	bulky.Timeline[0].Text = strings.Repeat("a long line ", 30_000)
	huge.Notes.Analysis = strings.Repeat("é", 200_000)
	odd.Root, odd.Subject, odd.OpenedAt = "nul\x00 and \xff", strings.Repeat("é", 5000), time.Unix(0, 0)
	for _, i := range []*incident.Incident{bulky, huge, odd} {
		n.save(i)
	}
	n.start().awaitCopy()
}

func TestADatabaseThatWentBackIsFilledAgain(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	n := join(t, f, "web1")
	old := n.record(true)
	n.start().awaitCopy()
	f.Run("pg_dump", "--format=custom", "--file=backup", fleettest.Database)
	old.Close(noon, "alice", "after the backup")
	n.save(old)
	for range 40 {
		n.record(false)
	}
	later := join(t, f, "web2").start()
	later.record(true)
	n.awaitCopy()

	recreate := func() {
		f.Exec("postgres", "DROP DATABASE fleet WITH (FORCE)", "CREATE DATABASE fleet OWNER admin")
		f.Admin.Close()
	}
	for _, lose := range []func(){
		func() { recreate(); f.Run("pg_restore", "--single-transaction", "--dbname=fleet", "backup") },
		recreate,
	} {
		lose()
		hosttest.Must(f.Admin.Init(t.Context()))(t)
		n.awaitCopy()
		later.awaitCopy()
	}
}

func TestAnyTextFitsADatabaseThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	f := fleettest.Empty(t)
	for _, encoding := range []string{"SQL_ASCII", "LATIN1"} {
		f.Exec("postgres", "DROP DATABASE fleet WITH (FORCE)", "CREATE DATABASE fleet OWNER admin TEMPLATE template0 ENCODING "+encoding)
		f.Admin.Close()
		hosttest.Must(f.Admin.Init(t.Context()))(t)
		n := join(t, f, "web1")
		i := n.record(true)
		i.Title = "磁盘已满"
		n.save(i)
		n.start().awaitCopy()
		n.stop()
		hosttest.Must(execute(t, f.Admin, `UPDATE hermes_sre.incidents SET title = E'\xff'`))(t)
		hosttest.Must(f.Admin.Status(t.Context()))(t)
	}
}
