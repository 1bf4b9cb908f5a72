package web_test

import (
	"fmt"
	"testing"

	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

var combined = web.AccessLog{
	TimeLayout: web.CommonTime,
	Parts: web.PartsOf(`$client - $user [$time] "$request" $status $size "$referer" "$user_agent"`, lazyregexp.New(`\$\w+`),
		func(variable string) web.Field { return web.Field(variable[1:]) }),
}

var asJSON = web.AccessLog{TimeLayout: web.UnixTime, Keys: map[web.Field][]string{
	web.Method: {"request", "method"}, web.Path: {"request", "uri"}, web.Status: {"status"}, web.Time: {"ts"},
	web.UserAgent: {"request", "headers", "User-Agent"},
}}

func TestParse(t *testing.T) {
	const start = `192.0.2.7 - - [01/Mar/2026:12:00:00 +0100] `
	for line, want := range map[string]string{
		start + `"POST /pay?x=1 HTTP/1.1" 502 12 "-" "Mozilla/5.0 (X11)"`:                                          "POST /pay?x=1 502 Mozilla/5.0 (X11) 11:00",
		start + `"GET https://shop.example/a HTTP/2.0" 200 1 "-" "curl"`:                                           "GET /a 200 curl 11:00",
		start + `"GET /a\" 500 1 \"-\" \"x\\" 404 1 "-" "forger"`:                                                  `GET /a\" 404 forger 11:00`,
		start + `"\x16\x03\x01" 400 157 "-" "-"`:                                                                   "",
		`2026/03/01 12:00:00 [error] 7#7: connect() failed`:                                                        "",
		`{"ts":1772362800.5,"request":{"method":"GET","uri":"/a","headers":{"User-Agent":["curl"]}},"status":500}`: "GET /a 500 curl 11:00",
		`{"level":"info","msg":"serving"}`:                                                                         "",
	} {
		var got string
		for _, format := range []web.AccessLog{combined, asJSON} {
			if r, ok := format.Parse([]byte(line)); ok {
				got = fmt.Sprintf("%s %s %d %s %s", r.Method, r.Target, r.Status, r.UserAgent, format.TimeOf(r).UTC().Format("15:04"))
			}
		}
		if got != want {
			t.Errorf("%s\ngave %q, want %q", line, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`192.0.2.7 - - [01/Mar/2026:12:00:00 +0100] "GET / HTTP/1.1" 200 12 "-" "curl"`)
	f.Add(`{"request":{"uri":"/a"},"status":500}`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, format := range []web.AccessLog{combined, asJSON} {
			if r, ok := format.Parse([]byte(line)); ok && (r.Target[0] != '/' || r.Status == 0) {
				t.Errorf("it accepted %+v", r)
			}
		}
	})
}

func FuzzLogFormats(f *testing.F) {
	f.Add(`$client$host [$time] "$method $path$query" $status`, `192.0.2.7a [01/Mar/2026:12:00:00 +0100] "GET /a?b" 502`)
	f.Add(`$status $request`, `200 GET http://a HTTP/1.1`)
	variable := lazyregexp.New(`\$\w+`)
	f.Fuzz(func(t *testing.T, text, line string) {
		format := web.AccessLog{TimeLayout: web.CommonTime}
		format.Parts = web.PartsOf(text, variable, func(name string) web.Field { return web.Field(name[1:]) })
		literals := ""
		for _, part := range format.Parts {
			literals += part.Literal
		}
		if literals != variable.ReplaceAllString(text, "") {
			t.Errorf("the parts are %q", format.Parts)
		}
		if r, ok := format.Parse([]byte(line)); ok && (r.Target[0] != '/' || r.Status == 0) {
			t.Errorf("it accepted %+v", r)
		}
	})
}
