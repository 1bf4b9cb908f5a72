package mcp

import (
	"context"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

func getIncident() tool {
	type args struct {
		IncidentID string `json:"incident_id"`
		Full       bool   `json:"full"`
	}
	show := func(record *incident.Incident, args args) result {
		more := "Call get_incident with full set to true."
		if args.Full {
			more = "`hermes-sre history show " + record.ID + "` prints all of it."
		}
		return result{text: render.Incident(record), next: nextFor(record, nil), more: more, large: args.Full}
	}
	return tool{
		name:        "get_incident",
		description: "The stored record of one incident: status, cause, evidence, fixes and timeline. Measures nothing.",
		params:      []param{incidentParam(), toggle("full", "Allow a long answer")},
		handler: typed(func(ctx context.Context, engine api.Engine, args args) (result, error) {
			record, err := op.Incident.Call(ctx, engine, api.IncidentRef{ID: args.IncidentID})
			if err != nil {
				return result{}, err
			}
			return show(record, args), nil
		}),
		fromFleet: func(host string) handler {
			return typed(func(ctx context.Context, engine api.Engine, args args) (result, error) {
				if host == "" {
					return result{}, api.NotFound.Errorf("a bare id is one of this host's own")
				}
				record, err := op.FleetIncident.Call(ctx, engine, api.IncidentRef{ID: incident.Ref(host, args.IncidentID)})
				if err != nil {
					return result{}, err
				}
				answer := show(record, args)
				answer.text = "This is the fleet's copy. It may be a few seconds behind, or more if that host is down.\n" + answer.text
				return answer, nil
			})
		},
	}
}
