package incident

import (
	"path"
	"slices"
	"strings"
	"time"
)

// Silence is a stretch of maintenance: incidents are recorded, and nothing is fixed or sent.
type Silence struct {
	// Subject is a unit, a path, a probe's URL, a category or a glob of those. Empty covers the whole host.
	Subject string    `json:"subject"`
	By      string    `json:"by"`
	Reason  string    `json:"reason,omitempty"`
	From    time.Time `json:"from"`
	Until   time.Time `json:"until"`
	// Members are the units that the subject only groups, as Debian's postgresql does its clusters.
	Members []string `json:"members,omitempty"`
	// Incident is the uid of the one incident that the silence covers, if it is that narrow. Subject is then its id.
	// It is covered only while it is no worse than Severity.
	Incident string   `json:"incident,omitempty"`
	Severity Severity `json:"severity,omitempty"`
}

// LongestIncidentSilence bounds a silence that is set from a chat.
const LongestIncidentSilence = 4 * time.Hour

// InForce is false once the silence is over, and while a clock that was set back would more than double its length.
func (s Silence) InForce(now time.Time) bool {
	return now.Before(s.Until) && s.From.Sub(now) < s.Until.Sub(s.From)
}

// Scope names what the silence covers.
func (s Silence) Scope() string {
	if s.Subject == "" {
		return "the whole host"
	}
	return s.Subject
}

// AskBecause says why a fix waits for approval while its incident is silenced.
func (s Silence) AskBecause() string { return s.By + " has silenced the incident" }

// Holds reports whether the silence covers an incident, or a further target.
func (s Silence) Holds(i *Incident, targets ...string) bool {
	if s.Incident != "" {
		return s.Incident == i.UID && i.Severity >= s.Severity
	}
	return s.Covers(i.Finding, targets...)
}

// Covers reports whether the silence names any part of the finding, or a further target.
func (s Silence) Covers(f Finding, targets ...string) bool {
	names := slices.Concat(targets, f.Cause.Chain, []string{f.Subject, f.Cause.Culprit, string(f.Category)})
	for _, symptom := range f.Symptoms {
		names = append(names, symptom.Subject)
	}
	for _, step := range f.Plan {
		names = append(names, step.Target, step.Subject())
	}
	return s.Subject == "" || (s.Incident == "" && slices.ContainsFunc(names, s.names))
}

func (s Silence) names(name string) bool {
	subject := strings.TrimSuffix(s.Subject, "/")
	for _, spelling := range []string{strings.TrimSuffix(name, "/"), strings.TrimSuffix(name, ".service")} {
		if matched, _ := path.Match(subject, spelling); matched || subject == spelling {
			return true
		}
	}
	isMember := slices.Contains(s.Members, name) || slices.Contains(s.Members, name+".service")
	return isMember || (strings.HasPrefix(subject, "/") && strings.HasPrefix(name, subject+"/"))
}
