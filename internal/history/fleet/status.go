package fleet

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

const (
	// listedPerHost limits how much of the status one host can fill.
	listedPerHost = 10

	selectHosts = `SELECT name, written_at, coalesce(release, ''),
		CASE WHEN state IS NULL THEN 'never_seen' WHEN state <> 'running' THEN state
			WHEN written_at + dead_after < now() THEN 'dead' ELSE 'alive' END
		FROM hermes_sre.hosts LEFT JOIN hermes_sre.heartbeats ON host = name ORDER BY name`
	selectOpen = `SELECT host, total, id, uid, severity, status, title, opened_at FROM (
			SELECT host, id, uid, severity, status, title, opened_at, count(*) OVER (PARTITION BY host) AS total,
				row_number() OVER (PARTITION BY host ORDER BY severity, opened_at DESC) AS place
			FROM hermes_sre.incidents WHERE ended_at IS NULL
		) ranked WHERE place <= $1 ORDER BY place`
)

type hostRow struct {
	Name     string
	LastSeen *time.Time
	Release  string
	State    api.HostState
}

type openRow struct {
	Host  string
	Total int
	api.OpenIncident
}

// Status lists the members by name, each with the worst of its open incidents.
func (db *DB) Status(ctx context.Context) (status api.FleetStatus, err error) {
	var hosts []hostRow
	var open []openRow
	err = db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		hosts, err = collect[hostRow](ctx, conn, selectHosts)
		if err != nil {
			return err
		}
		open, err = collect[openRow](ctx, conn, selectOpen, listedPerHost)
		if err != nil {
			return err
		}
		return conn.QueryRow(ctx, "SELECT now(), version FROM hermes_sre.schema_version").Scan(&status.At, &status.SchemaVersion)
	})
	if err != nil {
		return api.FleetStatus{}, err
	}
	openOn := map[string][]openRow{}
	for _, row := range open {
		openOn[row.Host] = append(openOn[row.Host], row)
	}
	status.At, status.Hosts = status.At.UTC(), []api.FleetHost{}
	for _, row := range hosts {
		status.Hosts = append(status.Hosts, row.with(openOn[row.Name]))
	}
	return status, nil
}

func (h hostRow) with(open []openRow) api.FleetHost {
	host := api.FleetHost{Host: h.Name, State: h.State, Release: redact.Clean(h.Release, 60), Open: []api.OpenIncident{}}
	if h.LastSeen != nil {
		host.LastSeen = new(h.LastSeen.UTC())
	}
	for _, row := range open {
		i := row.OpenIncident
		i.ID, i.Status = redact.Clean(i.ID, 40), incident.Status(redact.Clean(string(i.Status), 40))
		i.Title, i.OpenedAt = Line(i.Title), i.OpenedAt.UTC()
		host.OpenCount, host.Open = row.Total, append(host.Open, i)
	}
	return host
}
