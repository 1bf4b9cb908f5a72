package mcp

import (
	"fmt"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
)

// backToDiagnose is the next step after any tool that only looks.
const backToDiagnose = "For a cause and a plan, call diagnose."

// nextFor names the next step for an incident. The verdict is that on the next step of its plan, if one is known.
func nextFor(record *incident.Incident, verdict *api.Verdict) string {
	with := fmt.Sprintf("with incident_id %q", record.ID)
	switch {
	case record.InvestigatedLate() && record.Inquiry.Investigation.Stage == incident.UnderWay:
		return nextInRound(record)
	case record.Ended() && record.Confirmed != nil && !record.Confirmed.Trusted():
		return "this incident is over. " + toApproveCause(record) + " To write it up, call write_postmortem."
	case record.Ended():
		return "this incident is over. To write it up, call write_postmortem " + with + "."
	case record.Inquiry.Unfinished() && len(record.FixesWith(incident.Running)) == 0:
		return nextInRound(record)
	case verdict != nil && verdict.Decision == api.Run:
		return "call apply_fix " + with + ", which runs " + verdict.String() + "."
	case record.Waiting() != nil:
		return fmt.Sprintf("a person must approve or deny the waiting fix (%s); that is not yours to do. Tell them. "+
			"If they ask to approve it here, call request_approval; once it has run, call verify_fix %s.", record.Waiting().Step, with)
	case verdict != nil && verdict.Decision == api.Ask:
		return "call apply_fix " + with + ", which asks a person to approve " + verdict.String() + "."
	case len(record.FixesWith(incident.Running)) > 0:
		return "call verify_fix " + with + ". Report no recovery until it says resolved."
	case verdict != nil && verdict.Decision == api.Hold:
		return "nothing may run now, for the reason given. Call verify_fix " + with + " to see how things go on."
	case record.Overruled() && len(record.Plan) == 0:
		return "the engine has no plan for the confirmed cause. If a fix can remove it, call apply_fix " + with + ", an action and a target, " +
			"which asks a person to approve it. Otherwise tell a person what to do; once it is fixed, call verify_fix."
	case verdict == nil && len(record.Plan) > 0 && record.Plan[0].Target == "": // a plan that is not shown
		return "find the cause with the tools that look. If a fix can remove it, call apply_fix " + with + ", an action and a target."
	case verdict == nil && record.Status == incident.Open && len(record.Plan) > 0:
		return "call plan_fix " + with + "."
	case verdict == nil && slices.ContainsFunc(record.Proposed(), record.Inquiry.Contests):
		return "call apply_fix " + with + ", which asks a person to decide."
	case record.Inquiry.Investigation.Stage == incident.Blocked:
		return "look no further. Tell a person what was ruled out; once it is fixed, call verify_fix " + with + "."
	case record.Category == incident.Hermes:
		return "tell a person how to fix it; once they have, call verify_fix " + with + "."
	case record.RootCause().Kind == incident.UnknownCause:
		return "no fix can run until the cause is known. Look with get_changes, read_config, get_logs, try_url and inspect_service. " +
			"Then call record_finding " + with + " and the kind cause, or tell a person what you ruled out."
	default:
		return "no fix can run, so tell a person the cause. To learn more, call inspect_service, get_logs or read_config; " +
			"once it is fixed, call verify_fix " + with + "."
	}
}

func toApproveCause(record *incident.Incident) string {
	return fmt.Sprintf("Its cause enters a skill once a person approves it: in a live chat, call request_decision with incident_id %q "+
		"and the decision approve_cause.", record.ID)
}
