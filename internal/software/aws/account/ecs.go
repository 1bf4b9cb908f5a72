package account

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// Services implements Reader.
func (a *Client) Services(ctx context.Context, clusters []string, selected host.Selection) ([]Service, error) {
	api, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	var prefixes []string
	for _, cluster := range clusters {
		prefixes = append(prefixes, cluster+"/")
	}
	return catalog[Service]{
		list:       api.serviceNames,
		read:       api.serviceWithTasks,
		unreadable: func(name string, err error) Service { return Service{Name: name, Unreadable: err} },
	}.gather(ctx, prefixes, selected)
}

func (api *clients) serviceNames(ctx context.Context, prefix string) (names []string, err error) {
	query := &ecs.ListServicesInput{Cluster: aws.String(strings.TrimSuffix(prefix, "/")), MaxResults: aws.Int32(100)}
	for more := true; more; {
		page, err := api.listServices(ctx, query)
		if err != nil {
			return names, err
		}
		more = follow(&query.NextToken, page.NextToken)
		for _, arn := range page.ServiceArns {
			names = append(names, prefix+path.Base(arn))
		}
	}
	return names, nil
}

func (api *clients) serviceWithTasks(ctx context.Context, name string) (Service, error) {
	service, err := api.service(ctx, name)
	if err == nil {
		service.Stopped, err = api.stoppedTasks(ctx, name)
	}
	return service, err
}

func (api *clients) service(ctx context.Context, name string) (Service, error) {
	cluster, short, _ := strings.Cut(name, "/")
	answer, err := api.describeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: []string{short}})
	if err != nil {
		return Service{}, err
	}
	if len(answer.Services) == 0 || aws.ToString(answer.Services[0].Status) != "ACTIVE" {
		return Service{}, fmt.Errorf("service %s: %w", name, host.ErrNoSuchWorkload)
	}
	return describeService(name, answer.Services[0]), nil
}

var saysNoLaunch = lazyregexp.New(`unable to place a task|failed to launch a task`)

func describeService(name string, found types.Service) Service {
	s := Service{
		Name: name, Definition: lastPart(found.TaskDefinition), DeployedAt: aws.ToTime(found.CreatedAt),
		Desired: int(found.DesiredCount), Running: int(found.RunningCount), Pending: int(found.PendingCount),
	}
	if controller := found.DeploymentController; controller != nil {
		s.DeployedBy = map[types.DeploymentControllerType]string{
			types.DeploymentControllerTypeCodeDeploy: "CodeDeploy", types.DeploymentControllerTypeExternal: "an external controller",
		}[controller.Type]
	}
	// A service that ECS does not deploy has task sets in place of deployments.
	for _, set := range found.TaskSets {
		if aws.ToString(set.Status) == "PRIMARY" {
			s.Definition, s.DeployedAt, s.ChangedAt = lastPart(set.TaskDefinition), aws.ToTime(set.CreatedAt), aws.ToTime(set.UpdatedAt)
		}
	}
	for _, deployment := range found.Deployments {
		if aws.ToString(deployment.Status) != "PRIMARY" {
			s.Deploying = true
			if deployment.RunningCount > 0 && deployment.FailedTasks == 0 {
				s.Serving = append(s.Serving, lastPart(deployment.TaskDefinition))
			}
			continue
		}
		s.Running, s.DeployedAt, s.ChangedAt = int(deployment.RunningCount), aws.ToTime(deployment.CreatedAt), aws.ToTime(deployment.UpdatedAt)
		s.Deploying = s.Deploying || deployment.RolloutState == types.DeploymentRolloutStateInProgress
		if deployment.RolloutState == types.DeploymentRolloutStateFailed {
			s.Stalled = cmp.Or(aws.ToString(deployment.RolloutStateReason), "the deployment failed")
		}
	}
	// The newest event comes first.
	if events := found.Events; len(events) > 0 && aws.ToTime(events[0].CreatedAt).After(s.DeployedAt) {
		s.LastEvent = aws.ToString(events[0].Message)
	}
	if s.Running < s.Desired && saysNoLaunch.MatchString(s.LastEvent) {
		s.Stalled = s.LastEvent
	}
	return s
}

func lastPart(arn *string) string {
	text := aws.ToString(arn)
	return text[strings.LastIndexByte(text, '/')+1:]
}

