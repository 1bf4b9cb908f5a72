package history

import (
	"strings"

	"hermes-sre/internal/incident"
)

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
