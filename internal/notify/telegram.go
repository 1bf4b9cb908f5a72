package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	telegramText = 4096
	// telegramGeneral is the topic that the Bot API only reaches when no topic is named.
	telegramGeneral = 1
)

var telegramChat = lazyregexp.New(`^(-?\d+|@\w+)(:\d+)?$`)

func telegram() kind {
	return kind{
		urlVariable: "TELEGRAM_API_URL", defaultURL: "https://api.telegram.org",
		switchVariable: "TELEGRAM_CHAT_ID", secretVariable: "TELEGRAM_BOT_TOKEN", needsSecret: true, send: sendToTelegram,
		prepare: func(to *target, secrets config.Secrets) error {
			to.to = cmp.Or(to.to, secrets("TELEGRAM_CHAT_ID").Reveal())
			if !telegramChat.MatchString(to.to) {
				return errors.New(`it needs a chat, such as "-1001234567890" or "-1001234567890:7" for a topic; set "to", or TELEGRAM_CHAT_ID`)
			}
			return nil
		},
	}
}

type telegramMessage struct {
	Chat    string `json:"chat_id"`
	Topic   int    `json:"message_thread_id,omitempty"`
	Text    string `json:"text"`
	Preview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

type telegramResult struct {
	OK         bool `json:"ok"`
	Parameters struct {
		RetryAfter float64 `json:"retry_after"`
		MovedTo    int64   `json:"migrate_to_chat_id"`
	} `json:"parameters"`
}

// sendToTelegram follows a group to its new id, and posts to the chat itself if the topic is gone. The message then says so.
func sendToTelegram(ctx context.Context, to target, m Message) error {
	chat, topic, _ := strings.Cut(to.to, ":")
	payload := telegramMessage{Chat: chat}
	payload.Preview.Disabled = true
	if number, _ := strconv.Atoi(topic); number != telegramGeneral {
		payload.Topic = number
	}
	address, text := strings.TrimSuffix(to.url.Reveal(), "/")+"/bot"+to.secret.Reveal()+"/sendMessage", m.text()
	for {
		// With no parse_mode there is no markup, but Telegram still finds @names.
		payload.Text = fit(text, telegramText, withoutMentions)
		answer, err := post(ctx, address, nil, encode(payload))
		var result telegramResult
		answer.into(&result)
		switch moved := result.Parameters.MovedTo; {
		case result.OK:
			return nil
		case err == nil:
			return &failure{reason: "the answer is not Telegram's: " + string(answer.body)}
		case moved != 0 && payload.Chat == chat && chat != fmt.Sprint(moved):
			payload.Chat = fmt.Sprint(moved)
			text += fmt.Sprintf("\nThis group has a new id; set the chat to %d in the settings.", moved)
		case payload.Topic != 0 && answer.mentions("thread not found", "topic_closed", "topic_deleted"):
			text += fmt.Sprintf("\nTopic %d is closed or gone; name another in the settings.", payload.Topic)
			payload.Topic = 0
		default:
			problem := failureOf(err)
			problem.retryAfter = max(problem.retryAfter, seconds(result.Parameters.RetryAfter))
			if moved != 0 || answer.mentions("chat not found", "not enough rights", "forbidden: ") {
				problem.verdict = refused
			}
			return problem
		}
	}
}
