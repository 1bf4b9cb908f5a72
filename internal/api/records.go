package api

import "hermes-sre/internal/incident"

// IncidentQuery lists the newest incidents, or with Text the best matches. A limit of zero means all.
type IncidentQuery struct {
	Text       string `json:"text,omitempty"`
	Filter     Filter `json:"filter,omitzero"`
	ActiveOnly bool   `json:"active_only,omitempty"`
	Limit      int    `json:"limit,omitempty"`
}

// Filter picks incidents, in the words that a person types. A part that is empty picks all.
type Filter struct {
	// Since and Until bound the time of opening. Each is an age such as 7d, or a date or a time in UTC.
	Since string `json:"since,omitempty"`
	Until string `json:"until,omitempty"`
	// These three take one value, or several with commas between.
	Severity string `json:"severity,omitempty"`
	Category string `json:"category,omitempty"`
	Status   string `json:"status,omitempty"`
	// Subject is a part of a subject or of the culprit.
	Subject string `json:"subject,omitempty"`
	// Host is one host of the fleet. Only the fleet's operations take it.
	Host string `json:"host,omitempty"`
}

// IncidentList is the answer to an IncidentQuery.
type IncidentList struct {
	// Host is empty for a whole fleet.
	Host string `json:"host"`
	// Fleet marks a list from the fleet's history. There, victims follow their culprit and do not count toward the limit.
	Fleet     bool                 `json:"fleet,omitempty"`
	Incidents []*incident.Incident `json:"incidents"`
	// More is set when the limit left some out.
	More bool `json:"more"`
	// Snippets holds, by uid, a piece of text that matched, with each match between « and ».
	Snippets map[string]string `json:"snippets,omitempty"`
	// Note says how a search fell short of ranking every match, if it did.
	Note string `json:"note,omitempty"`
}

// PostmortemRequest may add an author's words. An empty field keeps what is there.
type PostmortemRequest struct {
	IncidentID string `json:"incident_id"`
	Analysis   string `json:"analysis,omitempty"`
	Prevention string `json:"prevention,omitempty"`
}

// Postmortem is a written post-mortem.
type Postmortem struct {
	Host     string `json:"host"`
	ID       string `json:"id"`
	Path     string `json:"path"`
	Markdown string `json:"markdown"`
}

// Answer is a person's reply to a request for approval.
type Answer struct {
	ID string `json:"id"`
	// Shown is the Fingerprint of the fix that the person saw. If another waits by now, the answer is void.
	Shown string `json:"shown,omitempty"`
}

// CloseRequest ends an incident without proof.
type CloseRequest struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Closure is a closed incident.
type Closure struct {
	Incident *incident.Incident `json:"incident"`
	// Lingering is a symptom that is still there, and so will open a new incident.
	Lingering string `json:"lingering,omitempty"`
}

// SilenceRequest starts a silence. An empty subject covers the whole host.
type SilenceRequest struct {
	Subject string  `json:"subject,omitempty"`
	Seconds float64 `json:"seconds"`
	Reason  string  `json:"reason,omitempty"`
}

// EndSilenceRequest ends the silence of one subject, or with none every silence.
type EndSilenceRequest struct {
	Subject string `json:"subject,omitempty"`
}
