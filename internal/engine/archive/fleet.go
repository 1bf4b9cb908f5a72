package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

const (
	// fleetReaders leaves most of the connections that a host may have to its watchdog, however many ask for reports.
	fleetReaders = 4
	// elsewhereTimeout is all that a diagnosis waits for the fleet.
	elsewhereTimeout = 2 * time.Second
)

// ReadFleet runs a report on a connection of its own, so that the watchdog's is never kept waiting.
// Every error that it returns is an api.Problem: NotFound if there is no fleet, and NotNow if its database cannot be read.
func ReadFleet[T any](ctx context.Context, a *Archive, report func(context.Context, *fleet.DB) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, ledger.RequestTimeout)
	defer cancel()
	var none T
	db, err := fleet.Open(a.config())
	if errors.Is(err, fleet.ErrNotConfigured) {
		return none, api.NotFound.Errorf("%s is in no fleet: %v. `hermes-sre fleet add %[1]s` gives the URL. "+
			"For this host alone, leave out --fleet", a.config().HostName, err)
	} else if err != nil {
		return none, api.NotNow.Errorf("%v", err)
	}
	if err := a.readers.Acquire(ctx, 1); err != nil {
		return none, api.NotNow.Errorf("too many reports of the fleet are being made at once; ask again")
	}
	defer a.readers.Release(1)
	defer db.Close()
	answer, err := report(ctx, db)
	if _, isProblem := errors.AsType[*api.Problem](err); err != nil && !isProblem {
		return none, api.NotNow.Errorf("%v. Check that database; without --fleet, each host still answers from its own history", err)
	}
	return answer, err
}

func checkHost(ctx context.Context, db *fleet.DB, host string) error {
	if host == "" {
		return nil
	}
	known, err := db.Knows(ctx, host)
	if err == nil && !known {
		return api.NotFound.Errorf("the fleet has no host %q; `hermes-sre fleet status` lists them", redact.Clean(host, 80))
	}
	return err
}

// FleetIncidents serves op.FleetIncidents.
func (a *Archive) FleetIncidents(ctx context.Context, query api.IncidentQuery) (api.IncidentList, error) {
	return ReadFleet(ctx, a, func(ctx context.Context, db *fleet.DB) (api.IncidentList, error) {
		if err := checkHost(ctx, db, query.Filter.Host); err != nil {
			return api.IncidentList{}, err
		}
		list, err := a.search(ctx, db, query)
		list.Host, list.Fleet = query.Filter.Host, true
		if list.More && query.Text == "" && (query.Limit == 0 || query.Limit > fleet.MaxListed) {
			list.Note = fmt.Sprintf("A fleet lists at most %s at once; reach the others with --until or --host.",
				human.Count(fleet.MaxListed, "fault"))
		}
		return list, err
	})
}

// FleetIncident serves op.FleetIncident. The incident lists every victim that the fleet knows of.
func (a *Archive) FleetIncident(ctx context.Context, ref api.IncidentRef) (*incident.Incident, error) {
	return ReadFleet(ctx, a, func(ctx context.Context, db *fleet.DB) (*incident.Incident, error) {
		i, err := resolve(ctx, db, ref.ID)
		if err != nil {
			return nil, err
		}
		all, err := db.WithVictims(ctx, i)
		return incident.Fold(all)[0], err
	})
}

// FleetSimilar serves op.FleetSimilar.
func (a *Archive) FleetSimilar(ctx context.Context, ref api.IncidentRef) ([]*incident.Incident, error) {
	return ReadFleet(ctx, a, func(ctx context.Context, db *fleet.DB) ([]*incident.Incident, error) {
		i, err := resolve(ctx, db, ref.ID)
		if err != nil {
			return nil, err
		}
		return db.Similar(ctx, i, mostSimilar)
	})
}

