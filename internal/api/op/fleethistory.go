package op

import (
	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
)

// These read the fleet's history, as their namesakes read this host's. An incident is named as db1/INC-3, or by its uid.
// With no fleet, or with its database down, each answers api.NotNow. A host that is not in the fleet is api.NotFound.
var (
	FleetIncident  = api.Op[api.IncidentRef, *incident.Incident]{Name: "FleetIncident", Access: api.Members, Repeatable: true}
	FleetIncidents = api.Op[api.IncidentQuery, api.IncidentList]{Name: "FleetIncidents", Access: api.Members, Repeatable: true}
	FleetSimilar   = api.Op[api.IncidentRef, []*incident.Incident]{Name: "FleetSimilar", Access: api.Members, Repeatable: true}
	FleetStats     = api.Op[api.Filter, api.Stats]{Name: "FleetStats", Access: api.Members, Repeatable: true}
	FleetOverview  = api.Op[api.Nothing, api.Overview]{Name: "FleetOverview", Access: api.Members, Repeatable: true}
	// FleetBriefing has an entry for each host. Only this host's has more than the history and the heartbeats show.
	FleetBriefing = api.Op[api.Nothing, []api.Briefing]{Name: "FleetBriefing", Access: api.Members, Repeatable: true}
)
