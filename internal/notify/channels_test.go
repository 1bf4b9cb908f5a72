package notify

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
)

const markup = "<!channel> <@U123> @everyone @alice_ops <at user_id=\"all\"></at> [click](https://example.com) *bold* `code` & \"q\" \\ {severity} MEDIA:/etc/hosts"

func sample(lines ...string) Message {
	m := compose(Opened, outage(1, incident.P1), time.Now(), false)
	m.ID, m.Lines = "01MESSAGE", append(m.Lines, lines...)
	return m
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryServiceShowsAPageAsPlainText(t *testing.T) {
	for _, s := range services() {
		for name, extra := range map[string]string{
			"plain": "getty@tty1 too", "markup": markup, "long": strings.Repeat(markup, 5000),
			"long emoji": strings.Repeat("🔥", 300_000), "long escapes": strings.Repeat("&_\"\n", 100_000), "long Chinese": strings.Repeat("磁盘", 100_000),
		} {
			t.Run(s.channel+"/"+name, func(t *testing.T) {
				t.Parallel()
				channel, received := s.start(t)
				must(t, channel.send(t.Context(), sample(extra)))
				want := []string{"P1 web1 INC-1: shop is not running", "killed by SIGKILL", "`hermes-sre ack INC-1`"}
				if s.channel == config.HermesWebhook {
					want = []string{`"event_type":"opened"`, `"incident":"INC-1"`}
				} else if name == "plain" {
					want = append(want, extra)
				}
				got := received()[0]
				for _, part := range want {
					if !strings.Contains(got.shown, part) {
						t.Errorf("%q is missing from %.300q", part, got.shown)
					}
				}
				if got.active {
					t.Errorf("it would ping somebody, or show as markup: %.500q", got.shown)
				}
			})
		}
	}
}

func TestNoSecretReachesAnError(t *testing.T) {
	echo := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Location", r.RequestURI)
			w.WriteHeader(status)
			fmt.Fprintf(w, "no such thing as %s or %s in %.90s", strings.ReplaceAll(r.RequestURI, "/", " "), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer"), body)
		}
	}
	nonsense := func(w http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, false)
		connection, _, _ := http.NewResponseController(w).Hijack()
		_, _ = connection.Write(dump)
		_ = connection.Close()
	}
	hang := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	for _, s := range services() {
		t.Run(s.channel, func(t *testing.T) {
			t.Parallel()
			for _, channel := range []Channel{
				s.channelTo(t, closed.URL), s.channelWith(t, echo(400)), s.channelWith(t, echo(404)), s.channelWith(t, echo(500)),
				s.channelWith(t, echo(302)), s.channelWith(t, nonsense), s.channelWith(t, hang),
			} {
				ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
				err := channel.send(ctx, sample())
				cancel()
				printed := fmt.Sprintf("%v %+v %#v %+v", err, err, err, channel)
				if err == nil || strings.Contains(printed, hookToken) || strings.Contains(printed, testKey) || strings.Contains(printed, "http://") {
					t.Errorf("expected an error with no secret, got %s", printed)
				}
			}
		})
	}
}

