package incident

import "time"

// SymptomKind is what was measured.
type SymptomKind string

// The symptoms, in the order in which they headline an incident.
const (
	ProbeFailed     SymptomKind = "probe_failed"
	UnitDown        SymptomKind = "unit_down"
	UnitLooping     SymptomKind = "unit_looping"
	UnitFrozen      SymptomKind = "unit_frozen"
	MountReadOnly   SymptomKind = "mount_read_only"
	MountStuck      SymptomKind = "mount_stuck"
	DiskFull        SymptomKind = "disk_full"
	InodesFull      SymptomKind = "inodes_full"
	UnitDescriptors SymptomKind = "unit_descriptors"
	UnitTasks       SymptomKind = "unit_tasks"
	UnitMemory      SymptomKind = "unit_memory"
	MemoryHigh      SymptomKind = "memory_high"
	TableFull       SymptomKind = "table_full"
	StuckOnIO       SymptomKind = "stuck_on_io"
	CPUHigh         SymptomKind = "cpu_high"
	HermesFault     SymptomKind = "hermes_fault"
	// AlertFiring is another system's word. No look measures it, so it is not among SymptomKinds.
	AlertFiring SymptomKind = "alert_firing"
)

// SymptomKinds lists every kind, most telling first.
func SymptomKinds() []SymptomKind {
	return []SymptomKind{
		ProbeFailed, UnitDown, UnitLooping, UnitFrozen, ContainerFailing, PodsFailing, TasksFailing, FunctionFailing,
		MountReadOnly, MountStuck, DiskFull, InodesFull,
		UnitDescriptors, UnitTasks, UnitMemory, MemoryHigh, TableFull, StuckOnIO, CPUHigh, HermesFault,
		DiskFilling, InodesFilling, MemoryRising, UnitMemoryRising, UnitDescriptorsRising,
	}
}

// OfUnit reports whether the subject of such a symptom is a unit.
func (k SymptomKind) OfUnit() bool {
	switch k {
	case UnitDown, UnitLooping, UnitFrozen, UnitDescriptors, UnitTasks, UnitMemory:
		return true
	default:
		return false
	}
}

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
