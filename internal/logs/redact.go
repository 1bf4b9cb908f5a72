package logs

import "strings"

// redacted stands in for a secret.
const redacted = "[REDACTED]"

// Redact masks the secrets in a text, and leaves the names of settings, paths and addresses alone.
func Redact(text string) string {
	// Masking one secret can expose the shape of another, as in a webhook URL that also has a password.
	const maxPasses = 8
	for range maxPasses {
		masked := redactOnce(text)
		if masked == text {
			break
		}
		text = masked
	}
	return text
}

// span is a stretch of text. The zero value means that nothing was found.
type span struct{ from, to int }

func (s span) found() bool { return s.to > s.from }

func (s span) of(text string) string { return text[s.from:s.to] }

func redactOnce(text string) string {
	var out []byte
	copied := 0
	for at := skipTo(text, 0, nameByte); at < len(text); at = skipTo(text, at, nameByte) {
		word := span{at, skip(text, at, nameByte)}
		at = word.to
		secret := secretAt(text, word)
		if secret.found() && secret.from >= copied && secret.of(text) != redacted {
			out = append(append(out, text[copied:secret.from]...), redacted...)
			copied, at = secret.to, max(at, secret.to)
		}
	}
	if out == nil {
		return text
	}
	return string(append(out, text[copied:]...))
}

// secretAt finds the secret that a word is, or that it introduces.
func secretAt(text string, word span) span {
	if secret := tokenAt(text, word); secret.found() {
		return secret
	}
	if classOf[text[word.from]]&digit != 0 {
		return span{}
	}
	switch byteAt(text, word.to) {
	case ':':
		if strings.HasPrefix(text[word.to:], "://") {
			return urlSecret(text, word)
		}
		return assignedSecret(text, word)
	case '=', '"', '\'', '\\':
		return assignedSecret(text, word)
	case '>':
		return elementSecret(text, word)
	case '(':
		return dsnPassword(text, word)
	case ' ', '\t':
		if next := byteAt(text, skip(text, word.to, space)); next == '=' || next == ':' {
			return assignedSecret(text, word)
		}
	}
	if text[word.from] == '-' {
		return flagSecret(text, word)
	}
	return announcedSecret(text, word)
}

// lookAround bounds each search from a word, which keeps Redact linear on any input.
const lookAround = 2048

func ahead(text string, at int) string { return text[at:min(len(text), at+lookAround)] }

// lineBefore is the part of the line that precedes a position.
func lineBefore(text string, at int) string {
	before := text[max(0, at-lookAround):at]
	return before[strings.LastIndexByte(before, '\n')+1:]
}
