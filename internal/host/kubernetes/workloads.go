package kubernetes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"hermes-sre/internal/host"
)

const (
	revisionKey = "deployment.kubernetes.io/revision"
	// historyKey is on a replica set that has had other revision numbers.
	historyKey = "deployment.kubernetes.io/revision-history"
)

func revisionOf(object metav1.Object) int {
	revision, _ := strconv.Atoi(object.GetAnnotations()[revisionKey]) // none until the controller has seen it
	return revision
}

func controllerOf(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return owner.UID
	}
	return ""
}

// census gathers the workloads of one namespace.
type census struct {
	namespace string
	workloads map[types.UID]*host.Workload
	// makers holds whatever makes pods: a replica set stands for its Deployment.
	makers map[types.UID]maker
}

type maker struct {
	workload *host.Workload
	current  func(*pod) bool
}

// Workloads implements host.Cluster.
func (c *Cluster) Workloads(ctx context.Context, namespace string) ([]host.Workload, error) {
	n := &census{namespace, map[types.UID]*host.Workload{}, map[types.UID]maker{}}
	apps := func(kind string) resource { return resource{group: appsAPI, namespace: namespace, kind: kind} }
	for _, list := range []func() error{
		func() error { return each(ctx, c, apps("deployments"), "", n.addDeployment) },
		func() error { return each(ctx, c, apps("replicasets"), "", n.addReplicaSet) },
		func() error { return each(ctx, c, apps("statefulsets"), "", n.addStatefulSet) },
		func() error { return each(ctx, c, apps("daemonsets"), "", n.addDaemonSet) },
		func() error {
			return each(ctx, c, resource{group: coreAPI, namespace: namespace, kind: "pods"}, "", n.addPod)
		},
	} {
		if err := list(); err != nil {
			return nil, err
		}
	}
	var workloads []host.Workload
	for workload := range maps.Values(n.workloads) {
		c.explainWait(ctx, namespace, workload.Pods)
		workloads = append(workloads, *workload)
	}
	slices.SortFunc(workloads, func(a, b host.Workload) int { return cmp.Compare(a.Name, b.Name) })
	return workloads, nil
}

func (n *census) add(kind string, object metav1.Object, w host.Workload) *host.Workload {
	w.Name = host.NameWorkload(n.namespace, kind, object.GetName())
	if object.GetDeletionTimestamp() == nil {
		n.workloads[object.GetUID()] = &w
	}
	return &w
}

func (n *census) addDeployment(d *controller) {
	status := d.Status
	w := host.Workload{Desired: d.Spec.Replicas, Ready: status.ReadyReplicas, Paused: d.Spec.Paused, Revision: revisionOf(d)}
	w.Updating = !d.seen() || (!w.Paused && (status.UpdatedReplicas < w.Desired || status.Replicas > status.UpdatedReplicas))
	for _, condition := range status.Conditions {
		failed := condition.Type == "ReplicaFailure" && condition.Status == "True"
		if d.seen() && (failed || (condition.Reason == "ProgressDeadlineExceeded" && w.Stalled == "")) {
			w.Stalled = condition.Message
		}
	}
	n.add(host.Deployment, d, w)
}

func (n *census) addReplicaSet(set *object) {
	if w := n.workloads[controllerOf(set)]; w != nil {
		current := revisionOf(set) == w.Revision
		n.makers[set.UID] = maker{w, func(*pod) bool { return current }}
	}
}

func (n *census) addStatefulSet(set *controller) {
	w := n.add(host.StatefulSet, set, host.Workload{
		Desired: set.Spec.Replicas, Ready: set.Status.ReadyReplicas, Updating: !set.seen(),
	})
	newest := set.Status.UpdateRevision
	n.makers[set.UID] = maker{w, func(p *pod) bool { return p.Labels["controller-revision-hash"] == newest }}
}

func (n *census) addDaemonSet(set *controller) {
	w := n.add(host.DaemonSet, set, host.Workload{
		Desired: set.Status.DesiredNumberScheduled, Ready: set.Status.NumberReady, Updating: !set.seen(),
	})
	n.makers[set.UID] = maker{w, func(*pod) bool { return true }}
}

func (n *census) addPod(pod *pod) {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == "Succeeded" || pod.Status.Phase == "Failed" {
		return
	}
	described := describePod(pod)
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil {
		if made, ok := n.makers[owner.UID]; ok {
			described.Current = made.current(pod)
			made.workload.Pods = append(made.workload.Pods, described)
			return
		}
		// A replica set that is not listed yet belongs to a rollout that began a moment ago.
		if strings.HasPrefix(owner.APIVersion, "apps/") || owner.Kind == "Job" {
			return
		}
	}
	described.Current = true
	w := host.Workload{Desired: 1, Pods: []host.Pod{described}}
	if described.Ready {
		w.Ready = 1
	}
	n.add(host.BarePod, pod, w)
}
