package logs

import "strings"

// This file finds the secrets that a name gives away.

type secrecy int

const (
	public      secrecy = iota
	maybeSecret         // a bare "key" is as often a cache's as a lock's
	secretValue
	secretHeader // the value runs to the end of the line
)

func secrecyOf(name string) secrecy {
	for isAt(name, len(name)-1, digit|underscore) {
		name = name[:len(name)-1]
	}
	before, last := splitLastWord(name)
	var buffer foldBuffer
	switch string(buffer.fold(last)) {
	case "authorization", "cookie":
		return secretHeader
	case "pass", "passphrase", "credential", "credentials", "apikey", "accesskey", "secretkey", "privatekey",
		"psk", "requirepass", "masterauth", "sshpass":
		return secretValue
	case "pwd":
		if name == "PWD" { // the working folder, in every line that sudo logs
			return public
		}
		return secretValue
	case "auth", "sig", "signature":
		return maybeSecret
	case "key":
		return keySecrecy(before)
	}
	if hasSuffixFold(last, "password") || hasSuffixFold(last, "passwd") || hasSuffixFold(last, "secret") ||
		hasSuffixFold(last, "token") || isSecretVariable(name) {
		return secretValue
	}
	return public
}

// splitLastWord understands snake_case, kebab-case and camelCase.
func splitLastWord(name string) (before, last string) {
	at := len(name)
	for isAt(name, at-1, alnum) {
		at--
		if isAt(name, at, upper) && (isAt(name, at-1, lower) || isAt(name, at+1, lower)) {
			break
		}
	}
	return name[:at], name[at:]
}

func keySecrecy(before string) secrecy {
	_, kind := splitLastWord(strings.TrimRight(before, "_-"))
	switch strings.ToLower(kind) {
	case "":
		return maybeSecret
	case "primary", "foreign", "unique", "sort", "partition", "cache", "public", "dedup", "idempotency", "object":
		return public
	}
	return secretValue
}

// isSecretVariable recognises names such as SECRET_KEY_BASE and API_TOKEN_STAGING.
func isSecretVariable(name string) bool {
	return len(name) > len("secret_") && !has(name, lower) &&
		containsAny(name, "PASSWORD_", "SECRET_", "TOKEN_", "API_KEY_") &&
		!hasAnySuffix(name, "_FILE", "_PATH", "_DIR", "_URL", "_NAME", "_TTL", "_TYPE", "_LENGTH", "_LIMIT", "_SECONDS")
}

// assignedSecret handles name=value, name: value and name => value, with either side in quotes.
func assignedSecret(text string, name span) span {
	kind := secrecyOf(name.of(text))
	if kind == public {
		return span{}
	}
	afterName := name.to + len(quoteAt(text, name.to))
	sign := skipBlanks(text, afterName)
	operator := byteAt(text, sign)
	if operator != '=' && operator != ':' || byteAt(text, sign+1) == operator || operator == ':' && endsPath(text, name) {
		return span{}
	}
	start := sign + 1
	if next := byteAt(text, start); next == '>' || next == '=' {
		start++
	}
	if operator == ':' || sign > afterName || start > sign+1 { // "PASSWORD= USER=x" has an empty password
		start = skipBlanks(text, start)
	}

	value, quoted := valueAt(text, start)
	switch content := value.of(text); {
	case !value.found() || isHarmless(content):
		return span{}
	case kind == maybeSecret && !isOpaque(content) && !isParameter(text, name):
		return span{}
	case operator == ':' && isSettingName(content):
		return span{}
	case quoted:
		return value
	case isCode(content, sign > afterName):
		return span{}
	case operator == ':' && afterName == name.to && isProse(text, name, value, kind):
		return span{}
	case kind == secretHeader:
		return headerValue(text, name, start)
	case operator == ':' && startsLine(text, name):
		return yamlValue(text, name, start)
	}
	return value
}

