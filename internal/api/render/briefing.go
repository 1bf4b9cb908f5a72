package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

const (
	// longestBriefing fits Discord's 2,000 characters, with the lines that Hermes puts around a job's message.
	longestBriefing = 1750
	// With more quiet hosts than this, one line tells of them all.
	mostQuietHosts = 3
)

// detail is how much a briefing tells of each host.
type detail struct {
	// items and fixes bound the lines of a section. With no items, a host gets only its first line.
	items, fixes int
	// cause is the room for a cause in words, in characters. With none, its kind is named.
	cause  int
	trends bool
}

// details are tried in order. The fixes that ran are the last to give way.
var details = []detail{
	{items: 8, fixes: 20, cause: 260, trends: true},
	{items: 5, fixes: 20, cause: 140},
	{items: 4, fixes: 20},
	{items: 2, fixes: 20},
	{items: 2, fixes: 10},
	{items: 2, fixes: 5},
	{items: 1, fixes: 2},
	{},
}

// Briefing words the last day of one host or several as one chat message. Those that need a person come first,
// and it ends with what to do today.
func Briefing(briefings ...api.Briefing) string {
	briefings = slices.Clone(briefings)
	slices.SortStableFunc(briefings, func(a, b api.Briefing) int { return cmp.Compare(urgency(a), urgency(b)) })
	tasks := tasksOf(briefings)
	briefings, affected := setVictimsAside(briefings)
	briefings, quiet := setQuietAside(briefings)
	var hosts []string
	var ending string
	fits := func() bool { return utf8.RuneCountInString(strings.Join(hosts, "")+ending) <= longestBriefing }
	for _, d := range details {
		hosts, ending = nil, affected+quiet+today(tasks, d)
		for n := 0; n < len(briefings) && fits(); n++ {
			text := briefingOf(briefings[n], d)
			if n > 0 && d.items > 0 {
				text = "\n" + text
			}
			hosts = append(hosts, text)
		}
		if fits() {
			return strings.TrimPrefix(strings.Join(hosts, "")+ending, "\n")
		}
	}
	for rest := ending; !fits() && len(hosts) > 0; {
		hosts = hosts[:len(hosts)-1]
		ending = fmt.Sprintf("And %s.\n%s", human.Count(len(briefings)-len(hosts), "more host"), rest)
	}
	return strings.Join(hosts, "") + ending
}

func urgency(b api.Briefing) string {
	switch {
	case b.Unreachable != "":
		return string(incident.P0)
	case len(b.Open) > 0:
		return string(b.Open[0].Severity)
	case !isQuiet(b):
		return "P4"
	default:
		return "P5"
	}
}

func isQuiet(b api.Briefing) bool {
	return b.Status == api.Healthy && len(b.Open)+len(b.Ended)+len(b.Victims)+len(gaps(b)) == 0
}

// setVictimsAside replaces the hosts that only suffered from the faults of others with one line, if there are many.
func setVictimsAside(briefings []api.Briefing) (others []api.Briefing, line string) {
	var names []string
	for _, b := range briefings {
		if len(b.Victims) > 0 && len(b.Open)+len(b.Ended)+len(gaps(b)) == 0 {
			names = append(names, inChat(b.Host))
		} else {
			others = append(others, b)
		}
	}
	if len(names) <= mostQuietHosts {
		return briefings, ""
	}
	count := human.Count(len(names), "host")
	return others, fmt.Sprintf("\n%s only suffered from these faults: %s.\n", count, human.List(names, mostQuietHosts))
}

// setQuietAside replaces the hosts that have nothing to tell with one line, if there are many.
func setQuietAside(briefings []api.Briefing) (others []api.Briefing, line string) {
	others = slices.DeleteFunc(slices.Clone(briefings), isQuiet)
	switch quiet := len(briefings) - len(others); {
	case quiet <= mostQuietHosts:
		return briefings, ""
	case len(others) == 0:
		return nil, fmt.Sprintf("All %s are healthy, and had no incident in the last 24 h.\n", human.Count(quiet, "host"))
	default:
		return others, fmt.Sprintf("\n%s are healthy, and had no incident.\n", human.Count(quiet, "other host"))
	}
}

