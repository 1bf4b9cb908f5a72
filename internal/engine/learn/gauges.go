package learn

import (
	"context"
	"slices"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/all"
)

// readGauges returns where the gauges that rose before a server's fault rest, now that it is over.
func (l *Lessons) readGauges(ctx context.Context, i *incident.Incident) map[string]float64 {
	gauges := slices.DeleteFunc(all.Programs.Gauges(), func(g diagnose.Gauge) bool { return !g.Precedes.Has(i.Cause.Kind) })
	owner, isServer := diagnose.OwnerAtFault(i.Finding)
	if len(gauges) == 0 || !isServer || i.Status != incident.Resolved || i.Overruled() {
		return nil
	}
	return diagnose.ReadGauges(ctx, l.inputFor(ctx, i.Finding), owner, gauges)
}

func levelOfGauge(gauge diagnose.Gauge, rest float64) float64 {
	if gauge.Threshold == 0 {
		return 100
	}
	return levelBetween(rest, gauge.Threshold)
}

// gaugeOf reports false for a warning about the machine or a unit.
func gaugeOf(warning incident.Warning) (diagnose.Gauge, bool) {
	for _, gauge := range all.Programs.Gauges() {
		if warning.Kind == incident.ServerTrouble && warning.Subject == detect.OwnerOf(warning.Subject).Subject(gauge.Name) {
			return gauge, true
		}
	}
	return diagnose.Gauge{}, false
}

// IsOvertaken reports whether a finding is the very fault that a server's gauge warns of.
func IsOvertaken(warning incident.Warning, finding incident.Finding) bool {
	gauge, ok := gaugeOf(warning)
	owner, _ := diagnose.OwnerAtFault(finding)
	return ok && owner == detect.OwnerOf(warning.Subject) && gauge.Precedes.Has(finding.Cause.Kind)
}

// Levels gives the level of each server's gauge that is to be read. While the fault itself goes on, no warning of it opens.
func Levels(warnings []incident.Warning, active []*incident.Incident) (levels map[string]float64) {
	for _, warning := range warnings {
		isOpen := slices.ContainsFunc(active, func(i *incident.Incident) bool { return i.Has(warning.Key()) })
		tooLate := slices.ContainsFunc(active, func(i *incident.Incident) bool { return IsOvertaken(warning, i.Finding) })
		if warning.Kind != incident.ServerTrouble || (tooLate && !isOpen) {
			continue
		}
		if levels == nil {
			levels = map[string]float64{}
		}
		levels[warning.Subject] = warning.Percent
	}
	return levels
}
