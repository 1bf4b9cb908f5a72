package mcp

import (
	"context"
	"fmt"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
)

func checkHealth() tool {
	return tool{
		name: "check_health",
		description: "Start here. One look at the host's services, probes, disks, memory and CPU: " +
			"each fault with its severity, cause and possible fix, and what could not be read. Every tool takes host, for another one.",
		handler: typed(func(ctx context.Context, engine api.Engine, _ struct{}) (result, error) {
			health, err := op.Check.Call(ctx, engine, api.Nothing{})
			if err != nil {
				return result{}, err
			}
			next := "nothing needs doing."
			switch {
			case len(health.Findings) > 0:
				next = "call diagnose, which confirms this and gives the incident_id that a fix needs."
			case len(health.Unfinished) > 0:
				next = fmt.Sprintf("call verify_fix with incident_id %q, which has not yet been proven over.", health.Unfinished[0].ID)
			case len(health.Excused) > 0:
				next = "call check_health again once the units have finished starting or stopping."
			case len(health.Blind) > 0:
				next = "nothing to fix was found. When you report that, also say what could not be read."
			}
			return result{text: render.Health(health), next: next, more: "Call diagnose with a subject for one fault at a time."}, nil
		}),
	}
}
