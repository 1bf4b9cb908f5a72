package database_test

import (
	"strings"
	"testing"

	"github.com/DataDog/go-sqllexer"

	"hermes-sre/internal/software/database"
)

func TestNoValueIsShown(t *testing.T) {
	for _, test := range []struct {
		dbms            sqllexer.DBMSType
		statement, want string
	}{
		{sqllexer.DBMSPostgres, "select *\n  from t2 where mail = 'a@b.example' and n > 4.5;", "select * from t2 where mail = ? and n > ?"},
		{sqllexer.DBMSPostgres, `alter role "Shop" password 'it''s\' valid until 'then'`, `alter role "Shop" password ? valid until ?`},
		{sqllexer.DBMSPostgres, "do $body$ secret $body$ -- secret", "do ?"},
		{sqllexer.DBMSPostgres, "/* user: ann */ update t set a = $1, b = 'cut sho", "update t set a = $1, b = ?"},
		{sqllexer.DBMSPostgres, "select $$cut sho", "select ?"},
		{sqllexer.DBMSMySQL, "update `t` set a = \"secret\", b = 'it\\'s' # secret", "update `t` set a = ?, b = ?"},
	} {
		if got := database.WithoutLiterals(test.statement, test.dbms); got != test.want {
			t.Errorf("%q gives %q", test.statement, got)
		}
	}
}

// A value or a comment is hidden whatever it holds, whatever it touches, and wherever the server cuts the statement.
func FuzzLiterals(f *testing.F) {
	f.Add("select a from t where b = ", `it's "a" \`, uint8(0))
	f.Add("select a from t where b like", "x", uint8(0))
	f.Add("select a+", "/* it's", uint8(3))
	f.Add("select \xe9", "x", uint8(1))
	f.Fuzz(func(t *testing.T, before, value string, cut uint8) {
		const secret = "Wv7qLm"
		if strings.ContainsAny(before, "'\"`$#-*\\") || strings.Contains(before, secret) {
			return
		}
		value = secret + value + secret
		quoted := func(quote string) string {
			return quote + strings.NewReplacer(quote, quote+quote, `\`, `\\`).Replace(value) + quote
		}
		line, block := strings.NewReplacer("\n", "", "\r", "").Replace(value), strings.ReplaceAll(value, "*", "")
		for dbms, forms := range map[sqllexer.DBMSType][]string{
			sqllexer.DBMSPostgres: {" E" + quoted("'"), " $q$" + strings.ReplaceAll(value, "$q", "") + "$q$", "/* /* a */" + block + "*/"},
			sqllexer.DBMSMySQL:    {quoted(`"`), "#" + line + "\n"},
		} {
			for _, form := range append(forms, quoted("'"), "-- "+line+"\n", "/*"+block+"*/") {
				statement := before + form + " or c = " + quoted("'")
				statement = statement[:max(len(statement)-int(cut), 0)]
				if got := database.WithoutLiterals(statement, dbms); strings.Contains(got, secret) {
					t.Errorf("%s: %q gives %q", dbms, statement, got)
				}
			}
		}
	})
}
