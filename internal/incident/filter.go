package incident

import (
	"slices"
	"strings"
	"time"
)

// Filter picks incidents. A part that is empty picks all, and a list picks any of its values.
type Filter struct {
	// Since and Until bound the time of opening. Until itself is outside.
	Since      time.Time  `json:"since,omitzero"`
	Until      time.Time  `json:"until,omitzero"`
	Severities []Severity `json:"severities,omitempty"`
	Categories []Category `json:"categories,omitempty"`
	Statuses   []Status   `json:"statuses,omitempty"`
	// Subject is a part of a subject or of the culprit, in any case.
	Subject string `json:"subject,omitempty"`
	// Host is one host of a fleet.
	Host string `json:"host,omitempty"`
}

// Picks reports whether the incident passes the filter.
func (f Filter) Picks(i *Incident) bool {
	return !i.OpenedAt.Before(f.Since) && (f.Until.IsZero() || i.OpenedAt.Before(f.Until)) &&
		among(f.Severities, i.Severity) && among(f.Categories, i.Category) && among(f.Statuses, i.Status) &&
		strings.Contains(i.Subjects(), strings.ToLower(f.Subject)) && (f.Host == "" || i.Host == f.Host)
}

func among[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

// Subjects is the text that a filter's subject is looked for in.
func (f Finding) Subjects() string {
	names := []string{f.Subject, f.Cause.Culprit}
	for _, symptom := range f.Symptoms {
		names = append(names, symptom.Subject)
	}
	slices.Sort(names)
	return strings.ToLower(strings.Join(slices.Compact(names), "\n"))
}

// Severities lists the severities, worst first.
func Severities() []Severity { return []Severity{P0, P1, P2, P3} }

// Statuses lists the statuses.
func Statuses() []Status { return []Status{Open, AwaitingApproval, Escalated, Resolved, Closed} }

// Categories lists the categories that the engine gives. An import may bring others.
func Categories() []Category {
	return []Category{CPU, Memory, Disk, Service, Network, "docker", "kubernetes", "aws", "hermes"}
}
