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
	return slices.ContainsFunc(n.silences, func(s incident.Silence) bool { return s.InForce(now) && s.Holds(i) })
}

func (n *Notifier) quiet(i *incident.Incident, at time.Time) bool {
	return (i.Severity != incident.P0 || n.cfg.QuietHoursHoldP0) && n.cfg.Quiet(at)
}

// flaps holds a P2 or a P3 for one cooldown if the same thing at fault was paged within the hour, and keeps coming back.
// It never holds an incident that has got worse, that waits for a person, for which a fix has run, or whose cause was replaced.
func (n *Notifier) flaps(t *thread, i *incident.Incident, now time.Time) bool {
	urgent := i.Severity <= incident.P1 || i.Severity < t.About.Severity || i.Locked || i.Waiting() != nil || len(i.Ran()) > 0
	if urgent || i.Overruled() || i.Flapping.Count <= incident.FlapCount || !t.SentAt.IsZero() || now.Sub(i.OpenedAt) >= n.repeatAfter(0) {
		return false
	}
	for _, earlier := range n.outbox.Threads {
		if earlier.Root == i.AtFault() && now.Sub(earlier.SentAt) < incident.FlapWindow && slices.Min(earlier.Severities) <= i.Severity {
			return true
		}
	}
	return false
}
