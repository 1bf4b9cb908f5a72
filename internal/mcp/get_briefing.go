package mcp

import (
	"cmp"
	"context"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
)

func getBriefing() tool {
	return tool{
		name: "get_briefing",
		description: "The last 24 hours as one chat message: what waits for a person, what was fixed, trends, " +
			"disks that will fill, certificates near expiry, and hours that nobody watched.",
		handler: typed(func(ctx context.Context, engine api.Engine, _ struct{}) (result, error) {
			briefing, err := op.Briefing.Call(ctx, engine, api.Nothing{})
			if err != nil {
				return result{}, err
			}
			return briefingResult(briefing), nil
		}),
		measures: true,
		fromFleet: func(host string) handler {
			return typed(func(ctx context.Context, engine api.Engine, _ struct{}) (result, error) {
				briefings, err := op.FleetBriefing.Call(ctx, engine, api.Nothing{})
				briefings = slices.DeleteFunc(briefings, func(each api.Briefing) bool { return host != "" && each.Host != host })
				if len(briefings) == 0 {
					return result{}, cmp.Or(err, api.NotFound.Errorf("the fleet has no such host"))
				}
				return briefingResult(briefings...), nil
			})
		},
	}
}

func briefingResult(briefings ...api.Briefing) result {
	return result{
		text: render.Briefing(briefings...), more: "Call get_briefing with a host.",
		next: "pass it on, gaps included. For more on an incident call get_incident, and for any left out, search_incidents.",
	}
}
