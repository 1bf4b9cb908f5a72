// Package prose has the phrases and sentences that a page, the briefing and a post-mortem share. They are built from
// the typed fields of a record. They may hold text from a log, so the caller cleans and escapes them.
package prose

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"hermes-sre/internal/text/human"
)

// Minute gives "08:02 UTC", with the date when that is not today's.
func Minute(t, now time.Time) string {
	if human.SameDay(t, now) {
		return t.UTC().Format("15:04 UTC")
	}
	return t.UTC().Format("Jan 2 15:04 UTC")
}

// Roughly drops the seconds from a duration of ten minutes or more.
func Roughly(d time.Duration) string {
	if d >= 10*time.Minute {
		d = d.Round(time.Minute)
	}
	return human.Duration(max(d, time.Second))
}

// Times gives "once", "twice" or "3 times".
func Times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprintf("%d times", n)
}

// Ordinal gives "second" or "12th".
func Ordinal(n int) string {
	if words := []string{"first", "second", "third", "fourth", "fifth"}; n >= 1 && n <= len(words) {
		return words[n-1]
	}
	return humanize.Ordinal(n)
}
