package survey_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"hermes-sre/internal/host/survey"
)

func FuzzAddressesAndPathsInText(f *testing.F) {
	f.Add(`connect() to unix:/var/run/a.sock failed, client: 192.0.2.7, upstream: "http://[::1]:8080/x"`)
	f.Add(`server at "db" (10.0.0.5), port 5432; redis://:pw@cache.internal:6379/0 in /opt/app/main.py:120`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, endpoint := range survey.EndpointsIn(line) {
			if isTCP := endpoint.Host() != "" && endpoint.Port() != 0; isTCP == path.IsAbs(endpoint.Path()) {
				t.Errorf("%q is neither a host with a port nor a socket file", endpoint)
			}
		}
		for _, found := range survey.PathsIn(line) {
			if !path.IsAbs(found) {
				t.Errorf("%q is no absolute path", found)
			}
		}
	})
}

// A quoted value comes back whole, and no line of a config hides the next.
func FuzzWordsAndVariables(f *testing.F) {
	f.Add(`a "b c" '' $D ${E}$$ \ # f; include 'g`)
	f.Fuzz(func(t *testing.T, text string) {
		escaped := strings.NewReplacer(`"`, `\"`, `\`, `\\`, "$", `\$`, "`", "\\`").Replace(text)
		variables := survey.VariablesIn("A=\"" + escaped + "\"\nB=b\n")
		if got := variables.Expand([]string{"${A}", "$B", "$A"}); got[0] != text || got[1] != "b" {
			t.Errorf("the variables expand to %q", got)
		}
		word := strings.ReplaceAll(text, "'", "")
		if got := survey.WordsIn("a '" + word + "' b"); !slices.Equal(got, []string{"a", word, "b"}) {
			t.Errorf("the words are %q", got)
		}
		if got := survey.Directives(text+"\ninclude /last;\n", []string{"include"}); !slices.Contains(got, "/last") {
			t.Errorf("the includes are %q", got)
		}
	})
}
