package notify

import (
	"context"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

const shortTitle = 120

// unusualText is what a service or a firewall in front of it may object to: paths, URLs, quotes and markup.
var unusualText = lazyregexp.New(`[^A-Za-z0-9.,:_-]+`)

// short reduces a message to its headline in plain words. It does not name a fix, so it is no notice of one.
func (m Message) short() Message {
	plain := func(text string) string {
		text = strings.TrimSpace(unusualText.ReplaceAllString(text, " "))
		return text[:min(len(text), shortTitle)]
	}
	command := "hermes-sre history show " + m.Incident
	if m.Incident == "" {
		command = "hermes-sre check"
	}
	m.Title, m.Lines = plain(m.Title), []string{"The full message was rejected. On " + plain(m.Host) + ", run: " + command}
	m.Notice, m.isShort = "", true
	return m
}

// sendOrShorten follows a rejected message with its short form, and returns the form that it sent last.
func (c Channel) sendOrShorten(ctx context.Context, m Message) (Message, error) {
	err := c.send(ctx, m)
	if err == nil || failureOf(err).verdict != rejected {
		return m, err
	}
	short := m.short()
	return short, c.send(ctx, short)
}
