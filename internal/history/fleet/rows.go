package fleet

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

// The limits of the schema, in bytes.
const (
	maxLabel  = 2048
	maxWords  = 128 << 10
	maxRecord = 256 << 10
	maxToken  = 64
)

// putIncident names only the columns that this release knows, so that those of a newer schema keep their values.
// A record that was imported or inherited is left to a host that has copied it already.
const putIncident = `INSERT INTO hermes_sre.incidents (host, uid, revision, stamp, id, status, severity, category, title, subjects, root,
		cause, cause_uid, opened_at, ended_at, detect_seconds, recover_seconds, ending, cure, imported, origin, tokens, words, record)
	SELECT @host::text, @uid::text, @revision::bigint, @stamp::text, @id::text, @status::text, @severity::text, @category::text,
		@title::text, @subjects::text, @root::text, @cause::text, @cause_uid::text, @opened_at::timestamptz, @ended_at::timestamptz,
		@detect_seconds::float8, @recover_seconds::float8, @ending::text, @cure::text, @imported::boolean, @origin::text,
		array_to_tsvector(@tokens::text[]), @words::text, @record::json
	WHERE NOT @imported AND @origin = @host OR @ended_at IS NULL
		OR (SELECT coalesce(bool_or(host = @host) OR max(revision) < @revision, true) FROM hermes_sre.incidents WHERE uid = @uid)
	ON CONFLICT (host, uid) DO UPDATE SET (revision, stamp, id, status, severity, category, title, subjects, root,
		cause, cause_uid, opened_at, ended_at, detect_seconds, recover_seconds, ending, cure, imported, origin, tokens, words, record)
	= (@revision, @stamp, @id, @status, @severity, @category, @title, @subjects, @root, @cause, @cause_uid, @opened_at, @ended_at,
		@detect_seconds, @recover_seconds, @ending, @cure, @imported, @origin, excluded.tokens, @words, @record)`

// closeOpenRows leaves the records as their host wrote them. Whoever reads one closes it by the row's ended_at.
const closeOpenRows = `UPDATE hermes_sre.incidents SET status = 'closed', ending = 'closed', ended_at = now(), stamp = ''
	WHERE host = $1 AND ended_at IS NULL`

// Queue adds the statement that copies an incident to a batch, and returns its size. Every value is cut to fit its column,
// since one row that the database refused would hold up all the others.
func Queue(batch *pgx.Batch, host, stamp string, i *incident.Incident) (size int, err error) {
	record, err := recordOf(*i)
	if err != nil {
		return 0, err
	}
	outline, words := i.Outline(), clip(history.WordsOf(i), maxWords)
	row := pgx.NamedArgs{
		"host": host, "uid": i.UID, "revision": i.Revision, "severity": string(i.Severity), "imported": i.Imported != nil,
		"opened_at": inRange(i.OpenedAt), "ended_at": nil,
		"detect_seconds": outline.DetectSeconds, "recover_seconds": outline.RecoverSeconds,
		"tokens": Tokens(words), "words": words, "record": record,
	}
	for column, text := range map[string]string{
		"stamp": stamp, "id": i.ID, "status": string(i.Status), "category": string(i.Category), "title": i.Title, "subjects": i.Subjects(),
		"root": i.Root, "cause": i.Cause.Kind, "cause_uid": i.Cause.Incident, "ending": string(outline.Ending), "cure": outline.Cure,
		"origin": i.Host,
	} {
		row[column] = clip(text, maxLabel)
	}
	if i.ResolvedAt != nil {
		row["ended_at"] = inRange(*i.ResolvedAt)
	} else if i.Ended() {
		row["ended_at"] = inRange(i.Closed.At)
	}
	batch.Queue(putIncident, row)
	return len(record) + 2*len(words), nil
}

// recordOf leaves out the bulky parts of a record that is too large, and in the end all but its headline.
func recordOf(i incident.Incident) ([]byte, error) {
	record, err := json.Marshal(&i)
	if len(record) > maxRecord {
		i.Timeline, i.Metric, i.Inquiry = nil, nil, incident.Inquiry{}
		if i.Imported != nil {
			i.Imported = new(*i.Imported)
			i.Imported.Report = clip(i.Imported.Report, maxRecord/8)
		}
		record, err = json.Marshal(&i)
	}
	if len(record) > maxRecord {
		return json.Marshal(&incident.Incident{
			ID: i.ID, UID: i.UID, Status: i.Status, OpenedAt: i.OpenedAt, ResolvedAt: i.ResolvedAt, Revision: i.Revision,
			Imported: i.Imported, Closed: incident.Mark{At: i.Closed.At},
			Finding: incident.Finding{Severity: i.Severity, Category: i.Category, Title: clip(i.Title, maxLabel)},
		})
	}
	return record, err
}

// clip also drops what PostgreSQL's text cannot hold.
func clip(text string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), limit)], "\x00", ""), "")
}

func inRange(t time.Time) time.Time {
	return time.Unix(min(max(t.Unix(), 0), time.Date(2299, 1, 1, 0, 0, 0, 0, time.UTC).Unix()), 0)
}

// Tokens returns the distinct words of a text, as the column tokens holds them: runs of letters and digits, in lower case.
func Tokens(text string) []string {
	tokens := []string{}
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for token := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
		tokens = append(tokens, clip(token, maxToken))
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}
