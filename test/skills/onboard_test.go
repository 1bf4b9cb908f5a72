package skills_test

import (
	"strings"
	"testing"

	"hermes-sre/internal/software/all"
)

func TestTheOnboardingExampleIsAValidConfig(t *testing.T) {
	example := strings.TrimPrefix(strings.Split(pages(t)["sre-onboard/references/questions.md"], "```")[1], "yaml")
	if _, warnings, err := all.Schema().Parse("example.yaml", []byte(example)); err != nil || len(warnings) > 0 {
		t.Errorf("got %v and the warnings %v", err, warnings)
	}
}
