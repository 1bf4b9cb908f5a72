package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

// MaxListed bounds the faults in one answer, and also their victims.
const MaxListed = 10_000

// manyMatches is the most that a search sorts.
const manyMatches = 20_000

const newestFirst = " ORDER BY opened_at DESC, uid DESC"

// Search answers a query as history.Store does. The limit counts faults: the victims that match follow their culprit.
func (db *DB) Search(ctx context.Context, query history.Query) (found history.Found, err error) {
	selected, wanted := selectionOf(query), history.TermsOf(query.Text)
	limit := min(cmp.Or(query.Limit, MaxListed), MaxListed)
	if len(wanted) == 0 {
		selected.args["limit"] = limit + 1
		found.Incidents, err = db.Incidents(ctx, "WHERE "+selected.where+" AND "+selected.isFault()+newestFirst+" LIMIT @limit", selected.args)
		found.Incidents, found.More = found.Incidents[:min(len(found.Incidents), limit)], len(found.Incidents) > limit
	} else {
		s := newSearch(selected, wanted, limit)
		found, err = s.run(ctx, db)
		selected = s.matching
	}
	if err != nil {
		return history.Found{}, err
	}
	found.Incidents, err = db.withVictims(ctx, found.Incidents, selected)
	found.Snippets = wanted.Snippets(found.Incidents)
	return found, err
}

// withVictims puts the selected victims of each incident after it.
func (db *DB) withVictims(ctx context.Context, faults []*incident.Incident, selected selection) ([]*incident.Incident, error) {
	uids, listed := []string{}, map[string]bool{}
	for _, i := range faults {
		listed[incident.Ref(i.Host, i.UID)] = true
		uids = append(uids, i.UID)
	}
	selected.args["culprits"], selected.args["limit"] = uids, MaxListed
	victims, err := db.Incidents(ctx,
		"WHERE cause_uid <> '' AND cause_uid = ANY(@culprits::text[]) AND "+selected.where+newestFirst+" LIMIT @limit", selected.args)
	victimsOf := map[string][]*incident.Incident{}
	for _, i := range victims {
		if !listed[incident.Ref(i.Host, i.UID)] {
			victimsOf[i.Cause.Incident] = append(victimsOf[i.Cause.Incident], i)
		}
	}
	all := []*incident.Incident{}
	for _, i := range faults {
		all = append(append(all, i), victimsOf[i.UID]...)
		delete(victimsOf, i.UID) // two hosts can hold one uid
	}
	return all, err
}

// search reads the newest incidents, where it also finds parts of words. Only if they leave room does it look whole words
// up in the older ones.
type search struct {
	// filtered is the query's filter, and matching adds its words.
	filtered, matching selection
	wanted             history.Terms
	limit              int
	hits               []hit
}

type hit struct {
	host, uid string
	score     float64
}

func newSearch(filtered selection, wanted history.Terms, limit int) *search {
	args := filtered.args
	args["patterns"], args["tokens"], args["ranked"] = texts(wanted.Patterns()), tokenQuery(wanted), max(history.Ranked, limit)
	matching := selection{filtered.where + " AND words ILIKE ALL(@patterns::text[])", args}
	return &search{filtered: filtered, matching: matching, wanted: wanted, limit: limit}
}

// tokenQuery is a tsquery. A token holds only letters and digits, so it needs no escaping.
func tokenQuery(wanted history.Terms) string {
	var all []string
	for _, term := range wanted {
		for _, token := range Tokens(term.Text) {
			token = "'" + token + "'"
			if term.Prefix {
				token += ":*"
			}
			all = append(all, token)
		}
	}
	return strings.Join(all, " & ")
}

func (s *search) run(ctx context.Context, db *DB) (found history.Found, err error) {
	err = db.report(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		found, err = s.findHits(ctx, conn)
		return err
	})
	if err != nil {
		return history.Found{}, err
	}
	slices.SortStableFunc(s.hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	var hosts, uids []string
	for _, h := range s.hits[:min(len(s.hits), s.limit)] {
		hosts, uids = append(hosts, h.host), append(uids, h.uid)
	}
	found.Ranked, found.More = len(s.hits), len(s.hits) > s.limit || found.Capped
	found.Incidents, err = db.Incidents(ctx,
		"JOIN unnest($1::text[], $2::text[]) WITH ORDINALITY AS hit (host, uid, place) USING (host, uid) ORDER BY place", hosts, uids)
	return found, err
}

// findHits collects the matches, newest first, and says how it fell short of all.
func (s *search) findHits(ctx context.Context, conn *pgx.Conn) (history.Found, error) {
	const from = " FROM hermes_sre.incidents WHERE "
	var boundary time.Time
	err := conn.QueryRow(ctx, "SELECT opened_at"+from+s.filtered.where+" ORDER BY opened_at DESC OFFSET @ranked LIMIT 1", s.filtered.args).
		Scan(&boundary)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return history.Found{}, err
	}
	s.filtered.args["boundary"] = boundary
	err = s.add(ctx, conn, s.filtered.where+" AND opened_at > @boundary::timestamptz")
	recent := len(s.hits)
	switch {
	case err != nil || boundary.IsZero():
		return history.Found{}, err
	case recent > s.limit:
		return history.Found{Capped: true}, nil
	case s.filtered.args["tokens"] == "":
		return history.Found{Shallow: true}, nil
	}
	err = s.addOlder(ctx, conn)
	return history.Found{Capped: len(s.hits)-recent >= max(history.Ranked, s.limit), Shallow: len(s.hits) == recent}, err
}

// addOlder chooses the index itself, since the planner cannot know how often several words meet.
// It sorts the matches if they are few. If they are many, it soon has enough by going back in time.
func (s *search) addOlder(ctx context.Context, conn *pgx.Conn) error {
	older := s.filtered.where + " AND opened_at <= @boundary::timestamptz AND tokens @@ @tokens::text::tsquery"
	if _, err := conn.Exec(ctx, "SET LOCAL enable_seqscan = off"); err != nil {
		return err
	}
	s.filtered.args["many"] = manyMatches
	var many bool
	err := conn.QueryRow(ctx, `WITH matches AS MATERIALIZED (SELECT FROM hermes_sre.incidents WHERE `+older+`)
		SELECT EXISTS (SELECT FROM matches OFFSET @many)`, s.filtered.args).Scan(&many)
	if err != nil {
		return err
	} else if !many {
		return s.add(ctx, conn, older+" OFFSET 0")
	}
	if _, err := conn.Exec(ctx, "SET LOCAL enable_bitmapscan = off"); err != nil {
		return err
	}
	return s.add(ctx, conn, older)
}

// add scores the newest matches among some candidates.
// An OFFSET 0 fixes the order of the work: select, sort, and only then read as many texts as are needed.
func (s *search) add(ctx context.Context, conn *pgx.Conn, candidates string) error {
	rows, _ := conn.Query(ctx, `SELECT host, uid, words FROM (
			SELECT * FROM (SELECT host, uid, opened_at, ended_at, cause_uid, words FROM hermes_sre.incidents WHERE `+candidates+`) chosen
			`+newestFirst+` OFFSET 0
		) incidents WHERE words ILIKE ALL(@patterns::text[]) AND `+s.matching.isFault()+` LIMIT @ranked`, s.matching.args)
	var h hit
	var words []byte
	_, err := pgx.ForEachRow(rows, []any{&h.host, &h.uid, &words}, func() error {
		h.score = s.wanted.Score(words)
		if h.score > 0 {
			s.hits = append(s.hits, h)
		}
		return nil
	})
	return err
}
