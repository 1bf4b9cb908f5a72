package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/aws/account"
	"hermes-sre/internal/software/platform"
	"hermes-sre/internal/text/human"
)

var tasksNotPlaced = cause.Kind{
	Name:    "tasks_not_placed",
	Meaning: "ECS launches no task, as for lack of capacity or of a role.",
	Tell:    "No task starts, so there is no log. A task that crashes has one.",
	Call:    cause.InspectWorkload,
}

// firstTasksWithin is how soon after a deployment a failure shows that its tasks never worked.
const firstTasksWithin = 5 * time.Minute

// Explain implements diagnose.Explainable. It goes by the task that failed last.
func (s service) Explain(c *diagnose.Case) {
	failures := s.Failures()
	if len(failures) == 0 {
		s.explainShortage(c)
		return
	}
	task := failures[len(failures)-1]
	c.Cite(incident.SourceECS, fmt.Sprintf("task %s of %s stopped at %s: %s", task.ID, task.Definition, c.Clock(task.Ended), task.Message))
	blamesOther := s.explainTask(c, task)

	switch good := s.LastGood(); {
	case s.DeployedBy != "":
		c.Remedy += " Only " + s.DeployedBy + " can deploy this service or roll it back."
	case good != "" && failures[0].Ended.Sub(s.DeployedAt) < firstTasksWithin:
		step := incident.Step{Action: RollbackService, Target: s.Name, From: s.Definition, To: good}
		c.EndWith(fmt.Sprintf("%s replaced %s at %s", s.Definition, good, c.Clock(s.DeployedAt)))
		if blamesOther && !slices.Contains(s.Serving, good) {
			c.Confidence, step.AskBecause = incident.Medium, "its log blames something else, so the deployment may not be the cause"
		} else {
			c.Kind = cause.BadRollout
		}
		c.Plan, c.Remedy = []incident.Step{step}, "Fix the task definition before it is deployed again."
	// A new deployment resolves the image's tag, and fetches the secrets, again. ECS replaces a task that exits by itself.
	case task.Fault != account.TaskExited && !blamesOther:
		c.Plan = []incident.Step{{Action: RedeployService, Target: s.Name, From: s.Definition}}
	}
}

func (s service) explainShortage(c *diagnose.Case) {
	c.Conclude(tasksNotPlaced, "Look at the service's events, the cluster's capacity, and the task's roles.", "%s starts no tasks", s.Name)
	if reason := cmp.Or(s.Stalled, s.LastEvent); reason != "" {
		c.Summary += ": " + diagnose.Said(reason)
		c.Cite(incident.SourceECS, reason)
	}
	if s.Stalled == "" {
		c.Confidence = incident.Medium
	}
}

func (s service) explainTask(c *diagnose.Case, task account.StoppedTask) (blamesOther bool) {
	containers, _ := survey.AskFurther(c.Survey, incident.SourceECS, func(ctx context.Context) ([]account.Container, error) {
		return s.client.TaskDefinition(ctx, task.Definition)
	})
	var container account.Container
	if n := slices.IndexFunc(containers, func(each account.Container) bool { return each.Name == task.Container }); n >= 0 {
		container = containers[n]
	}
	tasks, reason := "The tasks of "+s.Name, diagnose.Said(task.Message)
	switch {
	case task.Fault == account.TaskNotPulled:
		c.Conclude(cause.ImagePull, "Correct the image's name or tag, or the task's way to its registry.",
			"%s cannot pull the image %s: %s", tasks, cmp.Or(container.Image, "of "+task.Definition), reason)
		return false
	case task.Fault == account.TaskNotStarted:
		c.Conclude(cause.CannotStart, "Look at the task's role, its secrets and its network.", "%s cannot start: %s", tasks, reason)
		return false
	case task.OOMKilled:
		c.Conclude(cause.OOMKilled, platform.MemoryRemedy, "%s run out of memory: container %s was killed", tasks, task.Container)
		if container.MemoryLimit > 0 {
			c.Summary += " at its limit of " + human.Bytes(container.MemoryLimit)
		}
		return false
	case task.Fault == account.TaskUnhealthy:
		c.Conclude(cause.Unhealthy, "Find out from its log what the health check runs into.", "%s fail their health check (%s)", tasks, reason)
	default:
		c.Conclude(cause.CrashLoop, "Fix what makes it exit: ECS is replacing it already, to no effect.",
			"%s keep stopping: container %s %s", tasks, task.Container, c.Ended(task.Run))
	}
	return s.addLastWords(c, task, container)
}

func (s service) addLastWords(c *diagnose.Case, task account.StoppedTask, container account.Container) (blamesOther bool) {
	if container.LogGroup == "" || container.StreamPrefix == "" {
		return false
	}
	entries, _ := survey.AskFurther(c.Survey, incident.SourceECS, func(ctx context.Context) ([]host.JournalEntry, error) {
		window := host.LogWindow{Since: task.Ended.Add(-diagnose.RecentChange), Limit: platform.LogLines}
		return s.client.Log(ctx, container.LogGroup, container.StreamPrefix+"/"+task.Container+"/"+task.ID, window)
	})
	if len(entries) == 0 {
		return false
	}
	// A task counts as stopped only some time after its container ended, and the signal that ends an unhealthy one says nothing.
	run := host.Run{Ended: entries[len(entries)-1].At}
	if task.Fault == account.TaskExited {
		run.Status = task.Status
	}
	return c.AddLastWords(run, survey.LinesOf("cloudwatch:"+container.LogGroup, entries))
}
