package history

import (
	"testing"
	"unicode/utf8"
)

func FuzzSearchTerms(f *testing.F) {
	f.Add(`"no space" nginx* (x) İ "`, "INC-1\nnginx is down\nNo space left «on» İ device")
	f.Add("диск", "@AZ[`az{ NGINX Диск ПЕРЕПОЛНЕН")
	f.Fuzz(func(t *testing.T, query, text string) {
		terms := TermsOf(query)
		if len(terms) == 0 || !utf8.ValidString(text) {
			return
		}
		if len(terms) > mostTerms || len(terms.phrases()) > len(terms) || len(terms.Patterns()) > len(terms) {
			t.Errorf("read %v", terms)
		}
		if shown := snippet("INC-1\n"+text, terms.pattern()); !utf8.ValidString(shown) {
			t.Errorf("the snippet is %q", shown)
		}
	})
}
