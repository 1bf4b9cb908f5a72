package engine

import (
	"slices"
	"strings"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
)

// homeOf finds the incident that a finding belongs to: the one with the same thing at fault, or else one that shows the
// same symptom, unless the two are separate faults. all holds every finding of the same diagnosis.
func homeOf(state *ledger.State, finding incident.Finding, all []incident.Finding, confirmed func(incident.Symptom) bool) *incident.Incident {
	active := state.Active()
	for _, i := range active {
		if i.Root == finding.Root {
			return i
		}
	}
	for _, i := range slices.Backward(active) {
		if slices.Contains(i.Units(), unitAtFault(finding)) {
			return i
		}
	}
	for _, i := range slices.Backward(active) {
		goesOn := slices.ContainsFunc(all, func(other incident.Finding) bool { return other.Root == i.Root })
		bringsMore := slices.ContainsFunc(finding.Symptoms, func(s incident.Symptom) bool { return confirmed(s) && !i.Has(s.Key()) })
		separate := (goesOn && bringsMore) || inOtherServices(finding, i)
		if i.SharesSymptom(finding) && !separate {
			return i
		}
	}
	return nil
}

// inOtherServices reports whether each of the two has a failing service or workload of its own, and they have none in common.
// They may still share a probe, or a busy CPU.
func inOtherServices(finding incident.Finding, i *incident.Incident) bool {
	found, known := failingServices(finding), failingServices(i.Finding)
	return len(found) > 0 && len(known) > 0 && !slices.ContainsFunc(found, func(name string) bool { return slices.Contains(known, name) })
}

func failingServices(finding incident.Finding) (names []string) {
	for _, symptom := range finding.Symptoms {
		if symptom.Kind.OfUnit() || symptom.Kind.WorkloadCategory() != "" {
			names = append(names, symptom.Subject)
		}
	}
	return names
}

// unitAtFault returns "" if the thing at fault is not a unit.
func unitAtFault(finding incident.Finding) string {
	if unit, ok := strings.CutPrefix(finding.Root, diagnose.UnitRoot("")); ok {
		return unit
	}
	return ""
}

func owns(incidents []*incident.Incident, symptom incident.Symptom) bool {
	return slices.ContainsFunc(incidents, func(i *incident.Incident) bool { return i.Has(symptom.Key()) })
}

// explainedElsewhere finds another incident that has every symptom that this one still shows, and a failing service of its own.
func explainedElsewhere(state *ledger.State, i *incident.Incident, s *snapshot) *incident.Incident {
	left := stillShowing(i, s)
	for _, other := range state.Active() {
		hasAll := !slices.ContainsFunc(left, func(symptom incident.Symptom) bool { return !other.Has(symptom.Key()) })
		if len(left) > 0 && hasAll && inOtherServices(other.Finding, i) {
			return other
		}
	}
	return nil
}
