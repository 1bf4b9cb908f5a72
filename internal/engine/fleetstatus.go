package engine

import (
	"context"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history/fleet"
)

// FleetStatus serves op.FleetStatus.
func (r *reporter) FleetStatus(ctx context.Context, _ api.Nothing) (status api.FleetStatus, err error) {
	db, err := fleet.Open(r.config())
	if err == nil {
		defer db.Close()
		status, err = db.Status(ctx)
	}
	if err != nil {
		return status, api.NotNow.Errorf("%v", err)
	}
	return status, nil
}
