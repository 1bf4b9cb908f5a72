package detect

import "hermes-sre/internal/incident"

// NoteFleet adds what the fleet's database says of other hosts.
func (p *Poll) NoteFleet(readings map[incident.SymptomKey]Reading) {
	for key, reading := range readings {
		p.note(key.Kind, key.Subject, reading)
	}
}
