package mcp

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/host/hosttest"
)

var update = flag.Bool("update", false, "rewrite the schema snapshots and docs/tools.md")

func matchesFile(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(hosttest.Must(os.ReadFile(path))(t)), want); diff != "" {
		t.Errorf("%s is out of date; run `go test ./internal/mcp -update`:\n%s", path, diff)
	}
}

func TestSchemasMatchTheirSnapshots(t *testing.T) {
	// Every tool costs context in every conversation.
	const mostBytes = 14_000
	listed := hosttest.Must(newRig(t).client.ListTools(t.Context(), mcp.ListToolsRequest{}))(t).Tools
	var declared []mcp.Tool
	for _, each := range catalogue(nil) {
		declared = append(declared, each.declaration())
		matchesFile(t, "testdata/"+each.name+".json", string(hosttest.Must(json.MarshalIndent(each.declaration(), "", "  "))(t))+"\n")
	}
	if snapshots := hosttest.Must(filepath.Glob("testdata/*.json"))(t); len(snapshots) != len(listed) {
		t.Errorf("%d tools are served, and there are %d snapshots", len(listed), len(snapshots))
	}
	size := len(hosttest.Must(json.Marshal(declared))(t))
	t.Logf("the catalogue has %d bytes", size)
	if size > mostBytes {
		t.Errorf("the catalogue has %d bytes, and may have %d", size, mostBytes)
	}
}

func TestReferenceMatchesTheCode(t *testing.T) {
	const path, marker = "../../docs/tools.md", "go test ./internal/mcp -update -->\n"
	prose, _, found := strings.Cut(string(hosttest.Must(os.ReadFile(path))(t)), marker)
	if !found {
		t.Fatalf("%s has lost its marker line", path)
	}
	page := prose + marker
	effects := map[effect]string{changesNothing: "Read-only.", changesRecords: "Writes to the history.", changesHost: "Changes the host.", asksPerson: "Changes the host, if the person agrees."}
	for _, each := range catalogue(nil) {
		page += fmt.Sprintf("\n### %s\n\n%s %s\n", each.name, each.description, effects[each.effect])
		if len(each.params) > 0 {
			page += "\n| Argument | Takes | Meaning |\n|---|---|---|\n"
		}
		for _, p := range each.params {
			page += fmt.Sprintf("| `%s` | %s | %s |\n", p.name, takes(p), p.Description)
		}
	}
	matchesFile(t, path, page)
}

func takes(p param) string {
	kind := p.Type
	if p.Enum != nil {
		kind = "`" + strings.Join(p.Enum, "`, `") + "`"
	}
	if p.Maximum != 0 {
		kind = fmt.Sprintf("%d to %d", p.Minimum, p.Maximum)
	}
	if p.Default != 0 {
		kind += fmt.Sprint(", default ", p.Default)
	}
	if p.required {
		kind += ", required"
	}
	return kind
}

// Every argument is given, so one that its handler does not know shows as an error.
func TestHintsAreTrue(t *testing.T) {
	for _, each := range catalogue(nil) {
		t.Run(each.name, func(t *testing.T) {
			r := newRig(t)
			r.Redis.Kill()
			r.call("diagnose", "", "INC-1")
			before := r.records()
			var arguments []string
			for _, p := range each.params {
				value := map[string]string{"string": `"redis-server"`, "integer": "1", "boolean": "true"}[p.Type]
				if p.Enum != nil {
					value = fmt.Sprintf("%q", p.Enum[0])
				}
				if p.name == incidentID {
					value = `"INC-1"`
				}
				arguments = append(arguments, fmt.Sprintf("%q: %s", p.name, value))
			}
			for range 2 {
				r.call(each.name, "{"+strings.Join(arguments, ", ")+"}")
			}

			hints := each.declaration().Annotations
			if *hints.ReadOnlyHint && r.records() != before {
				t.Error("a read-only tool changed the history")
			}
			var want []string
			if each.effect == changesHost {
				want = []string{"restart redis-server.service"}
			}
			if !slices.Equal(r.Actions(), want) {
				t.Errorf("two calls did %q to the host, want %q", r.Actions(), want)
			}
		})
	}
}
