package render

import (
	"fmt"
	"time"

	"hermes-sre/internal/incident"
)

// Decided says where an incident stands after a person's decision.
func Decided(record *incident.Incident) string {
	p := newPage()
	p.Line("%s.", statusLine(record))
	writeFinding(p, record)
	p.Field("next", record.Next)
	return p.String()
}

// CauseLine is the cause that counts, with who found it unless the engine did.
func CauseLine(record *incident.Incident) string {
	cause := record.RootCause()
	if cause.Credit() == "" {
		return cause.Summary
	}
	return fmt.Sprintf("%s (%s)", cause.Summary, cause.Credit())
}

// Claim gives, a line each, all the words of a cause that a person's approval lets into a skill.
func Claim(cause incident.Cause) []string {
	lines := []string{"Cause: " + cause.Summary}
	if cause.Culprit != "" {
		lines = append(lines, "Culprit: "+cause.Culprit)
	}
	if cause.Remedy != "" {
		lines = append(lines, "Remedy: "+cause.Remedy)
	}
	return lines
}

// Denied words a lasting denial that was just made.
func Denied(host string, d incident.Denial) string {
	p := newPage()
	p.Line("On %s, %s %s is neither offered nor run when the cause is %q in %s.", host, d.Action, d.Target, d.Cause, d.Culprit)
	p.Line("To lift that, run `hermes-sre deny lift %s`.", d.Incident)
	return p.String()
}

// Denials lists the lasting denials.
func Denials(denials []incident.Denial) string {
	if len(denials) == 0 {
		return "No fix is denied for good.\n"
	}
	rows := [][]string{{"FROM", "FIX", "CAUSE", "CULPRIT", "ON", "BY"}}
	for _, d := range denials {
		rows = append(rows, []string{d.Incident, string(d.Action) + " " + d.Target, d.Cause, d.Culprit, d.At.Format(time.DateOnly), d.By})
	}
	p := newPage()
	p.Table(rows)
	return p.String()
}
