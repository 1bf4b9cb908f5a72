package doctor

import (
	"context"
	"errors"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/incident/checkup"
)

const fleetTimeout = 5 * time.Second

// checkFleet has no result on a host with no fleet.
func (d Doctor) checkFleet(ctx context.Context) []checkup.Result {
	db, err := fleet.Open(d.Config)
	if errors.Is(err, fleet.ErrNotConfigured) {
		return nil
	}
	if err == nil {
		defer db.Close()
		ctx, cancel := context.WithTimeout(ctx, fleetTimeout)
		defer cancel()
		err = db.Identify(ctx, d.Config.HostName)
	}
	switch {
	case err != nil:
		return []checkup.Result{checkup.OwnFleet.Fail("%v", err).
			WithRemedy("Correct that. Until then this host pages and fixes as it would alone, and it catches up afterwards.")}
	case !db.IsLocal() && !db.VerifiesServer():
		return []checkup.Result{checkup.OwnFleet.Advise("the fleet's database takes this host's writes, but its certificate is not verified").
			WithRemedy("Put sslmode=verify-full and sslrootcert in %s.", config.FleetURLVariable)}
	}
	return []checkup.Result{checkup.OwnFleet.Pass("the fleet's database takes this host's writes")}
}
