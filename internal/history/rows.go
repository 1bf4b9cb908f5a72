package history

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/incident"
)

const (
	selectRecords = "SELECT record FROM incidents JOIN records USING (number) WHERE "

	// OR FAIL spares SQLite a journal for each statement. An error rolls the whole transaction back anyway.
	putIncident = `INSERT OR FAIL INTO incidents (number, uid, revision, status, severity, category, subjects, root, cause,
		opened_at, ended_at, detect_seconds, recover_seconds, ending, cure, imported, fingerprint)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	putRecord = "INSERT OR FAIL INTO records (number, record) VALUES (?, ?)"

	// The rowid of incident_words holds the number in its low bits.
	numberBits = 32
	numberMask = 1<<numberBits - 1
)

func wordsKey(opened time.Time, number int64) int64 {
	return max(opened.Unix(), 0)/(24*60*60)<<numberBits | number
}

// writer writes incidents in one transaction, and prepares each statement once. Its last call must be index.
type writer struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	// stale holds the keys to take out of incident_words, and fresh the words to put in.
	stale []int64
	fresh map[int64]indexed
}

func newWriter(tx *sql.Tx) *writer {
	return &writer{tx: tx, prepared: map[string]*sql.Stmt{}, fresh: map[int64]indexed{}}
}

func (w *writer) statement(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if w.prepared[query] == nil {
		w.prepared[query], err = w.tx.PrepareContext(ctx, query)
	}
	return w.prepared[query], err
}

func (w *writer) exec(ctx context.Context, query string, args ...any) error {
	statement, err := w.statement(ctx, query)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

// scan reads one row, and reports whether there was one.
func (w *writer) scan(ctx context.Context, query string, key any, into ...any) (bool, error) {
	statement, err := w.statement(ctx, query)
	if err == nil {
		err = statement.QueryRowContext(ctx, key).Scan(into...)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// stored returns nil if no incident has the uid.
func (w *writer) stored(ctx context.Context, uid string) (*incident.Incident, error) {
	var record []byte
	if found, err := w.scan(ctx, selectRecords+"uid = ?", uid, &record); !found {
		return nil, err
	}
	return decode(record)
}

func decode(record []byte) (*incident.Incident, error) {
	i := new(incident.Incident)
	if err := json.Unmarshal(record, i); err != nil {
		return nil, fmt.Errorf("%w: %w", errGarbled, err)
	}
	return i, nil
}

// put writes an incident over its stored copy, which may be nil. Only an imported incident has a fingerprint.
func (w *writer) put(ctx context.Context, i, stored *incident.Incident, fingerprint *int64) error {
	record, err := json.Marshal(i)
	if err != nil {
		return err
	}
	number, o, words := numberOf(i), i.Outline(), indexedOf(i)
	if stored != nil {
		if err := w.delete(ctx, number); err != nil {
			return err
		}
	}
	err = w.exec(ctx, putIncident, number, i.UID, i.Revision, string(i.Status), string(i.Severity), string(i.Category), i.Subjects(), i.Root, i.Cause.Kind,
		i.OpenedAt.Unix(), endOf(i), o.DetectSeconds, o.RecoverSeconds, string(o.Ending), o.Cure, i.Imported != nil, fingerprint)
	if err != nil {
		return err
	}
	if err := w.exec(ctx, putRecord, number, string(record)); err != nil {
		return err
	}
	key := wordsKey(i.OpenedAt, number)
	if stored != nil {
		oldKey := wordsKey(stored.OpenedAt, number)
		if oldKey == key && indexedOf(stored) == words {
			return nil
		}
		w.stale = append(w.stale, oldKey)
		delete(w.fresh, oldKey)
	}
	w.fresh[key] = words
	return nil
}

func (w *writer) delete(ctx context.Context, number int64) error {
	if err := w.exec(ctx, "DELETE FROM incidents WHERE number = ?", number); err != nil {
		return err
	}
	return w.exec(ctx, "DELETE FROM records WHERE number = ?", number)
}

// index brings incident_words up to date. FTS5 writes out a segment whenever another table is written or a key
// is lower than the last, so it is many times faster to do this at the end, and in order.
func (w *writer) index(ctx context.Context) error {
	slices.Sort(w.stale)
	for _, key := range w.stale {
		if err := w.exec(ctx, "DELETE FROM incident_words WHERE rowid = ?", key); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.fresh)) {
		if err := w.exec(ctx, "INSERT INTO incident_words (rowid, words, tags) VALUES (?, ?, ?)", key, w.fresh[key].words, w.fresh[key].tags); err != nil {
			return err
		}
	}
	return nil
}

// upsert leaves a newer copy alone.
func upsert(ctx context.Context, tx *sql.Tx, i *incident.Incident) error {
	if err := settleID(ctx, tx, i); err != nil {
		return err
	}
	w := newWriter(tx)
	stored, err := w.stored(ctx, i.UID)
	if err != nil || (stored != nil && stored.Revision >= i.Revision) {
		return err
	}
	if err := w.put(ctx, i, stored, nil); err != nil {
		return err
	}
	return w.index(ctx)
}

// indexed is a row of incident_words.
type indexed struct{ words, tags string }

func indexedOf(i *incident.Incident) indexed {
	return indexed{WordsOf(i), tagOf(i.Severity) + " " + tagOf(i.Category) + " " + tagOf(i.Status)}
}

// tagOf spells any value as one token that is no word.
func tagOf[T ~string](value T) string { return "0t" + hex.EncodeToString([]byte(value)) }

// WordsOf is the text that a search looks in. Its first line names the incident, and its second says what happened.
func WordsOf(i *incident.Incident) string {
	words := []string{
		strings.Join([]string{i.ID, i.Host, string(i.Severity), string(i.Category), i.Cause.Kind, i.Subject, i.Cause.Culprit}, " "),
		headlineOf(i), i.Notes.Analysis, i.Notes.Prevention, i.Advice.Explanation, i.Closed.Reason,
	}
	if c := i.Confirmed; c != nil {
		words = append(words, c.Culprit, c.Remedy, i.Cause.Summary)
	}
	for _, symptom := range i.Symptoms {
		if symptom.Before.Text != i.Title {
			words = append(words, symptom.Before.Text)
		}
	}
	for _, evidence := range i.Cause.Evidence {
		words = append(words, evidence.Text)
	}
	for _, fix := range i.Fixes {
		words = append(words, fix.String())
	}
	if i.Imported != nil {
		words = append(words, i.Imported.FormerID, i.Imported.Report)
	}
	return strings.Join(words, "\n")
}

func headlineOf(i *incident.Incident) string {
	summary := i.RootCause().Summary
	if strings.HasPrefix(summary, strings.TrimSuffix(i.Title, "…")) {
		return summary
	}
	return i.Title + " · " + summary
}
