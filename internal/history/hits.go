package history

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"

	"hermes-sre/internal/incident"
)

// search finds the stored incidents that match. SQLite selects candidates, and their score decides.
type search struct {
	db *sql.DB
	Query
	wanted Terms
}

// run looks up whole words in the index. If that leaves room, it adds the newest incidents that hold the terms inside
// words: reading them all would take a second.
func (s search) run(ctx context.Context, found *Found) ([]hit, error) {
	most, phrases := max(Ranked, s.Limit), s.wanted.phrases()
	hits, err := s.newest(ctx, phrases, 0, most+1)
	found.Capped = len(hits) > most
	if found.Capped {
		return hits[:most], err
	}
	if err != nil || len(phrases) == 0 || (s.Limit > 0 && len(hits) >= s.Limit) {
		return hits, err
	}
	var oldest int64
	err = s.db.QueryRowContext(ctx, "SELECT coalesce((SELECT id + 1 FROM incident_words_content ORDER BY id DESC LIMIT 1 OFFSET ?), 0)", Ranked).Scan(&oldest)
	if err != nil {
		return nil, err
	}
	inside, err := s.newest(ctx, nil, oldest, most)
	whole := len(hits)
	for _, h := range inside {
		if !slices.ContainsFunc(hits[:whole], func(other hit) bool { return other.key == h.key }) {
			// No score is above the number of terms, so these rank below every match of whole words.
			hits = append(hits, hit{key: h.key, score: h.score - float64(len(s.wanted))})
		}
	}
	found.Shallow = oldest > 0 && (whole == 0 || len(hits) > whole)
	return hits, err
}

// newest returns the newest matches from a key on. With no phrases it reads every incident that passes the filter.
func (s search) newest(ctx context.Context, phrases []string, from int64, most int) ([]hit, error) {
	until := int64(math.MaxInt64)
	if !s.Filter.Until.IsZero() {
		until = wordsKey(s.Filter.Until, numberMask)
	}
	where := selection{where: "found.rowid BETWEEN ? AND ?", args: []any{max(from, wordsKey(s.Filter.Since, 0)), until}}
	// The words are read from column c0 of FTS5's content table, which is faster than a lookup for each row.
	source := "incident_words_content AS found"
	if match := slices.Concat(phrases, s.tags()); len(match) > 0 {
		source = "incident_words AS found CROSS JOIN incident_words_content ON id = found.rowid"
		where.require("incident_words MATCH ?", strings.Join(match, " AND "))
	}
	if selected := s.selection(); selected.where != everything {
		where.require(fmt.Sprintf("EXISTS (SELECT 1 FROM incidents WHERE number = found.rowid & %d AND %s)", numberMask, selected.where), selected.args...)
	}
	if len(phrases) < len(s.wanted) {
		for _, pattern := range s.wanted.Patterns() {
			where.require(`c0 LIKE ? ESCAPE '\'`, pattern)
		}
	}
	rows, err := s.db.QueryContext(ctx, "SELECT id, CAST(c0 AS BLOB) FROM "+source+" WHERE "+where.where+" ORDER BY found.rowid DESC", where.args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var hits []hit
	for len(hits) < most && rows.Next() {
		var key int64
		var words sql.RawBytes
		if err := rows.Scan(&key, &words); err != nil {
			return nil, err
		}
		if score := s.wanted.Score(words); score > 0 {
			hits = append(hits, hit{key: key, score: score})
		}
	}
	return hits, rows.Err()
}

// tags are the parts of the filter that the index can answer.
func (s search) tags() []string {
	tags := slices.Concat(anyTag(s.Filter.Severities), anyTag(s.Filter.Categories), anyTag(s.Filter.Statuses))
	if s.ActiveOnly {
		tags = append(tags, anyTag([]incident.Status{incident.Open, incident.AwaitingApproval, incident.Escalated})...)
	}
	return tags
}

func anyTag[T ~string](values []T) []string {
	var tags []string
	for _, value := range values {
		tags = append(tags, tagOf(value))
	}
	if len(tags) == 0 {
		return nil
	}
	return []string{"(" + strings.Join(tags, " OR ") + ")"}
}
