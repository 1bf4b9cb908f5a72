package notify

import (
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"hermes-sre/internal/incident"
)

// nextStepWait is how long a page waits to be able to say what happens next.
const nextStepWait = 2 * time.Second

// thread is what has been sent about one incident.
type thread struct {
	// About keeps the category of the first message, since Alertmanager tells alerts apart by it.
	About Message `json:"about"`
	// Root is the thing at fault, and Subject what shows the fault.
	Root    string `json:"root"`
	Subject string `json:"subject,omitempty"`
	// Told holds the channels that know of the incident, and have not heard of its end.
	Told       []string            `json:"told,omitempty"`
	Severities []incident.Severity `json:"severities,omitempty"`
	// Escalations is that of the last page, and Asked is the fingerprint of the last fix that waited for approval.
	Escalations int    `json:"escalations,omitempty"`
	Asked       string `json:"asked,omitempty"`
	// Said holds the pieces of news that have been sent.
	Said      []string  `json:"said,omitempty"`
	SentAt    time.Time `json:"sent_at,omitzero"`
	Repeats   int       `json:"repeats,omitempty"`
	Delivered bool      `json:"delivered,omitempty"`
	// Notices says when the notice of the announced fix first reached a person, by its fingerprint.
	Notices map[string]time.Time `json:"notices,omitempty"`
	Held    bool                 `json:"held,omitempty"`
	EndedAt time.Time            `json:"ended_at,omitzero"`
	// Cause identifies the diagnosis that the last page gave.
	Cause string `json:"cause,omitempty"`
	// Overtaken is set when the last word on the same thing was the late end of an earlier incident.
	Overtaken bool `json:"overtaken,omitempty"`
	fleetThread

	firstSeen, refreshedAt time.Time
	// rediagnosedAt is when the diagnosis was first seen to differ from Cause.
	rediagnosedAt time.Time
	stored        bool
}

// done reports whether every channel has heard of the end. A nil thread is done.
func (t *thread) done() bool { return t == nil || (!t.EndedAt.IsZero() && len(t.Told) == 0) }

// lost returns a closed incident in place of one that is no longer in the history, so that its alert is resolved.
func (t *thread) lost() *incident.Incident {
	m := t.About
	return &incident.Incident{
		ID: m.Incident, UID: m.UID, Status: incident.Closed, OpenedAt: m.OpenedAt,
		Finding: incident.Finding{Host: m.Host, Severity: m.Severity, Category: m.Category, Title: m.Title},
		Closed:  incident.Mark{By: "watchdog", At: time.Now(), Reason: "it is not in the history. If the fault remains, a new incident follows"},
	}
}

// follow sends whatever is due about an incident.
func (n *Notifier) follow(i *incident.Incident, now time.Time, last bool) {
	t := n.threadOf(i, now)
	if !t.done() {
		n.announceSilence(t, i, now)
	}
	switch {
	case t.done():
	case i.Ended():
		n.end(t, i, now)
	case n.held(t, i, now):
		n.outbox.changed = n.outbox.changed || !t.Held
		t.Held = true
		n.keepAlive(t, i, now)
	case t.SentAt.IsZero() && n.leaveToFleet(t, i, now, last):
	case t.SentAt.IsZero():
		if undecided := i.Status == incident.Open && i.Next == ""; !undecided || last || now.Sub(t.firstSeen) >= nextStepWait {
			n.page(t, Opened, i, now)
		}
	default:
		n.update(t, i, now)
		n.keepAlive(t, i, now)
	}
}

// threadOf returns nil for an incident that had ended before there was a notifier to tell of it.
func (n *Notifier) threadOf(i *incident.Incident, now time.Time) *thread {
	t := n.outbox.Threads[i.UID]
	if t == nil && (!i.Ended() || !endOf(i).Before(n.outbox.Since.Truncate(time.Second))) {
		t = &thread{About: envelope(Opened, i, now), Root: i.AtFault(), Subject: i.Subject, firstSeen: now}
		t.About.Title = i.Title
		n.outbox.Threads[i.UID] = t
	}
	return t
}

func (n *Notifier) update(t *thread, i *incident.Incident, now time.Time) {
	acked := i.Acked.By != ""
	switch {
	case t.gotWorse(i), t.overruled(i), n.mustReportFix(t, i, now),
		!acked && (slices.ContainsFunc(newsOf(i), t.unsaid) || t.rediagnosed(i, now)):
		n.page(t, Changed, i, now)
	case t.Overtaken:
		n.page(t, Reminder, i, now)
	case !acked && i.Severity != incident.P3 && now.Sub(t.SentAt).Abs() >= n.repeatAfter(t.Repeats):
		t.Repeats++
		n.page(t, Reminder, i, now)
	case !acked:
		n.introduce(t, i, now)
	}
	sendOnce := func(event Event, at time.Time) {
		if news := fmt.Sprint(event, " ", at.Unix()); !at.IsZero() && t.unsaid(news) {
			t.Said = append(t.Said, news)
			n.post(t, compose(event, i, now, false), t.told)
		}
	}
	sendOnce(Acked, i.Acked.At)
	sendOnce(Advised, i.Advice.At)
	n.nameVictims(t, i, now)
}

