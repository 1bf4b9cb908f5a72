package kubernetes

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"hermes-sre/internal/host"
	"hermes-sre/internal/logs"
)

func describePod(pod *corev1.Pod) host.Pod {
	p := host.Pod{Name: pod.Name, UID: string(pod.UID), Created: pod.CreationTimestamp.Time, Node: pod.Spec.NodeName}
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodReady:
			p.Ready, p.ReadySince = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
		case condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable:
			p.Unschedulable = cmp.Or(condition.Message, condition.Reason)
		}
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	for n, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		c := host.PodContainer{
			Name: spec.Name, Image: spec.Image, MemoryLimit: uint64(max(spec.Resources.Limits.Memory().Value(), 0)),
			// One with a restart policy of its own is a sidecar, which goes on running.
			Init:   n < len(pod.Spec.InitContainers) && spec.RestartPolicy == nil,
			WarmUp: allowance(spec.StartupProbe) + allowance(spec.ReadinessProbe),
		}
		if at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); at >= 0 {
			addStatus(&c, statuses[at], logs.Concealer(environment(spec)).Replace)
		}
		for _, port := range spec.Ports {
			if port.HostPort != 0 {
				p.HostPorts = append(p.HostPorts, uint16(port.HostPort))
			}
		}
		p.Containers = append(p.Containers, c)
	}
	return p
}

func allowance(probe *corev1.Probe) time.Duration {
	if probe == nil {
		return 0
	}
	return time.Duration(probe.InitialDelaySeconds+probe.PeriodSeconds*probe.FailureThreshold) * time.Second
}

func addStatus(c *host.PodContainer, status corev1.ContainerStatus, conceal func(string) string) {
	c.Ready, c.Restarts = status.Ready, int(status.RestartCount)
	if running := status.State.Running; running != nil {
		c.RunningSince = running.StartedAt.Time
	}
	if waiting := status.State.Waiting; waiting != nil {
		c.Waiting, c.WaitingMessage = waiting.Reason, conceal(waiting.Message)
	}
	// In a crash loop, a container is as often shown as terminated as it is as waiting.
	if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
		c.Last = host.Run{Ended: ended.FinishedAt.Time, Status: int(ended.ExitCode), OOMKilled: ended.Reason == "OOMKilled", Message: conceal(ended.Message)}
		if ended.StartedAt.Unix() > 0 {
			c.Last.Started = ended.StartedAt.Time
		}
	}
}

func environment(containers ...corev1.Container) (variables []string) {
	for _, container := range containers {
		for _, variable := range container.Env {
			variables = append(variables, variable.Name+"="+variable.Value)
		}
	}
	return variables
}

// explainWait asks why the first pod that is slow to start is so: a volume's missing ConfigMap or Secret shows only in the events.
func (c *Cluster) explainWait(ctx context.Context, namespace string, pods []host.Pod) {
	const usualWait = 10 * time.Second
	for _, pod := range pods {
		first := &pod.Containers[0] // the API server takes no pod without one
		if (first.Waiting != "ContainerCreating" && first.Waiting != "PodInitializing") || time.Since(pod.Created) < usualWait {
			continue
		}
		warnings, _ := c.Warnings(ctx, namespace, pod.Name) // without them, it is merely slow
		for _, warning := range warnings {
			if warning.Reason == "FailedMount" && strings.HasSuffix(warning.Message, "not found") {
				first.Waiting, first.WaitingMessage = warning.Reason, warning.Message
			}
		}
		return
	}
}

// Warnings implements host.Cluster.
func (c *Cluster) Warnings(ctx context.Context, namespace, pod string) (warnings []host.Warning, err error) {
	about := fields.Set{"involvedObject.kind": "Pod", "involvedObject.name": pod, "type": corev1.EventTypeWarning}.AsSelector().String()
	err = each(ctx, c, resource{group: coreAPI, namespace: namespace, kind: "events"}, about, func(event *corev1.Event) {
		warnings = append(warnings, host.Warning{At: cmp.Or(event.LastTimestamp.Time, event.EventTime.Time), Reason: event.Reason, Message: event.Message})
	})
	slices.SortStableFunc(warnings, func(a, b host.Warning) int { return a.At.Compare(b.At) })
	return warnings, err
}

// Log implements host.Cluster.
func (c *Cluster) Log(ctx context.Context, source host.PodLog, window host.LogWindow) ([]host.JournalEntry, error) {
	target := resource{coreAPI, source.Namespace, "pods", source.Pod}
	var pod corev1.Pod
	if err := c.send(ctx, "GET", target, nil, &pod); err != nil {
		return nil, err
	}
	api, err := c.connect()
	if err != nil {
		return nil, err
	}
	request := target.at(api.Get()).SubResource("log").Param("container", source.Container).Param("timestamps", "true").
		Param("tailLines", strconv.Itoa(window.Limit)).Param("previous", strconv.FormatBool(source.Previous))
	if !window.Since.IsZero() {
		request.Param("sinceTime", window.Since.UTC().Format(time.RFC3339))
	}
	stream, err := request.Stream(ctx)
	if err != nil {
		return nil, explain(err, target)
	}
	defer stream.Close()
	return host.ReadStamped(stream, logs.Concealer(environment(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)...)).Replace)
}

// DeletePod implements host.ClusterActor.
func (c *Cluster) DeletePod(ctx context.Context, namespace string, pod host.Pod) error {
	options := metav1.DeleteOptions{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}, Preconditions: metav1.NewUIDPreconditions(pod.UID),
	}
	return c.sendJSON(ctx, "DELETE", resource{coreAPI, namespace, "pods", pod.Name}, "application/json", options)
}
