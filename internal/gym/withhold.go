package gym

import (
	"context"
	"path"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

const withheld = "withheld"

// withoutDiagnosis returns an engine that tells what it measured and what was done, and never what it concluded.
// Nor does it answer a question that would let a caller test a guess. An operation that is not listed here is refused.
func withoutDiagnosis(inner api.Engine, records *engine.Engine) api.Engine {
	w := withholder{inner, records}
	return api.Handlers{
		op.Check.Handle(w.Check), op.Diagnose.Handle(w.Diagnose), op.PlanFix.Handle(w.PlanFix), op.ApplyFix.Handle(w.ApplyFix),
		op.VerifyFix.Handle(w.VerifyFix), op.Incident.Handle(w.Incident), op.Incidents.Handle(w.Incidents),
		op.Postmortem.Handle(w.Postmortem), op.Learn.Handle(w.Learn), op.Briefing.Handle(w.Briefing),

		op.Metrics.Forward(inner), op.ProcessTree.Forward(inner), op.Logs.Forward(inner), op.Changes.Forward(inner),
		op.InspectService.Forward(inner), op.InspectDisk.Forward(inner), op.InspectNetwork.Forward(inner), op.InspectWorkload.Forward(inner),
		op.ReadConfig.Forward(inner), op.TryURL.Forward(inner),
		op.MarkHandled.Forward(inner), op.RecordToolCall.Forward(inner), op.RecordFinding.Handle(w.RecordFinding),
	}
}

type withholder struct {
	inner   api.Engine
	records *engine.Engine
}

// visibleIncident copies what may be shown, so that a field that is added later stays hidden.
func visibleIncident(i *incident.Incident) *incident.Incident {
	if i == nil {
		return nil
	}
	shown := &incident.Incident{
		ID: i.ID, UID: i.UID, Status: i.Status, OpenedAt: i.OpenedAt, ResolvedAt: i.ResolvedAt, Proof: i.Proof, Notes: i.Notes, Closed: i.Closed,
		Finding: incident.Finding{
			Host: i.Host, Severity: i.Severity, SeverityReason: i.SeverityReason, Subject: i.Subject, Title: i.Title, Symptoms: i.Symptoms,
			Cause: incident.Cause{Kind: withheld, Culprit: withheld, Confidence: "no", Summary: "withheld: find it with the tools that look"},
			// An empty plan would read as "there is no fix".
			Plan: []incident.Step{{Action: withheld}},
		},
	}
	if !i.Ended() {
		shown.Status = incident.Open
	}
	for _, fix := range i.Fixes {
		shown.Fixes = append(shown.Fixes, visibleFix(fix))
	}
	for _, event := range i.Timeline {
		if slices.Contains([]string{"detected", "joined", "applied", "fix_failed", "fix_undone", "resolved"}, event.Kind) {
			shown.Timeline = append(shown.Timeline, event)
		}
	}
	return shown
}

func visibleFix(fix incident.Fix) incident.Fix {
	fix.ApprovedBy, fix.OffPlan, fix.Then = "on-call", false, nil
	return fix
}

func visibleIncidents(incidents []*incident.Incident) (shown []*incident.Incident) {
	for _, i := range incidents {
		shown = append(shown, visibleIncident(i))
	}
	return shown
}

func visibleFindings(findings []api.Finding) (shown []api.Finding) {
	for _, finding := range findings {
		shown = append(shown, api.Finding{Incident: visibleIncident(finding.Incident)})
	}
	return shown
}

func (w withholder) Check(ctx context.Context, nothing api.Nothing) (api.Health, error) {
	health, err := op.Check.Call(ctx, w.inner, nothing)
	health.Findings, health.Unfinished = visibleFindings(health.Findings), visibleIncidents(health.Unfinished)
	return health, err
}

func (w withholder) Diagnose(ctx context.Context, request api.DiagnoseRequest) (api.Diagnosis, error) {
	diagnosis, err := op.Diagnose.Call(ctx, w.inner, api.DiagnoseRequest{IncidentID: request.IncidentID})
	diagnosis.Incidents = visibleFindings(diagnosis.Incidents)
	return diagnosis, err
}

func (w withholder) RecordFinding(ctx context.Context, request api.FindingRequest) (*incident.Incident, error) {
	i, err := op.RecordFinding.Call(ctx, w.inner, request)
	if err != nil {
		return nil, err
	}
	shown := visibleIncident(i)
	shown.Inquiry.Investigation, shown.Inquiry.Entries = i.Inquiry.Investigation, i.Inquiry.Entries
	return shown, nil
}

func (w withholder) PlanFix(ctx context.Context, request api.FixRequest) (api.FixResult, error) {
	return w.answer(ctx, op.PlanFix, request)
}

func (w withholder) ApplyFix(ctx context.Context, request api.FixRequest) (api.FixResult, error) {
	return w.answer(ctx, op.ApplyFix, request)
}

// answer gives the same verdict on a step whether or not it is in the engine's plan.
func (w withholder) answer(ctx context.Context, operation api.Op[api.FixRequest, api.FixResult], request api.FixRequest) (api.FixResult, error) {
	if request.Action == "" && request.Target == "" {
		return api.FixResult{}, api.BadRequest.Errorf("the engine's plan is withheld; find the cause, and give an action and a target")
	}
	result, err := operation.Call(ctx, w.inner, request)
	if err != nil {
		return api.FixResult{}, err
	}
	result.Incident = visibleIncident(result.Incident)
	result.Incident.Plan = nil
	if result.Fix != nil {
		result.Fix = new(visibleFix(*result.Fix))
	}
	switch verdict := &result.Verdict; verdict.Decision {
	case api.Ask:
		verdict.Decision, verdict.Reason = api.Run, ""
	case api.Hold:
		verdict.Reason = "another step or a verification comes first"
	}
	return result, nil
}

func (w withholder) VerifyFix(ctx context.Context, ref api.IncidentRef) (api.Progress, error) {
	progress, err := op.VerifyFix.Call(ctx, w.inner, ref)
	progress.Incident, progress.Next = visibleIncident(progress.Incident), nil
	return progress, err
}

func (w withholder) Incident(ctx context.Context, ref api.IncidentRef) (*incident.Incident, error) {
	i, err := op.Incident.Call(ctx, w.inner, ref)
	return visibleIncident(i), err
}

func (w withholder) Incidents(ctx context.Context, query api.IncidentQuery) (api.IncidentList, error) {
	list, err := op.Incidents.Call(ctx, w.inner, api.IncidentQuery{ActiveOnly: query.ActiveOnly, Limit: query.Limit})
	return api.IncidentList{Host: list.Host, Incidents: visibleIncidents(list.Incidents), More: list.More}, err
}

func (w withholder) Postmortem(ctx context.Context, request api.PostmortemRequest) (api.Postmortem, error) {
	i, err := w.records.Annotate(ctx, request)
	if err != nil {
		return api.Postmortem{}, err
	}
	markdown, err := render.Postmortem(visibleIncident(i))
	return api.Postmortem{Host: i.Host, ID: i.ID, Path: path.Join(history.SimulatedDir, history.ReportName(i.ID)), Markdown: markdown}, err
}

func (w withholder) Learn(ctx context.Context, ref api.IncidentRef) (api.Skill, error) {
	if i, err := w.Incident(ctx, ref); err == nil && !i.Ended() {
		return api.Skill{}, api.NotNow.Errorf("%s is not resolved, and only a recovery that was measured can teach anything", i.ID)
	}
	skill, err := op.Learn.Call(ctx, w.inner, ref)
	return api.Skill{Host: skill.Host, Name: "of " + ref.ID, Path: skillsDirectory, Markdown: "Its text is withheld, since it names the cause."}, err
}

func (w withholder) Briefing(ctx context.Context, nothing api.Nothing) (api.Briefing, error) {
	briefing, err := op.Briefing.Call(ctx, w.inner, nothing)
	for _, briefs := range [][]api.Brief{briefing.Open, briefing.Ended} {
		for n := range briefs {
			brief := &briefs[n]
			brief.Cause, brief.Culprit, brief.Category = withheld, withheld, ""
			brief.Summary, brief.Credit, brief.Remedy, brief.AtFault, brief.Blocked = "", "", "", "", incident.Step{}
			if brief.EndedAt.IsZero() {
				brief.Status, brief.Fix = incident.Open, incident.Step{}
			}
		}
	}
	briefing.Remedies = nil
	return briefing, err
}
