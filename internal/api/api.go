// Package api is the one interface that the doors call. The commander serves it in process, and the system service over its socket.
// Every method takes one request and gives one answer, both plain JSON, and returns within LongestWait.
package api

import (
	"context"
	"time"

	"hermes-sre/internal/incident"
)

// LongestWait leaves a door time to answer within its own 45 seconds.
const LongestWait = 40 * time.Second

// Engine is all that a door can ask for.
type Engine interface {
	Inspector
	Responder
	Archive
	Historian
	OnCall
	Team
	Controls
	// Doctor checks this program, and the Hermes that its settings name.
	Doctor(context.Context, Nothing) (Checkup, error)
}

// Responder runs the five phases. It acts only as far as policy lets it run unattended.
type Responder interface {
	// Check takes one look, and stores nothing.
	Check(context.Context, Nothing) (Health, error)
	// Diagnose confirms what is wrong by quick rechecks, and opens or joins incidents. It fixes nothing.
	Diagnose(context.Context, DiagnoseRequest) (Diagnosis, error)
	// PlanFix previews a fix and gives policy's verdict on it. It changes nothing.
	PlanFix(context.Context, FixRequest) (FixResult, error)
	// ApplyFix runs a fix, asks for approval, or refuses. Asking twice does not run it twice.
	ApplyFix(context.Context, FixRequest) (FixResult, error)
	// VerifyFix measures an incident until it has an ending, or the wait is over. It fixes nothing.
	VerifyFix(context.Context, IncidentRef) (Progress, error)
}

// Archive reads the history.
type Archive interface {
	Incident(context.Context, IncidentRef) (*incident.Incident, error)
	Incidents(context.Context, IncidentQuery) (IncidentList, error)
	// Postmortem adds the author's notes, if there are any, and writes the post-mortem.
	Postmortem(context.Context, PostmortemRequest) (Postmortem, error)
	Silences(context.Context, Nothing) ([]incident.Silence, error)
}

// Controls are a person's decisions. No tool argument leads to one.
type Controls interface {
	Keeper
	// Question returns an incident with the fix that waits for an answer, and renews a request that ran out.
	Question(context.Context, IncidentRef) (*incident.Incident, error)
	// Approve runs the waiting fix if it still applies. Proceed then takes the incident to its ending.
	Approve(context.Context, Answer) (FixResult, error)
	// Proceed is VerifyFix that also takes the later steps of the plan, where an approval or policy covers them.
	Proceed(context.Context, IncidentRef) (Progress, error)
	Deny(context.Context, Answer) (*incident.Incident, error)
	Ack(context.Context, IncidentRef) (*incident.Incident, error)
	Close(context.Context, CloseRequest) (Closure, error)
	Retry(context.Context, IncidentRef) (*incident.Incident, error)
	Silence(context.Context, SilenceRequest) (incident.Silence, error)
	// EndSilences returns the silences that it ended.
	EndSilences(context.Context, EndSilenceRequest) ([]incident.Silence, error)
	// TestChannels sends a real message to each channel that is named, or with no names to all.
	TestChannels(context.Context, ChannelQuery) ([]ChannelResult, error)
	// Prune deletes incidents that ended long ago, and lists the next ones.
	Prune(context.Context, PruneRequest) (Pruning, error)
}

// Nothing is the request of a method that needs none.
type Nothing struct{}
