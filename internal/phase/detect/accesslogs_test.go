//go:build linux

package detect

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host/linux"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/phase/detect/traffic"
	"hermes-sre/internal/text/lazyregexp"
)

// BenchmarkAccessLog reads what a server with 20,000 requests a second logs between two polls. Half of the paths never repeat.
func BenchmarkAccessLog(b *testing.B) {
	const perSecond = 20_000
	combined := web.PartsOf(`$client - $user [$time] "$request" $status $size "$referer" "$user_agent"`, lazyregexp.New(`\$\w+`),
		func(variable string) web.Field { return web.Field(variable[1:]) })
	keys := map[web.Field][]string{
		web.Method: {"request", "method"}, web.Path: {"request", "uri"}, web.Host: {"request", "host"}, web.Client: {"request", "remote_ip"},
		web.UserAgent: {"request", "headers", "User-Agent"}, web.Status: {"status"}, web.Time: {"ts"},
	}
	const agent = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
	for name, c := range map[string]struct {
		format web.AccessLog
		line   string
	}{
		"combined": {web.AccessLog{Parts: combined}, `192.0.2.7 - - [01/Mar/2026:12:00:00 +0000] "GET %s HTTP/1.1" %d 512 "-" "` + agent + `"`},
		"json": {web.AccessLog{Keys: keys}, `{"level":"info","ts":1772362800.5,"msg":"handled request","request":{"remote_ip":"192.0.2.7",` +
			`"method":"GET","host":"shop.example","uri":"%s","headers":{"Accept":["*/*"],"User-Agent":["` + agent + `"]}},"size":512,"status":%d}`},
	} {
		b.Run(name, func(b *testing.B) {
			cfg := config.Defaults()
			var text strings.Builder
			for n := range perSecond * int(cfg.PollInterval) {
				path := fmt.Sprintf("/orders/%d?page=2", n)
				if n%2 == 0 {
					path = fmt.Sprintf("/tag/%c%c%c%c", 'a'+n%26, 'a'+n/26%26, 'a'+n/676%26, 'a'+n/17576%26)
				}
				fmt.Fprintf(&text, c.line+"\n", path, 200+300*(n%100/99))
			}
			c.format.Path = filepath.Join(b.TempDir(), "access.log")
			logs, now := accessLogs{table: traffic.NewTable()}, time.Now()
			logs.table.Interval = cfg.PollInterval.Duration()
			logs.configure(web.Server{Files: linux.New(), Sites: []web.Site{{Logs: []web.AccessLog{c.format}}}})
			poll := func(content string) {
				b.StopTimer()
				if err := os.WriteFile(c.format.Path, []byte(content), 0o600); err != nil {
					b.Fatal(err)
				}
				b.StartTimer()
				now = now.Add(logs.table.Interval)
				if err := logs.read(b.Context(), nil, &cfg, now); err != nil || len(logs.table.Verdicts(now, time.Minute)) > 0 {
					b.Fatal("a route fails, or ", err)
				}
			}
			for b.Loop() {
				poll("")
				poll(text.String())
			}
			b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/float64(cfg.PollInterval), "%core")
		})
	}
}
