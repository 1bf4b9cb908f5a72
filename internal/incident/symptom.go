package incident

import (
	"slices"
	"time"
)

// Symptom is one measurement that is out of bounds.
type Symptom struct {
	Kind    SymptomKind `json:"kind"`
	Subject string      `json:"subject"`
	Since   time.Time   `json:"since"`
	Before  Measurement `json:"before"`
	After   Measurement `json:"after,omitzero"`
}

// Measurement is a reading in words, with its figure where it has one.
type Measurement struct {
	At      time.Time `json:"at"`
	Text    string    `json:"text"`
	Percent float64   `json:"percent,omitempty"`
	// FailedRequests counts a route's failures in its access log, up to this measurement.
	FailedRequests int `json:"failed_requests,omitempty"`
}

// SymptomKey identifies a symptom from one look to the next.
type SymptomKey struct {
	Kind    SymptomKind
	Subject string
}

// Key identifies the symptom.
func (s Symptom) Key() SymptomKey { return SymptomKey{s.Kind, s.Subject} }

// Blind is a source that could not be read.
type Blind struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// SharesSymptom reports whether it has any of the symptoms of a finding.
func (f Finding) SharesSymptom(other Finding) bool {
	return slices.ContainsFunc(other.Symptoms, func(s Symptom) bool { return f.Has(s.Key()) })
}
