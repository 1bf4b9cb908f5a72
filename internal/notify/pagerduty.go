package notify

import (
	"context"
	"errors"
	"time"

	"hermes-sre/internal/config"
)

const (
	pagerDutyKey     = 32
	pagerDutySummary = 1024
	pagerDutySource  = 255
	pagerDutyDetails = 20_000
	pagerDutyPause   = 30 * time.Second
)

func pagerDuty() kind {
	return kind{
		audience: pager, urlVariable: "PAGERDUTY_EVENTS_URL", defaultURL: "https://events.pagerduty.com/v2/enqueue",
		switchVariable: "PAGERDUTY_ROUTING_KEY", secretVariable: "PAGERDUTY_ROUTING_KEY", needsSecret: true, send: sendToPagerDuty,
		prepare: func(to *target, _ config.Secrets) error {
			if len(to.secret) != pagerDutyKey {
				return errors.New("its routing key must have 32 characters; copy the integration key of an Events API v2 integration")
			}
			return nil
		},
	}
}

type pagerDutyPayload struct {
	Summary   string    `json:"summary"`
	Source    string    `json:"source"`
	Severity  string    `json:"severity"`
	Timestamp time.Time `json:"timestamp"`
	Class     string    `json:"class"`
	Details   struct {
		Text string `json:"details"`
	} `json:"custom_details"`
}

func sendToPagerDuty(ctx context.Context, to target, m Message) error {
	event := struct {
		RoutingKey string            `json:"routing_key"`
		Action     string            `json:"event_action"`
		DedupKey   string            `json:"dedup_key"`
		Payload    *pagerDutyPayload `json:"payload,omitempty"`
	}{RoutingKey: to.secret.Reveal(), Action: "trigger", DedupKey: "hermes-sre-" + m.UID}
	switch {
	case m.Event.ends():
		event.Action = "resolve"
	case m.Event == Acked:
		event.Action = "acknowledge"
	default:
		event.Payload = &pagerDutyPayload{
			Summary: fit(m.Title, pagerDutySummary, verbatim), Source: fit(m.Host, pagerDutySource, verbatim),
			Severity: level(m.Severity), Timestamp: m.OpenedAt, Class: string(m.Category),
		}
		event.Payload.Details.Text = fit(m.body(), pagerDutyDetails, verbatim)
	}
	answer, err := post(ctx, to.url.Reveal(), nil, encode(event))
	if err == nil || answer.status == 0 {
		return err
	}
	problem := failureOf(err)
	problem.retryAfter = max(problem.retryAfter, pagerDutyPause)
	return problem
}
