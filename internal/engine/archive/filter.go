package archive

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// filterOf reads what a person typed. A value that could match nothing is an error, not an empty list.
func (a *Archive) filterOf(ctx context.Context, in searcher, typed api.Filter) (incident.Filter, error) {
	if typed.Host != "" && in == a.store {
		return incident.Filter{}, api.BadRequest.Errorf("only the fleet's history can be filtered by host")
	}
	now := a.clock.Now()
	since, sinceErr := momentOf("since", typed.Since, now)
	until, untilErr := momentOf("until", typed.Until, now)
	severities, severityErr := valuesOf("severity", typed.Severity, incident.Severities(), nil)
	statuses, statusErr := valuesOf("status", typed.Status, incident.Statuses(), nil)
	categories, categoryErr := valuesOf("category", typed.Category, incident.Categories(), func(imported incident.Category) bool {
		found, err := in.Search(ctx, history.Query{Filter: incident.Filter{Categories: []incident.Category{imported}}, Limit: 1})
		return err != nil || len(found.Incidents) > 0
	})
	err := cmp.Or(sinceErr, untilErr, severityErr, statusErr, categoryErr)
	if err == nil && !until.IsZero() && !since.Before(until) {
		err = api.BadRequest.Errorf("since (%s) must be earlier than until (%s)", typed.Since, typed.Until)
	}
	return incident.Filter{
		Since: since, Until: until, Subject: strings.TrimSpace(typed.Subject), Host: typed.Host,
		Severities: severities, Categories: categories, Statuses: statuses,
	}, err
}

var ageShape = lazyregexp.New(`^(\d{1,4}(?:\.\d+)?) ?([smhdw])$`)

func momentOf(bound, text string, now time.Time) (time.Time, error) {
	const day = 24 * time.Hour
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	if parts := ageShape.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64)
		unit := map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}[parts[2]]
		return now.Add(-time.Duration(count * float64(unit))).Truncate(time.Second), nil
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil && bound == "until" {
		return date.Add(day), nil
	}
	spelled := strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.Parse(layout, spelled); err == nil {
			return at.Truncate(time.Second), nil
		}
	}
	return time.Time{}, api.BadRequest.Errorf("%s must be an age such as 12h or 7d, or a UTC date or time such as 2026-01-05 or \"2026-01-05 03:00\", not %q",
		bound, redact.Clean(text, 40))
}

// valuesOf takes a list with commas, in any case. exists may allow values beyond the known ones.
func valuesOf[T ~string](what, list string, known []T, exists func(T) bool) (values []T, err error) {
	var names []string
	for _, name := range known {
		names = append(names, string(name))
	}
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		word = strings.TrimSpace(word)
		at := slices.IndexFunc(names, func(name string) bool {
			return strings.EqualFold(name, strings.NewReplacer("-", "_", " ", "_").Replace(word))
		})
		switch {
		case word == "":
		case at >= 0:
			values = append(values, known[at])
		case exists != nil && exists(T(word)):
			values = append(values, T(word))
		default:
			return nil, api.BadRequest.Errorf("there is no %s %q; use one of %s", what, redact.Clean(word, 40), strings.Join(names, ", "))
		}
	}
	slices.Sort(values)
	return slices.Compact(values), nil
}
