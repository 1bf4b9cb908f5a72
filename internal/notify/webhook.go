package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/text/lazyregexp"
)

const webhookText = 10_000

// defaultTemplate starts with the four fields that Hermes Incident Commander sent.
const defaultTemplate = `{"source":"{source}","title":"{title}","message":"{message}","severity":"{severity}",` +
	`"id":"{id}","event":"{event}","time":"{time}","host":"{host}","incident":"{incident}","uid":"{uid}","status":"{status}","category":"{category}"}`

var placeholder = lazyregexp.New(`\{\{(\w+)\}\}|\{(\w+)\}`)

func webhook() kind {
	return kind{
		urlVariable: "GENERIC_WEBHOOK_URL", secretVariable: "GENERIC_WEBHOOK_TOKEN",
		prepare: func(to *target, secrets config.Secrets) error {
			to.template = cmp.Or(to.template, secrets("GENERIC_WEBHOOK_TEMPLATE").Reveal(), defaultTemplate)
			body, err := fill(to.template, Message{Title: "text", Lines: []string{"text"}})
			if err == nil && !json.Valid(body) {
				err = errors.New(`its template does not make valid JSON; put each placeholder inside quotes, as in {"text": "{title}"}`)
			}
			return err
		},
		send: func(ctx context.Context, to target, m Message) error {
			body, err := fill(to.template, m)
			if err == nil {
				_, err = post(ctx, to.url.Reveal(), bearer(to.secret), body)
			}
			return err
		},
	}
}

// fill makes one pass, so a placeholder in a log line stays text.
func fill(template string, m Message) (body []byte, err error) {
	values := map[string]string{
		"source": "hermes-sre", "title": m.Title, "message": fit(m.body(), webhookText, verbatim), "severity": string(m.Severity),
		"id": m.ID, "event": string(m.Event), "time": m.At.Format(time.RFC3339), "host": m.Host,
		"incident": m.Incident, "uid": m.UID, "status": string(m.Status), "category": string(m.Category),
	}
	body = placeholder.ReplaceAllFunc([]byte(template), func(found []byte) []byte {
		value, known := values[placeholder.ReplaceAllString(string(found), "$1$2")]
		if !known {
			err = fmt.Errorf("its template has the unknown placeholder %s; use such as {title}, {message}, {severity} or {host}", found)
		}
		// The receiver is often a chat service.
		quoted := encode(withoutMentions(chatTag.ReplaceAllString(value, "‹$1")))
		return quoted[1 : len(quoted)-1]
	})
	return body, err
}

// chatTag starts a mention in Slack, Discord, Feishu or Google Chat.
var chatTag = lazyregexp.New(`<([!@]|at\b|users/)`)
