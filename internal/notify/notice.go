package notify

import (
	"time"

	"hermes-sre/internal/incident"
)

// Reaches reports whether a notice about the incident would go to a person now. A pager does not count:
// it shows a second message about one incident to nobody.
func (n *Notifier) Reaches(i *incident.Incident) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.quiet(i, time.Now()) && len(n.peopleFor(i)) > 0
}

// Delivered says when the notice of a waiting fix first reached a person.
func (n *Notifier) Delivered(i *incident.Incident, fix incident.Fix) (at time.Time, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if t := n.outbox.Threads[i.UID]; t != nil {
		at, ok = t.Notices[fix.Fingerprint()]
	}
	return at, ok
}

// delivered notes that a message has arrived on a channel.
func (n *Notifier) delivered(m Message, c *worker) {
	t := n.outbox.Threads[m.UID]
	if t == nil {
		return
	}
	t.Delivered = true
	t.noteHeard(m)
	if c.audience != people {
		return
	}
	if _, known := t.Notices[m.Notice]; m.Notice != "" && !known {
		t.Notices = map[string]time.Time{m.Notice: time.Now()}
	}
	if m.Event.ends() {
		n.noteOvertaken(t, c)
	}
}
