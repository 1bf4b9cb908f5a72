package mcp

import (
	"context"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
)

func searchIncidents() tool {
	const usualLimit = 10
	type args struct {
		Query      string `json:"query"`
		ActiveOnly bool   `json:"active_only"`
		Limit      int    `json:"limit"`
		api.Filter
	}
	search := func(incidents api.Op[api.IncidentQuery, api.IncidentList], host string) handler {
		return typed(func(ctx context.Context, engine api.Engine, args args) (result, error) {
			query := api.IncidentQuery{Text: args.Query, Filter: args.Filter, ActiveOnly: args.ActiveOnly, Limit: args.Limit}
			query.Filter.Host = host
			list, err := incidents.Call(ctx, engine, query)
			if err != nil {
				return result{}, err
			}
			return result{
				text: render.Incidents(list), next: afterSearch(list, query), more: "Narrow the query.", large: args.Limit > usualLimit,
			}, nil
		})
	}
	return tool{
		name:        "search_incidents",
		description: "Search past and present incidents, of the whole fleet if there is one. With no query, list the newest.",
		params: []param{
			text("query", "Plain words: a unit, a path, an error"),
			toggle("active_only", "Only those that have not ended"),
			text("since", "An age such as 7d, or a UTC date"),
			text("until", ""),
			text("severity", "Such as P0,P1"),
			text("category", "Such as disk,memory"),
			text("status", "Such as resolved"),
			text("subject", "Part of a subject or culprit"),
			number("limit", "", usualLimit, 100),
		},
		handler:   search(op.Incidents, ""),
		fromFleet: func(host string) handler { return search(op.FleetIncidents, host) },
	}
}

func afterSearch(list api.IncidentList, query api.IncidentQuery) string {
	next := "call get_incident with an incident_id for its evidence and fixes."
	if list.Fleet {
		next = "call get_incident with a host and an incident_id for its evidence and fixes."
	}
	switch {
	case list.More:
		return next + " For more incidents, raise limit."
	case len(list.Incidents) > 0:
		return next
	case query.Filter != api.Filter{Host: query.Filter.Host}:
		return "call search_incidents with fewer filters."
	case query.Text != "":
		return "call search_incidents with fewer words, or with no query for the newest."
	}
	return "call check_health to see how the host is now."
}
