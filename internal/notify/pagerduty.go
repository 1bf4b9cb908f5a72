package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
	Severity  string    `json:"severity,omitempty"`
	Timestamp time.Time `json:"timestamp"`
	Class     string    `json:"class,omitempty"`
	Details   struct {
		Text string `json:"details"`
	} `json:"custom_details"`
}

// sendToPagerDuty opens a new alert at each escalation, because an acknowledged alert notifies nobody whatever follows.
// The earlier alerts are resolved once the new one is open, and again at the end. PagerDuty ignores a repeated resolve.
func sendToPagerDuty(ctx context.Context, to target, m Message) error {
	if m.Event == Silenced {
		return announceToPagerDuty(ctx, to, m)
	}
	action := "trigger"
	switch {
	case m.Event.ends():
		action = "resolve"
	case m.Event == Acked:
		action = "acknowledge"
	}
	err := postToPagerDuty(ctx, to, m, action, m.Escalations)
	if m.Event == Changed || m.Event.ends() {
		for earlier := m.Escalations - 1; earlier >= 0 && err == nil; earlier-- {
			err = postToPagerDuty(ctx, to, m, "resolve", earlier)
		}
	}
	return err
}

type pagerDutyEvent struct {
	RoutingKey string            `json:"routing_key"`
	Action     string            `json:"event_action,omitempty"`
	DedupKey   string            `json:"dedup_key,omitempty"`
	Payload    *pagerDutyPayload `json:"payload,omitempty"`
}

func payloadOf(m Message, at time.Time) *pagerDutyPayload {
	payload := &pagerDutyPayload{
		Summary: fit(m.Title, pagerDutySummary, verbatim), Source: fit(m.Host, pagerDutySource, verbatim), Timestamp: at,
	}
	payload.Details.Text = fit(m.body(), pagerDutyDetails, verbatim)
	return payload
}

// announceToPagerDuty sends a change event, which shows on the service and beside its alerts, and wakes nobody.
func announceToPagerDuty(ctx context.Context, to target, m Message) error {
	address := to.url.Reveal()
	if base, isUsual := strings.CutSuffix(address, "/enqueue"); isUsual {
		address = base + "/change/enqueue"
	}
	return pagerDutyEvent{RoutingKey: to.secret.Reveal(), Payload: payloadOf(m, m.At)}.send(ctx, address)
}

func postToPagerDuty(ctx context.Context, to target, m Message, action string, escalation int) error {
	event := pagerDutyEvent{RoutingKey: to.secret.Reveal(), Action: action, DedupKey: "hermes-sre-" + m.UID}
	if escalation > 0 {
		event.DedupKey += fmt.Sprint("-", escalation)
	}
	if action == "trigger" {
		event.Payload = payloadOf(m, m.OpenedAt)
		event.Payload.Severity, event.Payload.Class = level(m.Severity), string(m.Category)
	}
	return event.send(ctx, to.url.Reveal())
}

func (e pagerDutyEvent) send(ctx context.Context, address string) error {
	answer, err := post(ctx, address, nil, encode(e))
	if err == nil || answer.status == 0 {
		return err
	}
	problem := failureOf(err)
	switch {
	case answer.mentions("invalid routing key", "routing_key"):
		problem.verdict = refused
	case problem.verdict == transient:
		problem.retryAfter = max(problem.retryAfter, pagerDutyPause)
	}
	return problem
}
