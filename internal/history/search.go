package history

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/incident"
)

// Ranked is how many of the newest matches a search ranks, unless its limit is higher.
const Ranked = 2000

// Query asks for the newest incidents, or with Text for the best matches. A limit of zero means all.
type Query struct {
	Text       string
	Filter     incident.Filter
	ActiveOnly bool
	Limit      int
}

// Found is the answer to a Query.
type Found struct {
	Incidents []*incident.Incident
	// Snippets holds, by uid, a piece of text with its matches marked.
	Snippets map[string]string
	// More is set when the limit left some out, and Capped when there are older matches that were not ranked.
	More, Capped bool
	// Loose is set when the index had no match, and these are the newest incidents that hold the terms inside words.
	Loose bool
}

// hit is an incident that matches. Its record is read only if it ranks high enough.
type hit struct {
	key     int64
	score   float64
	spooled *incident.Incident
}

// Search answers a query. No text is a syntax error.
func (s *Store) Search(ctx context.Context, query Query) (Found, error) {
	wanted, selected := termsOf(query.Text), query.selection()
	if len(wanted) == 0 {
		if query.Limit > 0 {
			selected.limit = query.Limit + 1
		}
		all, err := s.find(ctx, selected)
		kept := min(len(all), cmp.Or(query.Limit, len(all)))
		return Found{Incidents: all[:kept], More: kept < len(all)}, err
	}
	spooled, err := s.spooledIncidents()
	if err != nil {
		return Found{}, err
	}
	var found Found
	var hits []hit
	err = s.read(ctx, func(db *sql.DB) error {
		if spooled, err = unmerged(ctx, db, spooled); err != nil {
			return err
		}
		most := max(Ranked, query.Limit)
		if hits, err = storedHits(ctx, db, wanted, selected, true, most+1); err == nil && len(hits) == 0 {
			hits, err = storedHits(ctx, db, wanted, selected, false, most)
			found.Loose = len(hits) > 0
		}
		if found.Capped = len(hits) > most; found.Capped {
			hits = hits[:most]
		}
		return err
	})
	if err != nil {
		return Found{}, err
	}
	for _, i := range spooled {
		key := wordsKey(i.OpenedAt, numberOf(i))
		hits = slices.DeleteFunc(hits, func(h hit) bool { return h.key == key })
		if score := wanted.score(wordsOf(i)); score > 0 && selected.matches(i) {
			hits = append(hits, hit{key, score, i})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.key, a.key)) })
	kept := min(len(hits), cmp.Or(query.Limit, len(hits)))
	found.More = kept < len(hits) || found.Capped
	if found.Incidents, err = s.recordsOf(ctx, hits[:kept]); err != nil {
		return Found{}, err
	}
	pattern := wanted.pattern()
	found.Snippets = map[string]string{}
	for _, i := range found.Incidents {
		found.Snippets[i.UID] = snippet(wordsOf(i), pattern)
	}
	return found, nil
}

// storedHits returns the newest matches. SQLite narrows them down, and the score has the last word.
// Without the index it reads only the newest incidents, so that a search that finds nothing is quick too.
func storedHits(ctx context.Context, db *sql.DB, wanted terms, selected selection, useIndex bool, most int) ([]hit, error) {
	var conditions []string
	var args []any
	require := func(condition string, values ...any) {
		conditions, args = append(conditions, condition), append(args, values...)
	}
	match, patterns := wanted.narrow(useIndex)
	if match != "" {
		require("incident_words MATCH ?", match)
	}
	if !useIndex {
		require("incident_words.rowid >= (SELECT min(rowid) FROM (SELECT rowid FROM incident_words ORDER BY rowid DESC LIMIT ?))", Ranked)
	}
	if selected.where != everything {
		require(fmt.Sprintf("EXISTS (SELECT 1 FROM incidents WHERE number = incident_words.rowid & %d AND %s)", numberMask, selected.where), selected.args...)
	}
	for _, pattern := range patterns {
		require(`words LIKE ? ESCAPE '\'`, pattern)
	}
	require(everything)
	rows, err := db.QueryContext(ctx, "SELECT rowid, words FROM incident_words WHERE "+strings.Join(conditions, " AND ")+" ORDER BY rowid DESC", args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var hits []hit
	for len(hits) < most && rows.Next() {
		var key int64
		var words string
		if err := rows.Scan(&key, &words); err != nil {
			return nil, err
		}
		if score := wanted.score(words); score > 0 {
			hits = append(hits, hit{key: key, score: score})
		}
	}
	return hits, rows.Err()
}

func (s *Store) recordsOf(ctx context.Context, hits []hit) ([]*incident.Incident, error) {
	records := []*incident.Incident{}
	for _, h := range hits {
		if h.spooled != nil {
			records = append(records, h.spooled)
			continue
		}
		stored, err := s.query(ctx, selectRecords+"number = ?", []any{h.key & numberMask}, func(*incident.Incident) bool { return false })
		if err != nil {
			return nil, err
		}
		records = append(records, stored...)
	}
	return records, nil
}

const everything = "true"

func (q Query) selection() selection {
	f := q.Filter
	s := selection{where: everything, matches: func(i *incident.Incident) bool { return f.Picks(i) && (!q.ActiveOnly || !i.Ended()) }}
	if q.ActiveOnly {
		s.require("ended_at IS NULL")
	}
	if !f.Since.IsZero() {
		s.require("opened_at >= ?", f.Since.Unix())
	}
	if !f.Until.IsZero() {
		s.require("opened_at < ?", f.Until.Unix())
	}
	if f.Subject != "" {
		s.require("instr(subjects, ?) > 0", strings.ToLower(f.Subject))
	}
	requireAny(&s, "severity", f.Severities)
	requireAny(&s, "category", f.Categories)
	requireAny(&s, "status", f.Statuses)
	return s
}

func (s *selection) require(condition string, args ...any) {
	s.where, s.args = s.where+" AND "+condition, append(s.args, args...)
}

func requireAny[T ~string](s *selection, column string, values []T) {
	var args []any
	for _, value := range values {
		args = append(args, string(value))
	}
	if len(args) > 0 {
		s.require(column+" IN (?"+strings.Repeat(", ?", len(args)-1)+")", args...)
	}
}
