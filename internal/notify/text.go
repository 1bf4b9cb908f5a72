package notify

import (
	"strings"
	"unicode/utf16"

	"hermes-sre/internal/text/lazyregexp"
)

// fit escapes a text, and cuts it so that the result has at most limit UTF-16 units, the strictest way
// in which a service counts characters. It cuts before it escapes, so no escape is left in half.
func fit(text string, limit int, escape func(string) string) string {
	chars := []rune(text)
	chars = chars[:min(len(chars), limit+1)]
	if whole := escape(string(chars)); units(whole) <= limit {
		return whole
	}
	fits, tooMany := 0, len(chars)
	for tooMany-fits > 1 {
		if middle := (fits + tooMany) / 2; units(escape(string(chars[:middle]))) < limit {
			fits = middle
		} else {
			tooMany = middle
		}
	}
	return escape(string(chars[:fits])) + "…"
}

func units(text string) (n int) {
	for _, char := range text {
		n += utf16.RuneLen(char)
	}
	return n
}

func verbatim(text string) string { return text }

var (
	// mention leaves the @ of a unit such as getty@tty1 alone.
	mention = lazyregexp.New(`\B@|@(everyone|here|all|channel|room)\b`)
	tag     = strings.NewReplacer("<", "‹", "](", "] (", "[[", "[ [")
)

// defuse replaces the characters that would start a mention, a tag or a link with lookalikes, for a service that cannot escape them.
func defuse(text string) string { return tag.Replace(withoutMentions(text)) }

func withoutMentions(text string) string { return mention.ReplaceAllString(text, "＠${1}") }
