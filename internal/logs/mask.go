package logs

import (
	"bytes"
	"strings"
)

// wildcard stands for a part that varies between lines of one pattern.
const wildcard = "<*>"

const maxPatternBytes = 400

// appendPattern appends the text with its numbers, ids, addresses, times and query strings masked, and its blanks folded.
// An HTTP status is kept, since it is what tells one access line from another.
func appendPattern(out []byte, text string) []byte {
	status, hasStatus := accessStatus(text)
	copied := 0
	for at := 0; at < len(text) && len(out)+at-copied <= maxPatternBytes; {
		start, end, kinds := nextWord(text, skipPlain(text, at))
		at = end
		word, before := text[start:end], byteAt(text, start-1)
		switch {
		case kinds&space != 0:
			out = append(append(out, text[copied:start]...), ' ')
		case before == '?' && byteAt(text, skip(text, end, nameByte)) == '=':
			at = skipTo(text, end, space|quote)
			out = append(append(out, text[copied:start]...), wildcard...)
		case kinds&digit != 0 && (!hasStatus || start != status.from):
			out = appendWildcard(append(out, text[copied:start+len(stem(word))]...))
		case kinds&digit == 0 && len(word) >= 3 && isVariableWord(word, before, byteAt(text, end)):
			out = appendWildcard(append(out, text[copied:start]...))
		default:
			continue
		}
		copied = at
	}
	if out = append(out, text[copied:min(len(text), copied+maxPatternBytes+1)]...); len(out) > maxPatternBytes {
		return append(bytes.ToValidUTF8(out[:maxPatternBytes], nil), ellipsis...)
	}
	return out
}

// A bit for each byte of the signs of something to mask. skipPlain looks for all of them at once (shift-and matching).
const (
	fourHexLetters = 0b1111
	slash, capital = 1 << 4, 1 << 5 // as in 05/Jan/2026
	twoSpaces      = 0b11 << 6
	signAlone      = 1 << 8

	signStarts = 1 | slash | 1<<6 | signAlone
	signEnds   = 1<<3 | capital | 1<<7 | signAlone
)

var signsOf = func() (table [256]uint16) {
	for sign, members := range map[uint16]string{
		fourHexLetters: "abcdefABCDEF", slash: "/", capital: "JFMASOND", twoSpaces: " ", signAlone: "0123456789?@\t\r\n",
	} {
		for _, member := range []byte(members) {
			table[member] |= sign
		}
	}
	return table
}()

// skipPlain passes over the words that need no masking, which are most.
func skipPlain(text string, from int) int {
	var matched uint16
	for at := from; at < len(text); at++ {
		if matched = (matched<<1 | signStarts) & signsOf[text[at]]; matched&signEnds == 0 {
			continue
		}
		if at > from && text[at-1] == ' ' {
			return at - 1
		}
		for at > from && classOf[text[at-1]]&alnum != 0 {
			at--
		}
		return at
	}
	return len(text)
}

// nextWord finds the next run of letters and digits, or of blanks other than one space, and the classes in it.
func nextWord(text string, at int) (start, end int, kinds class) {
	for ; at < len(text); at++ {
		kinds = classOf[text[at]]
		if kinds&alnum != 0 {
			break
		}
		if kinds&space != 0 && (text[at] != ' ' || isAt(text, at+1, space)) {
			return at, skip(text, at, space), space
		}
	}
	for end, kinds = at, 0; end < len(text) && classOf[text[end]]&alnum != 0; end++ {
		kinds |= classOf[text[end]]
	}
	return at, end, kinds
}

// stem is the "worker" of worker12. An id has none.
func stem(word string) string {
	letters := skip(word, 0, letter)
	if letters == 0 || !only(word[letters:], digit) || only(word[:letters], hexLetter) {
		return ""
	}
	return word[:letters]
}

// isVariableWord recognises the parts of ids, dates and mail addresses that happen to have no digit.
func isVariableWord(word string, before, after byte) bool {
	switch {
	case after == '@':
		return true
	case before == '/' && after == '/':
		return len(word) == 3 && strings.Index(monthNames, word)%3 == 0
	}
	inGroups := before == '-' && after == '-' || before == ':' && after == ':'
	return (len(word) >= 8 || len(word) == 4 && inGroups) && only(word, digit|hexLetter)
}

// appendWildcard makes one wildcard of the parts of an address, a time or a UUID.
func appendWildcard(out []byte) []byte {
	end := len(out)
	for end > 0 && len(out)-end < 2 && isJoiner(out[end-1]) {
		end--
	}
	if end >= len(wildcard) && string(out[end-len(wildcard):end]) == wildcard {
		return out[:end]
	}
	return append(out, wildcard...)
}

func isJoiner(char byte) bool {
	return char == '.' || char == ':' || char == '-' || char == '/' || char == ',' || char == '+' || char == '_'
}
