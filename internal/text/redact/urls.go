package redact

import (
	"slices"
	"strings"

	"hermes-sre/internal/text/ascii"
	"hermes-sre/internal/text/lazyregexp"
)

// This file finds the secrets in URLs and other connection strings.

// urlSecret finds the secret in an address that starts with a word.
func urlSecret(text string, word span) span {
	if ascii.ByteAt(text, word.To) != ':' {
		return span{}
	}
	start := word.To + len(":")
	rest := ahead(text, start)
	rest = rest[:ascii.SkipTo(rest, 0, ascii.Space|ascii.Quote)]
	var secret span
	switch {
	case strings.HasPrefix(rest, "//"):
		start, rest = start+len("//"), rest[len("//"):]
		secret = userInfo(rest, word.Of(text))
		if !isUnmasked(rest, secret) {
			secret = webhookPath(rest)
		}
	case strings.HasSuffix(text[:word.From], "jdbc:oracle:"):
		secret = oraclePassword(rest, span{To: max(strings.IndexByte(rest, '@'), 0)})
	default:
		secret = passwordBeforeHost(rest)
	}
	return span{From: start + secret.From, To: start + secret.To}
}

// userInfo finds the credentials in what follows a URL's scheme.
func userInfo(rest, scheme string) span {
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	switch {
	case at < 0 && colon >= 0 && authority[0] != '[' && !ascii.Only(authority[colon+1:], ascii.Digit):
		// What is not a port is a password with an unescaped slash in it.
		return span{From: colon + 1, To: strings.LastIndexByte(rest, '@')}
	case colon >= 0 && colon < at:
		return span{From: colon + 1, To: at}
	case at > 0 && !namesAccount(strings.ToLower(scheme)):
		return span{From: 0, To: at} // a token in place of a user name
	}
	return span{}
}

func namesAccount(scheme string) bool {
	return slices.ContainsFunc(accountSchemes, func(start string) bool { return strings.HasPrefix(scheme, start) })
}

func webhookPath(url string) span {
	for _, marker := range webhookMarkers {
		if at := strings.Index(url, marker); at >= 0 {
			return span{From: at + len(marker), To: len(strings.TrimRight(url, `\),.:;>`))}
		}
	}
	return span{}
}

// urlPath returns all that follows the host of a URL.
func urlPath(text string, url span) span {
	_, rest, _ := strings.Cut(url.Of(text), "://")
	_, path, _ := strings.Cut(rest, "/")
	return span{From: url.To - len(path), To: url.To}
}

// oraclePassword finds the password in user/password@database.
func oraclePassword(text string, login span) span {
	user, rest, _ := strings.Cut(login.Of(text), "/")
	if !ascii.Only(strings.TrimPrefix(user, "userid="), ascii.NameByte) {
		return span{}
	}
	password, _, _ := strings.Cut(rest, "@")
	return span{From: login.To - len(rest), To: login.To - len(rest) + len(password)}
}

// hostAndPort matches the start of an address, and not a mail domain or the digest of an image.
var hostAndPort = lazyregexp.New(`^[\w.-]+(?::\d{2,5}\b|/)`)

// passwordBeforeHost finds the password in what follows "user:" where there is no scheme, as in user:password@tcp(host).
func passwordBeforeHost(rest string) span {
	at := strings.LastIndexByte(rest, '@')
	if at < 0 {
		return span{}
	}
	password, host := rest[:at], rest[at+1:]
	if ascii.HasAnyPrefix(host, "tcp(", "unix(") || isOpaque(password) && hostAndPort.MatchString(host) {
		return span{To: at}
	}
	return span{}
}
