package incident

import "slices"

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
	// Sentences hold the summary's parts for a person: the fault, and then what bears on it. Effects hold the rest of it,
	// which is how the fault spread, from the culprit outwards.
	Sentences []string `json:"sentences,omitempty"`
	Effects   []string `json:"effects,omitempty"`
	// Restates is the subject of the symptom whose measurement the first sentence only repeats, if it does.
	Restates string `json:"restates,omitempty"`
	// Chain leads from the symptom to the thing at fault.
	Chain    []string `json:"chain,omitempty"`
	RuledOut []string `json:"ruled_out,omitempty"`
	// Remedy is what would keep it from happening again. The engine's own holds no log text.
	Remedy string `json:"remedy,omitempty"`
	// FoundBy is set for a confirmed cause, and ApprovedBy once a person has approved its very summary, culprit and remedy.
	FoundBy    string `json:"found_by,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`

	// Address is the one on another machine at which the walk ended. Unreachable means that not even a refusal came from it.
	Address     string `json:"address,omitempty"`
	Unreachable bool   `json:"unreachable,omitempty"`
	// Host is the host of the fleet on which the cause lies, and Via holds the addresses that lead on to it from Address.
	Host      string    `json:"host,omitempty"`
	HostState HostState `json:"host_state,omitempty"`
	Via       []string  `json:"via,omitempty"`
	// Incident is the uid of the incident that has the cause, if there is one. IncidentRef names it for people, as db1/INC-3.
	Incident    string `json:"incident,omitempty"`
	IncidentRef string `json:"incident_ref,omitempty"`
}

// Told returns a copy of the sentences, or the summary of a cause that has no parts.
func (c Cause) Told() []string {
	if len(c.Sentences) == 0 {
		return []string{c.Summary}
	}
	return slices.Clone(c.Sentences)
}

// Evidence is one observation, redacted.
type Evidence struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	Text   string `json:"text"`
}
