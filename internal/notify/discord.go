package notify

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
)

const (
	discordContent        = 2000
	discordSuppressEmbeds = 1 << 2
)

var discordMarkup = regexp.MustCompile("[\\\\*_~|`<>\\[\\]#]")

func discord() kind { return kind{urlVariable: "DISCORD_WEBHOOK_URL", send: sendToDiscord} }

func sendToDiscord(ctx context.Context, to target, m Message) error {
	address, err := url.Parse(to.url.Reveal())
	if err != nil {
		return err
	}
	// Without it, Discord answers 204 even for a message that it did not save.
	query := address.Query()
	query.Set("wait", "true")
	address.RawQuery = query.Encode()

	type mentions struct {
		Parse []string `json:"parse"`
	}
	answer, err := post(ctx, address.String(), nil, encode(struct {
		Content  string   `json:"content"`
		Flags    int      `json:"flags"`
		Mentions mentions `json:"allowed_mentions"`
	}{
		fit(m.text(), discordContent, func(text string) string { return discordMarkup.ReplaceAllString(text, `\$0`) }),
		discordSuppressEmbeds, mentions{Parse: []string{}},
	}))
	if err == nil {
		return nil
	}
	var details struct {
		RetryAfter float64 `json:"retry_after"`
	}
	answer.into(&details)
	problem := failureOf(err)
	problem.retryAfter = max(problem.retryAfter, seconds(details.RetryAfter))
	if answer.status == http.StatusNotFound {
		problem.verdict = revoked
	}
	return problem
}
