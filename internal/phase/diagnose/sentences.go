package diagnose

import (
	"slices"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// reading is a measurement of a symptom's subject, in words.
type reading struct{ subject, text string }

// putInParts gives a cause the parts of its summary, from which messages to people are built.
// Of the ways to tell a change that came before the fault, the first is the fullest.
func (t *trail) putInParts(c *incident.Cause, symptoms []incident.Symptom, change []string) {
	readings := []reading{t.opening}
	for _, symptom := range symptoms {
		readings = append(readings, reading{symptom.Subject, symptom.Before.Text})
	}
	own := []string{t.summary}
	for _, r := range readings {
		if rest, ok := r.cutFrom(t.summary); ok {
			own, c.Restates = []string{r.text, rest}, redact.Clean(r.subject, incident.MaxCulprit)
			break
		}
	}
	effects := slices.DeleteFunc(slices.Clone(t.consequences), func(effect string) bool {
		return slices.ContainsFunc(readings, func(r reading) bool { return r.text == effect })
	})
	own = append(own, t.remarks...)
	// Where no cause is known, the deepest effect is the best lead.
	if c.Kind == incident.UnknownCause && len(effects) > 0 {
		own, effects = append(own, effects[0]), effects[1:]
	}
	c.Sentences, c.Effects = cleaned(append(own, change[:min(len(change), 1)]...)), cleaned(effects)
}

// cutFrom returns what follows the reading, if a summary begins with it as a whole clause.
func (r reading) cutFrom(summary string) (rest string, ok bool) {
	for _, end := range []string{": ", ". "} {
		if rest, ok := strings.CutPrefix(summary, r.text+end); ok {
			return rest, true
		}
	}
	return "", summary == r.text
}

// cleaned redacts the clauses, and drops those that are empty or repeated.
func cleaned(clauses []string) (kept []string) {
	for _, clause := range clauses {
		if text := redact.Clean(clause, incident.MaxSummary); text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}
