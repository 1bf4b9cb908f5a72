package jobreport

import (
	"slices"
	"testing"

	"hermes-sre/internal/host/sim"
)

// A job's user can write any file. It cannot speak for another job, or hide a report that lies beside it.
func FuzzReport(f *testing.F) {
	f.Add(`{"job":"backup","runner":{"pid":7},"began":"2026-03-01T12:00:00Z","ended":"2026-03-01T12:01:00+24:00","lines":["a"]}`)
	f.Add(`{"job":"other","JOB":"backup"}{`)
	f.Fuzz(func(t *testing.T, text string) {
		machine, name := sim.New(), Spool+"/"+prefix("backup")
		machine.WriteFile(name+"1", text, 0)
		machine.WriteFile(name+"2", `{"job":"backup","ended":"2026-03-01T12:00:00Z","status":3}`, 0)
		found, err := Read(machine, Directories, "backup", 0)
		isForeign := func(report Report) bool { return report.Job != "backup" }
		isBeside := func(report Report) bool { return report.path == name+"2" && report.Status == 3 }
		if err != nil || slices.ContainsFunc(found.Reports, isForeign) || !slices.ContainsFunc(found.Reports, isBeside) {
			t.Errorf("read %+v (%v)", found.Reports, err)
		}
	})
}
