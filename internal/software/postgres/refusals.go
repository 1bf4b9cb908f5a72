package postgres

import (
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// refusal is an error that the server gives the client.
type refusal struct {
	// words holds the match of the pattern, and its groups.
	words      []string
	confidence incident.Confidence
	evidence   []diagnose.Evidence
}

// recentRefusal is how old the last such error in the log may be, for the failing request to be worth repeating.
const recentRefusal = 2 * time.Minute

// refusal finds an error in the client's complaint. For a client that logs nothing,
// it looks whether the server logs that error when the failing request is repeated.
func (l *look) refusal(pattern *lazyregexp.Regexp) (refusal, bool) {
	if words := pattern.FindStringSubmatch(l.Client.Complaint); words != nil {
		return refusal{words: words, confidence: incident.High}, true
	}
	if l.Trouble != "" || l.Client.Waits || len(l.Client.Processes) == 0 || l.ClientLogs(diagnose.AnyLine) {
		return refusal{}, false
	}
	before := l.Log(pattern)
	if len(before) == 0 || l.Now().Sub(before[len(before)-1].At) > recentRefusal {
		return refusal{}, false
	}
	l.Repeat()
	after := l.Log(pattern)
	if len(after) == 0 || (len(after) <= len(before) && after[len(after)-1] == before[len(before)-1]) {
		return refusal{}, false
	}
	line := after[len(after)-1]
	return refusal{pattern.FindStringSubmatch(line.Text), incident.Medium, []diagnose.Evidence{diagnose.EvidenceOf(line)}}, true
}

func (r refusal) fault(kind cause.Kind, summary, remedy string) *diagnose.Fault {
	return &diagnose.Fault{Kind: kind, Confidence: r.confidence, Summary: summary, Evidence: r.evidence, Remedy: remedy}
}
