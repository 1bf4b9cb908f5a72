package notify

import (
	"fmt"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// Cover says whether a page about another incident stands for one about a victim.
type Cover int

// The answers of a Fleet.
const (
	Uncovered  Cover = iota // no other host is going to page, or the fleet cannot be asked
	Expected                // another host may page soon
	Covered                 // its page has been delivered
	MustRemind              // it has, long ago, and this host is to send the victims' one reminder
)

// Fleet knows what other hosts have paged. It must answer at once.
type Fleet interface {
	Cover(victim *incident.Incident) Cover
}

const (
	// A victim waits for two polls, since the culprit's host may confirm the fault a poll later. These bound that.
	minCoverWait, maxCoverWait = 15 * time.Second, 30 * time.Second
	// affectedEvery is the least time between two messages that only name more victims.
	affectedEvery   = 5 * time.Minute
	mostHostsListed = 10
)

// fleetThread is the part of a thread that concerns other hosts.
type fleetThread struct {
	// Heard is the worst severity at which a page has been delivered.
	Heard incident.Severity `json:"heard,omitempty"`
	// Covered is set once another host's page has stood for this one. UncoveredAt is since when none does.
	Covered     bool      `json:"covered,omitempty"`
	UncoveredAt time.Time `json:"uncovered_at,omitzero"`
	// VictimsNamed counts the affected hosts that a message has named, and VictimsDueAt is when the next may name more.
	VictimsNamed int       `json:"victims_named,omitempty"`
	VictimsDueAt time.Time `json:"victims_due_at,omitzero"`
}

// Join makes the notifier leave a victim's page to the fleet. It must be called before Run.
func (n *Notifier) Join(fleet Fleet) { n.fleet = fleet }

// Heard gives the worst severity at which a page about an incident has been delivered, or "".
func (n *Notifier) Heard(uid string) incident.Severity {
	n.mu.Lock()
	defer n.mu.Unlock()
	if t := n.outbox.Threads[uid]; t != nil {
		return t.Heard
	}
	return ""
}

func (t *thread) noteHeard(m Message) {
	isPage := m.Event == Opened || m.Event == Changed || m.Event == Reminder
	if isPage && (t.Heard == "" || m.Severity < t.Heard) {
		t.Heard = m.Severity
	}
}

// leaveToFleet reports whether an incident's first page is left to another host, for good or for the present.
// A fix on this host is news that no other host can give.
func (n *Notifier) leaveToFleet(t *thread, i *incident.Incident, now time.Time, last bool) bool {
	if n.fleet == nil || i.Waiting() != nil || len(i.Ran()) > 0 {
		return false
	}
	before := t.fleetThread
	defer func() { n.outbox.changed = n.outbox.changed || t.fleetThread != before }()
	cover := n.fleet.Cover(i)
	if cover == Covered || cover == MustRemind {
		t.Covered, t.Held, t.UncoveredAt = true, true, time.Time{}
		return cover == Covered || n.remindForVictims(t, i, now)
	}
	// Without the fleet a new incident is paged at once. One that was covered gets time for the fleet to come back.
	if !t.Covered && (cover == Uncovered || last) {
		return false
	}
	if t.UncoveredAt.IsZero() {
		t.UncoveredAt = now
	}
	t.Held = t.Held || i.Cause.Incident != ""
	// The culprit's incident may end while its victim's recovery is still being verified.
	isRecovering := t.Covered && !i.Proof.Since.IsZero()
	wait := min(max(2*n.cfg.PollInterval.Duration(), minCoverWait), maxCoverWait)
	return isRecovering || (i.Cause.Address != "" && now.Sub(t.UncoveredAt).Abs() < wait)
}

// remindForVictims reports false if no channel takes a reminder, so that a page must go in its place.
func (n *Notifier) remindForVictims(t *thread, i *incident.Incident, now time.Time) bool {
	if len(t.Told) == 0 {
		m := compose(Reminder, i, now, n.cfg.ApproveInChat)
		m.say("This is the one reminder from all the hosts that %s affects.", i.Cause.IncidentRef)
		t.Told = n.post(t, m, func(c *worker) bool { return c.routes(i.Severity) })
	}
	return len(t.Told) > 0
}

// awaitsFleet reports whether a page may soon be due, for want of another host's.
func (t *thread) awaitsFleet() bool { return t.SentAt.IsZero() && !t.UncoveredAt.IsZero() }

// nameVictims adds the affected hosts to the culprit's thread. It first lets the others, which poll at other moments, turn up.
func (n *Notifier) nameVictims(t *thread, i *incident.Incident, now time.Time) {
	switch {
	case len(i.Affected) <= t.VictimsNamed:
	case t.VictimsDueAt.IsZero():
		t.VictimsDueAt = now.Add(min(n.cfg.PollInterval.Duration(), maxSweepInterval))
	case !now.Before(t.VictimsDueAt) || t.VictimsDueAt.Sub(now) > affectedEvery: // the clock may have been set back
		t.VictimsNamed, t.VictimsDueAt, n.outbox.changed = len(i.Affected), now.Add(affectedEvery), true
		n.post(t, compose(Affected, i, now, false), t.told)
	}
}

func (m *Message) sayAffected(i *incident.Incident) {
	if len(i.Affected) == 0 {
		return
	}
	verb, hosts, first := "affects", human.List(i.AffectedHosts(), mostHostsListed), i.Affected[0]
	if i.Ended() {
		verb = "affected"
	}
	if len(i.Affected) > 1 {
		hosts = fmt.Sprintf("%d hosts: %s", len(i.Affected), hosts)
	}
	m.tell(fmt.Sprintf("It %s %s", verb, hosts), fmt.Sprintf("See %s: %s", incident.Ref(first.Host, first.ID), first.Title))
}
