package api

import "hermes-sre/internal/incident"

// IncidentQuery lists the newest incidents, or with Text the best matches. A limit of zero means all.
type IncidentQuery struct {
	Text       string `json:"text,omitempty"`
	ActiveOnly bool   `json:"active_only,omitempty"`
	Limit      int    `json:"limit,omitempty"`
}

// IncidentList is the answer to an IncidentQuery.
type IncidentList struct {
	Host      string               `json:"host"`
	Incidents []*incident.Incident `json:"incidents"`
	// More is set when the limit left some out.
	More bool `json:"more"`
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
