package redact

import (
	"strings"

	"hermes-sre/internal/text/ascii"
	"hermes-sre/internal/text/lazyregexp"
)

// This file finds the secrets that follow their name and a sign, such as = or a colon.

// namedSecret finds the value of a word that is the name of a secret.
func namedSecret(text string, name span) span {
	kind := secrecyOf(name.Of(text))
	if kind == public || ascii.IsAt(text, name.From, ascii.Digit) {
		return span{}
	}
	if secret := assignedSecret(text, name, kind); secret.Found() || kind < secretValue {
		return secret
	}
	switch {
	case text[name.From] == '-':
		return flagSecret(text, name)
	case ascii.ByteAt(text, name.From-1) == '<' && ascii.ByteAt(text, name.To) == '>': // <password>value</password>
		return span{From: name.To + 1, To: name.To + 1 + strings.Index(ahead(text, name.To+1), "</"+name.Of(text))}
	case ascii.QuoteAt(text, name.To) != "":
		return pairedSecret(text, name)
	}
	return spacedSecret(text, name)
}

// afterSubscript matches what closes a name in brackets: $db['password'], and [password:protected] in PHP's dumps.
var afterSubscript = lazyregexp.New(`^(?::[\w\\":]*(?:private|protected))?]`)

// dumpedString matches what var_dump writes between a name and its value.
var dumpedString = lazyregexp.New(`^\s*string\(\d+\) `)

// assignedSecret handles name=value, name: value and name => value, with either side in quotes.
func assignedSecret(text string, name span, kind secrecy) span {
	afterName := afterQuote(text, name.To)
	subscript := afterSubscript.FindString(ahead(text, afterName))
	afterName += len(subscript)
	sign := ascii.SkipBlanks(text, afterName)
	operator := ascii.ByteAt(text, sign)
	if operator != '=' && operator != ':' || ascii.ByteAt(text, sign+1) == operator || operator == ':' && (subscript != "" || endsPath(text, name)) {
		return span{}
	}
	start := sign + 1
	if next := ascii.ByteAt(text, start); next == '>' || next == '=' {
		start++
	}
	start += len(dumpedString.FindString(ahead(text, start)))
	if operator == ':' || sign > afterName || start > sign+1 { // "PASSWORD= USER=x" has an empty password
		start = ascii.SkipBlanks(text, start)
	}

	value, quoted := valueAt(text, start)
	switch content := value.Of(text); {
	case !value.Found() || isHarmless(content) || content == `\n`:
		return span{}
	case kind == secretURL:
		return urlPath(text, value)
	case kind == maybeSecret && !isOpaque(content) && !isParameter(text, name):
		return span{}
	case operator == ':' && isSettingName(content):
		return span{}
	case quoted:
		return value
	case isCode(content, sign > afterName):
		return span{}
	case operator == ':' && afterName == name.To && isProse(text, name, value, kind):
		return span{}
	case kind == secretHeader, operator == '=' && isListItem(text, name):
		return restOfString(text, name, start)
	case startsLine(text, name) && (operator == ':' || subscript != "" && text[start-2] == '>'):
		return restOfLine(text, name, start)
	}
	return value
}

// isListItem reports whether a name starts a quoted item of a list, which is one value even if it has spaces.
func isListItem(text string, name span) bool {
	return ascii.IsAt(text, name.From-1, ascii.Quote) && ascii.HasAnySuffix(text[:name.From-1], "[", ",", ", ")
}

// betweenPair matches what separates a quoted name from its quoted value, other than a sign: a comma, as in a call
// of define, the label of the value in JSON or XML, or the length in PHP's serialised form.
var betweenPair = lazyregexp.New(`^(?:,\s*"[vV]alue":\s*| value=|;s:\d+:|(,)\s*)`)

