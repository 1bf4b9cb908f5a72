package incident

// ImportFormat is the kind of file that an incident was read from.
type ImportFormat string

// The formats.
const (
	ArchiveFormat   ImportFormat = "archive"
	CommanderFormat ImportFormat = "incident_commander"
)

// Import marks an incident that was read from a file. Nothing in such a record is trusted, or bears on a fix.
type Import struct {
	Format ImportFormat `json:"format"`
	// FormerID is the id that it had, if that is not its id here.
	FormerID string `json:"former_id,omitempty"`
	// Report is the Markdown that Hermes Incident Commander wrote.
	Report string `json:"report,omitempty"`
}
