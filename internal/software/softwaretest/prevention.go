package softwaretest

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
)

// CheckWarning wants a gauge to warn if it was taught a percentage, and to be quiet if it was taught the next one.
func (s *Site) CheckWarning(gauge string, percent float64, says string) {
	s.t.Helper()
	if got := s.warningAt(gauge, percent+1); got.Early {
		s.t.Errorf("%s warns at %g%%: %+v", gauge, percent+1, got)
	}
	if got := s.warningAt(gauge, percent); !got.Early || !strings.Contains(got.Text, says) {
		s.t.Errorf("%s at %g%%: want %q, got %+v", gauge, percent, says, got)
	}
}

func (s *Site) warningAt(gauge string, level float64) diagnose.Trouble {
	subject := s.owner().Subject(gauge)
	s.levels = map[string]float64{subject: level}
	s.poll()
	s.Advance(time.Minute)
	return s.poll().Troubles[subject]
}

// Remedy names a remedy by its fault and its setting. Open describes a site that lacks it, and Done one that has it.
type Remedy struct {
	Fault      cause.Kind
	Name       string
	Open, Done string
}

// CheckRemedy wants a remedy to be open on the site that had the fault, and done on the other.
func CheckRemedy(t *testing.T, r Remedy, siteOf func(t *testing.T, description string) *Site) {
	t.Run(r.Fault.Name+" "+r.Name, func(t *testing.T) {
		// A diagnosis records the limit that was in force.
		during, _ := strconv.ParseUint(siteOf(t, r.Open).remedy(r, nil).Setting.Value, 10, 64)
		limits := map[string]uint64{r.Name: during}
		if got := siteOf(t, r.Open).remedy(r, limits); !got.Read || got.Done {
			t.Errorf("with %q it must be open, but read is %t and the setting is %+v", r.Open, got.Read, got.Setting)
		}
		if got := siteOf(t, r.Done).remedy(r, limits); !got.Done {
			t.Errorf("with %q it must be done, but read is %t and the setting is %+v", r.Done, got.Read, got.Setting)
		}
	})
}

func (s *Site) remedy(r Remedy, limits map[string]uint64) diagnose.CheckedRemedy {
	s.t.Helper()
	finding := incident.Finding{
		Root: diagnose.RootOf(s.owner()), Cause: incident.Cause{Kind: r.Fault.Name, Culprit: s.Culprit}, Limits: limits,
	}
	checked := diagnose.CheckRemedies(s.t.Context(), s.input(s.poll()), finding, func(each diagnose.Remedy) bool {
		return each.Name == r.Name && each.Prevents.Has(r.Fault.Name)
	})
	if len(checked) != 1 {
		s.t.Fatalf("want one remedy, got %+v", checked)
	}
	return checked[0]
}