// pairedSecret finds the string that follows a name in quotes.
func pairedSecret(text string, name span) span {
	afterName := afterQuote(text, name.To)
	between := betweenPair.FindStringSubmatch(ahead(text, afterName))
	if between == nil {
		return span{}
	}
	value, quoted := valueAt(text, afterName+len(between[0]))
	if !quoted || isHarmless(value.Of(text)) {
		return span{}
	}
	// A list of columns or settings has commas too.
	isPair := ascii.HasAnySuffix(text[:name.From], "('", `("`, "( '", "(b'") &&
		ascii.ByteAt(text, ascii.SkipBlanks(text, afterQuote(text, value.To))) == ')'
	if between[1] == "," && !isPair && (!isOpaque(value.Of(text)) || ascii.Has(value.Of(text), ascii.Underscore)) {
		return span{}
	}
	return value
}

// endsPath recognises "/etc/passwd: Permission denied".
func endsPath(text string, name span) bool {
	const longestFileName = 255
	start := name.From
	for name.From-start < longestFileName && (ascii.IsAt(text, start-1, ascii.NameByte) || ascii.ByteAt(text, start-1) == '.') {
		start--
	}
	return ascii.ByteAt(text, start-1) == '/'
}

// isParameter reports whether the name is in a query string, or is a flag or an environment variable.
func isParameter(text string, name span) bool {
	before := ascii.ByteAt(text, name.From-1)
	return ascii.ByteAt(text, name.To) == '=' &&
		(before == '?' || before == '&' || text[name.From] == '-' || !ascii.Has(name.Of(text), ascii.Lower))
}

// isProse recognises an error that happens to have a colon: "refresh token: context deadline exceeded".
func isProse(text string, name, value span, kind secrecy) bool {
	first := strings.TrimRight(value.Of(text), ".,")
	switch strings.ToLower(first) {
	case "expired", "invalid", "missing", "required", "not", "unset", "empty", "denied", "failed", "incorrect", "eof",
		"permission", "connection", "cannot", "unexpected", "unknown", "error", "timeout", "unauthorized", "revoked":
		return true
	}
	if strings.HasSuffix(first, "):") { // pam_unix(passwd:chauthtok):
		return true
	}
	if kind == secretHeader || startsLine(text, name) {
		return false
	}
	if inner, wraps := strings.CutSuffix(first, ":"); wraps {
		return ascii.Only(inner, ascii.Alnum)
	}
	next := ascii.SkipBlanks(text, value.To)
	afterNext := ascii.ByteAt(text, ascii.Skip(text, next, ascii.NameByte))
	return ascii.Only(first, ascii.Letter) && !ascii.Has(first[1:], ascii.Upper) && ascii.IsAt(text, next, ascii.Letter|ascii.Quote) && afterNext != '='
}

// isCode recognises the source line that a trace quotes: token = os.environ["API_TOKEN"].
func isCode(value string, spaced bool) bool {
	bracket := strings.IndexAny(value, "([")
	return bracket > 0 && ascii.Only(strings.ReplaceAll(value[:bracket], ".", ""), ascii.Letter|ascii.Underscore) &&
		(spaced || strings.HasPrefix(value, "os."))
}

// restOfString runs to the end of the line, or of the quotes that both the name and the value are in.
func restOfString(text string, name span, start int) span {
	end := ascii.LineEnd(text, start)
	if ascii.IsAt(text, name.From-1, ascii.Quote) {
		if length := strings.IndexByte(text[start:end], text[name.From-1]); length >= 0 {
			end = start + length
		}
	}
	return span{From: start, To: start + len(strings.TrimRight(text[start:end], "\r\\ "))}
}

// restOfLine runs to the end of the line. For a block scalar of YAML, it also takes the lines that are indented below.
func restOfLine(text string, name span, start int) span {
	end := ascii.LineEnd(text, start)
	if text[start] == '|' || text[start] == '>' {
		indent := len(lineBefore(text, name.From))
		for end < len(text) && ascii.SkipBlanks(text, end+1)-(end+1) > indent {
			end = ascii.LineEnd(text, end+1)
		}
	}
	return span{From: start, To: start + len(strings.TrimRight(text[start:end], "\r, "))}
}
