package peers

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
)

const dialTimeout = time.Second

// dialPorts are tried on a silent host. Nothing listens on the first, so it disturbs nobody, and a refusal shows that the
// machine is up. A firewall that drops it usually lets ssh through.
var dialPorts = []uint16{9, 22}

// silence is what this host knows, apart from the view, about hosts whose heartbeats have stopped.
type silence struct {
	dials map[string]dial
	// isDeputy is set if this host is the one that pages when the database's own host dies, and takes the notes with it.
	isDeputy bool
	// pagedAsDown is set if a survivor had paged this very host when its watchdog started.
	pagedAsDown bool
}

type dial struct {
	at time.Time
	// address is invalid if none of the host's is known to be reached from here.
	address  netip.Addr
	answered bool
}

func (p *Peers) deadAfter(beat fleet.Heartbeat) time.Duration {
	return max(beat.DeadAfter, p.options.Config().Fleet.DeadAfter.Duration())
}

func (p *Peers) isSilent(beat fleet.Heartbeat) bool {
	return beat.State == fleet.Running && beat.Age >= p.deadAfter(beat)
}

// silentHosts counts a silence only while this host could itself reach the database. After an outage, every heartbeat is old.
func (p *Peers) silentHosts() (silent []fleet.Heartbeat) {
	if p.view == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.view.Heartbeats)) {
		if beat := p.view.Heartbeats[name]; name != p.view.self && p.isSilent(beat) && time.Since(p.since) >= p.deadAfter(beat) {
			silent = append(silent, beat)
		}
	}
	return silent
}

// claimsOn leaves out what a dead host once claimed about an earlier silence.
func (p *Peers) claimsOn(beat fleet.Heartbeat) claims {
	return slices.DeleteFunc(read[claim](p.view, silentTopic.of(beat.Host)), func(n note[claim]) bool {
		return n.Author.Host == beat.Host || (!isAlive(n.Author) && n.Age > beat.Age)
	})
}

// noteOwnReturn reads the survivors' claims about this host, which they withdraw once they have verified its return.
func (p *Peers) noteOwnReturn() {
	holder, found := claims(read[claim](p.view, silentTopic.of(p.view.self))).holder()
	if told := holder.body.Told; found && isAlive(holder.Author) && (told == incident.P0 || told == incident.P1) {
		p.pagedAsDown = true
	}
}

// reportOn finds this host's incident that tells of another's silence: one that was paged, or else the oldest.
func (p *Peers) reportOn(name string) (report ownIncident, found bool) {
	for _, i := range p.own {
		tells := p.hostOf(i) == name && (i.silent.Subject != "" || i.Cause.Unreachable)
		if tells && (!found || (p.told[report.UID] == "" && p.told[i.UID] != "")) {
			report, found = i, true
		}
	}
	return report, found
}

func (p *Peers) postSilentHosts(notes outgoing) {
	silent := p.silentHosts()
	for name, beat := range p.view.Heartbeats {
		topic, wanted := silentTopic.of(name), p.claimsOn(beat).wantedFrom(p.view.self)
		report, reported := p.reportOn(name)
		// A host that cannot dial the silent one knows less, and so lets the others go first.
		canTell := p.addressOf(name).IsValid() || beat.Age >= p.deadAfter(beat)+p.beat()
		switch {
		case reported && (report.silent.Subject != "" || (wanted && !isAlive(beat))):
			notes.put(topic, p.claimFor(report))
		case wanted && canTell && slices.ContainsFunc(silent, func(each fleet.Heartbeat) bool { return each.Host == name }):
			notes.put(topic, claim{})
		}
	}
	p.isDeputy = false
	if name := p.databaseHost(); name != "" {
		deputies := read[claim](p.view, deputyTopic.of(name))
		first := slices.IndexFunc(deputies, func(n note[claim]) bool { return isAlive(n.Author) })
		p.isDeputy = first < 0 || deputies[first].Author.Host == p.view.self
		if p.isDeputy {
			notes.put(deputyTopic.of(name), claim{})
		}
	}
}

// toReport names the silent hosts that this host has an incident about, or is to open one about.
func (p *Peers) toReport() (names []string) {
	for _, i := range p.own {
		if i.silent.Subject != "" {
			names = append(names, i.silent.Subject)
		}
	}
	var due []string
	for _, beat := range p.silentHosts() {
		if p.claimsOn(beat).fallsTo(p.view.self) {
			due = append(due, beat.Host)
		}
	}
	if p.view == nil && p.isDeputy && time.Since(p.since) >= p.options.Config().Fleet.DeadAfter.Duration() {
		due = append(due, p.databaseHost())
	}
	for _, name := range due {
		if _, reported := p.reportOn(name); !reported {
			names = append(names, name)
		}
	}
	return names
}

