package logs

import "strings"

// Every line of a large log passes through several scanners, so they use a table and not regular expressions.

type class uint8

const (
	digit class = 1 << iota
	lower
	upper
	hexLetter
	underscore
	dash
	space
	quote

	letter   = lower | upper
	alnum    = letter | digit
	nameByte = alnum | underscore | dash
)

var classOf = func() (table [256]class) {
	for kind, members := range map[class]string{
		digit: "0123456789", lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		hexLetter: "abcdefABCDEF", underscore: "_", dash: "-", space: " \t\r\n", quote: "\"'`",
	} {
		for _, member := range []byte(members) {
			table[member] |= kind
		}
	}
	return table
}()

// byteAt is zero outside the text.
func byteAt(text string, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

func isAt(text string, at int, kind class) bool { return classOf[byteAt(text, at)]&kind != 0 }

// skip returns the end of the run of a class that starts at a position.
func skip(text string, at int, kind class) int {
	for at < len(text) && classOf[text[at]]&kind != 0 {
		at++
	}
	return at
}

// skipTo returns the next position of a class, or the end of the text.
func skipTo(text string, at int, kind class) int {
	for at < len(text) && classOf[text[at]]&kind == 0 {
		at++
	}
	return at
}

func only(text string, kind class) bool { return text != "" && skip(text, 0, kind) == len(text) }

func has(text string, kind class) bool { return skipTo(text, 0, kind) < len(text) }

// lineEnd returns the position of the next newline, or the end of the text.
func lineEnd(text string, at int) int {
	if length := strings.IndexByte(text[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(text)
}

// foldBuffer lets a short word be put in lower case without allocating.
type foldBuffer [16]byte

// fold returns nothing for a word that is longer than any keyword.
func (b *foldBuffer) fold(word string) []byte {
	if len(word) > len(b) {
		return nil
	}
	for i := range len(word) {
		b[i] = word[i]
		if classOf[b[i]]&upper != 0 {
			b[i] += 'a' - 'A'
		}
	}
	return b[:len(word)]
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		// One byte settles most cases, with no call.
		if last := len(prefix) - 1; last < 0 || byteAt(text, last) == prefix[last] && strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func hasAnySuffix(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}
