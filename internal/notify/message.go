package notify

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// Event is the occasion of a message.
type Event string

// The events.
const (
	Opened   Event = "opened"
	Changed  Event = "changed" // it got worse, has another cause, waits for approval, was escalated, or a fix ran
	Reminder Event = "reminder"
	Advised  Event = "advised"
	Affected Event = "affected" // more hosts of the fleet suffer from it
	Acked    Event = "acknowledged"
	Silenced Event = "silenced"
	Resolved Event = "resolved"
	Closed   Event = "closed"
	Test     Event = "test"
	// refresh keeps an alert alive in Alertmanager.
	refresh Event = "refresh"
)

func (e Event) ends() bool { return e == Resolved || e == Closed }

// isRemark reports whether the message only adds to a page, and so replaces none.
func (e Event) isRemark() bool { return e == Advised || e == Acked || e == Silenced || e == Affected }

// Message is what every channel is given. Its text is plain and redacted; a channel escapes and cuts it.
type Message struct {
	// ID is the same for every attempt to deliver the message.
	ID       string            `json:"id"`
	Event    Event             `json:"event"`
	At       time.Time         `json:"at"`
	Host     string            `json:"host"`
	Incident string            `json:"incident"`
	UID      string            `json:"uid"`
	Status   incident.Status   `json:"status"`
	Severity incident.Severity `json:"severity"`
	Category incident.Category `json:"category"`
	OpenedAt time.Time         `json:"opened_at"`
	// Earlier holds the other severities under which the incident was sent.
	Earlier []incident.Severity `json:"earlier,omitempty"`
	// Escalations counts how often the incident has got worse or begun to wait for approval since its first page.
	Escalations int `json:"escalations,omitempty"`
	// Until is when the silence that the message announces ends.
	Until time.Time `json:"until,omitzero"`
	// Notice is the fingerprint of the fix that the message announces.
	Notice string   `json:"notice,omitempty"`
	Title  string   `json:"title"`
	Lines  []string `json:"lines"`

	isShort bool
	// asReply takes the place of the line asCommand on a channel where a reply works.
	asCommand, asReply string
}

func (m Message) body() string { return strings.Join(m.Lines, "\n") }

func (m Message) text() string { return m.Title + "\n" + m.body() }

// A whole message stays under the tightest limit, Discord's 2,000 characters, unless a name is absurdly long.
const (
	maxTitle = 250
	maxBody  = 1600
)

func (m *Message) say(format string, args ...any) {
	m.Lines = append(m.Lines, redact.Clean(fmt.Sprintf(format, args...), maxBody))
}

// tell adds a line with a sentence for each clause that is not empty.
func (m *Message) tell(clauses ...string) {
	if paragraph := human.Paragraph(clauses...); paragraph != "" {
		m.say("%s", paragraph)
	}
}

// shorten cuts the longest lines, since a channel would cut the end, which says what to do.
func (m *Message) shorten() {
	for limit := maxBody; utf8.RuneCountInString(m.body()) > maxBody && limit > maxTitle; limit -= limit / 10 {
		for n, line := range m.Lines {
			m.Lines[n] = redact.Clean(line, limit)
		}
	}
}

func (m *Message) headline(lead string, i *incident.Incident, title string) {
	m.Title = redact.Clean(fmt.Sprintf("%s %s %s: %s", lead, i.Host, i.ID, title), maxTitle)
}

func envelope(event Event, i *incident.Incident, now time.Time) Message {
	return Message{
		Event: event, At: now.UTC(), Host: i.Host, Incident: i.ID, UID: i.UID,
		Status: i.Status, Severity: i.Severity, Category: i.Category, OpenedAt: i.OpenedAt,
	}
}

// compose writes the message for an event. With inChat, a reply to Hermes can approve a fix.
func compose(event Event, i *incident.Incident, now time.Time, inChat bool) Message {
	m := envelope(event, i, now)
	switch event {
	case Resolved, Closed:
		m.sayEnd(i, now)
	case Acked:
		m.headline("Acknowledged", i, i.Title)
		m.say("%s has it.", i.Acked.By)
	case Affected:
		m.headline("Affected", i, i.Title)
		m.sayAffected(i)
	case Advised:
		m.headline("Advice", i, i.Title)
		m.say("A model's opinion (%s), not a measurement: %s", i.Advice.Model, i.Advice.Explanation)
		if i.Advice.Fix != nil {
			m.say("Of the engine's fixes, it would choose %s.", prose.Step(*i.Advice.Fix))
		}
	default:
		m.page(i, now, inChat)
	}
	m.shorten()
	return m
}

// Preview gives the message that would first tell Hermes's chat of an incident, as that stands.
func Preview(i *incident.Incident, now time.Time) string {
	event := Opened
	if i.Ended() {
		event = endingOf(i)
	}
	return compose(event, i, now, true).on(Channel{Type: config.HermesSend}).text()
}

func endingOf(i *incident.Incident) Event {
	if i.Status == incident.Resolved {
		return Resolved
	}
	return Closed
}

func endOf(i *incident.Incident) time.Time {
	if i.ResolvedAt != nil {
		return *i.ResolvedAt
	}
	return i.Closed.At
}

// level is a severity in the words of PagerDuty, which Alertmanager's users share.
func level(severity incident.Severity) string {
	switch severity {
	case incident.P0:
		return "critical"
	case incident.P1:
		return "error"
	case incident.P2:
		return "warning"
	default:
		return "info"
	}
}
