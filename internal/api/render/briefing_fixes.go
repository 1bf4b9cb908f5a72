package render

import (
	"cmp"
	"fmt"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// run is a fix that ran for an incident.
type run struct {
	api.FixRun
	id string
}

// runsOf lists the fixes that ran in the period, oldest first.
func runsOf(b api.Briefing) (runs []run) {
	for _, brief := range slices.Concat(b.Open, b.Ended) {
		for _, fix := range brief.Ran {
			if !fix.At.Before(b.From) {
				runs = append(runs, run{fix, brief.ID})
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return a.At.Compare(b.At) })
	return runs
}

// fixLines gives each fix a line, with those that did not always work first. One more line counts those beyond the limit.
func fixLines(b api.Briefing, limit int) []string {
	groups := groupBy(runsOf(b), func(r run) string { return prose.Step(r.Step) })
	setbacks := func(runs []run) int {
		return len(slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.Outcome == incident.Verified }))
	}
	slices.SortStableFunc(groups, func(a, b []run) int { return cmp.Compare(setbacks(b), setbacks(a)) })
	if len(groups) <= limit+1 {
		return wordAll(groups, runsLine)
	}
	rest := slices.Concat(groups[limit:]...)
	return append(wordAll(groups[:limit], runsLine), fmt.Sprintf("Another fix ran %s: %s.", prose.Times(len(rest)), outcomes(rest)))
}

func runsLine(runs []run) string {
	step := human.Capital(inChat(prose.Step(runs[0].Step)))
	if len(runs) == 1 {
		return fmt.Sprintf("%s %s (%s, %s).", step, prose.Outcome(runs[0].Outcome), runs[0].id, inChat(prose.Approver(runs[0].ApprovedBy)))
	}
	approvers := groupBy(runs, func(r run) string { return r.ApprovedBy })
	who := wordAll(approvers, func(theirs []run) string { return inChat(prose.Approver(theirs[0].ApprovedBy)) })
	return fmt.Sprintf("%s ran %s (%s): %s.", step, prose.Times(len(runs)), human.List(who, 2), outcomes(runs))
}

func outcomes(runs []run) string {
	each := make([]incident.Outcome, len(runs))
	for n, r := range runs {
		each[n] = r.Outcome
	}
	return prose.Outcomes(each)
}
