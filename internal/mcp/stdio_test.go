package mcp

import (
	"strings"
	"testing"
)

func TestAHugeMessageIsRefusedAndTheNextIsAnswered(t *testing.T) {
	in := `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":"` + strings.Repeat("x", maxMessage) + "\"}}\n" +
		`{"jsonrpc":"2.0","id":2,"method":"ping"}` + "\n"
	var out strings.Builder
	if err := ServeStdio(t.Context(), newShop(t).engine, nil, "test", strings.NewReader(in), &out); err != nil {
		t.Fatal(err)
	}
	answers := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(answers) != 2 || !strings.Contains(answers[0], "may have 4 MiB") || !strings.Contains(answers[1], `"id":2,"result"`) {
		t.Errorf("got %.500s", out.String())
	}
}
