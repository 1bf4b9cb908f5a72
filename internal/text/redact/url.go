package redact

import (
	"net/url"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

// A URL from the settings may have a token anywhere, under any name or none. So URL keeps only what is plainly harmless.
var (
	// A word is short and in lower or camel case, and may end in a small number. A small number alone counts too.
	plainWord = lazyregexp.New(`^(?:[A-Z]?[a-z]{1,19}(?:[A-Z][a-z]{2,19}){0,3}\d{0,2}|\d{0,4})$`)
	// A switch has a value such as 1, true or json.
	switchValue = lazyregexp.New(`^(?:[a-z]{0,5}|\d)$`)
)

// shortestPathToken keeps short names such as k8s or README readable.
const shortestPathToken = 8

// URL masks a URL's credentials, the values of its query and the parts of its path that are not words.
// It also returns the tokens that it masked, since a server may log them.
func URL(raw string) (string, Secrets) {
	var tokens []string
	maskUnless := func(harmless bool, part string) string {
		if harmless {
			return part
		}
		if isDistinctive(part) {
			tokens = append(tokens, part, unescaped(part))
		}
		return Mask
	}
	raw, _, _ = strings.Cut(raw, "#")
	raw, query, hasQuery := strings.Cut(raw, "?")
	parts := strings.Split(raw, "/")
	const afterHost = 3 // the scheme, the gap between two slashes, and the host
	for n := afterHost; n < len(parts); n++ {
		parts[n] = maskUnless(isWords(parts[n]), parts[n])
	}
	shown := strings.Join(parts, "/")
	if hasQuery {
		parameters := strings.Split(query, "&")
		for n, parameter := range parameters {
			name, value, hasValue := strings.Cut(parameter, "=")
			parameters[n] = maskUnless(isWords(name), name)
			if hasValue {
				parameters[n] += "=" + maskUnless(switchValue.MatchString(value), value)
			}
		}
		shown += "?" + strings.Join(parameters, "&")
	}
	return Clean(shown, 2*len(shown)+len(Mask)), Secrets{}.With(Secrets{tokens})
}

func isWords(part string) bool {
	if plain, err := url.PathUnescape(part); err == nil {
		part = plain
	}
	if len(part) < shortestPathToken {
		return true
	}
	for word := range strings.FieldsFuncSeq(part, func(r rune) bool { return strings.ContainsRune("-_. ", r) }) {
		if !plainWord.MatchString(word) {
			return false
		}
	}
	return true
}