// endsPath recognises "/etc/passwd: Permission denied".
func endsPath(text string, name span) bool {
	start := name.from
	for isAt(text, start-1, nameByte) || byteAt(text, start-1) == '.' {
		if start--; name.from-start > 255 {
			break
		}
	}
	return byteAt(text, start-1) == '/'
}

// isParameter reports whether the name is in a query string, or is a flag or an environment variable.
func isParameter(text string, name span) bool {
	before := byteAt(text, name.from-1)
	return byteAt(text, name.to) == '=' &&
		(before == '?' || before == '&' || text[name.from] == '-' || !has(name.of(text), lower))
}

func startsLine(text string, name span) bool {
	return strings.Trim(lineBefore(text, name.from), " \t-\"'") == ""
}

// isProse recognises an error that happens to have a colon: "refresh token: context deadline exceeded".
func isProse(text string, name, value span, kind secrecy) bool {
	first := strings.TrimRight(value.of(text), ".,")
	switch strings.ToLower(first) {
	case "expired", "invalid", "missing", "required", "not", "unset", "empty", "denied", "failed", "incorrect", "eof",
		"permission", "connection", "cannot", "unexpected", "unknown", "error", "timeout", "unauthorized", "revoked":
		return true
	}
	if kind == secretHeader || startsLine(text, name) {
		return false
	}
	if inner, wraps := strings.CutSuffix(first, ":"); wraps {
		return only(inner, alnum)
	}
	next := skipBlanks(text, value.to)
	afterNext := byteAt(text, skip(text, next, nameByte))
	return only(first, letter) && !has(first[1:], upper) && isAt(text, next, letter|quote) && afterNext != '='
}

// isCode recognises the source line that a trace quotes: token = os.environ["API_TOKEN"].
func isCode(value string, spaced bool) bool {
	bracket := strings.IndexAny(value, "([")
	return bracket > 0 && only(strings.ReplaceAll(value[:bracket], ".", ""), letter|underscore) &&
		(spaced || strings.HasPrefix(value, "os."))
}

// isHarmless recognises a value that says where a secret is, or that there is none.
func isHarmless(value string) bool {
	switch strings.ToLower(value) {
	case "yes", "no", "true", "false", "on", "off", "null", "nil", "<nil>", "none", "undefined", "(null":
		return true
	}
	return hasAnyPrefix(value, redacted[:len(redacted)-1], "${",
		"/etc/", "/run/", "/var/", "/home/", "/root/", "/opt/", "/srv/", "/usr/", "/tmp/", "./", "~/")
}

func isSettingName(value string) bool { return only(value, upper|underscore) && has(value, underscore) }

func isOpaque(value string) bool {
	return len(value) >= 8 && has(value, digit) && has(value, letter) && !strings.ContainsAny(value, ":.")
}

func skipBlanks(text string, at int) int {
	for byteAt(text, at) == ' ' || byteAt(text, at) == '\t' {
		at++
	}
	return at
}

// quoteAt returns the quotation mark at a position, with its backslash when one string is nested in another.
func quoteAt(text string, at int) string {
	switch {
	case isAt(text, at, quote):
		return text[at : at+1]
	case byteAt(text, at) == '\\' && isAt(text, at+1, quote):
		return text[at : at+2]
	}
	return ""
}

// valueAt finds the value that starts at a position, without its quotes.
func valueAt(text string, start int) (value span, quoted bool) {
	if mark := quoteAt(text, start); mark != "" {
		start += len(mark)
		end := start
		for end < len(text) && text[end] != '\n' && !strings.HasPrefix(text[end:], mark) {
			if text[end] == '\\' {
				end++
			}
			end++
		}
		return span{start, min(end, len(text))}, true
	}
	if first := byteAt(text, start); first == '{' || first == '&' {
		return span{}, false
	}
	end := start
	for end < len(text) && end-start < 8*lookAround && !endsBareValue(text, end) {
		end++
	}
	for end > start && (text[end-1] == ')' || text[end-1] == '}') {
		end--
	}
	return span{start, end}, false
}

