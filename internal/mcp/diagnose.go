package mcp

import (
	"context"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/text/page"
)

func diagnose() tool {
	return tool{
		name: "diagnose",
		description: "Confirm what is wrong and open or join an incident for each fault. " +
			"Gives its id, root cause, evidence, plan and similar past incidents. Fixes nothing.",
		effect: changesRecords,
		params: []param{text(incidentID, "Only this incident"), text("subject", "Only what bears on this unit, path or URL; a URL is tried")},
		handler: typed(func(ctx context.Context, engine api.Engine, request api.DiagnoseRequest) (result, error) {
			diagnosis, err := op.Diagnose.Call(ctx, engine, request)
			if err != nil {
				return result{}, err
			}
			return result{
				text: wordDiagnosis(diagnosis), next: afterDiagnosis(diagnosis),
				more: "Call diagnose with one incident_id, or get_incident with full; search_incidents with active_only lists the ids.",
			}, nil
		}),
	}
}

func wordDiagnosis(diagnosis api.Diagnosis) string {
	var p page.Page
	switch {
	case diagnosis.Trial != nil:
		writeTrial(&p, *diagnosis.Trial)
	case diagnosis.NotTried != "":
		p.Line("The URL was not tried: %s.", diagnosis.NotTried)
	}
	return p.String() + render.Diagnosis(diagnosis)
}

func afterDiagnosis(diagnosis api.Diagnosis) string {
	switch {
	case len(diagnosis.Incidents) == 0 && diagnosis.Others > 0:
		return "call diagnose with no arguments to see the other incidents."
	case len(diagnosis.Incidents) == 0 && diagnosis.Trial != nil && !diagnosis.Trial.OK:
		return "the URL fails, and nothing that is watched shows it. To find out why, " + afterFailedTrial(*diagnosis.Trial) +
			" A probe on this URL, which a person can add to the config, would make it an incident."
	case len(diagnosis.Incidents) == 0:
		return "there is nothing to fix. If a person reports a problem all the same, look with try_url, get_logs or get_metrics."
	}
	worst := diagnosis.Incidents[0]
	next := nextFor(worst.Incident, nil)
	if len(worst.Verdicts) > 0 {
		next = nextFor(worst.Incident, &worst.Verdicts[0])
	}
	if slices.ContainsFunc(diagnosis.Incidents[1:], func(other api.Finding) bool { return len(other.Verdicts) > 0 }) {
		next += " Then call plan_fix for each other incident that has a fix."
	}
	return next
}
