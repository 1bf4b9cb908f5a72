package notify

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/lazyregexp"
)

// ntfyBytes is below 4,096, past which ntfy turns a message into an attachment, and leaves room for JSON's escapes.
const ntfyBytes = 3000

var ntfyTopic = lazyregexp.New(`^[\w-]{1,64}$`)

func ntfy() kind {
	return kind{
		urlVariable: "NTFY_URL", secretVariable: "NTFY_TOKEN", send: sendToNtfy,
		prepare: func(to *target, _ config.Secrets) error {
			if _, topic := splitNtfyURL(to.url); !ntfyTopic.MatchString(topic) {
				return errors.New("its URL must end in a topic of at most 64 letters, digits, - and _, as in https://ntfy.sh/TOPIC")
			}
			return nil
		},
	}
}

// splitNtfyURL gives the server's root, to which JSON is published, and the topic. The URL has passed checkURL.
func splitNtfyURL(address config.Secret) (root, topic string) {
	parsed, _ := url.Parse(address.Reveal())
	parsed.Path, topic = path.Split(strings.TrimSuffix(parsed.Path, "/"))
	return parsed.String(), topic
}

type ntfyMessage struct {
	Topic    string   `json:"topic"`
	Title    string   `json:"title"`
	Message  string   `json:"message"`
	Priority int      `json:"priority"`
	Tags     []string `json:"tags"`
}

func sendToNtfy(ctx context.Context, to target, m Message) error {
	root, topic := splitNtfyURL(to.url)
	payload := ntfyMessage{Topic: topic, Title: headerText(m.Title), Message: m.body()}
	if len(payload.Message) > ntfyBytes {
		payload.Message = strings.ToValidUTF8(payload.Message[:ntfyBytes], "") + "…"
	}
	priority, emoji := ntfyUrgency(m)
	payload.Priority, payload.Tags = priority, []string{emoji}
	answer, err := post(ctx, root, bearer(to.secret), encode(payload))
	var result struct {
		ID   string `json:"id"`
		Code int    `json:"code"`
	}
	answer.into(&result)
	switch {
	case err == nil && result.ID == "":
		return &failure{reason: "the answer is not ntfy's: " + string(answer.body)}
	case answer.status == http.StatusForbidden && result.Code != 0, answer.status == http.StatusBadRequest && answer.mentions("topic"):
		return &failure{verdict: refused, reason: err.Error()}
	}
	return err
}

// ntfyUrgency gives a priority from 1 to 5, and the tag that the apps show as an emoji. From 4 up, a phone shows a pop-over.
func ntfyUrgency(m Message) (priority int, emoji string) {
	switch {
	case m.Event.ends():
		return 3, "white_check_mark"
	case m.Event != Opened && m.Event != Changed && m.Event != Reminder:
		return 3, "information_source"
	case m.Severity == incident.P0:
		return 5, "rotating_light"
	case m.Severity == incident.P1:
		return 4, "rotating_light"
	case m.Severity == incident.P2:
		return 3, "warning"
	}
	return 2, "warning"
}
