package learn

import (
	"fmt"
	"math"
	"path"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
)

// A warning comes halfway from where the figure rested to its threshold, in percentage points.
const (
	longestLead  = 20
	shortestLead = 3
	// descriptorThreshold is where the detector counts them as exhausted.
	descriptorThreshold = 95
	mostWarnings        = 50
)

// Revise brings the warnings up to date with an incident that has ended. A resolved fault with a run-up sets its own,
// and a person who closes a warning's incident retires that warning.
func Revise(warnings []incident.Warning, i *incident.Incident, cfg *config.Config) []incident.Warning {
	warnings = slices.Clone(warnings)
	if i.Status == incident.Closed {
		return slices.DeleteFunc(warnings, func(w incident.Warning) bool { return i.Has(w.Key()) })
	}
	for _, symptom := range runUps(i) {
		warning := incident.Warning{
			Kind: symptom.Kind, Subject: symptom.Subject, From: i.ID, Culprit: i.Cause.Culprit, Remedy: i.Cause.Remedy, Fix: cureOf(i),
		}
		warnings = slices.DeleteFunc(warnings, func(old incident.Warning) bool { return old.Key() == warning.Key() })
		threshold := thresholdOf(symptom, cfg)
		if lead := min((threshold-symptom.After.Percent)/2, longestLead); lead >= shortestLead {
			warning.Percent = math.Round(threshold - lead)
			warnings = append(warnings, warning)
		}
	}
	return warnings[max(len(warnings)-mostWarnings, 0):]
}

// runUps lists the figures that grew until they caused the incident. One that killed a unit left no symptom of its own.
func runUps(i *incident.Incident) []incident.Symptom {
	f := faultOf(i)
	grew := slices.Contains([]string{"memory_leak", "too_many_workers", "oom_killed"}, f.kind)
	found := slices.DeleteFunc(slices.Clone(i.Symptoms), func(s incident.Symptom) bool {
		isMemory := s.Kind == incident.MemoryHigh || s.Kind == incident.UnitMemory
		return s.Kind.Early() == "" || s.Kind == incident.ServerTrouble || (isMemory && !grew)
	})
	unseen := incident.Symptom{Kind: incident.UnitMemory, Subject: f.name}
	if f.kind == "descriptor_leak" {
		unseen.Kind = incident.UnitDescriptors
	} else if f.kind != "oom_killed" {
		return found
	}
	if f.place == "unit" && !i.Has(unseen.Key()) {
		found = append(found, unseen)
	}
	return found
}

func thresholdOf(symptom incident.Symptom, cfg *config.Config) float64 {
	switch symptom.Kind {
	case incident.UnitDescriptors:
		return descriptorThreshold
	case incident.MemoryHigh, incident.UnitMemory:
		return cfg.MemThreshold
	}
	for directory, threshold := range cfg.DiskThresholds {
		if path.Clean(directory) == symptom.Subject {
			return threshold
		}
	}
	return cfg.DiskThreshold
}

// cureOf returns the first step that worked, since a plan cures the cause before it revives the victims.
// The process that was killed will not be the one at fault next time.
func cureOf(i *incident.Incident) incident.Step {
	worked := i.FixesWith(incident.Verified)
	if len(worked) == 0 {
		return incident.Step{}
	}
	if action, _ := all.Actions().Find(worked[0].Action); action.Transient {
		return incident.Step{}
	}
	return incident.Step{Action: worked[0].Action, Target: worked[0].Target}
}

// Alert makes the P3 of a warning whose level was reached. It plans the old cure only while allowed says that it may run.
func Alert(warning incident.Warning, symptom incident.Symptom, host string, allowed func(incident.Step) bool) incident.Finding {
	lesson := fmt.Sprintf("%s taught a warning at %.0f%%", warning.From, warning.Percent)
	finding := incident.Finding{
		Host: host, Severity: incident.P3, SeverityReason: "an early warning, learned from " + warning.From,
		Category: warning.Kind.Spec().Category, Subject: symptom.Subject, Title: "early warning: " + symptom.Before.Text,
		Symptoms: []incident.Symptom{symptom}, Root: fmt.Sprintf("warning:%s %s", symptom.Kind, symptom.Subject), Plan: []incident.Step{},
		Cause: incident.Cause{
			Kind: incident.EarlyWarningCause, Culprit: symptom.Subject, Confidence: incident.Medium, Remedy: warning.Remedy,
			Summary: fmt.Sprintf("%.120s, which is how %s began; %.150s was at fault then. Nothing has failed yet.", symptom.Before.Text, warning.From, warning.Culprit),
			Evidence: []incident.Evidence{
				{ID: "e1", Source: "measurement", Text: symptom.Before.Text},
				{ID: "e2", Source: "history", Text: lesson},
			},
		},
	}
	if step := warning.Fix; step.Action != "" && allowed(step) {
		if action, _ := all.Actions().Find(step.Action); !action.Harmless {
			step.AskBecause = "this is only an early warning"
		}
		finding.Plan = append(finding.Plan, step)
	}
	return finding
}
