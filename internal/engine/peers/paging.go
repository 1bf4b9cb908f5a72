package peers

import (
	"slices"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/notify"
	"hermes-sre/internal/text/redact"
)

const (
	// ackedFor is how long the victims take another host's word that a person has its fault.
	ackedFor = time.Hour
	maxTitle = 120
)

// Cover implements notify.Fleet.
func (p *Peers) Cover(i *incident.Incident) notify.Cover {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i.Cause.Kind == cause.HostCrashed.Name && p.pagedAsDown {
		return notify.Covered
	}
	if i.Cause.Address == "" || i.Overruled() {
		return notify.Uncovered
	}
	switch l := p.linkOf(i.Cause); {
	case p.view == nil:
		return notify.Uncovered
	case l.host == "" && p.isLookingUp(i.Cause.Address):
		return notify.Expected
	case l.host == "":
		return notify.Uncovered
	case !l.isRecordedIn(i.Cause):
		return notify.Expected // the engine is about to record it
	case l.pagesItself:
		return notify.Uncovered
	case l.told == "" || l.told > i.Severity:
		return notify.Expected
	case p.reminderIsDue(l, i.OpenedAt) && p.reminders(l).heldBy(p.view.self):
		return notify.MustRemind
	}
	return notify.Covered
}

// isLookingUp reports whether the next exchange may still find a host behind an address.
func (p *Peers) isLookingUp(endpoint string) bool {
	address := survey.Endpoint(endpoint).Addr()
	if owner := p.owners[address]; owner != "" {
		return !p.view.hasRead(faultsTopic.of(owner))
	}
	return p.isRemote(address) && !p.view.hasRead(addressTopic.of(address.String()))
}

// reminderIsDue goes by this host's own incident and clock, so that nothing another host says can put it off for long.
func (p *Peers) reminderIsDue(l link, openedAt time.Time) bool {
	wait := max(time.Duration(p.options.Config().CooldownMinutes*float64(time.Minute)), time.Minute)
	if l.acked {
		wait = max(wait, ackedFor)
	}
	return l.incident != "" && time.Since(openedAt).Abs() >= wait
}

// reminders leaves out the claims of the hosts whose word is what holds the victims back.
func (p *Peers) reminders(l link) claims {
	return slices.DeleteFunc(read[claim](p.view, reminderTopic.of(l.incident)), func(n note[claim]) bool {
		return n.Author.Host != p.view.self && (n.Author.Host == l.peer || n.Author.Host == l.host)
	})
}

// postVictims tells each culprit of this host's worst incident that it causes, and offers to send the reminder.
func (p *Peers) postVictims(notes outgoing) {
	worst := map[string]incident.Severity{}
	for _, i := range p.own {
		l := p.linkOf(i.Cause)
		if l.incident == "" || worse(worst[l.incident], i.Severity) == worst[l.incident] {
			continue
		}
		worst[l.incident] = i.Severity
		notes.put(victimsTopic.of(l.incident), incident.Victim{ID: i.ID, Severity: i.Severity, Title: redact.Cut(i.title, maxTitle)})
		if p.reminderIsDue(l, i.openedAt) && p.reminders(l).wantedFrom(p.view.self) {
			notes.put(reminderTopic.of(l.incident), p.claimFor(i))
		}
	}
}

// Victims lists the incidents that say they are caused by one of this host's.
func (p *Peers) Victims(uid string) []incident.Victim {
	p.mu.Lock()
	defer p.mu.Unlock()
	victims := p.victims(uid)
	for n, victim := range victims {
		victims[n].Title = redact.Clean(victim.Title, maxTitle)
	}
	return victims
}

// victims leaves the titles as they were written, since cleaning them costs more than all the rest.
func (p *Peers) victims(uid string) (victims []incident.Victim) {
	for _, n := range read[incident.Victim](p.view, victimsTopic.of(uid)) {
		victim := n.body
		if number, ok := incident.ParseID(victim.ID); ok && isAlive(n.Author) && isSeverity(victim.Severity) {
			victim.Host, victim.ID = n.Author.Host, incident.FormatID(number)
			victims = append(victims, victim)
		}
	}
	return victims
}
