package engine

import (
	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
)

// handlers binds each operation to the method that carries it out. Only these can be called over the socket.
func (e *Engine) handlers() api.Handlers {
	return api.Handlers{
		op.Metrics.Handle(e.Metrics),
		op.ProcessTree.Handle(e.ProcessTree),
		op.Logs.Handle(e.Logs),
		op.Changes.Handle(e.Changes),
		op.ReadConfig.Handle(e.ReadConfig),
		op.TryURL.Handle(e.TryURL),
		op.InspectService.Handle(e.InspectService),
		op.InspectDisk.Handle(e.InspectDisk),
		op.InspectNetwork.Handle(e.InspectNetwork),
		op.InspectWorkload.Handle(e.InspectWorkload),

		op.Check.Handle(e.Check),
		op.Diagnose.Handle(e.Diagnose),
		op.PlanFix.Handle(e.PlanFix),
		op.ApplyFix.Handle(e.ApplyFix),
		op.VerifyFix.Handle(e.VerifyFix),
		op.Doctor.Handle(e.Doctor),
		op.FleetStatus.Handle(e.FleetStatus),

		op.Incident.Handle(e.Incident),
		op.Incidents.Handle(e.Incidents),
		op.Postmortem.Handle(e.Postmortem),
		op.Silences.Handle(e.Silences),
		op.Denials.Handle(e.Denials),
		op.Similar.Handle(e.Similar),
		op.Stats.Handle(e.Stats),
		op.Overview.Handle(e.Overview),

		op.FleetIncident.Handle(e.FleetIncident),
		op.FleetIncidents.Handle(e.FleetIncidents),
		op.FleetSimilar.Handle(e.FleetSimilar),
		op.FleetStats.Handle(e.FleetStats),
		op.FleetOverview.Handle(e.FleetOverview),
		op.FleetBriefing.Handle(e.FleetBriefing),

		op.Gate.Handle(e.Gate),
		op.MarkHandled.Handle(e.MarkHandled),
		op.Briefing.Handle(e.Briefing),
		op.Learn.Handle(e.Learn),
		op.SkillsDirectory.Handle(e.SkillsDirectory),

		op.RecordToolCall.Handle(e.RecordToolCall),
		op.RecordFinding.Handle(e.RecordFinding),

		op.Question.Handle(e.Question),
		op.Approve.Handle(e.Approve),
		op.Proceed.Handle(e.Proceed),
		op.Deny.Handle(e.Deny),
		op.Ack.Handle(e.Ack),
		op.Decidable.Handle(e.Incident),
		op.DenyAlways.Handle(e.DenyAlways),
		op.LiftDenials.Handle(e.LiftDenials),
		op.SilenceIncident.Handle(e.SilenceIncident),
		op.ApproveCause.Handle(e.ApproveCause),
		op.RejectCause.Handle(e.RejectCause),
		op.SetCause.Handle(e.SetCause),
		op.Close.Handle(e.Close),
		op.Retry.Handle(e.Retry),
		op.Undo.Handle(e.Undo),
		op.Silence.Handle(e.Silence),
		op.EndSilences.Handle(e.EndSilences),
		op.TestChannels.Handle(e.TestChannels),
		op.Prune.Handle(e.Prune),

		op.Unseen.Handle(e.Unseen),
		op.Import.Handle(e.Import),
		op.Repair.Handle(e.Repair),
	}
}
