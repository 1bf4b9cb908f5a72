package peers

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const (
	maxVia  = 16
	maxName = 100
	// maxLead leaves room in a summary for what this host saw.
	maxLead = 280
)

var isUID = lazyregexp.New(`^[0-9A-Za-z_-]{1,64}$`).MatchString

// link is what the fleet knows about an address at which a walk ended. Its text is clean. The zero value knows nothing.
type link struct {
	// peer has the address, and host has the cause. They differ if the cause was carried through peer.
	peer, host string
	state      incident.HostState
	// The incident that has the cause, if there is one, with what its host says of it.
	incident, ref string
	via           []string
	told          incident.Severity
	acked         bool
	// With no culprit, the address stays the culprit, and words follow what this host saw. Otherwise they lead.
	culprit, words string
	confidence     incident.Confidence
	// pagesItself is set when no other host is going to page.
	pagesItself bool
}

func (l link) key() string { return l.host + string(l.state) + l.incident + l.culprit }

func (l link) isRecordedIn(c incident.Cause) bool {
	return l.host == c.Host && l.state == c.HostState && l.incident == c.Incident && (l.culprit == "" || l.culprit == c.Culprit)
}

// Link carries into a cause what the fleet knows of the address at which its walk ended.
// It changes only words: the kind, and the plan that goes with it, stay this host's own.
func (p *Peers) Link(c *incident.Cause) {
	p.mu.Lock()
	l := p.linkOf(*c)
	p.mu.Unlock()
	if l.host == "" {
		return
	}
	c.Host, c.HostState, c.Via, c.Incident, c.IncidentRef = l.host, l.state, l.via, l.incident, l.ref
	c.Evidence = append(c.Evidence, incident.Evidence{
		ID: fmt.Sprint("e", len(c.Evidence)+1), Source: "fleet", Text: fmt.Sprintf("%s is an address of %s", c.Address, l.peer),
	})
	c.Remedy = "Look at " + cmp.Or(l.ref, l.host+", and at the network on the way to it") + "."
	if l.culprit == "" {
		c.Sentences = append(c.Told(), l.words)
		c.Summary = redact.Cut(c.Summary, incident.MaxSummary-len(l.words)-2) + " " + l.words + "."
		return
	}
	c.Sentences = append([]string{l.words}, c.Told()...)
	c.Culprit, c.Summary = l.culprit, redact.Cut(l.words+". "+c.Summary, incident.MaxSummary)
	if !l.confidence.AtLeast(c.Confidence) {
		c.Confidence = l.confidence
	}
}

// LinkKey changes whenever Link would give the cause another host, incident or culprit.
func (p *Peers) LinkKey(c incident.Cause) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.linkOf(c).key()
}

// Outdates reports whether the fleet now says something other than what the cause has recorded.
func (p *Peers) Outdates(c incident.Cause) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.linkOf(c)
	return l.host != "" && !l.isRecordedIn(c)
}

func (p *Peers) linkOf(c incident.Cause) link {
	peer := p.ownerOf(c.Address)
	if peer == "" {
		return link{}
	}
	if p.view == nil {
		return p.linkAlone(peer, c)
	}
	beat, known := p.view.Heartbeats[peer]
	if !known || !p.view.hasRead(faultsTopic.of(peer)) {
		return link{}
	}
	if c.Unreachable && !isAlive(beat) {
		return p.linkToDeadHost(beat, c)
	}
	// A watchdog that is being restarted has not withdrawn what it said.
	if f, found := p.faultBehind(peer, c); found && beat.Age < beat.DeadAfter {
		l := linkToFault(peer, f, c)
		if !isAlive(beat) {
			l.told = ""
		}
		return l
	}
	if isAlive(beat) {
		words := fmt.Sprintf("That is %s, whose watchdog is alive and has seen nothing that explains it", peer)
		return link{peer: peer, host: peer, state: incident.HostAlive, words: words}
	}
	words := fmt.Sprintf("That is %s, whose watchdog has not reported since %s", peer, p.lastHeard(beat))
	return link{peer: peer, host: peer, state: incident.HostUnwatched, words: words, pagesItself: true}
}