func briefingOf(b api.Briefing, d detail) string {
	host := inChat(b.Host)
	if b.Unreachable != "" {
		why := defuse(redact.Clean(b.Unreachable, 100+d.cause))
		return fmt.Sprintf("%s could not be reached, so nothing is known about it: %s\n", host, why)
	}
	text := fmt.Sprintf("%s %s. %s.\n", host, stateOf(b), dayOf(b))
	if d.items == 0 {
		return text
	}
	text += section("Needs a person", openLines(b, d), d.items)
	text += section("Ended", endedLines(b, d), d.items)
	text += section("Fixes that ran", fixLines(b, d.fixes), d.fixes+1)
	if d.trends {
		text += section("Trends", trendLines(b.Trends), d.items)
	}
	return text + section("Gaps", gaps(b), d.items)
}

func section(heading string, items []string, limit int) string {
	if len(items) == 0 {
		return ""
	}
	text := "\n" + heading + "\n- " + strings.Join(items[:min(len(items), limit)], "\n- ") + "\n"
	if len(items) > limit {
		text += fmt.Sprintf("- and %d more\n", len(items)-limit)
	}
	return text
}

func stateOf(b api.Briefing) string {
	switch {
	case len(b.Open) == 1:
		return "has 1 open incident, a " + string(b.Open[0].Severity)
	case len(b.Open) > 1:
		return fmt.Sprintf("has %s, the worst %s", human.Count(len(b.Open), "open incident"), b.Open[0].Severity)
	case b.Status == api.Healthy:
		return "is healthy now"
	case b.Status == api.Unhealthy:
		return "suffers from a fault on another host"
	case b.Status == api.Unsettled:
		return "has a service that is starting or stopping"
	default:
		return "could not be checked in full"
	}
}

func dayOf(b api.Briefing) string {
	period := "Last 24 h"
	switch {
	case b.NeverWatched && len(b.Open)+len(b.Ended)+len(b.Victims) == 0:
		return "It has not been watched yet"
	case b.WatchedSince.After(b.From):
		period = "Since watching began at " + prose.Minute(b.WatchedSince, b.At)
	}
	var facts []string
	switch {
	case len(b.Ended) > 0:
		facts = append(facts, human.Count(len(b.Ended), "incident")+" ended")
	case len(b.Open)+len(b.Victims) == 0:
		facts = append(facts, "no incident recorded")
	case len(b.Victims) == 0:
		facts = append(facts, "no other incident")
	}
	if len(b.Victims) > 0 {
		facts = append(facts, human.Count(len(b.Victims), "incident")+" caused by another host")
	}
	if ran := len(runsOf(b)); ran > 0 {
		facts = append(facts, human.Count(ran, "fix")+" ran")
	}
	var unwatched time.Duration
	for _, gap := range b.Unwatched {
		unwatched += gap.Until.Sub(gap.From)
	}
	if unwatched > 0 {
		facts = append(facts, "nobody was watching for "+human.Duration(unwatched.Round(time.Minute)))
	}
	return period + ": " + human.Series(facts)
}

func wordAll[T any](items []T, word func(T) string) (lines []string) {
	for _, item := range items {
		lines = append(lines, word(item))
	}
	return lines
}

// trendLines passes over the disks that are neither fullest, nor nearly full, nor moving.
func trendLines(trends []api.Trend) (lines []string) {
	const nearlyFull, moved = 70, 2
	disks := 0
	for _, t := range trends {
		change, course := math.Round(t.Now)-math.Round(t.First), ""
		if math.Abs(change) >= moved {
			course = fmt.Sprintf(", from %.0f%%", t.First)
		}
		switch t.Name {
		case "cpu":
			lines = append(lines, fmt.Sprintf("CPU %.0f%% on average, peak %.0f%%", t.Average, t.Peak))
		case "memory":
			lines = append(lines, fmt.Sprintf("Memory %.0f%%%s, peak %.0f%%", t.Now, course, t.Peak))
		default:
			disks++
			if disks == 1 || t.Now >= nearlyFull || course != "" {
				lines = append(lines, fmt.Sprintf("Disk %s %.0f%%%s", inChat(t.Name), t.Now, course))
			}
		}
	}
	return lines
}

func gaps(b api.Briefing) []string {
	const clock = "Mon 15:04"
	lines := wordAll(b.Silences, func(s incident.Silence) string {
		return fmt.Sprintf("Silenced until %s UTC: %s.", s.Until.UTC().Format(clock), inChat(s.Scope()))
	})
	if len(b.Blind) > 0 {
		sources := wordAll(b.Blind, func(blind incident.Blind) string { return inChat(blind.Source) })
		lines = append(lines, "Could not read: "+human.List(sources, 3)+".")
	}
	return append(lines, wordAll(b.Unwatched, func(gap api.Period) string {
		return fmt.Sprintf("Nobody was watching from %s to %s UTC.", gap.From.UTC().Format(clock), gap.Until.UTC().Format(clock))
	})...)
}
