package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/kubernetes/cluster"
	"hermes-sre/internal/text/human"
)

// The actions.
const (
	RollbackDeployment incident.Action = "rollback_deployment"
	RestartPod         incident.Action = "restart_pod"
	ScaleDeployment    incident.Action = "scale_deployment"
)

var (
	deploymentNames = config.Names(`^[^/:]+/[^/:]+$`, "names such as default/shop, with the namespace first")
	workloadNames   = config.Names(`^[^/:]+/([^/:]+/)?[^/:]+$`, "workloads such as default/shop or default/statefulset/db")
	maxReplicas     = config.Limit{Key: "max_replicas", Default: 10, Lowest: 1, Highest: 10_000, Whole: true}
)

func resolveWorkload(_ *remediate.View, step incident.Step) remediate.Target {
	target := remediate.Target{Step: step}
	if cluster.Name(step.Target).Namespace() == "kube-system" {
		target.ExactOnly = "no glob matches the cluster's own parts"
	}
	return target
}

// current reads a step's target afresh. The task holds a refusal if that cannot be done.
func current(v *remediate.View, step incident.Step) (workload, cluster.Actor, remediate.Task) {
	name, t := cluster.Name(step.Target), remediate.Task{Step: step}
	client, noReader := readerOf(v.Machine, v.Config)
	actor, noActor := actorOf(v.Machine, v.Config)
	if err := cmp.Or(noReader, noActor); err != nil {
		return workload{}, nil, remediate.Refuse(step, "%s cannot be read: %v", name, err)
	}
	list := func(ctx context.Context) ([]cluster.Workload, error) { return client.Workloads(ctx, name.Namespace()) }
	w := remediate.Current(v, &t, list, func(w cluster.Workload) bool { return w.Name == name })
	if w.Unreadable != nil {
		t = remediate.Refuse(step, "%s cannot be read: %v", name, w.Unreadable)
	}
	return workload{w, client}, actor, t
}

// currentDeployment refuses any other kind of workload, which may have the same short name as a Deployment.
func currentDeployment(v *remediate.View, step incident.Step) (workload, cluster.Actor, remediate.Task) {
	if cluster.Name(step.Target).Kind() != cluster.Deployment {
		return workload{}, nil, remediate.Refuse(step, "%s is not a Deployment", step.Target)
	}
	return current(v, step)
}

var rollbackDeployment = remediate.Action{
	Name:    RollbackDeployment,
	Allow:   config.List{Key: "rollback_deployments", Rules: deploymentNames},
	Permits: "may roll back",
	Doc: remediate.Doc{
		Target: "`namespace/name`",
		Does:   "Restores the pod template of the revision before",
		Never:  "A paused rollout; a revision that is itself a rollback",
	},
	Platform: namespaces,
	Resolve:  resolveWorkload,
	Prepare:  prepareRollbackDeployment,
}

func prepareRollbackDeployment(v *remediate.View, step incident.Step) remediate.Task {
	w, actor, t := currentDeployment(v, step)
	if t.Refusal != nil {
		return t
	}
	rollout, err := survey.Ask(v.Survey, "platform", w.rollout)
	switch {
	case err != nil:
		return remediate.Refuse(step, "the history of %s cannot be read: %v", w.Name, err)
	case w.Paused:
		return remediate.Refuse(step, "somebody paused the rollout of %s; `kubectl rollout resume` ends that", w.Name)
	case rollout.Previous == 0:
		return remediate.Refuse(step, "%s keeps no earlier revision", w.Name)
	case rollout.Returned:
		return remediate.Refuse(step, "revision %d of %s repeats an earlier one, and to go back again could restore what was rolled back",
			rollout.Revision, w.Name)
	}
	t.Bind("revision", strconv.Itoa(rollout.Revision), strconv.Itoa(rollout.Previous))
	return t.Does(func(ctx context.Context) error {
		return actor.RollBack(ctx, w.Name, rollout.Revision, rollout.Previous)
	}, fmt.Sprintf("rolled back from revision %d to %d", rollout.Revision, rollout.Previous),
		"roll %s back from revision %d to %d, which undoes %s. ConfigMaps, Secrets and data stay as they are",
		w.Name, rollout.Revision, rollout.Previous, human.List(rollout.Changes, 4))
}

