package prose_test

import (
	"strings"
	"testing"

	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
)

func TestEveryActionHasWords(t *testing.T) {
	for _, action := range all.Actions() {
		words := prose.Step(incident.Step{Action: action.Name, Target: "shop"})
		if strings.Contains(words, "_") || !strings.HasSuffix(words, " shop") {
			t.Errorf("%s is told as %q; give it a row in steps.go", action.Name, words)
		}
	}
}
