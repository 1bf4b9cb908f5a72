package engine_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/jobreport"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
)

const (
	seldom     = "poll_interval_seconds: 60\nwatched_services: []\nprobes: []\n"
	fileJob    = seldom + `jobs: [{name: backup, file: "/backups/*.gz", max_age_hours: 1, min_bytes: 1000}]`
	unitJob    = seldom + "jobs: [{name: renew, unit: certbot, max_age_hours: 1}]"
	invoiceJob = seldom + "jobs: [{name: invoices, user: shop, max_age_hours: 1}]"
)

func TestAJobIsJudgedByItsNewestFile(t *testing.T) {
	for says, test := range map[string]struct {
		kind    string
		happens func(*rig)
	}{
		"last succeeded 2 days ago": {"job_late", func(r *rig) { r.WriteData("/backups/monday.gz", 5000, 2*sim.Day) }},
		"no file matches":           {"job_late", func(r *rig) { r.Delete("/backups/monday.gz") }},
		"tuesday.gz has 20 B":       {"job_too_small", func(r *rig) { r.WriteData("/backups/tuesday.gz", 20, 0) }},
		"is still running": {"job_still_running", func(r *rig) {
			r.WriteData("/backups/monday.gz", 5000, 2*sim.Day)
			r.Spawn(sim.Program{Name: "gzip"}).Hold("/backups/monday.gz")
		}},
	} {
		r := newRig(t, fileJob)
		r.WriteData("/backups/monday.gz", 5000, time.Minute)
		r.WriteData("/backups/notes.txt", 1, 0)
		r.WriteData("/backups/.partial.gz", 1, 0)
		r.WriteData("/backups/future.gz", 5000, -365*sim.Day)
		r.watch(5 * time.Minute)
		r.isQuiet()
		test.happens(r)
		r.watch(5 * time.Minute)
		r.blames(r.newest(incident.Escalated), test.kind, "backup", says)
		r.WriteData("/backups/wednesday.gz", 5000, 0)
		r.watch(3 * time.Minute)
		r.newest(incident.Resolved)
	}
}

func TestAFileThatIsBeingWrittenIsNotTooSmall(t *testing.T) {
	r := newRig(t, fileJob)
	r.WriteData("/backups/monday.gz", 5000, time.Minute)
	r.watch(time.Minute)
	r.WriteData("/backups/tuesday.gz", 0, 0)
	r.Spawn(sim.Program{Name: "gzip"}).Hold("/backups/tuesday.gz")
	r.watch(10 * time.Minute)
	r.isQuiet()
}

func TestAJobThatIsNeverSeenHasADeadlineThatOutlastsARestart(t *testing.T) {
	r := newRig(t, invoiceJob)
	r.watch(40 * time.Minute)
	r.start()
	r.report("nobody", jobreport.Report{Ended: r.Now()})
	r.watch(15 * time.Minute)
	r.isQuiet()
	r.watch(10 * time.Minute)
	r.blames(r.newest(incident.Escalated), "job_late", "invoices", "user 1 has reported it, but its user is shop")
}

// report puts a file of that user's on the simulated machine, under the name that a real report gets.
func (r *rig) report(user string, report jobreport.Report) {
	report.Job, report.BootID = "invoices", r.Identity().BootID
	directory := r.t.TempDir()
	if err := jobreport.Write([]string{directory}, report); err != nil {
		r.t.Fatal(err)
	}
	name := filepath.Join(jobreport.Spool, must(os.ReadDir(directory))(r.t)[0].Name())
	r.WriteFile(name, string(must(json.Marshal(report))(r.t)), 0)
	r.Chown(name, slices.Index(sim.Accounts, user))
}

func TestAReportedFailureStandsUntilItsUserReportsASuccess(t *testing.T) {
	r := newRig(t, invoiceJob)
	r.report("shop", jobreport.Report{Ended: r.Now(), Status: 3, Lines: []string{"sending", "ERROR: the mail server refused invoice 7", "cleaning up"}})
	r.watch(5 * time.Minute)
	r.blames(r.newest(incident.Escalated), "job_failed", "invoices", "status 3. It printed “ERROR: the mail server refused invoice 7”")
	r.report("nobody", jobreport.Report{Ended: r.Now()})
	r.watch(5 * time.Minute)
	r.newest(incident.Escalated)
	r.report("shop", jobreport.Report{Ended: r.Now()})
	r.watch(3 * time.Minute)
	r.newest(incident.Resolved)
}

func TestARunThatGoesOnIsToldFromOneThatWasKilled(t *testing.T) {
	r := newRig(t, invoiceJob)
	runner := r.Spawn(sim.Program{Name: "hermes-sre"})
	r.report("shop", jobreport.Report{Began: r.Now(), Runner: must(r.Process(runner.PID()))(t).ProcessID})
	r.watch(55 * time.Minute)
	r.isQuiet()
	r.watch(10 * time.Minute)
	r.blames(r.newest(incident.Escalated), "job_still_running", "invoices", "still running")
	runner.Kill()
	r.watch(20 * time.Minute)
	r.blames(r.newest(incident.Escalated), "job_failed", "invoices", "cut short")
}

// certbot has run well once.
func (r *rig) certbot() *sim.Service {
	service := r.Install(sim.Spec{Name: "certbot", Type: "oneshot"})
	service.Restart()
	r.watch(5 * time.Minute)
	r.isQuiet()
	return service
}

func TestAUnitsLastSuccessOutlastsAReboot(t *testing.T) {
	r := newRig(t, unitJob)
	r.watch(30 * time.Minute)
	r.certbot().Set(func(unit *host.Unit) { unit.StartedAt, unit.StateSince = time.Time{}, time.Time{} })
	r.start()
	r.watch(50 * time.Minute)
	r.isQuiet()
	r.watch(10 * time.Minute)
	r.blames(r.newest(incident.Escalated), "job_late", "renew", "last succeeded 1 h ago")
}

func TestAFailedUnitThatIsAJobIsOneIncidentWhichAResetDoesNotEnd(t *testing.T) {
	r := newRig(t, unitJob)
	service := r.certbot()
	service.Break(1, "ERROR: the challenge failed")
	service.Restart()
	r.watch(5 * time.Minute)
	i := r.newest(incident.Escalated)
	r.blames(i, "crashed", "certbot.service", "the challenge failed")
	if len(i.Symptoms) != 2 || i.Severity != incident.P2 {
		t.Errorf("%s with %+v", i.Severity, i.Symptoms)
	}
	now := r.Now()
	service.Set(func(unit *host.Unit) {
		unit.State, unit.Result, unit.Exit, unit.StateSince = host.Inactive, "success", host.Exit{}, now
	})
	r.watch(5 * time.Minute)
	r.newest(incident.Escalated)
	service.Mend()
	service.Restart()
	r.watch(3 * time.Minute)
	r.blames(r.newest(incident.Resolved), "job_failed", "renew", "failed at")
}

func TestADisabledTimerIsToldBeforeTheJobIsLate(t *testing.T) {
	r := newRig(t, unitJob)
	timer := r.Run(sim.Spec{Name: "nightly"})
	timer.Set(func(unit *host.Unit) { unit.Aliases, unit.Enabled = []string{"certbot.timer"}, false })
	r.certbot()
	timer.Stop()
	r.watch(5 * time.Minute)
	r.blames(r.newest(incident.Escalated), "timer_disabled", "renew", "is disabled")
	timer.Restart()
	r.watch(3 * time.Minute)
	r.newest(incident.Resolved)
}
