package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"hermes-sre/internal/host"
)

func deploymentResource(name host.WorkloadName) resource {
	return resource{appsAPI, name.Namespace(), "deployments", name.Short()}
}

// revisions gives a Deployment with its replica sets, oldest revision first.
func (c *Cluster) revisions(ctx context.Context, name host.WorkloadName) (*appsv1.Deployment, []appsv1.ReplicaSet, error) {
	var d appsv1.Deployment
	if err := c.send(ctx, "GET", deploymentResource(name), nil, &d); err != nil {
		return nil, nil, err
	}
	var sets []appsv1.ReplicaSet
	err := each(ctx, c, resource{group: appsAPI, namespace: name.Namespace(), kind: "replicasets"}, "", func(set *appsv1.ReplicaSet) {
		if controllerOf(set) == d.UID {
			sets = append(sets, *set)
		}
	})
	slices.SortFunc(sets, func(a, b appsv1.ReplicaSet) int { return revisionOf(&a) - revisionOf(&b) })
	return &d, sets, err
}

// Rollout implements host.Cluster.
func (c *Cluster) Rollout(ctx context.Context, name host.WorkloadName) (host.Rollout, error) {
	d, sets, err := c.revisions(ctx, name)
	if err != nil || len(sets) == 0 {
		return host.Rollout{}, err
	}
	current := sets[len(sets)-1]
	rollout := host.Rollout{Revision: revisionOf(&current), At: current.CreationTimestamp.Time, Returned: current.Annotations[historyKey] != ""}
	rollout.Complete = slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "NewReplicaSetAvailable" })
	if len(sets) > 1 {
		// After two bad rollouts in a row, the one to go back to is the one that still serves.
		previous := sets[len(sets)-2]
		for _, earlier := range sets[:len(sets)-1] {
			if earlier.Status.AvailableReplicas > 0 && earlier.Status.AvailableReplicas >= previous.Status.AvailableReplicas {
				previous = earlier
			}
		}
		rollout.Previous, rollout.Changes = revisionOf(&previous), changesBetween(previous.Spec.Template.Spec, current.Spec.Template.Spec)
	}
	return rollout, nil
}

type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// RollBack implements host.ClusterActor. The template goes back as the server gave it, with the fields that these types do not know.
func (c *Cluster) RollBack(ctx context.Context, name host.WorkloadName, from, to int) error {
	d, sets, err := c.revisions(ctx, name)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(sets, func(set appsv1.ReplicaSet) bool { return revisionOf(&set) == to })
	if at < 0 || revisionOf(d) != from || d.Spec.Paused || d.Status.ObservedGeneration < d.Generation {
		return fmt.Errorf("%s has %w", name, host.ErrChanged)
	}
	var earlier struct {
		Spec struct{ Template json.RawMessage }
	}
	if err := c.send(ctx, "GET", resource{appsAPI, name.Namespace(), "replicasets", sets[at].Name}, nil, &earlier); err != nil {
		return err
	}
	return c.patch(ctx, name, d,
		operation{"replace", "/spec/template", earlier.Spec.Template},
		operation{"remove", "/spec/template/metadata/labels/" + appsv1.DefaultDeploymentUniqueLabelKey, nil})
}

// Scale implements host.ClusterActor.
func (c *Cluster) Scale(ctx context.Context, name host.WorkloadName, from, to int) error {
	var d appsv1.Deployment
	if err := c.send(ctx, "GET", deploymentResource(name), nil, &d); err != nil {
		return err
	}
	if replicas(d.Spec.Replicas) != from {
		return fmt.Errorf("%s has %w", name, host.ErrChanged)
	}
	return c.patch(ctx, name, &d, operation{"replace", "/spec/replicas", fmt.Append(nil, to)})
}

// patch applies only to the generation that was read. The resource version will not do: it moves with every crash of a pod.
func (c *Cluster) patch(ctx context.Context, name host.WorkloadName, seen *appsv1.Deployment, operations ...operation) error {
	unchanged := []operation{{"test", "/metadata/uid", fmt.Appendf(nil, "%q", seen.UID)}, {"test", "/metadata/generation", fmt.Append(nil, seen.Generation)}}
	return c.sendJSON(ctx, "PATCH", deploymentResource(name), string(types.JSONPatchType), append(unchanged, operations...))
}

func (c *Cluster) sendJSON(ctx context.Context, verb string, r resource, contentType string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.send(ctx, verb, r, func(request *rest.Request) { request.SetHeader("Content-Type", contentType).Body(body) }, nil)
}
