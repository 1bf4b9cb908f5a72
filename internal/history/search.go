package history

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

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
	// Ranked counts the matches that were ranked.
	Ranked int
	// Shallow is set when older incidents were searched for whole words only, so that a match inside a word may be missing.
	Shallow bool
}

// hit is an incident that matches. Its record is read only if it ranks high enough.
type hit struct {
	key     int64
	score   float64
	spooled *incident.Incident
}

// Search answers a query. Any text is a valid query.
func (s *Store) Search(ctx context.Context, query Query) (Found, error) {
	wanted, selected := TermsOf(query.Text), query.selection()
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
		spooled, err = unmerged(ctx, db, spooled)
		if err != nil {
			return err
		}
		hits, err = search{db, query, wanted}.run(ctx, &found)
		return err
	})
	if err != nil {
		return Found{}, err
	}
	for _, i := range spooled {
		key := wordsKey(i.OpenedAt, numberOf(i))
		hits = slices.DeleteFunc(hits, func(h hit) bool { return h.key == key })
		if score := wanted.Score([]byte(WordsOf(i))); score > 0 && selected.matches(i) {
			hits = append(hits, hit{key: key, score: score, spooled: i})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.key, a.key)) })
	kept := min(len(hits), cmp.Or(query.Limit, len(hits)))
	found.More = kept < len(hits) || found.Capped
	found.Incidents, err = s.recordsOf(ctx, hits[:kept])
	if err != nil {
		return Found{}, err
	}
	found.Ranked, found.Snippets = len(hits), wanted.Snippets(found.Incidents)
	return found, nil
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
