package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"hermes-sre/internal/api"

	"github.com/mark3labs/mcp-go/mcp"
)

// effect is what a tool can change.
type effect int

const (
	changesNothing effect = iota
	changesRecords        // hermes-sre's own history, and nothing else on the host
	changesHost
	asksPerson // and changes the host if they agree
)

type tool struct {
	name, description string
	effect            effect
	params            []param
	handler           handler
	// fromFleet is set for a tool that reads the history. If it also measures, a host that can be reached is asked itself.
	fromFleet fleetHandler
	measures  bool
	// These are shared by the tools of one server. With no relay, there is no other host.
	failures *failures
	relay    *relay
}

// handler takes arguments that have been checked, with the defaults filled in.
type handler func(ctx context.Context, engine api.Engine, arguments []byte) (result, error)

// typed makes a handler of a function whose arguments are a struct.
func typed[Args any](handle func(context.Context, api.Engine, Args) (result, error)) handler {
	return func(ctx context.Context, engine api.Engine, arguments []byte) (result, error) {
		var args Args
		decoder := json.NewDecoder(bytes.NewReader(arguments))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&args); err != nil {
			return result{}, err
		}
		return handle(ctx, engine, args)
	}
}

func (t tool) declaration() mcp.Tool {
	schema := struct {
		Type       string           `json:"type"`
		Properties map[string]param `json:"properties"`
		Required   []string         `json:"required,omitempty"`
	}{Type: "object", Properties: map[string]param{hostParam.name: hostParam}}
	for _, p := range t.params {
		schema.Properties[p.name] = p
		if p.required {
			schema.Required = append(schema.Required, p.name)
		}
	}
	encoded, _ := json.Marshal(schema) // plain strings and numbers
	declared := mcp.NewToolWithRawSchema(t.name, t.description, encoded)
	declared.Annotations = mcp.ToolAnnotation{
		ReadOnlyHint: new(t.effect == changesNothing), DestructiveHint: new(t.effect >= changesHost), OpenWorldHint: new(false),
	}
	if t.effect != changesNothing {
		declared.Annotations.IdempotentHint = new(true)
	}
	return declared
}

func (t tool) takes(name string) bool {
	return slices.ContainsFunc(t.params, func(p param) bool { return p.name == name })
}

func (t tool) signature() string {
	var names []string
	for _, p := range t.params {
		if p.required {
			p.name += " (required)"
		}
		names = append(names, p.name)
	}
	return strings.Join(append(names, hostParam.name), ", ")
}
