package software_test

import (
	"fmt"
	"strings"
	"testing"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/softwaretest"
	"hermes-sre/internal/text/lazyregexp"
)

// newJournallingSite has a server whose journal files have filled their volume.
func newJournallingSite(t *testing.T) *softwaretest.Site {
	site := softwaretest.NewSite(t, &software.Program{
		Facts: program.Facts{
			Name: "Ledger", Executables: []string{"ledger"}, Holds: program.Data,
			OwnFiles: []program.OwnFiles{{Name: "a journal", Path: lazyregexp.New(`\.journal$`)}},
		},
		ExplainDown: func(server *diagnose.Server) *diagnose.Fault {
			if len(server.Log(lazyregexp.New("corrupt"))) == 0 {
				return nil
			}
			return &diagnose.Fault{Kind: cause.BadConfig, Confidence: incident.High, Summary: "its journal is corrupt"}
		},
		ExplainDisk: func(server *diagnose.Server, use diagnose.DiskUse) *diagnose.Fault {
			summary := fmt.Sprintf("%s keeps %d files, with %d processes", server.Label, len(use.Files), len(server.Processes))
			return &diagnose.Fault{Kind: cause.DiskData, Confidence: incident.High, Summary: summary}
		},
	}, sim.Spec{Name: "ledger", Port: 7000})
	site.Mount("/srv/ledger", 100*sim.MiB)
	for n := range 19 {
		site.WriteData(fmt.Sprintf("/srv/ledger/%d.journal", n), 5*sim.MiB, 0)
	}
	return site
}

func TestAServerExplainsTheDiskThatItsFilesFill(t *testing.T) {
	site := newJournallingSite(t)
	got := site.Diagnose()
	if got.Cause.Culprit != "/srv/ledger" || got.Category != incident.Disk || got.Root != diagnose.UnitRoot(site.Server.Name()) ||
		!strings.HasPrefix(got.Cause.Summary, "/srv/ledger is 95% full: ledger keeps 19 files, with 1 processes") {
		t.Errorf("got %+v", got)
	}
}

func TestAServerThatDiedOfItsFullDiskIsOneFindingWithNoRestart(t *testing.T) {
	site := newJournallingSite(t)
	site.Server.Crash(1, `PANIC: could not write to file "next.tmp": No space left on device`)
	got := site.Diagnose()
	if len(got.Symptoms) != 3 || len(got.Plan) > 0 || !strings.Contains(got.Cause.Summary, "ledger keeps 19 files, with 0 processes") {
		t.Errorf("got %+v", got)
	}
}

func TestAServerThatIsDownSaysWhy(t *testing.T) {
	site := newJournallingSite(t)
	for n := range 10 {
		site.Delete(fmt.Sprintf("/srv/ledger/%d.journal", n))
	}
	site.Server.Crash(1, "found a corrupt page")
	if got := site.Diagnose(); len(got.Plan) > 0 || !strings.HasPrefix(got.Cause.Summary, "its journal is corrupt") {
		t.Errorf("got %+v", got)
	}
}
