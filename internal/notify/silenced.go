package notify

import (
	"fmt"
	"time"

	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
)

// announceSilence tells every channel that an incident has been silenced, whatever its routing and whatever holds other messages.
// Such a silence can be set from a chat, so it must never go unnoticed.
func (n *Notifier) announceSilence(t *thread, i *incident.Incident, now time.Time) {
	for _, silence := range n.silences {
		news := fmt.Sprintf("silenced from %d to %d", silence.From.Unix(), silence.Until.Unix())
		if silence.Incident != i.UID || !silence.InForce(now) || !t.unsaid(news) {
			continue
		}
		t.Said, n.outbox.changed = append(t.Said, news), true
		m := envelope(Silenced, i, now)
		m.Until = silence.Until
		m.headline("Silenced", i, i.Title)
		m.say("%s has silenced this incident until %s. Unless it gets worse, it sends no page, and no fix runs unattended.",
			silence.By, prose.Minute(silence.Until, now))
		m.say("To end that, run `sudo hermes-sre silence end %s` on %s.", i.ID, i.Host)
		n.post(t, m, func(c *worker) bool { return c.audience.hearsOf(i) })
	}
}
