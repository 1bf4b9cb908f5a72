package notify

import (
	"cmp"
	"slices"
	"time"
)

// queue holds the messages that wait for one channel.
type queue struct {
	Entries []*queueEntry `json:"letters,omitempty"`
	// NotBefore comes from the service's Retry-After, and outlasts a restart.
	NotBefore   time.Time `json:"not_before,omitzero"`
	ThrottledAt time.Time `json:"wished_at,omitzero"`
}

type queueEntry struct {
	Message
	attempts int
	// retryAt is set when the service has rejected this message. Other messages do not wait for it.
	retryAt time.Time
}

// next keeps each incident's messages in order, except that it passes over those that were just rejected.
// Among incidents, the one that has failed least goes first, so that no message blocks the queue, and then the worst.
func (q *queue) next(now time.Time) *queueEntry {
	var heads []*queueEntry
	for _, e := range q.Entries {
		if !e.retryAt.After(now) && !slices.ContainsFunc(heads, func(head *queueEntry) bool { return head.UID == e.UID }) {
			heads = append(heads, e)
		}
	}
	if len(heads) == 0 {
		return nil
	}
	return slices.MinFunc(heads, func(a, b *queueEntry) int {
		return cmp.Or(cmp.Compare(a.attempts, b.attempts), cmp.Compare(a.Severity, b.Severity))
	})
}

// firstDue is the earliest time at which next has a message. The queue must not be empty.
func (q *queue) firstDue() time.Time {
	return slices.MinFunc(q.Entries, func(a, b *queueEntry) int { return a.retryAt.Compare(b.retryAt) }).retryAt
}

// postpone gives an incident's rejected messages one time for their retry, so that they are tried in order again.
func (q *queue) postpone(e *queueEntry, until time.Time) {
	first := slices.IndexFunc(q.Entries, func(other *queueEntry) bool { return other.UID == e.UID })
	if first >= 0 && q.Entries[first] != e {
		until = q.Entries[first].retryAt
	}
	e.retryAt = until
}

// remove takes out a delivered message. A page or an ending also replaces the earlier messages about its incident,
// which the service has just rejected in both forms, and which would be untrue if they came later.
func (q *queue) remove(delivered *queueEntry) (replaced int) {
	at := slices.Index(q.Entries, delivered)
	if at < 0 {
		return 0
	}
	isComplete := !delivered.Event.isRemark()
	earlier := slices.DeleteFunc(slices.Clone(q.Entries[:at]), func(e *queueEntry) bool { return isComplete && e.UID == delivered.UID })
	q.Entries = slices.Concat(earlier, q.Entries[at+1:])
	return at - len(earlier)
}