func (api *clients) stoppedTasks(ctx context.Context, service string) (stopped []StoppedTask, err error) {
	cluster, short, _ := strings.Cut(service, "/")
	query := &ecs.ListTasksInput{Cluster: &cluster, ServiceName: &short, DesiredStatus: types.DesiredStatusStopped}
	// A page holds as many tasks as one call can describe.
	for more := true; more; {
		page, err := api.listTasks(ctx, query)
		if err != nil {
			return nil, err
		}
		more = follow(&query.NextToken, page.NextToken)
		if len(page.TaskArns) == 0 {
			continue
		}
		described, err := api.describeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &cluster, Tasks: page.TaskArns})
		if err != nil {
			return nil, err
		}
		for _, task := range described.Tasks {
			stopped = append(stopped, describeTask(task))
		}
	}
	slices.SortFunc(stopped, func(a, b StoppedTask) int { return a.Ended.Compare(b.Ended) })
	return stopped, nil
}

func describeTask(task types.Task) StoppedTask {
	t := StoppedTask{ID: lastPart(task.TaskArn), Definition: lastPart(task.TaskDefinitionArn), Run: host.Run{
		Started: aws.ToTime(task.StartedAt), Ended: aws.ToTime(cmp.Or(task.StoppedAt, task.StoppingAt)),
		Message: aws.ToString(task.StoppedReason),
	}}
	if len(task.Containers) > 0 {
		blamed := slices.MaxFunc(task.Containers, func(a, b types.Container) int { return blame(a) - blame(b) })
		t.Container, t.Status, t.OOMKilled = aws.ToString(blamed.Name), int(aws.ToInt32(blamed.ExitCode)), ranOutOfMemory(blamed)
		if reason := aws.ToString(blamed.Reason); reason != "" && !strings.Contains(t.Message, reason) {
			t.Message += ": " + reason
		}
	}
	switch reason := strings.ToLower(t.Message); {
	case strings.Contains(reason, "cannotpullcontainer"):
		t.Fault = TaskNotPulled
	case task.StopCode == types.TaskStopCodeTaskFailedToStart:
		t.Fault = TaskNotStarted
	case task.StopCode == types.TaskStopCodeEssentialContainerExited:
		t.Fault = TaskExited
	case task.StopCode != types.TaskStopCodeUserInitiated && strings.Contains(reason, "health check"):
		t.Fault = TaskUnhealthy
	}
	return t
}

func ranOutOfMemory(c types.Container) bool {
	return strings.Contains(strings.ToLower(aws.ToString(c.Reason)), "outofmemory")
}

// blame ranks the containers of a task. Those that ECS stopped after the first had ended show only its signal.
func blame(c types.Container) int {
	switch status := aws.ToInt32(c.ExitCode); {
	case ranOutOfMemory(c):
		return 4
	case c.Reason != nil || c.HealthStatus == types.HealthStatusUnhealthy:
		return 3
	case status != 0 && status != 128+9 && status != 128+15:
		return 2
	case status != 0:
		return 1
	}
	return 0
}

// TaskDefinition implements Reader.
func (a *Client) TaskDefinition(ctx context.Context, definition string) (containers []Container, err error) {
	api, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := api.describeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: &definition})
	if err != nil || answer.TaskDefinition == nil {
		return nil, brief(err)
	}
	ofTask, _ := strconv.Atoi(aws.ToString(answer.TaskDefinition.Memory)) // it is optional
	for _, c := range answer.TaskDefinition.ContainerDefinitions {
		mebibytes := cmp.Or(int(aws.ToInt32(c.Memory)), ofTask)
		container := Container{Name: aws.ToString(c.Name), Image: aws.ToString(c.Image), MemoryLimit: uint64(mebibytes) << 20}
		if log := c.LogConfiguration; log != nil && log.LogDriver == types.LogDriverAwslogs {
			container.LogGroup, container.StreamPrefix = log.Options["awslogs-group"], log.Options["awslogs-stream-prefix"]
		}
		containers = append(containers, container)
	}
	return containers, nil
}

// Deploy implements Actor.
func (a *Client) Deploy(ctx context.Context, name, from, to string) error {
	api, err := a.connect(ctx)
	if err != nil {
		return err
	}
	service, err := api.service(ctx, name)
	if err != nil {
		return brief(err)
	}
	if service.Definition != from {
		return fmt.Errorf("%s has %w", name, host.ErrChanged)
	}
	cluster, short, _ := strings.Cut(name, "/")
	update := &ecs.UpdateServiceInput{Cluster: &cluster, Service: &short, ForceNewDeployment: true}
	if to != from {
		update.TaskDefinition = &to
	}
	_, err = api.updateService(ctx, update)
	return brief(err)
}
