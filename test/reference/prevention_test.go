package reference_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/all"
)

// faults leaves out the kinds that name none.
func faults() cause.Table {
	return slices.DeleteFunc(allCauses(), func(kind cause.Kind) bool { return kind == cause.Unknown || kind == cause.EarlyWarning })
}

func namesOf(kinds cause.Table) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, "`"+kind.Name+"`")
	}
	return strings.Join(names, ", ")
}

func TestEachCauseCanBeToldFromItsLookalike(t *testing.T) {
	lacking := slices.DeleteFunc(faults(), func(kind cause.Kind) bool { return strings.HasSuffix(kind.Tell, ".") && kind.Call != "" })
	if len(lacking) > 0 {
		t.Errorf("a prevention skill needs the Tell and the Call of %s", namesOf(lacking))
	}
}

func TestTheReferenceOfRemediesIsCurrent(t *testing.T) {
	table := "\n| Program | Cause | Setting | Value |\n|---|---|---|---|\n"
	for _, each := range all.Programs {
		for _, remedy := range each.Remedies {
			if remedy.Read == nil || len(remedy.Prevents) == 0 || !strings.Contains(remedy.Change, "{name}") {
				t.Errorf("the remedy %s of %s must have a cause and a Read, and name its setting", remedy.Name, each.Name)
			}
			value := "`" + remedy.Value + "`"
			if remedy.Raise {
				value = "Twice as much"
			} else if remedy.Value == "" {
				value = "On"
			}
			table += fmt.Sprintf("| %s | %s | `%s` | %s |\n", each.Name, namesOf(remedy.Prevents), remedy.Name, value)
		}
	}
	checkSection(t, "learning.md", "remedies", table+"\n")
}

func TestTheReferenceOfGaugesIsCurrent(t *testing.T) {
	table, seen := "\n| After | A warning opens when | The fault begins at |\n|---|---|---|\n", map[string]bool{}
	for _, gauge := range all.Programs.Gauges() {
		if seen[gauge.Name] || strings.Contains(gauge.Sign, "{}") != (gauge.Threshold > 0) {
			t.Errorf("the gauge %q must have a name of its own, and a level in its sign if it has a threshold", gauge.Name)
		}
		seen[gauge.Name] = true
		threshold := ""
		if gauge.Threshold > 0 {
			threshold = fmt.Sprintf("%.0f%%", gauge.Threshold)
		}
		table += fmt.Sprintf("| %s | %s | %s |\n", namesOf(gauge.Precedes), strings.ReplaceAll(gauge.Sign, "{}", "N%"), threshold)
	}
	checkSection(t, "learning.md", "gauges", table+"\n")
}
