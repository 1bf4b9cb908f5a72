package engine

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// instanceWindow is how soon after the last one an instance must fail to count as part of the same fault.
const instanceWindow = 5 * time.Minute

// instanceFault is what the findings of a template's instances have in common when one fault has struck them all.
type instanceFault struct {
	template, cause string
	status          int
	signal          string
	// A silence of one instance must not keep the others quiet.
	silenced bool
}

func instanceFaultOf(finding incident.Finding, s *snapshot) instanceFault {
	unit := s.Units[unitAtFault(finding)]
	fault := instanceFault{template: incident.TemplateOf(unitAtFault(finding)), cause: finding.Cause.Kind}
	if unit.Down() {
		fault.status, fault.signal = unit.Exit.Status, unit.Exit.Signal
	}
	fault.silenced = slices.ContainsFunc(s.before.Silences, func(silence incident.Silence) bool { return silence.Covers(finding) })
	return fault
}

// groupInstances makes one finding of the instances of a template that have failed in the same way.
// The group takes the root of the incident that it is part of, or else that of its first instance.
func groupInstances(findings []incident.Finding, s *snapshot) []incident.Finding {
	type key struct {
		instanceFault
		home *incident.Incident
	}
	var grouped []incident.Finding
	place, size := map[key]int{}, map[int]int{}
	for _, finding := range findings {
		fault := instanceFaultOf(finding, s)
		if fault.template == "" {
			grouped = append(grouped, finding)
			continue
		}
		k := key{fault, incidentOfInstance(finding, fault, s)}
		at, known := place[k]
		if known {
			grouped[at].Symptoms = slices.Concat(grouped[at].Symptoms, finding.Symptoms)
			grouped[at].Plan = withSteps(grouped[at].Plan, finding.Plan)
		} else {
			if k.home != nil {
				finding.Root = k.home.Root
			}
			at, place[k] = len(grouped), len(grouped)
			grouped = append(grouped, finding)
		}
		size[at]++
	}
	for k, at := range place {
		if group := &grouped[at]; size[at] > 1 {
			detect.SortSymptoms(group.Symptoms)
			group.Subject, group.Title = group.Symptoms[0].Subject, titleOf(group.Symptoms)
			alike := fmt.Sprintf("%d instances of %s failed in the same way", size[at], k.template)
			group.Cause.Sentences, group.Cause.Restates = slices.Insert(group.Cause.Told(), 0, alike), ""
			group.Cause.Summary = redact.Clean(alike+". One of them: "+group.Cause.Summary, incident.MaxSummary)
		}
	}
	return grouped
}

// incidentOfInstance finds the template's incident that has the instance already, or else the one whose fault has just reached it.
func incidentOfInstance(finding incident.Finding, fault instanceFault, s *snapshot) (home *incident.Incident) {
	for _, i := range s.before.Active() {
		theirs := instanceFaultOf(i.Finding, s)
		if theirs.template != fault.template {
			continue
		}
		if slices.Contains(i.Units(), unitAtFault(finding)) {
			return i
		}
		if !s.Units[unitAtFault(i.Finding)].Down() { // how that instance ended can no longer be seen
			theirs.status, theirs.signal = fault.status, fault.signal
		}
		recent := slices.ContainsFunc(i.Symptoms, func(symptom incident.Symptom) bool {
			return finding.Onset().Sub(symptom.Since).Abs() < instanceWindow
		})
		if theirs == fault && recent {
			home = i
		}
	}
	return home
}

// areInstances reports whether two units are instances of one template.
func areInstances(a, b string) bool {
	return incident.TemplateOf(a) != "" && incident.TemplateOf(a) == incident.TemplateOf(b)
}

// areAlike reports whether two symptoms are of one kind, in instances of one template.
func areAlike(a, b incident.Symptom) bool {
	return a.Kind == b.Kind && a.Kind.OfUnit() && areInstances(a.Subject, b.Subject)
}

// titleOf words the first symptom, and counts the other instances that show the same.
func titleOf(symptoms []incident.Symptom) string {
	lead, more := symptoms[0], 0
	for _, symptom := range symptoms[1:] {
		if areAlike(lead, symptom) {
			more++
		}
	}
	if more == 0 {
		return lead.Before.Text
	}
	return fmt.Sprintf("%s, like %s", lead.Before.Text, human.Count(more, "other instance"))
}
