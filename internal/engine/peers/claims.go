package peers

import (
	"slices"
	"time"

	"hermes-sre/internal/incident"
)

const (
	// claimLife is how long a host has to deliver the page that it has claimed. Then the next one tries.
	claimLife = time.Minute
	// mostClaims keeps a page that no host can deliver from being taken up by every host in turn.
	mostClaims = 3
)

// claim is a host's offer to send a page that one host should send for all.
type claim struct {
	// UID, ID and Address are those of the incident that the page is about, once there is one.
	UID     string            `json:"uid,omitempty"`
	ID      string            `json:"id,omitempty"`
	Address string            `json:"address,omitempty"`
	Told    incident.Severity `json:"told,omitempty"`
	Acked   bool              `json:"acked,omitempty"`
}

func (p *Peers) claimFor(i ownIncident) claim {
	return claim{UID: i.UID, ID: i.ID, Address: i.Cause.Address, Told: p.told[i.UID], Acked: i.Acked}
}

// claims are those on one topic, oldest first.
type claims []note[claim]

// holder is the first host that has delivered the page, or else the first that is alive and still has time to.
func (c claims) holder() (holder note[claim], found bool) {
	at := slices.IndexFunc(c, func(n note[claim]) bool { return isSeverity(n.body.Told) })
	if at < 0 {
		at = slices.IndexFunc(c, func(n note[claim]) bool { return isAlive(n.Author) && n.Age < claimLife })
	}
	if at < 0 {
		return holder, false
	}
	return c[at], true
}

func (c claims) heldBy(name string) bool {
	holder, found := c.holder()
	return found && holder.Author.Host == name
}

// fallsTo also accepts a claim that has run out while no other host took over, since the page would otherwise be lost.
func (c claims) fallsTo(name string) bool {
	_, found := c.holder()
	return c.heldBy(name) || (!found && c.indexOf(name) >= 0)
}

func (c claims) indexOf(name string) int {
	return slices.IndexFunc(c, func(n note[claim]) bool { return n.Author.Host == name })
}

// wantedFrom reports whether a host should make its claim, or keep it. One that ran out stays, to be counted.
func (c claims) wantedFrom(name string) bool {
	holder, found := c.holder()
	if at := c.indexOf(name); at >= 0 {
		return !found || holder.Author.Host == name || c[at].Age >= claimLife
	}
	living := slices.DeleteFunc(slices.Clone(c), func(n note[claim]) bool { return !isAlive(n.Author) })
	return !found && len(living) < mostClaims
}
