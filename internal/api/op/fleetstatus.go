package op

import "hermes-sre/internal/api"

// FleetStatus lists the hosts of the fleet. With no fleet, or with its database down, it answers api.NotNow.
var FleetStatus = api.Op[api.Nothing, api.FleetStatus]{Name: "FleetStatus", Access: api.Members, Repeatable: true}
