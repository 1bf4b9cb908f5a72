package incident

// The limits on texts, in characters.
const (
	MaxReason  = 500 // what a person gives for closing or silencing
	MaxSummary = 400
	MaxCulprit = 200
)

// UnknownCause is the kind of a cause that the evidence does not show.
const UnknownCause = "unknown"

// Confidence is how firmly the evidence supports a cause.
type Confidence string

// The grades of confidence.
const (
	High   Confidence = "high"
	Medium Confidence = "medium"
	Low    Confidence = "low"
)

// AtLeast compares two grades.
func (c Confidence) AtLeast(other Confidence) bool { return c == other || c == High || other == Low }

// Cause names the one thing at fault.
type Cause struct {
	Kind       string     `json:"kind"`
	Culprit    string     `json:"culprit"`
	Confidence Confidence `json:"confidence"`
	Summary    string     `json:"summary"`
	Evidence   []Evidence `json:"evidence"`
	// Chain leads from the symptom to the thing at fault.
	Chain    []string `json:"chain,omitempty"`
	RuledOut []string `json:"ruled_out,omitempty"`
	// Remedy is what would keep it from happening again. The engine's own holds no log text.
	Remedy string `json:"remedy,omitempty"`
	// FoundBy is set for a confirmed cause, and ApprovedBy once a person has approved its very summary, culprit and remedy.
	FoundBy    string `json:"found_by,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`
}

// Evidence is one observation, redacted.
type Evidence struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	Text   string `json:"text"`
}
