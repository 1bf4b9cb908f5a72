package notify

import (
	"slices"
	"time"

	"hermes-sre/internal/incident"
)

// held reports whether messages about an incident must wait. They are sent if the incident outlasts the reason.
func (n *Notifier) held(t *thread, i *incident.Incident, now time.Time) bool {
	return n.silenced(i, now) || n.quiet(i, now) || n.flaps(t, i, now)
}

func (n *Notifier) silenced(i *incident.Incident, now time.Time) bool {
	return slices.ContainsFunc(n.silences, func(s incident.Silence) bool { return s.InForce(now) && s.Covers(i.Finding) })
}

func (n *Notifier) quiet(i *incident.Incident, at time.Time) bool {
	return (i.Severity != incident.P0 || n.cfg.QuietHoursHoldP0) && n.cfg.Quiet(at)
}

// flaps holds an incident for one cooldown when people have heard, within the hour, that the same thing is flapping.
// An outage, a different fault and one that waits for a person are never held.
func (n *Notifier) flaps(t *thread, i *incident.Incident, now time.Time) bool {
	if i.Flapping.Count <= incident.FlapCount || !t.SentAt.IsZero() || i.Severity == incident.P0 ||
		i.Locked || i.Waiting() != nil || now.Sub(i.OpenedAt) >= n.repeatAfter(0) {
		return false
	}
	for _, earlier := range n.outbox.Threads {
		if earlier.Root == i.Root && now.Sub(earlier.SentAt) < incident.FlapWindow && slices.Min(earlier.Severities) <= i.Severity {
			return true
		}
	}
	return false
}
