package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hermes-sre/internal/incident"
)

// Search returns the incidents that hold every word of the text, best first. No text is a syntax error.
func (s *Store) Search(ctx context.Context, text string, limit int) ([]*incident.Incident, error) {
	terms := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '"' })
	if len(terms) == 0 {
		return s.List(ctx, limit)
	}
	var conditions, phrases []string
	var args []any
	for _, term := range terms {
		// A trigram index knows nothing shorter than three characters.
		if utf8.RuneCountInString(term) < 3 {
			conditions = append(conditions, "(instr(lower(words), lower(?)) > 0)")
			args = append(args, term)
		} else {
			phrases = append(phrases, `"`+term+`"`)
		}
	}
	order := "number DESC"
	if len(phrases) > 0 {
		conditions = append(conditions, "incident_words MATCH ?")
		args = append(args, strings.Join(phrases, " "))
		order = "rank, " + order
	}
	query := fmt.Sprintf("SELECT record FROM incident_words JOIN incidents ON number = incident_words.rowid WHERE %s ORDER BY %s LIMIT %d",
		strings.Join(conditions, " AND "), order, limit)
	found, err := s.query(ctx, query, args, func(i *incident.Incident) bool {
		words := strings.ToLower(wordsOf(i))
		return !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(words, strings.ToLower(term)) })
	})
	return found[:min(len(found), limit)], err
}