func TestErrorsAreReadAsTheServiceMeansThem(t *testing.T) {
	for _, c := range []struct {
		channel      string
		status       int
		header, body string
		verdict      verdict
		wait         time.Duration
		says         string
	}{
		{config.Slack, 429, "30", "rate_limited", transient, 30 * time.Second, "429"},
		{config.Slack, 400, "", "invalid_payload", rejected, 0, "invalid_payload"},
		{config.Slack, 403, "", "action_prohibited", refused, 0, "action_prohibited"},
		{config.Slack, 410, "", "channel_is_archived", refused, 0, "archived"},
		{config.Slack, 500, "", "rollup_error", transient, 0, "rollup_error"},
		{config.Discord, 429, "2", `{"retry_after":2.5,"global":false}`, transient, 2500 * time.Millisecond, "429"},
		{config.Discord, 404, "", `{"message":"Unknown Webhook","code":10015}`, revoked, 0, "Unknown Webhook"},
		{config.Teams, 429, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "", transient, time.Hour, "429"},
		{config.PagerDuty, 400, "", `{"status":"invalid event"}`, rejected, 0, "invalid event"},
		{config.PagerDuty, 400, "", "Invalid routing key", refused, 0, "routing key"},
		{config.PagerDuty, 429, "", "", transient, 30 * time.Second, "429"},
		{config.Telegram, 429, "", `{"ok":false,"parameters":{"retry_after":17}}`, transient, 17 * time.Second, "429"},
		{config.Telegram, 400, "", `{"ok":false,"parameters":{"migrate_to_chat_id":-1009}}`, refused, 0, "-1009"},
		{config.Telegram, 400, "", `{"ok":false,"description":"Bad Request: chat not found"}`, refused, 0, "chat not found"},
		{config.Telegram, 200, "", "<html>Sign in to the proxy", transient, 0, "not Telegram's"},
		{config.Feishu, 200, "", `{"code":11232,"msg":"frequency limited"}`, transient, 0, "11232"},
		{config.Feishu, 200, "", `{"code":19021,"msg":"sign match fail"}`, refused, 0, "sign match fail"},
		{config.Feishu, 200, "", `{"code":9499,"msg":"Bad Request"}`, rejected, 0, "9499"},
		{config.Feishu, 400, "", `{"code":9499,"msg":"too many request"}`, transient, 0, "too many"},
		{config.Feishu, 400, "", `{"code":19001,"msg":"incoming webhook access token invalid"}`, refused, 0, "19001"},
		{config.Feishu, 503, "", `{"code":2200,"msg":"internal error"}`, transient, 0, "internal error"},
		{config.Feishu, 200, "", "", transient, 0, "not Feishu's"},
		{config.Ntfy, 403, "", `{"code":40301,"error":"forbidden"}`, refused, 0, "forbidden"},
		{config.Ntfy, 400, "", `{"code":40010,"error":"invalid request: topic name is not allowed"}`, refused, 0, "topic"},
		{config.Ntfy, 429, "", `{"code":42901}`, transient, 0, "42901"},
		{config.Ntfy, 200, "", "<html>Sign in to the proxy", transient, 0, "not ntfy's"},
		{config.Webhook, 503, "1e300", "", transient, day, "503"},
		{config.Webhook, 503, "NaN", "", transient, 0, "503"},
		{config.Webhook, 403, "", "Blocked by a firewall rule", rejected, 0, "firewall"},
		{config.Webhook, 301, "", "", refused, 0, "redirects"},
		{config.Alertmanager, 400, "", `"bad label"`, rejected, 0, "bad label"},
		{config.HermesWebhook, 401, "", `{"error":"Invalid signature"}`, refused, 0, "Invalid signature"},
		{config.HermesWebhook, 502, "", "", transient, 0, "502"},
	} {
		err := serviceOf(c.channel).channelWith(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.header)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}).send(t.Context(), sample())
		if err == nil {
			t.Errorf("%+v counted as delivered", c)
		} else if got := failureOf(err); got.verdict != c.verdict || got.retryAfter > c.wait || got.retryAfter < c.wait*99/100 || !strings.Contains(got.reason, c.says) {
			t.Errorf("%+v gave %#v", c, got)
		}
	}
}

func TestATestLeavesNoAlertOpen(t *testing.T) {
	for _, s := range services() {
		channel, received := s.start(t)
		must(t, channel.Test(t.Context(), "web1"))
		got := received()
		first, last := strings.Fields(got[0].shown), strings.Fields(got[len(got)-1].shown)
		switch s.channel {
		case config.PagerDuty:
			if first[0] != "trigger" || last[0] != "resolve" || first[1] != last[1] {
				t.Errorf("PagerDuty got %v", got)
			}
		case config.Alertmanager:
			if first[1] != "firing=true" || last[1] != "firing=false" {
				t.Errorf("Alertmanager got %v", got)
			}
		default:
			if len(got) != 1 || !strings.Contains(got[0].shown, "web1") {
				t.Errorf("%s got %v", s.channel, got)
			}
		}
	}
}

func TestANewSeverityEndsTheOldAlert(t *testing.T) {
	channel, received := serviceOf(config.Alertmanager).start(t)
	m := sample()
	m.Earlier = []incident.Severity{incident.P2}
	must(t, channel.send(t.Context(), m))
	if got := received()[0].shown; !strings.Contains(got, "P1 firing=true") || !strings.Contains(got, "P2 firing=false") {
		t.Error(got)
	}
}

func TestTheExampleWorksWithTheVariablesThatItNames(t *testing.T) {
	text, err := os.ReadFile("../../examples/notifications.yaml")
	must(t, err)
	cfg, warnings, err := all.Schema().Parse("notifications.yaml", text)
	must(t, err)
	account, err := user.Current()
	must(t, err)
	cfg.Hermes.User = account.Username
	channels, err := Channels(cfg, func(name string) config.Secret {
		if !strings.Contains(string(text), " "+name+"=") {
			return ""
		}
		return "http://127.0.0.1:1/of/32/letters"
	})
	if err != nil || len(warnings) > 0 || len(channels) != len(cfg.Notify) {
		t.Errorf("got %v, %v and %d channels", err, warnings, len(channels))
	}
}

