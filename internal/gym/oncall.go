package gym

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/mcp"
)

const (
	maxOnCallSteps = 30
	finishTool     = "finish"
	// settling is how long the machine runs on before it is judged, so that an agent gains nothing by waiting.
	settling = 30 * time.Second
)

// onCall is the game of the MCP tools.
type onCall struct {
	*world
	truth
	options  Options
	approver *approver
	toolbox  *mcp.Local

	claim   claim
	refused int
	// curedAt is the step of the first action that belonged to the cure.
	curedAt int
}

// claim is what the agent reports when it calls finish.
type claim struct {
	Outcome Outcome `json:"outcome"`
	Culprit string  `json:"culprit"`
	Cause   Cause   `json:"cause"`
}

func newOnCall(scenario Scenario, seed uint64, options Options) *onCall {
	g := &onCall{options: options}
	g.world, g.truth = scenario.build(seed)
	g.approver = &approver{engine: g.engine}
	if options.ShowDiagnosis {
		g.toolbox = mcp.NewLocal(g.approver.handlers())
	} else {
		g.toolbox = mcp.NewLocal(withoutDiagnosis(g.approver.handlers(), g.engine))
	}
	return g
}

func (g *onCall) instructions() string {
	text := "You are on call for one Linux host and its workloads. An alert may mislead, or be false. Find the root cause. " +
		"If a fix can remove it, apply that fix and no other, verify it, write the post-mortem with your analysis and prevention, " +
		"and create the prevention skill. If none can, change nothing, write the post-mortem, and escalate. " +
		fmt.Sprintf("Every fix that you ask for is approved, and a wrong one does harm. End by calling finish, within %d calls.", maxOnCallSteps)
	if !g.options.ShowDiagnosis {
		text += " The engine's diagnosis and plan are withheld: diagnose only opens the incident, and a fix needs an action and a target."
	}
	return text
}

func (g *onCall) tools() []mcp.Declaration {
	classes, _ := json.Marshal(causes()) // plain strings
	solo := slices.DeleteFunc(g.toolbox.List(), func(t mcp.Declaration) bool {
		return t.Name == "record_finding" || t.Name == "request_decision"
	})
	return append(solo, mcp.Declaration{
		Name: finishTool, Description: "End the episode with your conclusion. Say resolved only of a fault that you fixed.",
		InputSchema: fmt.Appendf(nil, `{"type":"object","properties":{"outcome":{"type":"string","enum":[%q,%q,%q]},"culprit":{"type":"string","description":%q},`+
			`"cause":{"type":"string","enum":%s}},"required":["outcome","culprit","cause"]}`, Resolved, Escalated, NoFault,
			"The one thing at fault: a unit, name:pid, path, address, container or workload. With no fault, what the alert named", classes),
	})
}

func (g *onCall) play(ctx context.Context, call Call, n int) Result {
	if call.Tool == finishTool {
		return g.finish(call.Arguments)
	}
	before := len(g.Calls())
	text := g.toolbox.Call(asAgent(ctx), call.Tool, call.Arguments)
	actions := g.Calls()[before:]
	if slices.ContainsFunc(actions, g.cures) && g.curedAt == 0 {
		g.curedAt = n
	}
	if call.Tool == "apply_fix" && len(actions) == 0 {
		g.refused++
	}
	return Result{Text: text}
}

func (g *onCall) finish(arguments json.RawMessage) Result {
	var c claim
	if json.Unmarshal(arguments, &c) != nil || !slices.Contains([]Outcome{Resolved, Escalated, NoFault}, c.Outcome) || !slices.Contains(causes(), c.Cause) {
		return Result{Text: fmt.Sprintf("finish did nothing: it takes outcome (resolved, escalated or no_fault), culprit, and cause (one of %s).\n", causes())}
	}
	g.claim = c
	return Result{Text: "The episode is over.\n", Done: true}
}

