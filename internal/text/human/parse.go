package human

import (
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/text/lazyregexp"
)

var (
	durationPart = lazyregexp.New(`^(\d+(?:\.\d+)?|\.\d+) ?([a-zA-Z]+) ?`)

	// A capital M is left out, since it could be months.
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

const day = 24 * time.Hour

// ParseDuration reads a length of time as people write it: "30s", "1h30m", "2 minutes", "7d".
func ParseDuration(text string) (length time.Duration, ok bool) {
	const longest = 36_500 * day
	for rest := text; rest != ""; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || part[2] == "M" {
			return 0, false
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern has checked it
		unit, known := durationUnits[strings.ToLower(part[2])]
		if !known || float64(length)+count*float64(unit) > float64(longest) {
			return 0, false
		}
		length, rest = length+time.Duration(count*float64(unit)), rest[len(part[0]):]
	}
	return length, text != ""
}
