package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"hermes-sre/internal/config"
)

// Each service here is a local stand-in that refuses what the real one is documented to refuse.

const (
	hookToken = "T0KEN7h1sMustN0tLeak"
	testKey   = "k3y0123456789abcdef0123456789abc"
)

// reception is what a service makes of a request.
type reception struct {
	status int
	reply  string
	shown  string // the text that a person sees
	active bool   // the text would ping somebody, or be taken for markup
}

type service struct {
	channel string
	// variables has "URL" where the server's address goes.
	variables map[string]string
	receive   func(r *http.Request, body []byte) reception
}

func services() []service {
	return []service{
		{config.Slack, map[string]string{"SLACK_WEBHOOK_URL": "URL/services/T1/B1/" + hookToken}, slackReceives},
		{config.Discord, map[string]string{"DISCORD_WEBHOOK_URL": "URL/api/webhooks/1/" + hookToken + "?thread_id=7"}, discordReceives},
		{config.Teams, map[string]string{"TEAMS_WEBHOOK_URL": "URL/triggers/manual/paths/invoke?sp=%2Frun&sig=" + hookToken}, teamsReceives},
		{config.PagerDuty, map[string]string{"PAGERDUTY_EVENTS_URL": "URL/v2/enqueue", "PAGERDUTY_ROUTING_KEY": testKey}, pagerDutyReceives},
		{config.Telegram, map[string]string{"TELEGRAM_API_URL": "URL", "TELEGRAM_BOT_TOKEN": "12345:" + hookToken, "TELEGRAM_CHAT_ID": "-100:7"}, telegramReceives},
		{config.Feishu, map[string]string{"FEISHU_WEBHOOK_URL": "URL/open-apis/bot/v2/hook/" + hookToken, "FEISHU_WEBHOOK_SECRET": testKey}, feishuReceives},
		{config.Ntfy, map[string]string{"NTFY_URL": "URL/" + hookToken, "NTFY_TOKEN": testKey}, ntfyReceives},
		{config.Webhook, map[string]string{"GENERIC_WEBHOOK_URL": "URL/in?token=" + hookToken, "GENERIC_WEBHOOK_TOKEN": testKey}, webhookReceives},
		{config.Alertmanager, map[string]string{"ALERTMANAGER_URL": "URL/", "ALERTMANAGER_TOKEN": testKey}, alertmanagerReceives},
		{config.HermesWebhook, map[string]string{"HERMES_WEBHOOK_URL": "URL/webhooks/sre", "HERMES_WEBHOOK_SECRET": testKey}, hermesReceives},
	}
}

func serviceOf(channel string) service {
	all := services()
	return all[slices.IndexFunc(all, func(s service) bool { return s.channel == channel })]
}

func secretsOf(variables map[string]string, address string) config.Secrets {
	return func(name string) config.Secret {
		return config.Secret(strings.Replace(variables[name], "URL", address, 1))
	}
}

func (s service) channelTo(t *testing.T, address string) Channel {
	t.Helper()
	channels, err := Channels(new(config.Defaults()), secretsOf(s.variables, address))
	if err != nil || len(channels) != 1 || channels[0].Type != s.channel {
		t.Fatalf("the variables gave %v, %v", channels, err)
	}
	return channels[0]
}

func (s service) channelWith(t *testing.T, handler http.HandlerFunc) Channel {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return s.channelTo(t, server.URL)
}

// start returns a channel to the service, and a function that lists what it has received.
func (s service) start(t *testing.T) (Channel, func() []reception) {
	t.Helper()
	var mu sync.Mutex
	var received []reception
	channel := s.channelWith(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := reception{status: http.StatusBadRequest, reply: "expected a POST of JSON"}
		if r.Method == http.MethodPost && r.Header.Get("Content-Type") == "application/json" && json.Valid(body) && utf8.Valid(body) {
			got = s.receive(r, body)
		}
		mu.Lock()
		received = append(received, got)
		mu.Unlock()
		w.WriteHeader(got.status)
		_, _ = io.WriteString(w, got.reply)
	})
	return channel, func() []reception {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(received)
	}
}

func decoded[T any](body []byte) (value T) {
	_ = json.Unmarshal(body, &value) // what does not fit stays zero, and is refused as missing
	return value
}

func length(text string) int { return len(utf16.Encode([]rune(text))) }

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func slackReceives(_ *http.Request, body []byte) reception {
	p := decoded[struct {
		Text   string
		Mrkdwn *bool
		Blocks []struct{ Text struct{ Type, Text string } }
	}](body)
	if p.Text == "" {
		return reception{status: 400, reply: "no_text"}
	}
	got := reception{status: 200, reply: "ok", active: p.Mrkdwn == nil || *p.Mrkdwn || matches(`[<>]|&[^alg]|@channel`, p.Text)}
	for _, block := range p.Blocks {
		if block.Text.Text == "" || length(block.Text.Text) > 3000 || len(p.Blocks) > 50 {
			return reception{status: 400, reply: "invalid_blocks"}
		}
		got.shown += strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(block.Text.Text)
		got.active = got.active || block.Text.Type != "plain_text" || matches(`[<>]`, block.Text.Text)
	}
	return got
}

