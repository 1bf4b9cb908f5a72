package api

import (
	"time"

	"hermes-sre/internal/incident"
)

// PruneRequest with no Delete is a preview. A caller goes through the history a batch at a time,
// and names each batch for deletion once it has kept what it wants of it.
type PruneRequest struct {
	OlderThanDays float64 `json:"older_than_days"`
	// Delete holds revisions by uid. An incident that has changed since stays, and comes in a later batch.
	Delete map[string]int `json:"delete,omitempty"`
}

// Pruning is what was deleted, and what is left that ended before the cutoff.
type Pruning struct {
	Host    string               `json:"host"`
	Cutoff  time.Time            `json:"cutoff"`
	Deleted int                  `json:"deleted"`
	Left    int                  `json:"left"`
	Batch   []*incident.Incident `json:"batch"`
}
