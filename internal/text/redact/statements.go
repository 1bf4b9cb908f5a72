package redact

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"hermes-sre/internal/text/ascii"
	"hermes-sre/internal/text/lazyregexp"
)

// This file finds the secrets that follow a word and a space, as in SQL, in directives and in prose.

// spacedSecret finds the value that follows the name of a secret with no sign between them.
// Most such names are only words in a sentence, so something else must show that a value follows.
func spacedSecret(text string, name span) span {
	start := ascii.SkipBlanks(text, name.To)
	isPassword := isPasswordName(name.Of(text)) && !ascii.HasSuffixFold(name.Of(text), "_pass") // not nginx's proxy_pass
	if isPassword && ascii.ByteAt(text, start) == '(' {                                         // SQL's PASSWORD('x')
		return quotedAt(text, start+1)
	}
	value, quoted := valueAt(text, start)
	if start == name.To || !value.Found() || isHarmless(value.Of(text)) {
		return span{}
	}
	content := value.Of(text)
	isLast := ascii.LineEnd(text, value.To) == value.To
	switch {
	case followsDirective(text, name) && quoted, followsDirective(text, name) && content[0] != '$':
		return value
	case !isPassword && ascii.Only(content, ascii.Alnum) && len(content) >= 20 && isOpaque(content):
		return value
	case !isPassword:
		return span{}
	case quoted, isOpaque(content) && !strings.ContainsAny(content, "=_("):
		return value
	case isLast && startsLine(text, name) && isDirectiveName(name.Of(text)):
		return value
	}
	return span{}
}

// isDirectiveName tells the "requirepass" of a config file from the "password" of a sentence.
func isDirectiveName(name string) bool {
	return !ascii.Has(name, ascii.Upper) && name != "password" && name != "pass" && name != "passwd" && name != "passphrase"
}

func followsDirective(text string, name span) bool {
	before := strings.TrimRight(lineBefore(text, name.From), " \t")
	return slices.ContainsFunc(directives, func(directive string) bool { return ascii.HasSuffixFold(before, directive) })
}

func quotedAt(text string, at int) span {
	if value, quoted := valueAt(text, at); quoted {
		return value
	}
	return span{}
}

var (
	// identification matches what comes between IDENTIFIED and the password, in MySQL, MariaDB and Oracle.
	identification = lazyregexp.New(`(?i)^ +(?:(?:with|via) +\S+ +)?(?:by|as|using) +(?:password\b[ (]*)?`)
	// passwordOwner matches what comes between SET and the password.
	passwordOwner = lazyregexp.New(`(?i)^ +password +for +\S+ *= *(?:password\()?`)
	// variableName matches the start of a line of an environment file.
	variableName = lazyregexp.New(`^(?:\w+ )*\w+ ?=`)
)

// announcedSecret finds the secret that a keyword announces.
func announcedSecret(text string, word span) span {
	if ascii.ByteAt(text, word.To) != ' ' {
		return span{}
	}
	switch strings.ToLower(word.Of(text)) {
	case "bearer":
		if value, _ := valueAt(text, word.To+1); value.To-value.From >= 20 || ascii.Has(value.Of(text), ascii.Digit) {
			return value
		}
	case "basic":
		value, _ := valueAt(text, word.To+1)
		if login, err := base64.StdEncoding.DecodeString(value.Of(text)); err == nil && utf8.Valid(login) && bytes.IndexByte(login, ':') > 0 {
			return value
		}
	case "identified":
		return identifyingPassword(text, word)
	case "set":
		if between := passwordOwner.FindString(ahead(text, word.To)); between != "" {
			return quotedAt(text, word.To+len(between))
		}
	}
	if ascii.HasAnySuffix(text[:word.To], quotingPhrases...) && ascii.IsAt(text, word.To+1, ascii.Quote) {
		start := word.To + len(" '")
		line := text[start:ascii.LineEnd(text, start)]
		end := strings.LastIndexByte(line, text[word.To+1])
		if end < 0 {
			end = len(line)
		}
		return span{From: start + len(variableName.FindString(line)), To: start + end}
	}
	return span{}
}

// identifyingPassword takes a password with no quotes only in a statement, since a sentence can say "identified by" too.
func identifyingPassword(text string, word span) span {
	between := identification.FindString(ahead(text, word.To))
	value, quoted := valueAt(text, word.To+len(between))
	isStatement := ascii.ContainsAny(strings.ToLower(lineBefore(text, word.From)), "create user ", "alter user ", "grant ", "connect to ")
	if between == "" || !quoted && !isStatement {
		return span{}
	}
	return value
}