// repeatAfter doubles from the cooldown up to a day.
func (n *Notifier) repeatAfter(repeats int) time.Duration {
	wait := time.Duration(n.cfg.CooldownMinutes * float64(time.Minute))
	if wait == 0 {
		wait = time.Minute
	}
	for ; repeats > 0 && wait < day; repeats-- {
		wait = min(2*wait, day)
	}
	return wait
}

func (t *thread) told(c *worker) bool { return slices.Contains(t.Told, c.Name) }

// page goes to the channels of the incident's severity, and to those that have heard of it before.
func (n *Notifier) page(t *thread, event Event, i *incident.Incident, now time.Time) {
	m := compose(event, i, now, n.cfg.ApproveInChat)
	m.Lines = slices.Insert(m.Lines, 0, t.changes(i)...)
	t.countEscalation(i)
	t.SentAt, t.refreshedAt, n.outbox.changed = now, now, true
	t.noteSaid(i)
	t.Severities = append(slices.DeleteFunc(t.Severities, func(s incident.Severity) bool { return s == i.Severity }), i.Severity)
	n.post(t, m, t.told)
	n.introduce(t, i, now)
}

// countEscalation notes whether a page after the first must wake somebody who has acknowledged the earlier ones.
func (t *thread) countEscalation(i *incident.Incident) {
	asked := t.Asked
	if fix := i.Waiting(); fix != nil && !fix.Announced {
		asked = fix.Fingerprint()
	}
	if !t.SentAt.IsZero() && (asked != t.Asked || t.gotWorse(i)) {
		t.Escalations++
	}
	t.Asked = asked
}

// introduce sends a first message to each channel that should know of the incident, and does not:
// it is new, or a new severity or new settings have brought the channel in.
func (n *Notifier) introduce(t *thread, i *incident.Incident, now time.Time) {
	if needsFirst := func(c *worker) bool { return !t.told(c) && c.routes(i.Severity) && c.audience.hearsOf(i) }; slices.ContainsFunc(n.workers, needsFirst) {
		t.Told = append(t.Told, n.post(t, compose(Opened, i, now, n.cfg.ApproveInChat), needsFirst)...)
	}
}

func (n *Notifier) keepAlive(t *thread, i *incident.Incident, now time.Time) {
	if len(t.Told) > 0 && now.Sub(t.refreshedAt).Abs() >= refreshEvery {
		t.refreshedAt = now
		n.post(t, compose(refresh, i, now, false), t.told)
	}
}

// end tells a pager at once, since that wakes nobody. People hear when nothing holds the message back.
func (n *Notifier) end(t *thread, i *incident.Incident, now time.Time) {
	event, held := endingOf(i), n.held(t, i, now)
	if t.EndedAt.IsZero() {
		t.EndedAt, n.outbox.changed = now, true
		// An incident that was never paged is still told if a fix ran, or if it merely came and went between two sweeps.
		missed := event == Resolved && !t.Held && !held && !n.quiet(i, i.OpenedAt)
		if t.SentAt.IsZero() && (missed || len(i.Ran()) > 0) {
			t.Told = n.peopleFor(i)
		}
	}
	sent := n.post(t, compose(event, i, now, false), func(c *worker) bool {
		return t.told(c) && (!held || c.audience == pager || c.audience == alerts)
	})
	t.Told = slices.DeleteFunc(t.Told, func(name string) bool { return slices.Contains(sent, name) })
	// A channel that is no longer set up has the message waiting if it comes back.
	if !held {
		for _, name := range t.Told {
			n.enqueue(name, t.stamp(compose(event, i, now, false)))
		}
		t.Told = nil
	}
}

// peopleFor names the channels on which people read of the incident's severity.
func (n *Notifier) peopleFor(i *incident.Incident) (names []string) {
	for _, c := range n.workers {
		if c.audience == people && c.routes(i.Severity) {
			names = append(names, c.Name)
		}
	}
	return names
}

// post queues a message for the chosen channels that take its event, and names them.
func (n *Notifier) post(t *thread, m Message, chosen func(*worker) bool) (names []string) {
	m = t.stamp(m)
	for _, c := range n.workers {
		if c.audience.takes(m.Event) && chosen(c) {
			n.enqueue(c.Name, m.on(c.Channel))
			c.wake.Send()
			names = append(names, c.Name)
		}
	}
	return names
}

// stamp gives a message its id, and the labels under which the incident is known: those of its last page.
func (t *thread) stamp(m Message) Message {
	m.ID, m.Category, m.Escalations = ulid.Make().String(), t.About.Category, t.Escalations
	if last := len(t.Severities) - 1; last >= 0 {
		m.Severity, m.Earlier = t.Severities[last], slices.Clone(t.Severities[:last])
	}
	return m
}
