package api

import (
	"hermes-sre/internal/incident"
)

// ToolCall is a call that has been answered.
type ToolCall struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments,omitempty"`
	// IncidentID is the incident that the call named. A call that names none counts against every open round.
	IncidentID string `json:"incident_id,omitempty"`
	// Result is the answer, up to LongestResult. It is empty for one that is no evidence, such as a refusal.
	Result string `json:"result,omitempty"`
}

// Receipt is what came of witnessing a call.
type Receipt struct {
	EvidenceID string `json:"evidence_id,omitempty"`
	// Spent names the incidents whose budget this call used up.
	Spent []string `json:"spent,omitempty"`
}

// FindingRequest is one entry of an investigation or a review.
type FindingRequest struct {
	IncidentID string             `json:"incident_id"`
	Kind       incident.EntryKind `json:"kind"`
	Text       string             `json:"text"`
	// Evidence holds ids, apart by commas or spaces.
	Evidence string `json:"evidence,omitempty"`
	// Source says where outside evidence is from.
	Source string `json:"source,omitempty"`
	// Plan is the id of the plan that a verdict or a brief is about.
	Plan string `json:"plan,omitempty"`
	// Action and Target name a step to review in place of what the engine proposes.
	Action incident.Action `json:"action,omitempty"`
	Target string          `json:"target,omitempty"`
	// Culprit and Remedy go with a cause, and Agrees says that it is the engine's own.
	Culprit string `json:"culprit,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	Agrees  bool   `json:"agrees,omitempty"`
}

// CauseRequest is a cause in a person's own words.
type CauseRequest struct {
	ID      string `json:"id"`
	Summary string `json:"summary"`
	Culprit string `json:"culprit,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
}

// LongestResult is how much of a tool's answer can become evidence.
const LongestResult = 32_000 // characters
