// Package op declares every operation of the engine: its route, its types, and who may ask for it.
package op

import (
	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
)

// These read the host. Text in their answers is cleaned and redacted, and no list is nil. A limit of zero means all.
var (
	Metrics         = api.Op[api.MetricsQuery, api.Metrics]{Name: "Metrics", Access: api.Members, Repeatable: true}
	ProcessTree     = api.Op[api.ProcessQuery, api.ProcessTree]{Name: "ProcessTree", Access: api.Members, Repeatable: true}
	Logs            = api.Op[api.LogQuery, api.Logs]{Name: "Logs", Access: api.Members, Repeatable: true}
	Changes         = api.Op[api.ChangeQuery, api.Changes]{Name: "Changes", Access: api.Members, Repeatable: true}
	ReadConfig      = api.Op[api.ConfigQuery, api.Config]{Name: "ReadConfig", Access: api.Members, Repeatable: true}
	TryURL          = api.Op[api.URLQuery, api.Trial]{Name: "TryURL", Access: api.Members, Repeatable: true}
	InspectService  = api.Op[api.ServiceQuery, api.Service]{Name: "InspectService", Access: api.Members, Repeatable: true}
	InspectDisk     = api.Op[api.DiskQuery, api.Disks]{Name: "InspectDisk", Access: api.Members, Repeatable: true}
	InspectNetwork  = api.Op[api.NetworkQuery, api.Network]{Name: "InspectNetwork", Access: api.Members, Repeatable: true}
	InspectWorkload = api.Op[api.WorkloadQuery, api.Workloads]{Name: "InspectWorkload", Access: api.Members, Repeatable: true}
)

// These run the five phases. They act only as far as policy lets a fix run unattended.
var (
	// Check polls once, and stores nothing.
	Check = api.Op[api.Nothing, api.Health]{Name: "Check", Access: api.Members, Repeatable: true}
	// Diagnose confirms what is wrong by quick rechecks, and opens or joins incidents. It fixes nothing.
	Diagnose = api.Op[api.DiagnoseRequest, api.Diagnosis]{Name: "Diagnose", Access: api.Members}
	// PlanFix previews a fix and gives policy's verdict on it. It changes nothing.
	PlanFix = api.Op[api.FixRequest, api.FixResult]{Name: "PlanFix", Access: api.Members, Repeatable: true}
	// ApplyFix runs a fix, asks for approval, or refuses. Asking twice does not run it twice.
	ApplyFix = api.Op[api.FixRequest, api.FixResult]{Name: "ApplyFix", Access: api.Members}
	// VerifyFix measures an incident until it has an ending, or the wait is over. It fixes nothing.
	VerifyFix = api.Op[api.IncidentRef, api.Progress]{Name: "VerifyFix", Access: api.Members, Repeatable: true}
	// Doctor checks this program, and the Hermes that its settings name.
	Doctor = api.Op[api.Nothing, api.Checkup]{Name: "Doctor", Access: api.Members, Repeatable: true}
)

// These read the history.
var (
	Incident  = api.Op[api.IncidentRef, *incident.Incident]{Name: "Incident", Access: api.Members, Repeatable: true}
	Incidents = api.Op[api.IncidentQuery, api.IncidentList]{Name: "Incidents", Access: api.Members, Repeatable: true}
	// Postmortem adds the author's notes, if there are any, and writes the post-mortem.
	Postmortem = api.Op[api.PostmortemRequest, api.Postmortem]{Name: "Postmortem", Access: api.Members}
	Silences   = api.Op[api.Nothing, []incident.Silence]{Name: "Silences", Access: api.Members, Repeatable: true}
	Denials    = api.Op[api.Nothing, []incident.Denial]{Name: "Denials", Access: api.Members, Repeatable: true}
	// Similar returns the newest other incidents with the same thing at fault, and then those with the same kind of cause.
	Similar  = api.Op[api.IncidentRef, []*incident.Incident]{Name: "Similar", Access: api.Members, Repeatable: true}
	Stats    = api.Op[api.Filter, api.Stats]{Name: "Stats", Access: api.Members, Repeatable: true}
	Overview = api.Op[api.Nothing, api.Overview]{Name: "Overview", Access: api.Members, Repeatable: true}
)

// These serve an agent that looks after the host on a schedule. None changes the host.
var (
	// Gate confirms what is wrong, stores a sample, measures the open incidents again, and says what needs an agent.
	Gate = api.Op[api.Nothing, api.Gate]{Name: "Gate", Access: api.Members, Repeatable: true}
	// MarkHandled records that an agent has acted on an incident or reported it, so that Gate is quiet until it changes.
	MarkHandled = api.Op[api.IncidentRef, api.Nothing]{Name: "Attend", Access: api.Members, Repeatable: true}
	Briefing    = api.Op[api.Nothing, api.Briefing]{Name: "Briefing", Access: api.Members, Repeatable: true}
	// Learn writes or updates the prevention skill of a resolved incident.
	Learn = api.Op[api.IncidentRef, api.Skill]{Name: "Learn", Access: api.Members, Repeatable: true}
	// SkillsDirectory returns the path of the directory of learned skills.
	SkillsDirectory = api.Op[api.SkillsDirectoryRequest, string]{Name: "SkillsFolder", Access: api.Members, Repeatable: true}
)

