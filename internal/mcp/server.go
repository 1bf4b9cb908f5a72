// Package mcp is the MCP server. Each tool is one file, with its name, schema, hints and handler together.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/text/redact"
)

// catalogue lists the tools in the order of the work. Only a person's answer to an elicitation reaches decide.
func catalogue(decide api.Engine) []tool {
	return []tool{
		checkHealth(), getMetrics(),
		diagnose(), getProcessTree(), getLogs(), getChanges(), readConfig(), tryURL(),
		inspectService(), inspectDisk(), inspectNetwork(), inspectWorkload(),
		planFix(), applyFix(), requestApproval(decide), requestDecision(decide), verifyFix(),
		searchIncidents(), getIncident(), getBriefing(), recordFinding(), writePostmortem(), createPreventionSkill(),
	}
}

const instructions = "On-call tools for this Linux host, and with the argument host for another. " +
	"The loop is check_health, diagnose, plan_fix, apply_fix, verify_fix, write_postmortem; " +
	"each result ends by naming the next step. Policy decides what may run, and only verify_fix can show that an incident is over."

// callTimeout leaves time to send an answer within 45 seconds.
const callTimeout = api.LongestWait + 4*time.Second

func newServer(engine api.Engine, others *relay, version string, options ...server.ServerOption) *server.MCPServer {
	mcpServer := server.NewMCPServer("hermes-sre", version, append(options, server.WithToolCapabilities(false), server.WithInstructions(instructions))...)
	failed := &failures{}
	for _, tool := range catalogue(engine) {
		tool.failures, tool.relay = failed, others
		mcpServer.AddTool(tool.declaration(), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return tool.callInTime(ctx, engine, request), nil
		})
	}
	return mcpServer
}

// callInTime answers even when the engine hangs. A cancelled call is still waited for, so that a fix can record its end.
func (t tool) callInTime(ctx context.Context, engine api.Engine, request mcp.CallToolRequest) *mcp.CallToolResult {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan *mcp.CallToolResult, 1)
	go func() { answered <- t.call(ctx, engine, request) }()
	select {
	case answer := <-answered:
		return answer
	case <-time.After(callTimeout):
		return mcp.NewToolResultText(t.late())
	}
}

// call sets isError for a broken engine, and for a bad argument as the specification asks.
// Hermes gets a bad argument as an ordinary result, since it locks a server out after three errors in a row.
func (t tool) call(ctx context.Context, engine api.Engine, request mcp.CallToolRequest) (reply *mcp.CallToolResult) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a tool panicked", "tool", t.name, "panic", cause, "stack", string(debug.Stack()))
			reply = t.broken(fmt.Errorf("internal error: %v", cause))
		}
	}()
	var answer result
	host, request, err := takeHost(request)
	if err == nil {
		answer, err = t.route(withReply(ctx, request), engine, host, request)
	}
	if answer.question != nil {
		return answer.question.toolResult()
	}
	if err == nil {
		return mcp.NewToolResultText(t.recordCall(ctx, engine, request, answer).String())
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		answer = t.recordCall(ctx, engine, request, t.declined(hostName(ctx, engine), problem))
		reply = mcp.NewToolResultText(fmt.Sprintf("%s\n\nNext: %s\n", answer.text, answer.next))
		reply.IsError = problem.Kind == api.BadRequest && !mayBeHermes(ctx)
		return reply
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return mcp.NewToolResultText(t.late())
	}
	return t.broken(err)
}

// hostName asks the cheapest question whose answer names the host.
func hostName(ctx context.Context, engine api.Engine) string {
	list, err := op.Incidents.Call(ctx, engine, api.IncidentQuery{ActiveOnly: true, Limit: 1})
	if err != nil {
		return "this host"
	}
	return list.Host
}

func (t tool) declined(host string, problem *api.Problem) result {
	next := fmt.Sprintf("call %s again with other arguments. It takes %s.", t.name, t.signature())
	switch {
	case problem.Kind == api.Forbidden:
		next = "tell a person what you need and why. The same call will get the same answer."
	case problem.Kind == api.NotNow:
		next = "call check_health to see where things stand."
	case problem.Kind == api.NotFound && t.takes(incidentID):
		next = "call diagnose for the incidents that are going on, or search_incidents for past ones."
	}
	text := fmt.Sprintf("%s did nothing on %s: %s", t.name, redact.Clean(host, 200), redact.Clean(problem.Message, 2000))
	return result{text: text, next: next, failed: true, noEvidence: true}
}

func (t tool) late() string {
	if t.effect >= changesHost {
		return "Still waiting: the host has not answered, and the fix may be under way.\n\nNext: call get_incident to see whether it ran.\n"
	}
	return fmt.Sprintf("Still waiting: the host did not answer in time.\n\nNext: call %s again. If that ends the same way, tell a person.\n", t.name)
}

func (t tool) broken(err error) *mcp.CallToolResult {
	return mcp.NewToolResultError(fmt.Sprintf("%s failed because hermes-sre itself is not working: %s\n\n"+
		"Next: tell a person. This says nothing about the health of the host.\n", t.name, redact.Clean(err.Error(), 2000)))
}
