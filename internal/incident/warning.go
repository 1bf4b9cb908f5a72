package incident

// The early warnings: a figure that is still within bounds, and on the way that once led to an incident.
const (
	DiskFilling           SymptomKind = "disk_filling"
	InodesFilling         SymptomKind = "inodes_filling"
	MemoryRising          SymptomKind = "memory_rising"
	UnitMemoryRising      SymptomKind = "unit_memory_rising"
	UnitDescriptorsRising SymptomKind = "unit_descriptors_rising"
	GaugeRising           SymptomKind = "gauge_rising"
)

// EarlyWarningCause is the kind of cause of an incident that a Warning opened.
const EarlyWarningCause = "early_warning"

// Warning is a level, learned from an incident, at which the same figure is reported the next time.
type Warning struct {
	// Kind and Subject are those of the symptom that it warns of.
	Kind    SymptomKind `json:"kind"`
	Subject string      `json:"subject"`
	Percent float64     `json:"percent"`
	// From is the id of the incident, and Culprit and Remedy are from its cause.
	From    string `json:"from"`
	Culprit string `json:"culprit"`
	Remedy  string `json:"remedy,omitempty"`
	// Fix is the step that cured it, if one did.
	Fix Step `json:"fix,omitzero"`
}

// Key identifies the symptom that the warning raises.
func (w Warning) Key() SymptomKey { return SymptomKey{w.Kind.Early(), w.Subject} }