// resolve takes a bare id only if one host alone has it.
func resolve(ctx context.Context, db *fleet.DB, ref string) (*incident.Incident, error) {
	host, id := incident.SplitRef(ref)
	if err := checkHost(ctx, db, host); err != nil {
		return nil, err
	}
	found, err := db.Named(ctx, host, id, 2)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, api.NotFound.Errorf("there is no incident %q on %s; a name looks like db1/INC-42, "+
			"and `hermes-sre history list --fleet` shows them",
			redact.Clean(id, 80), cmp.Or(host, "any host"))
	case found[0].Host != found[len(found)-1].Host:
		return nil, api.BadRequest.Errorf("several hosts have an incident %s; name one, such as %s or %s",
			id, incident.Ref(found[0].Host, found[0].ID), incident.Ref(found[1].Host, found[1].ID))
	case len(found) > 1:
		// A host that has lost its history counts from INC-1 again.
		return nil, api.BadRequest.Errorf("%s has used the id %s more than once; give the uid, such as %s (opened %s) or %s (opened %s)",
			found[0].Host, id, found[0].UID, human.Stamp(found[0].OpenedAt), found[1].UID, human.Stamp(found[1].OpenedAt))
	}
	return found[0], nil
}

// FleetStats serves op.FleetStats.
func (a *Archive) FleetStats(ctx context.Context, typed api.Filter) (api.Stats, error) {
	return ReadFleet(ctx, a, func(ctx context.Context, db *fleet.DB) (api.Stats, error) { return a.fleetStats(ctx, db, typed) })
}

func (a *Archive) fleetStats(ctx context.Context, db *fleet.DB, typed api.Filter) (api.Stats, error) {
	if err := checkHost(ctx, db, typed.Host); err != nil {
		return api.Stats{}, err
	}
	filter, err := a.filterOf(ctx, db, typed)
	if err != nil {
		return api.Stats{}, err
	}
	s, err := db.Stats(ctx, filter, a.clock.Now())
	nameOffenders(s.RepeatOffenders)
	return s, err
}

// FleetOverview serves op.FleetOverview.
func (a *Archive) FleetOverview(ctx context.Context, _ api.Nothing) (api.Overview, error) {
	return ReadFleet(ctx, a, func(ctx context.Context, db *fleet.DB) (overview api.Overview, err error) {
		status, err := db.Status(ctx)
		if err != nil {
			return api.Overview{}, err
		}
		for _, host := range status.Hosts {
			if host.State != api.HostAlive {
				overview.Absent = append(overview.Absent, host.Host)
			}
		}
		overview.Stats, err = a.fleetStats(ctx, db, api.Filter{})
		if err != nil {
			return api.Overview{}, err
		}
		// A machine that only reads the fleet may have no history of its own.
		overview.Silences, _ = a.ledger.Silences(ctx, api.Nothing{})
		overview.SilencedHost = a.config().HostName
		overview.Incidents, err = activeThenNewest(ctx, db)
		return overview, err
	})
}

// AddElsewhere adds to each finding what other hosts have recorded of the same fault. Only people and models read that:
// it is in no record, lesson or plan. A history that is kept in memory is a simulation's, which has no fleet.
func (a *Archive) AddElsewhere(ctx context.Context, diagnosis *api.Diagnosis) {
	if len(diagnosis.Incidents) == 0 || !a.store.KeepsFiles() {
		return
	}
	if _, err := fleet.Open(a.config()); errors.Is(err, fleet.ErrNotConfigured) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, elsewhereTimeout)
	defer cancel()
	_, err := ReadFleet(ctx, a, func(ctx context.Context, db *fleet.DB) (_ api.Nothing, err error) {
		for n := 0; n < len(diagnosis.Incidents) && err == nil; n++ {
			if finding := &diagnosis.Incidents[n]; finding.Root != "" && !finding.FromAnotherHost() {
				finding.Elsewhere, err = db.Elsewhere(ctx, finding.Incident, mostSimilar)
			}
		}
		return api.Nothing{}, err
	})
	if err != nil {
		diagnosis.Blind = append(diagnosis.Blind, incident.Blind{
			Source: "the other hosts' history", Reason: "the fleet's database did not answer; `hermes-sre fleet status` says why",
		})
	}
}
