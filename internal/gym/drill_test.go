package gym

import (
	"fmt"
	"strings"
	"testing"

	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/text/golden"
)

func TestThePageOfEveryDrill(t *testing.T) {
	t.Parallel()
	var pages strings.Builder
	for _, scenario := range Scenarios() {
		if drill := hosttest.Must(RunDrill(t.Context(), scenario, 1))(t); drill.Page != "" {
			fmt.Fprintf(&pages, "# %s\n%s\n\n", scenario.Name, drill.Page)
		}
	}
	golden.Check(t, "pages.txt", pages.String())
}