// These hold agents that work on one incident to evidence, rounds and a budget.
var (
	// RecordToolCall gives a tool's result an evidence id, and counts the call. With no incident going on it does neither, and stores nothing.
	RecordToolCall = api.Op[api.ToolCall, api.Receipt]{Name: "Witness", Access: api.Members}
	// RecordFinding adds to an incident's investigation or review. Recording the same entry twice changes nothing.
	RecordFinding = api.Op[api.FindingRequest, *incident.Incident]{Name: "RecordFinding", Access: api.Members}
)

// These are a person's decisions. No tool argument leads to one.
var (
	// Question returns an incident with the fix that waits for an answer, and renews a request that ran out.
	Question = api.Op[api.IncidentRef, *incident.Incident]{Name: "Question", Access: api.Approvers}
	// Approve runs the waiting fix if it still applies. Proceed then takes the incident to its ending.
	Approve = api.Op[api.Answer, api.FixResult]{Name: "Approve", Access: api.Approvers}
	// Proceed is VerifyFix that also takes the later steps of the plan, where an approval or policy covers them.
	Proceed = api.Op[api.IncidentRef, api.Progress]{Name: "Proceed", Access: api.Approvers}
	Deny    = api.Op[api.Answer, *incident.Incident]{Name: "Deny", Access: api.Approvers}
	Ack     = api.Op[api.IncidentRef, *incident.Incident]{Name: "Ack", Access: api.Approvers}
	// Decidable returns an incident to whoever may decide on it, so that nobody is asked a question in vain.
	Decidable = api.Op[api.IncidentRef, *incident.Incident]{Name: "Decidable", Access: api.Approvers, Repeatable: true}
	// DenyAlways denies a fix for the incident's cause on its culprit, also after it has ended. LiftDenials returns what it lifted.
	DenyAlways  = api.Op[api.Answer, incident.Denial]{Name: "DenyAlways", Access: api.Approvers}
	LiftDenials = api.Op[api.LiftRequest, []incident.Denial]{Name: "LiftDenials", Access: api.RootOnly}
	// SilenceIncident silences one incident for a few hours, which is announced on every channel.
	SilenceIncident = api.Op[api.IncidentSilenceRequest, incident.Silence]{Name: "SilenceIncident", Access: api.Approvers}
	// ApproveCause approves the very words of the cause that agents claim, RejectCause drops it, and SetCause gives a person's own.
	ApproveCause = api.Op[api.Answer, *incident.Incident]{Name: "ApproveCause", Access: api.Approvers}
	RejectCause  = api.Op[api.Answer, *incident.Incident]{Name: "RejectCause", Access: api.Approvers}
	SetCause     = api.Op[api.CauseRequest, *incident.Incident]{Name: "SetCause", Access: api.RootOnly}

	Close = api.Op[api.CloseRequest, api.Closure]{Name: "Close", Access: api.RootOnly}
	Retry = api.Op[api.IncidentRef, *incident.Incident]{Name: "Retry", Access: api.RootOnly}
	// Undo takes back the fixes of an incident that can be taken back, also after it has ended.
	Undo    = api.Op[api.IncidentRef, api.Undoing]{Name: "Undo", Access: api.RootOnly}
	Silence = api.Op[api.SilenceRequest, incident.Silence]{Name: "Silence", Access: api.RootOnly}
	// EndSilences returns the silences that it ended.
	EndSilences = api.Op[api.EndSilenceRequest, []incident.Silence]{Name: "EndSilences", Access: api.RootOnly}
	// TestChannels sends a real message to each channel that is named, or with no names to all.
	TestChannels = api.Op[api.ChannelQuery, []api.ChannelResult]{Name: "TestChannels", Access: api.RootOnly}
	// Reload reads the settings again, and returns once they are in force. Only the system service serves it.
	Reload = api.Op[api.Nothing, api.Reloaded]{Name: "Reload", Access: api.RootOnly, Repeatable: true}
	// Prune deletes incidents that ended long ago, and lists the next ones.
	Prune = api.Op[api.PruneRequest, api.Pruning]{Name: "Prune", Access: api.RootOnly}
)

// These add to the history and repair it. No request names a file.
var (
	// Unseen returns the fingerprints that no stored incident was imported with.
	Unseen = api.Op[api.Fingerprints, api.Fingerprints]{Name: "Unseen", Access: api.RootOnly, Repeatable: true}
	// Import stores records as ended incidents. Sending one again changes nothing.
	Import = api.Op[api.ImportRequest, api.Imported]{Name: "Import", Access: api.RootOnly, Repeatable: true}
	// Repair examines the database, and sets it aside if it is damaged.
	Repair = api.Op[api.Nothing, api.Repair]{Name: "Repair", Access: api.RootOnly}
)
