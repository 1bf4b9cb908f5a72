// Package prose has the phrases and sentences that a page, the briefing and a post-mortem share. They are built from
// the typed fields of a record. They may hold text from a log, so the caller cleans and escapes them.
package prose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"hermes-sre/internal/text/human"
)

// ordinaryWords may begin a clause of ours. Any other first word may be a unit, a path or a command, whose case must stay.
var ordinaryWords = strings.Fields(`a all an another before clients connections every files in it its many no nobody none nothing
	old one only processes requests shortly somebody temporary that the there this those`)

// Sentence makes a whole sentence of a clause. An empty clause stays empty.
func Sentence(clause string) string {
	clause = strings.TrimSpace(clause)
	if first, _, _ := strings.Cut(clause, " "); slices.Contains(ordinaryWords, first) {
		clause = Capital(clause)
	}
	if end := strings.TrimSuffix(clause, "”"); clause == "" || strings.HasSuffix(end, ".") || strings.HasSuffix(end, "?") {
		return clause
	}
	return clause + "."
}

// Capital is for a text that is known to begin with an ordinary word.
func Capital(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// Paragraph makes a sentence of each clause that is not empty, and joins them.
func Paragraph(clauses ...string) string {
	var sentences []string
	for _, clause := range clauses {
		if sentence := Sentence(clause); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, " ")
}

// Minute gives "08:02 UTC", with the date when that is not today's.
func Minute(t, now time.Time) string {
	if sameDay(t, now) {
		return t.UTC().Format("15:04 UTC")
	}
	return t.UTC().Format("Jan 2 15:04 UTC")
}

func sameDay(a, b time.Time) bool {
	return a.UTC().Format(time.DateOnly) == b.UTC().Format(time.DateOnly)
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
