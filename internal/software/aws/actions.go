package aws

import (
	"cmp"
	"context"
	"fmt"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/aws/account"
)

// There is one attempt, so a timeout is raised generously: it costs nothing unless it is used. Memory is paid for in full.
const timeoutFactor, memoryFactor = 4, 2

// The actions.
const (
	RollbackService incident.Action = "rollback_ecs_service"
	RedeployService incident.Action = "redeploy_ecs_service"
	RaiseTimeout    incident.Action = "raise_lambda_timeout"
	RaiseMemory     incident.Action = "raise_lambda_memory"
)

// The ranges are Lambda's own.
var (
	maxLambdaTimeout = config.Limit{Key: "max_lambda_timeout_seconds", Default: 60, Lowest: 1, Highest: 900, Whole: true}
	maxLambdaMemory  = config.Limit{Key: "max_lambda_memory_mb", Default: 1024, Lowest: 128, Highest: 10_240, Whole: true}
)

// current reads a step's target afresh. The task holds a refusal if that cannot be done.
func current[T any](
	v *remediate.View, step incident.Step, read func(context.Context, account.Reader, host.Selection) ([]T, error),
) (found T, actor account.Actor, t remediate.Task) {
	client, noReader := readerOf(v.Machine, v.Config)
	actor, noActor := actorOf(v.Machine, v.Config)
	if err := cmp.Or(noReader, noActor); err != nil {
		return found, nil, remediate.Refuse(step, "%s cannot be read: %v", step.Target, err)
	}
	t.Step = step
	list := func(ctx context.Context) ([]T, error) { return read(ctx, client, host.Only(step.Target)) }
	found = remediate.Current(v, &t, list, func(T) bool { return true })
	return found, actor, t
}

// currentService also refuses a service whose task definition only another deployer can change.
func currentService(v *remediate.View, step incident.Step) (account.Service, account.Actor, remediate.Task) {
	s, actor, t := current(v, step, func(ctx context.Context, client account.Reader, only host.Selection) ([]account.Service, error) {
		return client.Services(ctx, nil, only)
	})
	if s.DeployedBy != "" {
		t = remediate.Refuse(step, "only %s can deploy %s", s.DeployedBy, s.Name)
	}
	return s, actor, t
}

func currentFunction(v *remediate.View, step incident.Step) (account.Function, account.Actor, remediate.Task) {
	return current(v, step, func(ctx context.Context, client account.Reader, only host.Selection) ([]account.Function, error) {
		return client.Functions(ctx, only)
	})
}

// lower gives the undo of an action that raises a function's limit with set.
func lower(set func(account.Actor, context.Context, string, int, int) error) remediate.Undo {
	return remediate.Lower(func(ctx context.Context, env remediate.Env, target string, from, to int) error {
		actor, err := actorOf(env.Machine, env.Config)
		if err != nil {
			return err
		}
		return set(actor, ctx, target, from, to)
	})
}

var rollbackService = remediate.Action{
	Name:    RollbackService,
	Allow:   config.List{Key: "rollback_ecs_services", Rules: serviceNames},
	Permits: "may roll back the ECS services",
	Doc: remediate.Doc{
		Target: "`cluster/service`",
		Does:   "Deploys the last task definition that ran well",
	},
	Platform: ecs,
	Prepare:  prepareRollbackService,
}

func prepareRollbackService(v *remediate.View, step incident.Step) remediate.Task {
	s, actor, t := currentService(v, step)
	good := s.LastGood()
	if t.Refusal == nil && (good == "" || (step.To != "" && step.To != good)) {
		return remediate.Refuse(step, "ECS no longer shows an earlier task definition of %s that ran well", s.Name)
	}
	t.Bind("task definition", s.Definition, good)
	return t.Does(func(ctx context.Context) error { return actor.Deploy(ctx, s.Name, s.Definition, good) },
		fmt.Sprintf("deployed %s in place of %s", good, s.Definition),
		"take %s back from the task definition %s to %s, which replaces every task", s.Name, s.Definition, good)
}

var redeployService = remediate.Action{
	Name:    RedeployService,
	Allow:   config.List{Key: "redeploy_ecs_services", Rules: serviceNames},
	Permits: "may redeploy the ECS services",
	Doc: remediate.Doc{
		Target: "`cluster/service`",
		Does:   "Deploys the present task definition again",
	},
	Platform: ecs,
	Prepare:  prepareRedeployService,
}

func prepareRedeployService(v *remediate.View, step incident.Step) remediate.Task {
	s, actor, t := currentService(v, step)
	t.Bind("task definition", s.Definition, "")
	return t.Does(func(ctx context.Context) error { return actor.Deploy(ctx, s.Name, s.Definition, s.Definition) },
		"started a new deployment of "+s.Definition, "force a new deployment of %s with %s, which replaces every task", s.Name, s.Definition)
}

var raiseTimeout = remediate.Action{
	Name:    RaiseTimeout,
	Allow:   config.List{Key: "raise_lambda_timeouts", Rules: functionNames, Limits: []config.Limit{maxLambdaTimeout}},
	Permits: "may raise, up to %g s, the timeout of the functions",
	Doc: remediate.Doc{
		Target: "A function",
		Does:   "Raises its timeout, up to `max_lambda_timeout_seconds`",
	},
	Platform:        lambda,
	KeepUntilJudged: true,
	Undo:            lower(account.Actor.SetTimeout),
	Prepare:         prepareRaiseTimeout,
}

func prepareRaiseTimeout(v *remediate.View, step incident.Step) remediate.Task {
	f, actor, t := currentFunction(v, step)
	to := t.Raise("timeout", f.TimeoutSeconds, timeoutFactor, maxLambdaTimeout, v.Config)
	return t.Does(func(ctx context.Context) error { return actor.SetTimeout(ctx, f.Name, f.TimeoutSeconds, to) },
		fmt.Sprintf("raised the timeout from %d s to %d s", f.TimeoutSeconds, to),
		"raise the timeout of %s from %d s to %d s, and lower it again if that does not help", f.Name, f.TimeoutSeconds, to)
}

var raiseMemory = remediate.Action{
	Name:    RaiseMemory,
	Allow:   config.List{Key: "raise_lambda_memory", Rules: functionNames, Limits: []config.Limit{maxLambdaMemory}},
	Permits: "may raise, up to %g MB, the memory of the functions",
	Doc: remediate.Doc{
		Target: "A function",
		Does:   "Raises its memory, up to `max_lambda_memory_mb`",
	},
	Platform:        lambda,
	KeepUntilJudged: true,
	Undo:            lower(account.Actor.SetMemory),
	Prepare:         prepareRaiseMemory,
}

func prepareRaiseMemory(v *remediate.View, step incident.Step) remediate.Task {
	f, actor, t := currentFunction(v, step)
	to := t.Raise("memory", f.MemoryMB, memoryFactor, maxLambdaMemory, v.Config)
	return t.Does(func(ctx context.Context) error { return actor.SetMemory(ctx, f.Name, f.MemoryMB, to) },
		fmt.Sprintf("raised the memory from %d MB to %d MB", f.MemoryMB, to),
		"raise the memory of %s from %d MB to %d MB, which raises its price, and lower it again if that does not help", f.Name, f.MemoryMB, to)
}
