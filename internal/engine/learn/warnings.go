package learn

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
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

// Warnings returns the early warnings that were learned.
func (l *Lessons) Warnings(ctx context.Context) (warnings []incident.Warning) {
	_ = l.store.LoadFact(ctx, history.Warnings, &warnings) // if they cannot be read, the ordinary thresholds still apply
	return warnings
}

func (l *Lessons) reviseWarnings(ctx context.Context, i *incident.Incident) {
	resting := l.readGauges(ctx, i)
	unlock, err := l.store.Lock(ctx)
	if err != nil {
		return
	}
	defer unlock()
	old := l.Warnings(ctx)
	if revised := Revise(old, i, l.config(), resting); !slices.Equal(old, revised) {
		_ = l.store.SaveFact(ctx, history.Warnings, revised)
	}
}

// Revise brings the warnings up to date with an incident that has ended. A resolved fault with a run-up sets its own,
// and a person who closes a warning's incident retires that warning. resting holds the gauges of the server at fault, by name.
func Revise(warnings []incident.Warning, i *incident.Incident, cfg *config.Config, resting map[string]float64) []incident.Warning {
	warnings = slices.Clone(warnings)
	if i.Status == incident.Closed {
		return slices.DeleteFunc(warnings, func(w incident.Warning) bool { return i.Has(w.Key()) })
	}
	set := func(kind incident.SymptomKind, subject string, level float64) {
		warning := incident.Warning{
			Kind: kind, Subject: subject, Percent: level, From: i.ID, Culprit: i.Cause.Culprit, Remedy: i.Cause.Remedy, Fix: cureOf(i),
		}
		warnings = slices.DeleteFunc(warnings, func(old incident.Warning) bool { return old.Key() == warning.Key() })
		if level > 0 {
			warnings = append(warnings, warning)
		}
	}
	for _, symptom := range runUps(i) {
		set(symptom.Kind, symptom.Subject, levelBetween(symptom.After.Percent, thresholdOf(symptom, cfg)))
	}
	owner, _ := diagnose.OwnerAtFault(i.Finding)
	for _, gauge := range all.Programs.Gauges() {
		if rest, read := resting[gauge.Name]; read {
			set(incident.ServerTrouble, owner.Subject(gauge.Name), levelOfGauge(gauge, rest))
		}
	}
	return warnings[max(len(warnings)-mostWarnings, 0):]
}

// levelBetween is zero for a figure that rests too near its threshold for a warning to be of use.
func levelBetween(rest, threshold float64) float64 {
	if lead := min((threshold-rest)/2, longestLead); lead >= shortestLead {
		return math.Round(threshold - lead)
	}
	return 0
}

// runUps lists the figures that grew until they caused the incident. One that killed a unit left no symptom of its own.
func runUps(i *incident.Incident) []incident.Symptom {
	f := faultOf(i.Finding)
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
func cureOf(i *incident.Incident) incident.Step {
	worked := i.FixesWith(incident.Verified)
	if len(worked) == 0 || !CanRepeat(worked[0].Step) {
		return incident.Step{}
	}
	return incident.Step{Action: worked[0].Action, Target: worked[0].Target}
}

// Alert makes the P3 of a warning whose level was reached. It plans the old cure only while allowed says that it may run.
func Alert(warning incident.Warning, symptom incident.Symptom, host string, allowed func(incident.Step) bool) incident.Finding {
	lesson := fmt.Sprintf("%s taught a warning at %.0f%%", warning.From, warning.Percent)
	if gauge, ok := gaugeOf(warning); ok && gauge.Threshold == 0 {
		lesson = warning.From + " taught a warning when " + gauge.Sign
	}
	finding := incident.Finding{
		Host: host, Severity: incident.P3, SeverityReason: "an early warning, learned from " + warning.From,
		Category: warning.Kind.Spec().Category, Subject: symptom.Subject, Title: "early warning: " + symptom.Before.Text,
		Symptoms: []incident.Symptom{symptom}, Root: fmt.Sprintf("warning:%s %s", symptom.Kind, symptom.Subject), Plan: []incident.Step{},
		Cause: incident.Cause{
			Kind: incident.EarlyWarningCause, Culprit: symptom.Subject, Confidence: incident.Medium, Remedy: warning.Remedy,
			Summary: fmt.Sprintf("%.120s, which is how %s began; %.150s was at fault then. Nothing has failed yet.",
				symptom.Before.Text, warning.From, warning.Culprit),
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
