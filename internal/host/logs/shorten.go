package logs

import (
	"slices"
	"strings"
	"unicode/utf8"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// givesReason matches the words of a long line that say what went wrong.
var givesReason = lazyregexp.New(`[a-z](Error|Exception)\b|\bE(CONN|ADDR|ACCES|NO|PERM|PIPE|MFILE|TIMEDOUT)[A-Z]*\b|` +
	`(?i:\b(errno|refused|denied|unreachable|timeout|timed|exceeded|exhausted|undefined|unknown|invalid|missing|corrupt(ed)?)\b)`)

// Shorten fits a line into limit characters. It keeps the beginning, the end and the words that give the reason,
// because loggers put their own names first and the reason wherever they like.
func Shorten(line string, limit int) string {
	line = redact.Clean(line, maxLineRunes)
	if utf8.RuneCountInString(line) <= limit {
		return line
	}
	words := strings.Fields(line)
	kept := make([]bool, len(words))
	const gaps = 3 * len(" . ")
	room := limit - gaps
	keep := func(from, step, allowance int) {
		for n := from; n >= 0 && n < len(words); n += step {
			if kept[n] {
				continue
			}
			length := utf8.RuneCountInString(words[n]) + 1
			if length > min(allowance, room) {
				return
			}
			kept[n], allowance, room = true, allowance-length, room-length
		}
	}
	if first := slices.IndexFunc(words, givesReason.MatchString); first >= 0 {
		keep(first, 1, limit/3)
		keep(first-1, -1, limit/16)
		keep(lastBefore(words, len(words), givesReason.MatchString), 1, limit/4)
	}
	keep(0, 1, limit/8)
	keep(len(words)-1, -1, limit/3)
	keep(0, 1, limit)
	if room > limit/2 {
		return redact.Cut(line, limit) // The words themselves are too long.
	}
	var parts []string
	for n, word := range words {
		switch {
		case kept[n]:
			parts = append(parts, word)
		case n == 0 || kept[n-1]:
			parts = append(parts, redact.Ellipsis)
		}
	}
	return redact.Cut(strings.Join(parts, " "), limit)
}

// Brief fits an entry into limit characters. Of a stack trace it keeps the first line, the application's frame and the exception.
func Brief(entry Entry, limit int) string {
	if utf8.RuneCountInString(entry.Text) <= limit {
		return entry.Text
	}
	first, _, _ := strings.Cut(entry.Text, "\n")
	verdict := Deciding(entry)
	var before, after string
	if verdict.Line != strings.TrimSpace(first) {
		before = Shorten(first, limit/4) + "\n  " + redact.Ellipsis + "\n"
	}
	if verdict.Location != "" {
		after = "\n  at " + redact.Cut(verdict.Location, limit/4)
	}
	return before + Shorten(verdict.Line, limit-utf8.RuneCountInString(before+after)) + after
}
