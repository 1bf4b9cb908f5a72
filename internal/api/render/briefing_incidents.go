package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// groupBy gathers the items that share a key. It keeps their order, and the order in which the keys first appear.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	place := map[string]int{}
	for _, item := range items {
		at, known := place[key(item)]
		if !known {
			at, groups = len(groups), append(groups, nil)
			place[key(item)] = at
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

// faultOf is the same for the repeats of one fault.
func faultOf(b api.Brief) string { return b.Cause + " " + cmp.Or(b.AtFault, b.Culprit) }

// repeats holds the ended incidents of one fault, newest first.
type repeats []api.Brief

// worst is the newest of the most severe.
func (r repeats) worst() api.Brief {
	return slices.MinFunc(r, func(a, b api.Brief) int { return cmp.Compare(a.Severity, b.Severity) })
}

// repeatsOf puts the worst fault first, and among equals the most frequent.
func repeatsOf(b api.Briefing) (faults []repeats) {
	for _, group := range groupBy(b.Ended, faultOf) {
		faults = append(faults, group)
	}
	slices.SortStableFunc(faults, func(a, b repeats) int {
		return cmp.Or(cmp.Compare(a.worst().Severity, b.worst().Severity), cmp.Compare(len(b), len(a)))
	})
	return faults
}

func openLines(b api.Briefing, d detail) []string {
	return wordAll(b.Open, func(open api.Brief) string {
		state := ""
		switch {
		case open.ID == "":
			state = "It was seen just now, and is not yet confirmed"
		case open.Acked != "":
			state = inChat(open.Acked) + " has it"
		}
		headline := titleLine(open) + ", since " + prose.Minute(began(open), b.At)
		return human.Paragraph(headline, causeLine(open, d), harm(open), state)
	})
}

func endedLines(b api.Briefing, d detail) []string {
	return wordAll(repeatsOf(b), func(fault repeats) string {
		return human.Paragraph(fault.headline(b.At), causeLine(fault.worst(), d), harm(fault...), howItEnded(fault, b.Open))
	})
}

func (r repeats) headline(now time.Time) string {
	worst := r.worst()
	var lasted time.Duration
	var others []string
	for _, each := range r {
		lasted += cmp.Or(each.RecoveredAt, each.EndedAt).Sub(began(each))
		if each.ID != worst.ID {
			others = append(others, each.ID)
		}
	}
	if len(r) == 1 {
		return fmt.Sprintf("%s, for %s from %s", titleLine(worst), prose.Roughly(lasted), prose.Minute(began(worst), now))
	}
	return fmt.Sprintf("%s, %s (with %s), for %s in all", titleLine(worst), prose.Times(len(r)), human.List(others, 3), prose.Roughly(lasted))
}

// began allows for a host of an earlier release, which gives only the opening.
func began(b api.Brief) time.Time { return cmp.Or(b.BeganAt, b.OpenedAt) }

func titleLine(b api.Brief) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", b.ID, b.Severity, inChat(b.Title)))
}

func causeLine(b api.Brief, d detail) string {
	switch {
	case b.Cause == incident.EarlyWarningCause:
		return ""
	case b.Credit != "":
		const leastRoom = 100 // Only its words say what a confirmed cause is.
		return fmt.Sprintf("Confirmed cause (%s): %s", inChat(b.Credit), defuse(redact.Clean(b.Summary, max(d.cause, leastRoom))))
	case b.Cause == incident.UnknownCause:
		return "The cause is not known"
	case d.cause == 0 || b.Summary == "":
		return fmt.Sprintf("Cause: %s (%s)", inChat(human.Unit(b.Culprit)), inChat(strings.ReplaceAll(b.Cause, "_", " ")))
	}
	return defuse(redact.Clean(b.Summary, d.cause))
}

// harm gives the failed requests and the other hosts that suffered.
func harm(briefs ...api.Brief) string {
	var failed int
	var hosts, clauses []string
	for _, b := range briefs {
		failed, hosts = failed+b.FailedRequests, append(hosts, b.Affected...)
	}
	if failed > 0 {
		clauses = append(clauses, human.Count(failed, "request")+" failed")
	}
	if slices.Sort(hosts); len(hosts) > 0 {
		clauses = append(clauses, "It hit "+human.List(wordAll(slices.Compact(hosts), inChat), 3))
	}
	return human.Paragraph(clauses...)
}

// howItEnded leaves it to the list of fixes to say what worked.
func howItEnded(fault repeats, open []api.Brief) string {
	newest := fault[0]
	switch {
	case slices.ContainsFunc(open, func(b api.Brief) bool { return faultOf(b) == faultOf(newest) }):
		return "It is back now"
	case newest.Status != incident.Resolved:
		return "It was closed without proof of recovery"
	case !slices.ContainsFunc(fault, func(b api.Brief) bool { return b.LastRun.Action != "" }):
		return "It ended with no fix of mine"
	}
	return ""
}
