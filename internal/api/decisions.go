package api

import "hermes-sre/internal/incident"

// IncidentSilenceRequest silences one incident.
type IncidentSilenceRequest struct {
	ID      string  `json:"id"`
	Seconds float64 `json:"seconds"`
	Reason  string  `json:"reason,omitempty"`
}

// LiftRequest names the denials that were made in an incident: all of them, or those of one action.
type LiftRequest struct {
	ID     string          `json:"id"`
	Action incident.Action `json:"action,omitempty"`
}
