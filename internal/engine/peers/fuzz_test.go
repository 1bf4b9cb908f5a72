package peers

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// Whatever another host says of its fault, this host's page gets one short and clean line from it.
func FuzzAnotherHostsFault(f *testing.F) {
	f.Add(`{"uid":"a","id":"INC-1","ports":[5432],"told":"P0","cause":{"culprit":"a\u001b[2J","summary":"b\nc","confidence":"high"}}`)
	f.Add(`{"cause":{"address":"10.0.0.3:1","via":["10.0.0.2:5432","[fe80::1%\n]:1"],"host":"a\rb","incident":"c","incident_ref":"\u202e"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		var theirs fault
		if json.Unmarshal([]byte(body), &theirs) != nil {
			return
		}
		l := linkToFault("db1", theirs, incident.Cause{Address: "10.0.0.2:5432"})
		for _, text := range append([]string{l.host, l.ref, l.culprit, l.words, string(l.state), string(l.told)}, l.via...) {
			if redact.Printable(text) != text || strings.Contains(text, "\n") || utf8.RuneCountInString(text) > incident.MaxSummary {
				t.Errorf("it carries %q", text)
			}
		}
	})
}
