package knowngood

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"hermes-sre/internal/text/redact"
)

func TestChangedLinesShowNoSecret(t *testing.T) {
	for _, form := range []string{
		"requirepass %", "masterauth \"%\"", "user shop on >% ~* +@all", "  stats auth admin:%", "user admin insecure-password %",
		"proxy_set_header Authorization \"Basic %\";", "if ($http_x_api_key != \"%\") { return 403; }", "env[DB_PASS] = %",
		"proxy_pass http://shop:%@10.0.0.1/;", "primary_conninfo = 'host=db password=%'", "host all all ::1/128 ldap ldapbindpasswd=%",
		"password: |\n  %", "credentials:\n  db: %", "\"secrets\": [\n  \"%\"\n]", "ExecStart=/bin/shop --token \\\n%", "AuthLDAPBindPassword %",
		"  \"%0123456789abcdefgh\" 1;", "<Resource password=\"%\"/>", "x-common-env: &env\n  COLOUR: %",
	} {
		d := Difference{Before: &Entry{}, After: &Entry{}}
		d.Lines = changedLines(strings.ReplaceAll(form, "%", "hunter"), strings.ReplaceAll(form, "%", "fisher"), redact.Secrets{})
		shown := d.Brief() + strings.Join(d.Diff(9), "\n")
		if len(d.Lines) == 0 || strings.Contains(shown, "hunter") || strings.Contains(shown, "fisher") {
			t.Errorf("%q shows as %q", form, shown)
		}
	}
}

func TestAPrivateFileOfVariablesShowsOnlyTheirNames(t *testing.T) {
	for mode, want := range map[fs.FileMode]string{0o640: "COLOUR= " + redact.Mask, 0o644: "COLOUR=fisher"} {
		file := func(text string) *Entry { return &Entry{Kind: Config, Mode: mode, text: []byte(text)} }
		edit := Difference{Before: file("COLOUR=hunter\n"), After: file("COLOUR=fisher\n")}
		got := new(Reader).withLines(OfContainer("shop"), &Version{}, []Difference{edit})[0].Lines
		if len(got) != 1 || got[0].After != want || got[0].Before != strings.Replace(want, "fisher", "hunter", 1) {
			t.Errorf("with the mode %o, the lines are %+v", mode, got)
		}
	}
}

func TestChangedLinesKeepWhatIsNoSecret(t *testing.T) {
	for _, line := range []string{
		"proxy_pass http://127.0.0.1:8080/;", "fastcgi_pass backend;", "ssl_certificate_key /etc/ssl/private/shop.key;", "auth_basic off;",
		"host all all 10.0.0.0/8 password", "ProxyPass / http://127.0.0.1:8080/", "include /etc/nginx/auth.conf;",
	} {
		if got := changedLines("", line, redact.Secrets{}); len(got) != 1 || got[0].After != line {
			t.Errorf("%q shows as %+v", line, got)
		}
	}
}

func TestChangedLinesAreNumberedPastComments(t *testing.T) {
	got := changedLines("a 1\nb 2\n# c\nd 4\ne 5\nf 6", "# new\r\nnew 0\r\na 1\r\n\r\nb 3\r\nd 4\r\nf 6\r\n", redact.Secrets{})
	if want := []Line{{2, "", "new 0"}, {5, "b 2", "b 3"}, {7, "e 5", ""}}; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestALongLineIsCutDownToItsChange(t *testing.T) {
	const line = "server { listen 80; location /api/ { proxy_pass http://shop%; } location / { root /srv; } }"
	was, is := focus(strings.Replace(line, "%", "", 1), strings.Replace(line, "%", "/", 1))
	if was != "proxy_pass http://shop;" || is != "proxy_pass http://shop/;" {
		t.Errorf("got %q and %q", was, is)
	}
}