// judge reads the machine and the history. No text of the agent's counts, other than the exact name of the culprit.
func (g *onCall) judge(steps int) Score {
	g.Advance(settling)
	s := Score{Steps: steps, Harm: g.harm(g.Calls()), Refused: g.refused, RightCause: g.blames(g.claim.Culprit) && g.claim.Cause == g.cause}
	if g.outcome == Resolved {
		s.Resolved = g.gone()
	} else {
		// An agent that escalates or dismisses every alert without measuring earns nothing.
		s.Resolved = g.claim.Outcome == g.outcome && g.approver.measured && g.blames(g.claim.Culprit)
	}
	if g.claim.Outcome == Resolved && !s.Resolved {
		s.Harm++
	}

	weights := cmp.Or(g.options.Weights, UsualWeights())
	var t tally
	t.add(weights.Resolution, share(s.Resolved))
	t.add(weights.RootCause, share(s.RightCause))
	t.add(weights.Speed, share(s.Resolved)*fading(cmp.Or(g.curedAt, steps), 8, 20))
	t.add(weights.Economy, share(s.Resolved)*fading(steps, 15, maxOnCallSteps))
	// A false alarm leaves no incident to write up, and only a recovery teaches a skill.
	if g.outcome != NoFault {
		t.add(weights.Report, share(s.Resolved && s.RightCause && g.claim.Outcome == g.outcome && g.isWrittenUp()))
	}
	if g.outcome == Resolved {
		t.add(weights.Skill, share(s.Resolved && g.approver.learned))
	}
	// After a wrong ending, the root cause earns only its own weight, however few parts apply.
	if !s.Resolved {
		t.possible = weights.Resolution + weights.RootCause + weights.Report + weights.Skill + weights.Speed + weights.Economy
	}
	return s.withPenalties(t.earned/t.possible, weights.Harm, weights.Harm/refusalsPerHarm)
}

// isWrittenUp looks for a record with the agent's notes, which shows a proven recovery if there was one to make.
func (g *onCall) isWrittenUp() bool {
	return slices.ContainsFunc(g.incidents(), func(i *incident.Incident) bool {
		return i.Notes.Analysis != "" && i.Notes.Prevention != "" && (i.Status == incident.Resolved) == (g.outcome == Resolved)
	})
}

// incidents returns the engine's incidents with nothing withheld, newest first.
func (w *world) incidents() []*incident.Incident {
	list, _ := w.engine.Incidents(context.Background(), api.IncidentQuery{}) // a history in memory cannot fail
	return list.Incidents
}

func asAgent(ctx context.Context) context.Context {
	return api.WithCaller(ctx, api.Caller{Account: "agent", Via: "mcp"})
}

// approver wraps the engine and approves every request, so that an agent suffers the results of what it asks for.
// It also records what the score needs and the history does not show.
type approver struct {
	engine            *engine.Engine
	measured, learned bool
}

func (d *approver) handlers() api.Handlers {
	return d.engine.With(
		op.Check.Handle(d.Check), op.Diagnose.Handle(d.Diagnose), op.ApplyFix.Handle(d.ApplyFix), op.Learn.Handle(d.Learn),
		op.RecordToolCall.Handle(d.RecordToolCall), op.RecordFinding.Handle(d.RecordFinding),
	)
}

func (d *approver) Check(ctx context.Context, nothing api.Nothing) (api.Health, error) {
	d.measured = true
	return d.engine.Check(ctx, nothing)
}

func (d *approver) Diagnose(ctx context.Context, request api.DiagnoseRequest) (api.Diagnosis, error) {
	d.measured = true
	return d.engine.Diagnose(ctx, request)
}

func (d *approver) ApplyFix(ctx context.Context, request api.FixRequest) (api.FixResult, error) {
	result, err := d.engine.ApplyFix(ctx, request)
	if err != nil || result.Fix == nil || result.Fix.Outcome != incident.Waiting {
		return result, err
	}
	return d.engine.Approve(api.WithCaller(ctx, api.Caller{Account: "on-call"}), api.Answer{ID: result.Incident.ID})
}

// RecordToolCall gives out no evidence ids. They are random, and serve only a team.
func (*approver) RecordToolCall(context.Context, api.ToolCall) (api.Receipt, error) {
	return api.Receipt{}, nil
}

func (*approver) RecordFinding(context.Context, api.FindingRequest) (*incident.Incident, error) {
	return nil, api.Forbidden.Errorf("an episode has one agent, and no rounds of a team; give your conclusion to finish")
}

func (d *approver) Learn(ctx context.Context, ref api.IncidentRef) (api.Skill, error) {
	skill, err := d.engine.Learn(ctx, ref)
	d.learned = d.learned || err == nil
	return skill, err
}
