package detect

import (
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
)

// Warn compares the poll with the warning levels that were learned. The poll must cover the units that they name.
func (p *Poll) Warn(warnings []incident.Warning) {
	for _, warning := range warnings {
		// A server's gauge has been compared by its health check.
		if warning.Kind == incident.ServerTrouble {
			continue
		}
		reading := p.Measure(incident.SymptomKey{Kind: warning.Kind, Subject: warning.Subject})
		if m := p.Memory; m != nil && warning.Kind == incident.MemoryHigh {
			reading.Percent = host.Percent(m.Used-min(m.ActiveCache, m.Used), m.Limit)
		}
		switch reading.State {
		case Absent:
			reading.State = presentIf(reading.Percent >= warning.Percent)
		case Present:
			// The fault itself is present. The warning is then neither repeated nor resolved.
			reading.State = Unmeasured
		}
		p.note(warning.Kind.Early(), warning.Subject, reading)
	}
}
