package incident

import (
	"fmt"
	"slices"
	"time"
)

// HostState is what the fleet knows of another host.
type HostState string

// The states of another host.
const (
	HostAlive     HostState = "alive"     // its watchdog reports
	HostUnwatched HostState = "unwatched" // it answers, and its watchdog does not report
	HostShutDown  HostState = "shut_down" // it reported a clean shutdown
	HostDead      HostState = "down"      // it neither answers nor reports
	HostUnknown   HostState = "unknown"   // it does not answer, and the fleet's database cannot be asked
)

// Victim is an incident on another host that this one has caused.
type Victim struct {
	Host     string   `json:"host"`
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
}

// MaxVictims bounds how many hosts one incident lists.
const MaxVictims = 1000

// HostRoot is the root of an incident about another host as a whole.
func HostRoot(name string) string { return "host:" + name }

// IsOfSilentHost reports whether the symptom is that another host, its subject, no longer reports.
func (s Symptom) IsOfSilentHost() bool { return s.Kind == HostDown || s.Kind == WatchdogSilent }

// SilentHost names the other host whose silence the finding is about, or returns "".
func (f Finding) SilentHost() string {
	for _, symptom := range f.Symptoms {
		if symptom.IsOfSilentHost() {
			return symptom.Subject
		}
	}
	return ""
}

// FromAnotherHost reports whether the cause holds words that another host wrote. Nothing may be learned from those.
func (f Finding) FromAnotherHost() bool { return f.Cause.Host != "" || f.SilentHost() != "" }

// AffectedHosts names the hosts of the victims, in the order in which they were found.
func (i *Incident) AffectedHosts() (names []string) {
	for _, victim := range i.Affected {
		names = append(names, victim.Host)
	}
	return names
}

// Affect keeps the worst victim of each host, and raises the incident to the severity of the worst of all.
func (i *Incident) Affect(now time.Time, victims []Victim) {
	if i.Ended() {
		return
	}
	var added []Victim
	for _, victim := range victims {
		switch at := slices.IndexFunc(i.Affected, func(known Victim) bool { return known.Host == victim.Host }); {
		case at < 0 && len(i.Affected) < MaxVictims:
			i.Affected, added = append(i.Affected, victim), append(added, victim)
		case at >= 0 && victim.Severity < i.Affected[at].Severity:
			i.Affected[at] = victim
		}
	}
	if len(added) > 0 {
		text := fmt.Sprintf("%s %s: %s", added[0].Host, added[0].ID, added[0].Title)
		if len(added) > 1 {
			text += fmt.Sprintf(", and %d more", len(added)-1)
		}
		i.Record(now, "affected", "", text)
	}
	i.Follow(now, i.Headline())
}

// raisedByVictims returns the headline at no less than the severity of the worst victim.
func (i *Incident) raisedByVictims(h Headline) Headline {
	for _, victim := range i.Affected {
		if victim.Severity < h.Severity {
			h.Severity, h.SeverityReason = victim.Severity, "it causes a "+string(victim.Severity)+" on "+victim.Host
		}
	}
	return h
}
