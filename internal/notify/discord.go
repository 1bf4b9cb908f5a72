package notify

import (
	"cmp"
	"context"
	"net/url"

	"hermes-sre/internal/text/lazyregexp"
)

const (
	discordContent        = 2000
	discordThreadName     = 100
	discordSuppressEmbeds = 1 << 2

	discordUnknownChannel = 10003
	discordUnknownWebhook = 10015
	discordNeedsThread    = 220001
)

var discordMarkup = lazyregexp.New("[\\\\*_~|`<>\\[\\]#]")

func discord() kind { return kind{urlVariable: "DISCORD_WEBHOOK_URL", send: sendToDiscord} }

type discordMessage struct {
	Content    string `json:"content"`
	Flags      int    `json:"flags"`
	ThreadName string `json:"thread_name,omitempty"`
	Mentions   struct {
		Parse []string `json:"parse"`
	} `json:"allowed_mentions"`
}

// sendToDiscord posts to the webhook's channel if the thread is gone, and starts a post of its own in a forum.
func sendToDiscord(ctx context.Context, to target, m Message) error {
	address, err := url.Parse(to.url.Reveal())
	if err != nil {
		return err
	}
	query := address.Query()
	query.Set("wait", "true") // Without it, Discord answers 204 even for a message that it did not save.
	escape := func(text string) string { return discordMarkup.ReplaceAllString(text, `\$0`) }
	payload := discordMessage{Content: fit(m.text(), discordContent, escape), Flags: discordSuppressEmbeds}
	payload.Mentions.Parse = []string{}
	for {
		address.RawQuery = query.Encode()
		answer, err := post(ctx, address.String(), nil, encode(payload))
		if err == nil {
			return nil
		}
		var details struct {
			Code       int     `json:"code"`
			RetryAfter float64 `json:"retry_after"`
		}
		answer.into(&details)
		switch {
		case details.Code == discordUnknownChannel && query.Has("thread_id"):
			query.Del("thread_id")
		case details.Code == discordNeedsThread && payload.ThreadName == "":
			payload.ThreadName = fit(cmp.Or(m.Title, "Incident"), discordThreadName, verbatim)
		case details.Code == discordUnknownWebhook:
			return &failure{verdict: revoked, reason: err.Error()}
		default:
			problem := failureOf(err)
			problem.retryAfter = max(problem.retryAfter, seconds(details.RetryAfter))
			return problem
		}
	}
}
