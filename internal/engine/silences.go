package engine

import (
	"context"
	"slices"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
)

// Silence serves op.Silence. A unit that only groups others is silenced with them, and an incident's id stands for it alone.
func (c *controls) Silence(ctx context.Context, request api.SilenceRequest) (incident.Silence, error) {
	if _, isID := incident.ParseID(request.Subject); isID && strings.HasPrefix(strings.ToUpper(request.Subject), "INC-") {
		return c.ledger.SilenceIncident(ctx, api.IncidentSilenceRequest{ID: request.Subject, Seconds: request.Seconds, Reason: request.Reason})
	}
	return c.ledger.StartSilence(ctx, request, c.membersOf(ctx, request.Subject))
}

// membersOf lists the units that a unit groups, directly or through another group. Any other subject has none.
func (c *controls) membersOf(ctx context.Context, subject string) []string {
	units := []string{host.UnitName(subject)}
	for n := 0; n < len(units) && subject != ""; n++ {
		unit, _ := c.machine.Unit(ctx, units[n]) // a silence must be possible while systemd does not answer
		for _, member := range unit.Members {
			if !slices.Contains(units, member) {
				units = append(units, member)
			}
		}
	}
	return units[1:]
}
