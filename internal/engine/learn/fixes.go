package learn

import (
	"cmp"
	"slices"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
)

// RankFixes tallies the fixes that ran in some incidents, which come newest first. The most successful fix comes first.
func RankFixes(incidents []*incident.Incident) []incident.FixRecord {
	records := []incident.FixRecord{}
	for _, i := range slices.Backward(incidents) {
		cured := false
		for _, fix := range i.Fixes {
			if !slices.Contains([]incident.Outcome{incident.Verified, incident.Relapsed, incident.Failed, incident.Undone}, fix.Outcome) {
				continue
			}
			n := slices.IndexFunc(records, func(r incident.FixRecord) bool { return r.Is(fix.Step) })
			if n < 0 {
				n, records = len(records), append(records, incident.FixRecord{Action: fix.Action, Target: fix.Subject()})
			}
			record := &records[n]
			switch fix.Outcome {
			case incident.Verified:
				record.Verified, record.Setbacks = record.Verified+1, 0
			case incident.Relapsed:
				record.Relapsed, record.Setbacks = record.Relapsed+1, record.Setbacks+1
			default:
				record.Failed, record.Setbacks = record.Failed+1, record.Setbacks+1
				continue
			}
			record.Cured, cured = record.Cured || !cured, true
		}
	}
	slices.SortStableFunc(records, func(a, b incident.FixRecord) int { return cmp.Compare(score(b), score(a)) })
	return records
}

// score is a rate of success that trusts few tries less than many. A fix that relapsed did at least end the outage.
func score(r incident.FixRecord) float64 {
	return (float64(r.Verified) + float64(r.Relapsed)/4 + 0.5) / float64(r.Verified+r.Relapsed+r.Failed+1)
}

// Preferred lists, best first, the fixes that have held and should go before the first step of a finding's plan.
// That is so if the step did not hold the last time, or if the engine has no step, or its cause was wrong before.
func Preferred(finding incident.Finding) (steps []incident.Step) {
	lesson := finding.Lesson
	if lesson == nil {
		return nil
	}
	var first incident.FixRecord
	if len(finding.Plan) > 0 {
		first = lesson.RecordOf(finding.Plan[0])
	}
	inTheDark := lesson.Cause != "" || (len(finding.Plan) == 0 && finding.Cause.Kind == incident.UnknownCause)
	if first.Holds() || (first.Setbacks == 0 && !inTheDark) {
		return nil
	}
	for _, record := range lesson.Held() {
		if record.Cured {
			steps = append(steps, incident.Step{Action: record.Action, Target: record.Target})
		}
	}
	return steps
}

// CanRepeat is false for a step whose target will not be the one at fault next time, such as a process.
func CanRepeat(step incident.Step) bool {
	action, _ := all.Actions().Find(step.Action)
	return !action.Transient
}
