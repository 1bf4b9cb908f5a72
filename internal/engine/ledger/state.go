package ledger

import (
	"slices"
	"time"

	"hermes-sre/internal/incident"
)

// State is the stored state that a decision rests on.
type State struct {
	Now time.Time
	// Incidents holds those that are going on or ended within RecentPast, newest first.
	Incidents []*incident.Incident
	Silences  []incident.Silence
}

// Active returns a new list of the incidents that have not ended, newest first.
func (s *State) Active() []*incident.Incident {
	return slices.DeleteFunc(slices.Clone(s.Incidents), (*incident.Incident).Ended)
}

// Get returns nil for an incident that ended long ago.
func (s *State) Get(uid string) *incident.Incident {
	if at := slices.IndexFunc(s.Incidents, func(i *incident.Incident) bool { return i.UID == uid }); at >= 0 {
		return s.Incidents[at]
	}
	return nil
}

// SilenceOver finds a silence that covers the incident, or one of the further targets. One of maintenance comes first, as it holds more.
func (s *State) SilenceOver(i *incident.Incident, targets ...string) (found incident.Silence, ok bool) {
	for _, silence := range s.Silences {
		if silence.Holds(i, targets...) && (!ok || silence.Incident == "") {
			found, ok = silence, true
		}
	}
	return found, ok
}
