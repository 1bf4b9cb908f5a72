package logs

import (
	"bytes"
	"strings"
)

// wildcard stands for a part that varies between lines of one pattern.
const wildcard = "<*>"

const maxPatternBytes = 400

// appendPattern appends the text with its numbers, ids, addresses, times and query strings masked.
// An HTTP status is kept, since it is what tells one access line from another.
func appendPattern(out []byte, text string) []byte {
	status, hasStatus := accessStatus(text)
	for at := 0; at < len(text); {
		if len(out) >= maxPatternBytes {
			return append(bytes.ToValidUTF8(out[:maxPatternBytes], nil), ellipsis...)
		}
		start := skipTo(text, at, alnum)
		out = append(out, text[at:start]...)
		var kinds class
		for at = start; at < len(text) && classOf[text[at]]&alnum != 0; at++ {
			kinds |= classOf[text[at]]
		}
		word := text[start:at]
		switch before := byteAt(text, start-1); {
		case before == '?' && byteAt(text, skip(text, at, nameByte)) == '=':
			at = skipTo(text, at, space|quote)
			out = append(out, wildcard...)
		case hasStatus && start == status.from:
			out = append(out, word...)
		case kinds&digit != 0:
			out = appendWildcard(append(out, stem(word)...))
		case len(word) >= 3 && isVariableWord(word, before, byteAt(text, at)):
			out = appendWildcard(out)
		default:
			out = append(out, word...)
		}
	}
	return out
}

// stem is the "worker" of worker12. An id has none.
func stem(word string) string {
	letters := skip(word, 0, letter)
	if !only(word[letters:], digit) || only(word[:letters], hexLetter) {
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
