package notify

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

const (
	outboxFile = "outbox.json"
	// A channel that stays dead must not fill the disk.
	maxQueued   = 500
	maxQueueAge = 7 * day
)

// outbox is one document, so that a decision and its messages are saved together or not at all.
// It is a file and not a table, so that a locked or damaged history holds up no page.
type outbox struct {
	// Revision tells which is newer, the copy in the state directory or the one in the runtime directory.
	Revision int64              `json:"revision"`
	Since    time.Time          `json:"since"`
	Threads  map[string]*thread `json:"threads"` // by uid
	Queues   map[string]*queue  `json:"queues"`  // by channel

	changed, unsaved bool
}

func (o *outbox) queueOf(channel string) *queue {
	if o.Queues[channel] == nil {
		o.Queues[channel] = &queue{}
	}
	return o.Queues[channel]
}

// enqueue drops the reminders that the message makes stale, so that an outage does not end in a flood.
func (n *Notifier) enqueue(channel string, m Message) {
	q := n.outbox.queueOf(channel)
	q.Entries = slices.DeleteFunc(q.Entries, func(e *queueEntry) bool {
		return e.UID == m.UID && (e.Event == refresh || (e.Event == Reminder && !m.Event.isRemark()))
	})
	// A notice that has not gone out must not promise a fix that will no longer run by itself.
	if at := slices.IndexFunc(q.Entries, func(e *queueEntry) bool { return e.UID == m.UID && e.Notice != "" }); at >= 0 && m.Event == Changed {
		m.Event = q.Entries[at].Event
		q.Entries = slices.Delete(q.Entries, at, at+1)
	}
	// The rejected messages about this incident get another try before the new one may pass them.
	for _, e := range q.Entries {
		if e.UID == m.UID {
			e.retryAt = time.Time{}
		}
	}
	q.Entries = append(q.Entries, &queueEntry{Message: m})
	n.outbox.changed = true
}

// allowForClockStep resets times that lie in the future, as they do after the clock was set back. They would hold up pages.
func (n *Notifier) allowForClockStep(now time.Time) {
	if n.outbox.Since.After(now.Round(0)) {
		n.outbox.Since, n.outbox.changed = now, true
	}
	for _, c := range n.workers {
		if c.ThrottledAt.After(now) {
			c.NotBefore, c.ThrottledAt, n.outbox.changed = time.Time{}, time.Time{}, true
			c.wake.Send()
		}
	}
}

func (n *Notifier) prune(now time.Time) {
	maps.DeleteFunc(n.outbox.Threads, func(_ string, t *thread) bool { return t.done() && now.Sub(t.EndedAt) > 2*lookBack })
	for channel, q := range n.outbox.Queues {
		for len(q.Entries) > maxQueued || (len(q.Entries) > 0 && now.Sub(q.Entries[0].At) > maxQueueAge) {
			n.log.Error("gave up on a message that could not be delivered", "channel", channel, "incident", q.Entries[0].Incident)
			q.Entries, n.outbox.changed = q.Entries[1:], true
		}
	}
}

func (n *Notifier) load() {
	n.outbox = outbox{Since: time.Now(), Threads: map[string]*thread{}, Queues: map[string]*queue{}, changed: len(n.store.Kept(outboxFile)) == 0}
	for _, data := range n.store.Kept(outboxFile) {
		var kept outbox
		if err := json.Unmarshal(data, &kept); err != nil || kept.Threads == nil || kept.Queues == nil {
			n.log.Error("a copy of " + outboxFile + " is damaged, so messages about open incidents may be repeated")
		} else if kept.Revision > n.outbox.Revision {
			n.outbox = kept
		}
	}
}

// save never delays a delivery, since the workers can see a message before it is saved.
func (n *Notifier) save() {
	n.saving.Lock()
	defer n.saving.Unlock()
	n.mu.Lock()
	if !n.outbox.changed && !n.outbox.unsaved {
		n.mu.Unlock()
		return
	}
	n.outbox.Revision, n.outbox.changed = n.outbox.Revision+1, false
	data := encode(&n.outbox)
	n.mu.Unlock()

	_, err := n.store.Keep(outboxFile, data)
	if err != nil && !n.outbox.unsaved {
		n.log.Error("the outbox cannot be saved, so messages are sent from memory", "error", err)
	}
	n.outbox.unsaved = err != nil
}