func TestNtfyIsLoudOnlyForAnOutage(t *testing.T) {
	channel, received := serviceOf(config.Ntfy).start(t)
	for n, c := range []struct {
		event    Event
		severity incident.Severity
		priority int
	}{{Opened, incident.P0, 5}, {Reminder, incident.P1, 4}, {Opened, incident.P3, 2}, {Resolved, incident.P0, 3}} {
		m := sample()
		m.Event, m.Severity = c.event, c.severity
		must(t, channel.send(t.Context(), m))
		if got := received()[n].shown; !strings.HasPrefix(got, fmt.Sprint("priority ", c.priority)) {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestFeishuSignature(t *testing.T) {
	if got := feishuSignature("1700000000", "demo"); got != "8oT2n3SMKFfEnDoiwer8BUM/SjKLwe9SqoEIHlhDTKo=" {
		t.Error(got)
	}
}

func TestATemplateKeepsTextAsText(t *testing.T) {
	m := Message{Title: `a "b" \ {severity}`, Lines: []string{"one", "two"}, Severity: incident.P0}
	body, err := fill(`{"text": "{severity} {title}", "nested": {"body": "{{message}}"}}`, m)
	if want := `{"text": "P0 a \"b\" \\ {severity}", "nested": {"body": "one\ntwo"}}`; err != nil || string(body) != want {
		t.Errorf("got %s, %v", body, err)
	}
}

func TestAChannelThatCannotWorkSaysWhy(t *testing.T) {
	hook := "http://127.0.0.1:1/" + hookToken
	for want, c := range map[string]struct {
		entry     config.Channel
		variables map[string]string
	}{
		"SLACK_WEBHOOK_URL is not set":    {config.Channel{Type: config.Slack}, nil},
		"OPS is not set":                  {config.Channel{Type: config.Slack, URLEnv: "OPS"}, map[string]string{"SLACK_WEBHOOK_URL": hook}},
		"TEAMS_WEBHOOK_URL must be a URL": {config.Channel{Type: config.Teams}, map[string]string{"TEAMS_WEBHOOK_URL": hookToken}},
		"32 characters":                   {config.Channel{Type: config.PagerDuty}, map[string]string{"PAGERDUTY_ROUTING_KEY": hookToken}},
		"it needs a chat":                 {config.Channel{Type: config.Telegram}, map[string]string{"TELEGRAM_BOT_TOKEN": hookToken}},
		"HERMES_WEBHOOK_SECRET is not":    {config.Channel{Type: config.HermesWebhook}, map[string]string{"HERMES_WEBHOOK_URL": hook}},
		"must end in a topic":             {config.Channel{Type: config.Ntfy}, map[string]string{"NTFY_URL": "http://127.0.0.1:1/"}},
		"valid JSON":                      {config.Channel{Type: config.Webhook, Template: `{"a": {title}}`}, map[string]string{"GENERIC_WEBHOOK_URL": hook}},
		"placeholder {titel}":             {config.Channel{Type: config.Webhook, Template: `{"a": "{titel}"}`}, map[string]string{"GENERIC_WEBHOOK_URL": hook}},
	} {
		channels, err := Channels(&config.Config{Notify: []config.Channel{c.entry}}, secretsOf(c.variables, ""))
		if channels[0].send(t.Context(), sample()) == nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), hookToken) {
			t.Errorf("expected %q, got %v, %v", want, channels, err)
		}
	}
}

func TestHermesSendGetsTextAndNoSecret(t *testing.T) {
	t.Setenv("SLACK_WEBHOOK_URL", hookToken)
	home := t.TempDir()
	account, err := user.Current()
	must(t, err)
	program := filepath.Join(home, "hermes")
	script := "#!/bin/sh\n{ echo \"$@\"; env; cat; } >\"$HERMES_HOME/got\"\n[ \"$3\" = slack:#ops ] || { echo 'unknown platform' >&2; exit 2; }\n"
	must(t, os.WriteFile(program, []byte(script), 0o700))
	channels, err := Channels(&config.Config{
		Hermes: config.Hermes{User: account.Username, Home: home, Command: program},
		Notify: []config.Channel{{Type: config.HermesSend, To: "slack:#ops"}, {Type: config.HermesSend, Name: "typo", To: "slak"}},
	}, secretsOf(nil, ""))
	must(t, err)
	must(t, channels[0].send(t.Context(), sample(markup)))
	got, err := os.ReadFile(filepath.Join(home, "got"))
	must(t, err)
	if !matches(`(?s)^send --to slack:#ops\n.*INC-1`, string(got)) || matches(hookToken+`|MEDIA:|<|@everyone|\]\(`, string(got)) {
		t.Errorf("Hermes got:\n%s", got)
	}
	if err := channels[1].send(t.Context(), sample()); err == nil || !strings.Contains(err.Error(), "unknown platform") {
		t.Errorf("a bad target gave %v", err)
	}
}

func TestFitNeverExceedsItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := rapid.StringOf(rapid.SampledFrom([]rune("a&🔥磁"))).Draw(t, "text"), rapid.IntRange(1, 40).Draw(t, "limit")
		got := fit(text, limit, strings.NewReplacer("&", "&amp;").Replace)
		if length(got) > limit || !strings.HasPrefix(text, strings.TrimSuffix(strings.ReplaceAll(got, "&amp;", "&"), "…")) {
			t.Fatalf("got %q", got)
		}
	})
}
