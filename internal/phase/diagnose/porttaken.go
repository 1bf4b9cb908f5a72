package diagnose

import (
	"fmt"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

var addressInUse = lazyregexp.New(`(?i)address (already )?in use|EADDRINUSE`)

// portTaken explains a unit that cannot bind its port, and names what holds it.
func portTaken(s *scene, at visit) *candidate {
	d := s.deathOf(at.to.id)
	if d == nil {
		return nil
	}
	line, ok := newest(slices.Concat(d.lastWords, d.errors), addressInUse)
	if !ok {
		return nil
	}
	found := &candidate{
		kind: cause.PortTaken, grade: confirmed, evidence: append([]fact{factOf(line)}, d.evidence...),
		remedy: "Give each of the two its own port, or disable the one that is not wanted.",
	}
	listener, holder, held := s.squatter(at.to.id, line)
	if !held {
		found.summary = fmt.Sprintf("%s: its port was taken, and nothing is seen to hold it now: %s", d.headline, quote(line))
		found.plan = d.freshStart(at.to.id)
		return found
	}
	owner := ownerNode(holder)
	found.evidence = append(found.evidence, fact{"sockets", fmt.Sprintf("%s listens on %s, and has run since %s", holder.Label(), listener.Local, s.clockTime(holder.Started))})
	found.culprit = owner.id
	// Another service has as good a claim to the port, so a person must choose. A leftover of this one has none.
	if owner.kind == processNode || owner == at.to {
		found.culprit = holder.Label()
		found.plan = append([]incident.Step{kill(holder)}, d.freshStart(at.to.id)...)
	}
	found.summary = fmt.Sprintf("%s holds port %d, so %s cannot listen on it (address already in use)", found.culprit, listener.Local.Port(), at.to.name())
	return found
}

// squatter finds the listener on the port that a unit wants. The error names it, or memory does, or the unit's configuration.
func (s *scene) squatter(unit string, line survey.Line) (host.Socket, host.Process, bool) {
	deciding := survey.PortsIn(logs.Deciding(line.Entry).Line)
	var best host.Socket
	var bestHolder host.Process
	bestClue := 0
	for _, listener := range s.Sockets() {
		if listener.State != host.Listening || !listener.Local.IsValid() {
			continue
		}
		endpoint, clue := survey.LocalEnd(listener), 0
		holders := s.HoldersOf(listener)
		if len(holders) == 0 || holders[0].PID == s.Unit(unit).MainPID {
			continue
		}
		switch role, _ := s.RoleAt(unit, endpoint); {
		case slices.Contains(deciding, endpoint.Port()):
			clue = 4
		case slices.ContainsFunc(s.Survey.Known.Units[unit].Listens, endpoint.SamePlace):
			clue = 3
		case role == survey.Server:
			clue = 2
		case role == survey.Mentioned && holders[0].Unit == "":
			clue = 1
		}
		if clue > bestClue {
			best, bestHolder, bestClue = listener, holders[0], clue
		}
	}
	return best, bestHolder, bestClue > 0
}