func discordReceives(r *http.Request, body []byte) reception {
	p := decoded[struct {
		Content  string
		NewPost  string                   `json:"thread_name"`
		Mentions struct{ Parse []string } `json:"allowed_mentions"`
	}](body)
	switch thread := r.URL.Query().Get("thread_id"); {
	case thread != "" && thread != "7":
		return reception{status: 400, reply: `{"code":10003,"message":"Unknown Channel"}`}
	case thread == "" && p.NewPost == "":
		return reception{status: 400, reply: `{"code":220001,"message":"Webhooks posted to forum channels must have a thread_name or thread_id"}`}
	case r.URL.Query().Get("wait") != "true":
		return reception{status: 204}
	case p.Content == "" || length(p.Content) > 2000 || length(p.NewPost) > 100:
		return reception{status: 400, reply: `{"code":50035,"message":"Invalid Form Body"}`}
	}
	escapes := regexp.MustCompile(`\\(.)`)
	markup := matches("[*_`\\[<|\\\\]", escapes.ReplaceAllString(p.Content, ""))
	return reception{200, `{"id":"1"}`, escapes.ReplaceAllString(p.Content, "$1"), markup || p.Mentions.Parse == nil || len(p.Mentions.Parse) > 0}
}

func teamsReceives(r *http.Request, body []byte) reception {
	p := decoded[struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct {
				Type, Version string
				Body          []struct {
					Type    string
					Inlines []struct{ Text string }
				}
			}
		}
	}](body)
	if r.Header.Get("Authorization") != "" {
		return reception{status: 401, reply: `{"error":{"code":"DirectApiRequestHasMoreThanOneAuthorization"}}`}
	}
	// It answers before the flow runs, so a bad card merely vanishes. It measures a card in UTF-16.
	got := reception{status: 202}
	if 2*length(string(body)) > 28_000 || p.Type != "message" || len(p.Attachments) != 1 {
		return got
	}
	if card := p.Attachments[0]; card.ContentType == "application/vnd.microsoft.card.adaptive" && card.Content.Type == "AdaptiveCard" && card.Content.Version >= "1.2" {
		for _, block := range card.Content.Body {
			got.active = got.active || block.Type != "RichTextBlock"
			for _, run := range block.Inlines {
				got.shown += run.Text + "\n"
			}
		}
	}
	return got
}

func pagerDutyReceives(_ *http.Request, body []byte) reception {
	p := decoded[struct {
		Key     string `json:"routing_key"`
		Action  string `json:"event_action"`
		Dedup   string `json:"dedup_key"`
		Payload struct {
			Summary, Source, Severity string
			Details                   map[string]string `json:"custom_details"`
		}
	}](body)
	trigger := p.Payload.Summary != "" && length(p.Payload.Summary) <= 1024 && p.Payload.Source != "" && matches(`^(critical|error|warning|info)$`, p.Payload.Severity)
	valid := (p.Action == "trigger" && trigger) || p.Action == "resolve" || p.Action == "acknowledge"
	if p.Key != testKey {
		return reception{status: 400, reply: "Invalid routing key"}
	}
	if !valid || p.Dedup == "" || len(p.Dedup) > 255 || len(body) > 512_000 {
		return reception{status: 400, reply: `{"status":"invalid event","errors":["Event object is invalid"]}`}
	}
	shown := strings.Join([]string{p.Action, p.Dedup, p.Payload.Severity, p.Payload.Summary, p.Payload.Details["details"]}, " ")
	return reception{status: 202, reply: `{"status":"success"}`, shown: shown}
}

