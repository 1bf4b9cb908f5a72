package notify

import (
	"context"
	"strings"
)

const slackSection = 3000

func slack() kind { return kind{urlVariable: "SLACK_WEBHOOK_URL", send: sendToSlack} }

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

func sendToSlack(ctx context.Context, to target, m Message) error {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	text := fit(m.text(), slackSection, escape)
	// Text is for the phone's banner, and for services that copy Slack's format without its blocks.
	_, err := post(ctx, to.url.Reveal(), nil, encode(struct {
		Text     string       `json:"text"`
		Markdown bool         `json:"mrkdwn"`
		Unfurl   bool         `json:"unfurl_links"`
		Blocks   []slackBlock `json:"blocks"`
	}{
		Text:   fit(m.text(), slackSection, func(text string) string { return defuse(escape(text)) }),
		Blocks: []slackBlock{{Type: "section", Text: slackText{Type: "plain_text", Text: text}}},
	}))
	return err
}
