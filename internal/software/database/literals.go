package database

import (
	"strings"

	"github.com/DataDog/go-sqllexer"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// How much of a statement is shown.
const (
	queryInSummary  = 70
	queryInEvidence = 200
)

// WithoutLiterals puts a statement on one line, with a question mark for each value and without its comments.
// Either may hold a customer's data or a password.
func WithoutLiterals(statement string, dbms sqllexer.DBMSType) string {
	var text strings.Builder
	lexer, obfuscator := sqllexer.New(spacedOut(statement, dbms), sqllexer.WithDBMS(dbms)), sqllexer.NewObfuscator()
	for token := lexer.Scan(); token.Type != sqllexer.EOF; token = lexer.Scan() {
		// PostgreSQL nests comments and the lexer does not, so it cannot tell where this one ends.
		if token.Type == sqllexer.MULTILINE_COMMENT && dbms == sqllexer.DBMSPostgres && strings.Contains(token.Value[2:], "/*") {
			break
		}
		obfuscator.ObfuscateTokenValue(token, nil)
		switch token.Type {
		case sqllexer.COMMENT, sqllexer.MULTILINE_COMMENT:
			text.WriteByte(' ')
		case sqllexer.ERROR: // The server cuts a long statement short, perhaps inside a value.
			text.WriteByte('?')
		default:
			text.WriteString(token.Value)
		}
	}
	return strings.TrimSuffix(strings.Join(strings.Fields(text.String()), " "), ";")
}

var (
	beforeComment = lazyregexp.New(`([^*])(/\*|--)`)
	beforeQuote   = lazyregexp.New(`([^\\"=(,])"`)
)

// spacedOut puts a space before each comment, and before each of MySQL's values in double quotes. The lexer would take one
// that touches a name or an operator for a part of it. It also steps over a quote that follows a byte which is not UTF-8.
func spacedOut(statement string, dbms sqllexer.DBMSType) string {
	statement = beforeComment.ReplaceAllString(strings.ToValidUTF8(statement, "?"), "$1 $2")
	if dbms == sqllexer.DBMSMySQL {
		return beforeQuote.ReplaceAllString(strings.ReplaceAll(statement, "#", " #"), `$1 "`)
	}
	return statement
}

// quoted gives a session's statement for a sentence.
func (s Session) quoted(limit int) string {
	if s.Query == "" {
		return "a statement"
	}
	return "“" + redact.Clean(s.Query, limit) + "”"
}