// endsBareValue lets a password hold punctuation, unless what follows looks like the next field.
func endsBareValue(text string, at int) bool {
	switch text[at] {
	case ' ', '\t', '\r', '\n':
		return true
	case '\\':
		return isAt(text, at+1, quote)
	case '"', '\'':
		return !isAt(text, at+1, alnum)
	case '&', ',', ';':
		return at+1 == len(text) || isAt(text, at+1, space|quote) || byteAt(text, skip(text, at+1, nameByte)) == '='
	}
	return false
}

// headerValue runs to the end of the line, or of the quotes that the whole header is in.
func headerValue(text string, name span, start int) span {
	end := lineEnd(text, start)
	if isAt(text, name.from-1, quote) {
		if length := strings.IndexByte(text[start:end], text[name.from-1]); length >= 0 {
			end = start + length
		}
	}
	return span{start, start + len(strings.TrimRight(text[start:end], "\r\\ "))}
}

// yamlValue is the rest of the line, and for a block scalar the lines indented below it too.
func yamlValue(text string, name span, start int) span {
	end := lineEnd(text, start)
	if text[start] == '|' || text[start] == '>' {
		indent := len(lineBefore(text, name.from))
		for end < len(text) && skipBlanks(text, end+1)-(end+1) > indent {
			end = lineEnd(text, end+1)
		}
	}
	return span{start, start + len(strings.TrimRight(text[start:end], "\r, "))}
}

// elementSecret handles <password>value</password>.
func elementSecret(text string, name span) span {
	if byteAt(text, name.from-1) != '<' || secrecyOf(name.of(text)) != secretValue {
		return span{}
	}
	return span{name.to + 1, name.to + 1 + strings.Index(ahead(text, name.to+1), "</"+name.of(text))}
}

// flagSecret handles --password value, and the short flags of a few well-known programs.
func flagSecret(text string, flag span) span {
	name := flag.of(text)
	follows := func(programs ...string) bool { return containsAny(lineBefore(text, flag.from), programs...) }
	if strings.HasPrefix(name, "-p") && !isAt(text, flag.from+2, space) && follows("mysql ", "mysqldump ", "mysqladmin ", "mariadb ") {
		value, _ := valueAt(text, flag.from+2)
		return value
	}
	start := skipBlanks(text, flag.to)
	if len(name) < 2 || start == flag.to || byteAt(text, start) == '-' {
		return span{}
	}
	hasUser := (name == "-u" || name == "--user") && follows("curl ")
	if !hasUser && !takesSecret(name, follows) {
		return span{}
	}
	value, _ := valueAt(text, start)
	if hasUser {
		_, password, _ := strings.Cut(value.of(text), ":")
		value.from = value.to - len(password)
	}
	if isHarmless(value.of(text)) {
		return span{}
	}
	return value
}

func takesSecret(flag string, follows func(programs ...string) bool) bool {
	switch flag {
	case "-a":
		return follows("redis-cli ")
	case "-p":
		return follows("sshpass ", "docker login ")
	}
	return secrecyOf(flag) >= secretValue && !hasAnyPrefix(flag, "--no-", "--ask-")
}

// announcedSecret handles a secret that follows a word and a space.
func announcedSecret(text string, word span) span {
	if byteAt(text, word.to) != ' ' {
		return span{}
	}
	switch word.of(text) {
	case "Bearer", "bearer":
		if value, _ := valueAt(text, word.to+1); value.to-value.from >= 20 || has(value.of(text), digit) {
			return value
		}
	case "requirepass", "masterauth":
		if value, quoted := valueAt(text, word.to+1); quoted || startsLine(text, word) {
			return value
		}
	case "PASSWORD", "BY": // SQL
		if byteAt(text, word.to+1) == '\'' {
			value, _ := valueAt(text, word.to+1)
			return value
		}
	}
	return span{}
}