// linkAlone can still name a host that does not answer, since its address was identified before the database was lost.
func (p *Peers) linkAlone(peer string, c incident.Cause) link {
	if !c.Unreachable {
		return link{}
	}
	words := peer + " is down or cut off: it does not answer, and the fleet's database cannot be asked about it"
	if peer == p.databaseHost() {
		words = peer + " is down or cut off: it does not answer, and nor does the fleet's database, which runs on it"
	}
	return link{peer: peer, host: peer, state: incident.HostUnknown, culprit: peer, words: words, confidence: incident.Medium}
}

// linkToDeadHost does not wait for dead_after_seconds: a host that neither answers nor sends its heartbeat is down.
// The incident of the first host to claim the page stands for the fault, and the others link to it.
func (p *Peers) linkToDeadHost(beat fleet.Heartbeat, c incident.Cause) link {
	l := link{peer: beat.Host, host: beat.Host, state: incident.HostDead, culprit: beat.Host, confidence: incident.High}
	switch beat.State {
	case fleet.ShutDown:
		l.state, l.words = incident.HostShutDown, fmt.Sprintf("%s was shut down at %s", beat.Host, p.lastHeard(beat))
	case fleet.Stopped:
		l.confidence = incident.Medium
		l.words = fmt.Sprintf("%s is down or cut off: it does not answer, and its watchdog was stopped at %s", beat.Host, p.lastHeard(beat))
	default:
		l.words = fmt.Sprintf("%s is down: it does not answer, and its heartbeat stopped at %s", beat.Host, p.lastHeard(beat))
	}
	switch holder, found := p.claimsOn(beat).holder(); {
	case found && holder.Author.Host == p.view.self && holder.body.Address == c.Address:
		l.pagesItself = true
	case found && isUID(holder.body.UID):
		l.incident, l.ref = holder.body.UID, refOf(holder.Author.Host, holder.body.ID)
		l.peer, l.told, l.acked = holder.Author.Host, toldIn(holder.body.Told), holder.body.Acked
	}
	return l
}

func linkToFault(peer string, f fault, c incident.Cause) link {
	theirs := f.Cause
	l := link{
		peer: peer, host: peer, state: incident.HostAlive, incident: f.UID, ref: refOf(peer, f.ID), told: toldIn(f.Told), acked: f.Acked,
		culprit: cmp.Or(redact.Clean(theirs.Culprit, incident.MaxCulprit), peer), words: redact.Clean(theirs.Summary, maxLead), confidence: incident.Low,
	}
	if theirs.Confidence == incident.High && slices.Contains(f.Ports, survey.Endpoint(c.Address).Port()) {
		l.confidence = incident.High
	} else if theirs.Confidence == incident.High || theirs.Confidence == incident.Medium {
		l.confidence = incident.Medium
	}
	l.via = slices.DeleteFunc(append([]string{theirs.Address}, theirs.Via...), func(hop string) bool {
		address, err := netip.ParseAddrPort(hop)
		return err != nil || address.Addr().Zone() != ""
	})
	// Hosts that blame each other in a ring would wait for each other. The one whose address sorts first keeps its own cause.
	at := slices.Index(l.via, c.Address)
	if len(l.via) > maxVia || (at >= 0 && c.Address == slices.Min(l.via[:at+1])) {
		words := fmt.Sprintf("That is %s, which in turn blames this host", peer)
		return link{peer: peer, host: peer, state: incident.HostAlive, words: words, pagesItself: true}
	}
	farHost := cmp.Or(redact.Clean(theirs.Host, maxName), peer)
	isDown := theirs.HostState == incident.HostDead || theirs.HostState == incident.HostShutDown
	switch {
	case at >= 0:
		l.via, l.told = l.via[:at], ""
	case isUID(theirs.Incident):
		l.host, l.incident, l.ref = farHost, theirs.Incident, redact.Clean(theirs.IncidentRef, maxName)
	case !isDown:
		l.words = "On " + peer + ": " + l.words
	}
	if isDown {
		l.host, l.state = farHost, theirs.HostState
	}
	return l
}

func refOf(name, id string) string {
	if number, ok := incident.ParseID(id); ok {
		return incident.Ref(name, incident.FormatID(number))
	}
	return ""
}

func toldIn(said incident.Severity) incident.Severity {
	if isSeverity(said) {
		return said
	}
	return ""
}

// heardAt puts a heartbeat's age on this host's clock.
func (p *Peers) heardAt(beat fleet.Heartbeat) time.Time { return p.view.at.Add(-beat.Age) }

func (p *Peers) lastHeard(beat fleet.Heartbeat) string {
	return human.Clock(p.heardAt(beat), p.view.at)
}
