package logs

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Clean makes untrusted text into one line that is safe to show: valid UTF-8 with no terminal escapes, control
// or invisible characters, and no secrets. It has at most limit runes, the last being "…" if it was cut.
func Clean(text string, limit int) string {
	if isTidy(text) && strings.IndexByte(text, '\n') < 0 {
		return cut(Redact(text), limit)
	}
	return cut(oneLine(Redact(printable(text))), limit)
}

// oneLine folds the blanks of a printable text.
func oneLine(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for at := skip(text, 0, space); at < len(text); {
		end := skipTo(text, at, space)
		out.WriteString(text[at:end])
		if at = skip(text, end, space); at < len(text) {
			out.WriteByte(' ')
		}
	}
	return out.String()
}

// CleanLines is Clean that keeps newlines and indentation.
func CleanLines(text string, limit int) string {
	if isTidy(text) {
		return cut(Redact(text), limit)
	}
	var out strings.Builder
	for line := range strings.Lines(Redact(printable(text))) {
		if words := oneLine(line); words != "" {
			out.WriteString(line[:skip(line, 0, space)])
			out.WriteString(words)
		}
		out.WriteByte('\n')
	}
	return cut(strings.Trim(out.String(), "\n"), limit)
}

// isTidy recognises the usual text, which has nothing to remove or fold.
func isTidy(text string) bool {
	previous := byte(' ')
	for at := range len(text) {
		current := text[at]
		if current < ' ' && current != '\n' || current > '~' || current <= ' ' && previous == ' ' {
			return false
		}
		previous = current
	}
	return previous > ' '
}

// printable runs before Redact, so that a colour code or an invisible character cannot hide a secret's name.
func printable(text string) string {
	plain := 0
	for plain < len(text) && (text[plain] >= ' ' && text[plain] <= '~' || text[plain] == '\n') {
		plain++
	}
	if plain == len(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	out.WriteString(text[:plain])
	for at := plain; at < len(text); {
		char, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case char >= ' ' && char <= '~', char == '\n', char == '\t':
			out.WriteByte(byte(char))
		case char == escape:
			size = escapeLength(text[at:])
		case unicode.IsSpace(char):
			out.WriteByte(' ')
		case !isInvisible(char):
			out.WriteRune(char)
		}
		at += size
	}
	return out.String()
}

func isInvisible(char rune) bool {
	return unicode.In(char, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

const escape = 0x1b

// escapeLength measures the ECMA-48 sequence that the text starts with.
func escapeLength(text string) int {
	end, lastMiddleByte := 1, byte('/')
	switch byteAt(text, 1) {
	case '[':
		end, lastMiddleByte = 2, '?'
	case ']', 'P', 'X', '^', '_':
		// A string, such as a window title, runs up to a bell or the next escape.
		if length := strings.IndexAny(text[2:], "\a\x1b\n"); length >= 0 {
			return 2 + length
		}
	}
	for end < len(text) && text[end] >= ' ' && text[end] <= lastMiddleByte {
		end++
	}
	if final := byteAt(text, end); final > lastMiddleByte && final <= '~' {
		end++
	}
	return end
}

// cut keeps at most limit runes.
func cut(text string, limit int) string {
	if limit <= 0 {
		return ""
	}
	if len(text) <= limit {
		return text
	}
	count, last := 0, 0
	for at := range text {
		if count == limit {
			return strings.TrimRight(text[:last], " \t\n") + ellipsis
		}
		count, last = count+1, at
	}
	return text
}
