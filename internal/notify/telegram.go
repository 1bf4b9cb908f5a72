package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"hermes-sre/internal/config"
)

const telegramText = 4096

var telegramChat = regexp.MustCompile(`^(-?\d+|@\w+)(:\d+)?$`)

func telegram() kind {
	return kind{
		urlVariable: "TELEGRAM_API_URL", defaultURL: "https://api.telegram.org",
		switchVariable: "TELEGRAM_CHAT_ID", secretVariable: "TELEGRAM_BOT_TOKEN", needsSecret: true, send: sendToTelegram,
		prepare: func(to *target, secrets config.Secrets) error {
			if to.to = cmp.Or(to.to, secrets("TELEGRAM_CHAT_ID").Reveal()); !telegramChat.MatchString(to.to) {
				return errors.New(`it needs a chat, such as "-1001234567890" or "-1001234567890:7" for a topic; set "to", or TELEGRAM_CHAT_ID`)
			}
			return nil
		},
	}
}

func sendToTelegram(ctx context.Context, to target, m Message) error {
	chat, topic, _ := strings.Cut(to.to, ":")
	thread, _ := strconv.Atoi(topic) // zero for none
	type preview struct {
		Disabled bool `json:"is_disabled"`
	}
	// With no parse_mode there is no markup, but Telegram still finds @names.
	answer, err := post(ctx, strings.TrimSuffix(to.url.Reveal(), "/")+"/bot"+to.secret.Reveal()+"/sendMessage", nil, encode(struct {
		Chat    string  `json:"chat_id"`
		Thread  int     `json:"message_thread_id,omitempty"`
		Text    string  `json:"text"`
		Preview preview `json:"link_preview_options"`
	}{chat, thread, fit(m.text(), telegramText, withoutMentions), preview{true}}))
	var result struct {
		OK         bool `json:"ok"`
		Parameters struct {
			RetryAfter float64 `json:"retry_after"`
			MovedTo    int64   `json:"migrate_to_chat_id"`
		} `json:"parameters"`
	}
	answer.into(&result)
	switch {
	case result.OK:
		return nil
	case err == nil:
		return &failure{reason: "the answer is not Telegram's: " + string(answer.body)}
	case result.Parameters.MovedTo != 0:
		return &failure{verdict: refused, reason: fmt.Sprintf("the group has a new id; set the chat to %d", result.Parameters.MovedTo)}
	}
	problem := failureOf(err)
	problem.retryAfter = max(problem.retryAfter, seconds(result.Parameters.RetryAfter))
	// The text is plain and within the limit, so a 400 is about the chat, and the message is worth keeping.
	if problem.verdict == rejected {
		problem.verdict = refused
	}
	return problem
}
