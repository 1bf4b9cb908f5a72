package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/stats"
	"hermes-sre/internal/incident"
)

// selectStats reads the table once. Its JSON has the fields of the Go types that it is read into.
const selectStats = `WITH selected AS MATERIALIZED (
		SELECT host, id, severity, category, root, opened_at, ending, cure, detect_seconds, recover_seconds, %s AS is_fault
		FROM hermes_sre.incidents WHERE %s
	), faults AS NOT MATERIALIZED (
		SELECT * FROM selected WHERE is_fault
	), kinds AS (
		SELECT severity, category, ending, min(opened_at) AS "openedAt", count(*) FROM faults
		GROUP BY severity, category, ending, width_bucket(opened_at::timestamptz, @edges::timestamptz[])
	), roots AS (
		SELECT host, root, count(*), max(opened_at) AS last_at FROM faults GROUP BY host, root
	), repeated AS (
		SELECT * FROM roots WHERE count > 1 AND root <> '' ORDER BY count DESC, last_at DESC, root, host LIMIT @offenders
	), repeats AS (
		SELECT host, root, id, opened_at, cure FROM faults JOIN repeated USING (host, root)
	), offenders AS (
		SELECT repeated.*, last_id, cure, cured FROM repeated
		JOIN (SELECT DISTINCT ON (host, root) host, root, id AS last_id FROM repeats
			ORDER BY host, root, opened_at DESC) latest USING (host, root)
		LEFT JOIN (SELECT DISTINCT ON (host, root) host, root, cure, count(*) AS cured FROM repeats WHERE cure <> ''
			GROUP BY host, root, cure ORDER BY host, root, cured DESC, cure) best USING (host, root)
	)
	SELECT (SELECT json_agg(kinds) FROM kinds),
		(SELECT json_object_agg(host, total) FROM (SELECT host, sum(count) AS total FROM roots GROUP BY host) hosts),
		(SELECT coalesce(json_agg(offenders ORDER BY count DESC, last_at DESC, root, host), '[]') FROM offenders),
		(SELECT count(*) FROM selected WHERE NOT is_fault), (%s), (%s)`

func selectSpread(column string) string {
	return fmt.Sprintf(`SELECT json_build_object('count', count(%[1]s),
		'median_seconds', round(percentile_cont(0.5) WITHIN GROUP (ORDER BY %[1]s)::numeric, 1),
		'p90_seconds', round(percentile_disc(0.9) WITHIN GROUP (ORDER BY %[1]s)::numeric, 1)) FROM faults`, column+"::float8")
}

// Stats has the database count the faults that a filter picks. It leaves the names of the offenders to the caller.
func (db *DB) Stats(ctx context.Context, filter incident.Filter, now time.Time) (api.Stats, error) {
	tally, selected := stats.New(now), selectionOf(history.Query{Filter: filter})
	selected.args["edges"], selected.args["offenders"] = tally.Edges(), stats.MostOffenders
	query := fmt.Sprintf(selectStats, selected.isFault(), selected.where, selectSpread("detect_seconds"), selectSpread("recover_seconds"))
	var read api.Stats
	var kinds []struct {
		incident.Outline
		Count int
	}
	err := db.report(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query, selected.args).
			Scan(&kinds, &read.ByHost, &read.RepeatOffenders, &read.Victims, &read.TimeToDetect, &read.TimeToRecover)
	})
	if err != nil {
		return api.Stats{}, err
	}
	for _, kind := range kinds {
		kind.Category, kind.Ending = incident.Category(Line(string(kind.Category))), incident.Ending(Line(string(kind.Ending)))
		tally.Count(kind.Outline, kind.Count)
	}
	s := tally.Stats()
	s.Host, s.Fleet, s.ByHost, s.Victims = filter.Host, true, read.ByHost, read.Victims
	s.TimeToDetect, s.TimeToRecover = read.TimeToDetect, read.TimeToRecover
	for _, each := range read.RepeatOffenders {
		each.Root, each.LastID, each.LastAt, each.Cure = Line(each.Root), Line(each.LastID), each.LastAt.UTC(), Line(each.Cure)
		s.RepeatOffenders = append(s.RepeatOffenders, each)
	}
	return s, nil
}
