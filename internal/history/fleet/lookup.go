package fleet

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

// Knows reports whether a host is a member, or has left incidents behind.
func (db *DB) Knows(ctx context.Context, host string) (known bool, err error) {
	if CheckHostName(host) != nil {
		return false, nil
	}
	err = db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM hermes_sre.hosts WHERE name = $1)
			OR EXISTS (SELECT FROM hermes_sre.incidents WHERE host = $1)`, host).Scan(&known)
	})
	return known, err
}

// Named returns the incidents that have an id or a uid, on one host or with none on any.
func (db *DB) Named(ctx context.Context, host, id string, limit int) ([]*incident.Incident, error) {
	selected := selectionOf(history.Query{Filter: incident.Filter{Host: host}})
	selected.args["limit"], selected.args["id"] = limit, clip(id, maxLabel)
	named := "uid IN (@id, upper(@id))"
	if number, ok := incident.ParseID(id); ok {
		named, selected.args["id"] = "id = @id::text", incident.FormatID(number)
	}
	return db.Incidents(ctx, "WHERE "+named+" AND "+selected.where+" LIMIT @limit", selected.args)
}

// WithVictims returns an incident, and after it those that it caused on other hosts.
func (db *DB) WithVictims(ctx context.Context, i *incident.Incident) ([]*incident.Incident, error) {
	return db.withVictims(ctx, []*incident.Incident{i}, selectionOf(history.Query{}))
}

// ActiveSince returns the incidents that are going on, and then those that have ended since a time, newest first.
func (db *DB) ActiveSince(ctx context.Context, since time.Time) ([]*incident.Incident, error) {
	return db.Incidents(ctx, "WHERE ended_at IS NULL OR ended_at >= $1::timestamptz ORDER BY ended_at DESC, opened_at DESC LIMIT $2",
		since, MaxListed)
}

// Similar returns the newest other faults with the same thing at fault, and then those with the same kind of cause.
func (db *DB) Similar(ctx context.Context, to *incident.Incident, limit int) ([]*incident.Incident, error) {
	const others = " AND uid <> $2 AND cause_uid = ''" + newestFirst + " LIMIT $3"
	found, err := db.Incidents(ctx, "WHERE root = $1::text AND root <> ''"+others, to.Root, to.UID, limit)
	if err != nil || len(found) == limit || to.Cause.Kind == incident.UnknownCause {
		return found, err
	}
	alike, err := db.Incidents(ctx, "WHERE cause = $4::text AND root <> $1::text"+others, to.Root, to.UID, limit-len(found), to.Cause.Kind)
	return append(found, alike...), err
}

// Elsewhere returns the newest incidents that other hosts have measured with the same cause in the same thing.
func (db *DB) Elsewhere(ctx context.Context, i *incident.Incident, limit int) ([]*incident.Incident, error) {
	sameThing, root := "root = $1::text", i.Root
	if i.Root != i.AtFault() { // a process has another ID on every host
		sameThing, root = "starts_with(root, $1::text)", i.AtFault()+" ("
	}
	const theirOwn = " AND host <> $3 AND cause_uid = '' AND NOT imported"
	return db.Incidents(ctx, "WHERE "+sameThing+" AND cause = $2::text"+theirOwn+newestFirst+" LIMIT $4", root, i.Cause.Kind, i.Host, limit)
}