func telegramReceives(r *http.Request, body []byte) reception {
	p := decoded[struct {
		Chat   string `json:"chat_id"`
		Thread int    `json:"message_thread_id"`
		Mode   string `json:"parse_mode"`
		Text   string
	}](body)
	switch {
	case r.URL.Path != "/bot12345:"+hookToken+"/sendMessage":
		return reception{status: 401, reply: `{"ok":false,"error_code":401,"description":"Unauthorized"}`}
	case p.Chat == "-5":
		return reception{status: 400, reply: `{"ok":false,"error_code":400,"parameters":{"migrate_to_chat_id":-100}}`}
	case p.Chat != "-100":
		return reception{status: 400, reply: `{"ok":false,"error_code":400,"description":"Bad Request: chat not found"}`}
	case p.Thread == 9:
		return reception{status: 400, reply: `{"ok":false,"error_code":400,"description":"Bad Request: TOPIC_CLOSED"}`}
	case p.Thread != 0 && p.Thread != 7:
		return reception{status: 400, reply: `{"ok":false,"error_code":400,"description":"Bad Request: message thread not found"}`}
	case p.Text == "" || length(p.Text) > 4096:
		return reception{status: 400, reply: `{"ok":false,"error_code":400,"description":"Bad Request: message is too long"}`}
	}
	return reception{200, `{"ok":true}`, p.Text, p.Mode != "" || matches(`(^|\W)@\w`, p.Text)}
}

func within(timestamp string, tolerance time.Duration) bool {
	seconds, _ := strconv.ParseInt(timestamp, 10, 64)
	return time.Since(time.Unix(seconds, 0)).Abs() <= tolerance
}

func feishuReceives(_ *http.Request, body []byte) reception {
	p := decoded[struct {
		Timestamp, Sign string
		Type            string `json:"msg_type"`
		Content         struct{ Text string }
	}](body)
	switch signature := hmac.New(sha256.New, []byte(p.Timestamp+"\n"+testKey)).Sum(nil); {
	case p.Sign != base64.StdEncoding.EncodeToString(signature) || !within(p.Timestamp, time.Hour):
		return reception{status: 200, reply: `{"code":19021,"msg":"sign match fail"}`}
	case len(body) > 20_000 || p.Type != "text" || p.Content.Text == "":
		return reception{status: 400, reply: `{"code":9499,"msg":"Bad Request"}`}
	}
	return reception{200, `{"code":0,"msg":"success"}`, p.Content.Text, matches(`<at|\]\(`, p.Content.Text)}
}

func ntfyReceives(r *http.Request, body []byte) reception {
	p := decoded[struct {
		Topic, Title, Message string
		Priority              int
		Markdown              bool
	}](body)
	switch {
	case r.URL.Path != "/" || p.Topic != hookToken:
		return reception{status: 400, reply: `{"code":40009,"http":400,"error":"invalid request: topic invalid"}`}
	case r.Header.Get("Authorization") != "Bearer "+testKey:
		return reception{status: 403, reply: `{"code":40301,"http":403,"error":"forbidden"}`}
	case len(body) > 8192 || len(p.Message) > 4096 || len(p.Title) > 1024 || p.Priority < 1 || p.Priority > 5:
		return reception{status: 413, reply: `{"code":41303,"http":413}`}
	}
	return reception{200, `{"id":"a1","event":"message"}`, fmt.Sprintf("priority %d\n%s\n%s", p.Priority, p.Title, p.Message), p.Markdown}
}

func webhookReceives(r *http.Request, body []byte) reception {
	p := decoded[struct{ Source, Title, Message, Severity string }](body)
	if r.Header.Get("Authorization") != "Bearer "+testKey {
		return reception{status: 401}
	}
	if p.Source == "" || p.Severity == "" {
		return reception{status: 422}
	}
	return reception{200, "", p.Title + "\n" + p.Message, matches(`<!|<@|<at |@everyone`, string(body))}
}

func alertmanagerReceives(r *http.Request, body []byte) reception {
	posted := decoded[[]struct {
		Labels, Annotations map[string]string
		StartsAt, EndsAt    time.Time
	}](body)
	if r.URL.Path != "/api/v2/alerts" {
		return reception{status: 404}
	}
	got := reception{status: 200, active: matches(`<!|<@|@everyone`, string(body))}
	for _, alert := range posted {
		if alert.Labels["alertname"] == "" || alert.EndsAt.Before(alert.StartsAt) {
			return reception{status: 400, reply: `"start time must be before end time"`}
		}
		got.shown += fmt.Sprintf("%s firing=%t %s\n%s\n", alert.Labels["priority"], alert.EndsAt.After(time.Now()), alert.Annotations["summary"], alert.Annotations["description"])
	}
	return got
}

func hermesReceives(r *http.Request, body []byte) reception {
	timestamp := r.Header.Get("X-Webhook-Timestamp")
	signature := hmac.New(sha256.New, []byte(testKey))
	signature.Write([]byte(timestamp + "." + string(body)))
	if r.Header.Get("X-Webhook-Signature-V2") != hex.EncodeToString(signature.Sum(nil)) || !within(timestamp, 300*time.Second) || r.Header.Get("X-Request-ID") == "" {
		return reception{status: 401, reply: `{"error":"Invalid signature"}`}
	}
	// All of the body may go into a prompt.
	return reception{202, `{"status":"accepted"}`, string(body), matches(`[ <@]`, string(body))}
}
