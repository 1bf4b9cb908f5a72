package fleet

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/history"
)

// selection is a condition on the table of incidents. Its columns are not qualified, so it also serves in a subquery.
type selection struct {
	where string
	args  pgx.NamedArgs
}

func selectionOf(query history.Query) selection {
	f := query.Filter
	s := selection{where: "true", args: pgx.NamedArgs{
		"host": f.Host, "since": f.Since, "until": f.Until, "subject": clip(strings.ToLower(f.Subject), maxLabel),
		"severities": texts(f.Severities), "categories": texts(f.Categories), "statuses": texts(f.Statuses),
	}}
	for _, part := range []struct {
		wanted    bool
		condition string
	}{
		{query.ActiveOnly, "ended_at IS NULL"},
		{f.Host != "", "host = @host"},
		{!f.Since.IsZero(), "opened_at >= @since::timestamptz"},
		{!f.Until.IsZero(), "opened_at < @until::timestamptz"},
		{f.Subject != "", "strpos(subjects, @subject) > 0"},
		{len(f.Severities) > 0, "severity = ANY(@severities::text[])"},
		{len(f.Categories) > 0, "category = ANY(@categories::text[])"},
		{len(f.Statuses) > 0, "status = ANY(@statuses::text[])"},
	} {
		if part.wanted {
			s.where += " AND " + part.condition
		}
	}
	return s
}

func texts[T ~string](values []T) []string {
	all := []string{}
	for _, value := range values {
		all = append(all, clip(string(value), maxWords))
	}
	return all
}

// isFault is incident.Fold in SQL: it fails for a victim whose culprit is selected too.
// OFFSET 0 keeps the planner from reading every possible culprit in advance.
func (s selection) isFault() string {
	return `(cause_uid = '' OR NOT EXISTS (SELECT FROM hermes_sre.incidents culprit WHERE uid = incidents.cause_uid AND cause_uid = ''
		AND (ended_at IS NULL OR incidents.ended_at IS NOT NULL) AND ` + s.where + ` OFFSET 0))`
}

// report runs queries with settings that last for one transaction.
// The planner takes isFault to be costly for every row, and compiling a query for that takes longer than running it.
func (db *DB) report(ctx context.Context, work func(context.Context, *pgx.Conn) error) error {
	return db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		options := pgx.TxOptions{BeginQuery: "BEGIN READ ONLY; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'"}
		return pgx.BeginTxFunc(ctx, conn, options, func(pgx.Tx) error { return work(ctx, conn) })
	})
}
