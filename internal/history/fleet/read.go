package fleet

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/history/importer"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// Line makes a text from the database safe to show.
func Line(text string) string { return redact.Clean(text, incident.MaxSummary) }

// Incidents returns the records of the rows that the end of a query picks, such as "WHERE uid = $1 LIMIT 10".
// Each is cleaned and redacted, and a malformed one is left out.
func (db *DB) Incidents(ctx context.Context, clauses string, args ...any) ([]*incident.Incident, error) {
	query := "SELECT host, uid, ended_at, record::text FROM hermes_sre.incidents " + clauses
	var stored []storedRecord
	err := db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		stored, err = collect[storedRecord](ctx, conn, query, args...)
		return err
	})
	found := []*incident.Incident{}
	for _, row := range stored {
		if i, ok := row.decode(); ok {
			found = append(found, i)
		}
	}
	return found, err
}

// collect scans the columns of each row into the fields of a struct, in their order.
func collect[Row any](ctx context.Context, conn *pgx.Conn, query string, args ...any) ([]Row, error) {
	rows, _ := conn.Query(ctx, query, args...) // the rows carry the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

type storedRecord struct {
	Host, UID string
	EndedAt   *time.Time
	Record    []byte
}

// decode takes the host and the uid from the columns, which the database vouches for.
func (s storedRecord) decode() (*incident.Incident, bool) {
	i := new(incident.Incident)
	if json.Unmarshal(s.Record, i) != nil || !slices.Contains(incident.Statuses(), i.Status) {
		return nil, false
	}
	i.Host, i.UID = s.Host, s.UID
	if importer.Clean(i) != nil {
		return nil, false
	}
	i.Host, i.UID = s.Host, s.UID // a long name can look like a secret
	// The id goes into commands that people copy.
	number, _ := incident.ParseID(i.ID)
	i.ID = incident.FormatID(max(number, 0))
	if i.Fixes == nil {
		i.Fixes = []incident.Fix{}
	}
	if s.EndedAt != nil {
		i.Close(*s.EndedAt, "fleet", "its host has left the fleet, or no longer has this record")
	}
	// Go reads some times that it refuses to write, and one of them would fail a whole report.
	_, err := json.Marshal(i)
	return i, err == nil
}