// dialSilentHosts tells a dead machine from a dead watchdog. It dials only an address that is known to be that host's.
func (p *Peers) dialSilentHosts(ctx context.Context) {
	dials, stale := map[string]dial{}, map[string]netip.Addr{}
	p.mu.Lock()
	for _, name := range p.toReport() {
		if last := p.dials[name]; time.Since(last.at) < beatsPerSample*p.beat() {
			dials[name] = last
		} else {
			stale[name] = p.addressOf(name)
		}
	}
	p.mu.Unlock()

	var dialling sync.WaitGroup
	for name, address := range stale {
		dialling.Go(func() {
			result := dial{at: time.Now(), address: address, answered: address.IsValid() && p.answers(ctx, address)}
			p.mu.Lock()
			defer p.mu.Unlock()
			dials[name] = result
		})
	}
	dialling.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dials = dials
}

func (p *Peers) answers(ctx context.Context, address netip.Addr) bool {
	return slices.ContainsFunc(dialPorts, func(port uint16) bool {
		result := p.options.Machine.Probe(ctx, host.Probe{URL: "tcp://" + netip.AddrPortFrom(address, port).String(), Timeout: dialTimeout})
		return result.Failure == "" || result.Failure == host.Refused
	})
}

// Readings measures the silent hosts that this host reports. One that is left out cannot be measured now.
func (p *Peers) Readings() map[incident.SymptomKey]detect.Reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.readings()
}

func (p *Peers) readings() map[incident.SymptomKey]detect.Reading {
	readings := map[incident.SymptomKey]detect.Reading{}
	for _, name := range p.toReport() {
		down := incident.SymptomKey{Kind: incident.HostDown, Subject: name}
		unwatched := incident.SymptomKey{Kind: incident.WatchdogSilent, Subject: name}
		set := func(key incident.SymptomKey, state detect.State, since time.Time, says string) {
			readings[key] = detect.Reading{State: state, Since: since, Measurement: incident.Measurement{Text: name + says}}
		}
		last, dialled := p.dials[name]
		if p.view == nil {
			if dialled && !last.answered && name == p.databaseHost() {
				set(down, detect.Present, p.since, " is down")
			}
			continue
		}
		report, _ := p.reportOn(name)
		switch beat, member := p.view.Heartbeats[name]; {
		case !member && slices.Contains(p.view.query.Hosts, name):
			set(down, detect.Gone, time.Time{}, " has left the fleet")
			readings[unwatched] = readings[down]
		case member && (isAlive(beat) || beat.State != fleet.Running):
			set(down, detect.Absent, time.Time{}, " has reported again")
			readings[unwatched] = readings[down]
		case !member || !dialled:
		// A host that is booting answers before its watchdog reports, and that is no new fault.
		case last.answered && report.silent != down:
			set(unwatched, detect.Present, p.heardAt(beat), " is up, but its watchdog is silent")
		case last.address.IsValid():
			set(down, detect.Present, p.heardAt(beat), " is down")
		default:
			set(down, detect.Present, p.heardAt(beat), " is down or cut off")
		}
	}
	return readings
}

// Explain gives the finding about a silent host. It has no plan.
func (p *Peers) Explain(symptom incident.Symptom) incident.Finding {
	p.mu.Lock()
	defer p.mu.Unlock()
	name, spec, last := symptom.Subject, symptom.Kind.Spec(), p.dials[symptom.Subject]
	stopped := fmt.Sprintf("%s has sent no heartbeat since %s, and did not report a shutdown", name, human.Clock(symptom.Since, time.Now()))
	c := incident.Cause{
		Kind: cause.HostDown.Name, Culprit: name, Confidence: incident.Medium,
		Evidence: []incident.Evidence{{ID: "e1", Source: "fleet", Text: stopped}},
		Remedy:   fmt.Sprintf("Look at %s, and at its network. If it is gone for good, run `hermes-sre fleet remove %s`.", name, name),
	}
	switch {
	case symptom.Kind == incident.WatchdogSilent:
		c.Kind = cause.WatchdogSilent.Name
		c.Summary = fmt.Sprintf("%s. It answers at %s, so its watchdog has died or cannot reach the fleet's database.", stopped, last.address)
		c.Remedy = fmt.Sprintf("On %s, run `systemctl status hermes-sre` and `hermes-sre doctor`.", name)
	case p.view == nil:
		c.Summary = fmt.Sprintf("%s does not answer at %s, and nor does the fleet's database, which runs on it.", name, last.address)
	case last.address.IsValid():
		c.Summary, c.Confidence = fmt.Sprintf("%s. It does not answer at %s.", stopped, last.address), incident.High
	default:
		c.Summary = stopped + ". It is down or cut off, or its watchdog has died."
	}
	if count := len(p.silentHosts()); count >= fleet.MaxSilent {
		c.Summary += fmt.Sprintf(" At least %d hosts are silent, and not all are paged; see `hermes-sre fleet status`.", count)
	}
	return incident.Finding{
		Host: p.name(), Severity: spec.Rating.Severity, SeverityReason: spec.Rating.Reason, Category: spec.Category, Cause: c,
		Subject: name, Title: symptom.Before.Text, Symptoms: []incident.Symptom{symptom}, Root: incident.HostRoot(name), Plan: []incident.Step{},
	}
}