var restartPod = remediate.Action{
	Name:    RestartPod,
	Allow:   config.List{Key: "restart_pods", Rules: workloadNames},
	Permits: "may restart a pod of",
	Doc: remediate.Doc{
		Target: "A workload",
		Does:   "Deletes the pod that was examined",
		Never:  "A pod that nothing would replace",
	},
	Platform: namespaces,
	Resolve:  resolveWorkload,
	Prepare:  prepareRestartPod,
}

// prepareRestartPod takes a workload as its target, since a pod's name does not outlast the fix. It deletes one pod:
// the one that was examined, else one that fails, else the first.
func prepareRestartPod(v *remediate.View, step incident.Step) remediate.Task {
	w, actor, t := current(v, step)
	if failing := failingPods(w.Workload, v.Now()); step.From == "" && len(failing) > 0 {
		step.From = failing[0].pod.Name
	}
	at := slices.IndexFunc(w.Pods, func(pod cluster.Pod) bool { return step.From == "" || pod.Name == step.From })
	switch {
	case t.Refusal != nil:
		return t
	case w.Name.Kind() == cluster.BarePod:
		return remediate.Refuse(step, "%s has no controller that is known to replace it", w.Name)
	case at < 0:
		return remediate.Refuse(step, "the pod of %s that was to be replaced is gone", w.Name)
	}
	pod := w.Pods[at]
	t.Step.From = pod.Name
	t.Step.AskBecause = cmp.Or(t.Step.AskBecause, dataAtRisk(v.Programs, pod))
	return t.Does(func(ctx context.Context) error { return actor.DeletePod(ctx, w.Name.Namespace(), pod) },
		"deleted pod "+pod.Name,
		"delete pod %s, which its controller then replaces. What it holds in memory and in emptyDir volumes is lost", pod.Name)
}

// dataAtRisk names a server in the pod that holds data. It cannot be greeted from here, so nothing shows that it is dead.
func dataAtRisk(programs program.List, pod cluster.Pod) string {
	for _, container := range pod.Containers {
		for _, known := range programs {
			if known.Holds != "" && known.RunsIn(container.Image) && !container.RunningSince.IsZero() {
				return fmt.Sprintf("%s holds %s, and nothing shows that it has stopped serving", known.Name, known.Holds)
			}
		}
	}
	return ""
}

var scaleDeployment = remediate.Action{
	Name:    ScaleDeployment,
	Allow:   config.List{Key: "scale_deployments", Rules: deploymentNames, Limits: []config.Limit{maxReplicas}},
	Permits: "may scale, up to %g replicas,",
	Doc: remediate.Doc{
		Target: "`namespace/name`",
		Does:   "Doubles the replicas, up to `max_replicas`",
		Never:  "One that was scaled to zero",
	},
	Platform:        namespaces,
	Resolve:         resolveWorkload,
	KeepUntilJudged: true,
	Undo: remediate.Lower(func(ctx context.Context, env remediate.Env, target string, from, to int) error {
		actor, err := actorOf(env.Machine, env.Config)
		if err != nil {
			return err
		}
		return actor.Scale(ctx, cluster.Name(target), from, to)
	}),
	Prepare: prepareScaleDeployment,
}

func prepareScaleDeployment(v *remediate.View, step incident.Step) remediate.Task {
	w, actor, t := currentDeployment(v, step)
	if t.Refusal == nil && w.Desired == 0 {
		return remediate.Refuse(step, "somebody scaled %s to zero", w.Name)
	}
	to := t.Raise("replica count", w.Desired, 2, maxReplicas, v.Config)
	return t.Does(func(ctx context.Context) error { return actor.Scale(ctx, w.Name, w.Desired, to) },
		fmt.Sprintf("scaled from %d to %d replicas", w.Desired, to),
		"scale %s from %d to %d replicas, and back if that does not help", w.Name, w.Desired, to)
}
