// Package human formats sizes, durations, times and counts for people, and reads durations as they write them.
package human

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Bytes gives "87 MiB".
func Bytes[T int | int64 | uint64](n T) string { return humanize.IBytes(uint64(max(n, 0))) }

// Count gives "1 file" or "1,200 files".
func Count[T int | uint64](n T, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

// Duration keeps the one or two units that matter: "42 s", "3 min 5 s", "2 h 10 min", "12 days".
func Duration(d time.Duration) string {
	two := func(large, small time.Duration, largeName, smallName string) string {
		d = d.Round(small)
		if d%large == 0 {
			return fmt.Sprintf("%d %s", d/large, largeName)
		}
		return fmt.Sprintf("%d %s %d %s", d/large, largeName, d%large/small, smallName)
	}
	// Rounding comes first, so that 59.7 s is a minute and not "60 s".
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	switch {
	case d <= 0:
		return "0 s"
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Milliseconds(), 1))
	case d < time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < time.Hour:
		return two(time.Minute, time.Second, "min", "s")
	case d < 48*time.Hour:
		return two(time.Hour, time.Minute, "h", "min")
	default:
		return Count(int(d.Hours()/24), "day")
	}
}

// Clock gives the time of day, with the date when that is not today's.
func Clock(t, now time.Time) string {
	if SameDay(t, now) {
		return t.UTC().Format("15:04:05 UTC")
	}
	return Stamp(t)
}

// SameDay goes by UTC, as every time that is shown does.
func SameDay(a, b time.Time) bool {
	return a.UTC().Format(time.DateOnly) == b.UTC().Format(time.DateOnly)
}

// Stamp gives the date and the time.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Unit drops the suffix ".service" from a unit's name.
func Unit(name string) string { return strings.TrimSuffix(name, ".service") }

// List joins up to limit items, and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// LargestFirst puts the keys of a tally in the order in which a person wants to see them. Equal ones go by their key.
func LargestFirst[K, V cmp.Ordered](tally map[K]V) []K {
	return slices.SortedFunc(maps.Keys(tally), func(a, b K) int { return cmp.Or(cmp.Compare(tally[b], tally[a]), cmp.Compare(a, b)) })
}
