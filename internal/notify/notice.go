package notify

import (
	"slices"
	"time"

	"hermes-sre/internal/incident"
)

// Reaches reports whether a notice about the incident would go to a person now. A pager does not count:
// it shows a second message about one incident to nobody.
func (n *Notifier) Reaches(i *incident.Incident) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.quiet(i, time.Now()) && slices.ContainsFunc(n.couriers, func(c *courier) bool { return c.audience == people && c.routes(i.Severity) })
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

func (t *thread) delivered(m Message, to audience) {
	t.Delivered = true
	if _, known := t.Notices[m.Notice]; m.Notice != "" && to == people && !known {
		t.Notices = map[string]time.Time{m.Notice: time.Now()}
	}
}
