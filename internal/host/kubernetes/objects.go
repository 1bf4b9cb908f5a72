package kubernetes

import (
	"encoding/json"
	"time"

	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These are the parts of core/v1 and apps/v1 that are read. The generated types would add 5 MB to the program.

type object struct {
	metav1.ObjectMeta `json:"metadata"`
}

type condition struct {
	Type, Status, Reason, Message string
	LastTransitionTime            time.Time
}

// controller is a Deployment, a StatefulSet or a DaemonSet.
type controller struct {
	object
	Spec struct {
		Replicas int
		Paused   bool
	}
	Status struct {
		ObservedGeneration                       int64
		Replicas, ReadyReplicas, UpdatedReplicas int
		DesiredNumberScheduled, NumberReady      int
		UpdateRevision                           string
		Conditions                               []condition
	}
}

func (c *controller) seen() bool { return c.Status.ObservedGeneration >= c.Generation }

type replicaSet struct {
	object
	Spec   struct{ Template json.RawMessage }
	Status struct{ AvailableReplicas int }
}

type pod struct {
	object
	Spec   podSpec
	Status struct {
		Phase                                    string
		Conditions                               []condition
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
}

type podSpec struct {
	NodeName                   string
	InitContainers, Containers []container
	Volumes                    []struct {
		ConfigMap reference
		Secret    struct{ SecretName string }
	}
}

type container struct {
	Name, Image, RestartPolicy   string
	Env                          []variable
	EnvFrom                      []struct{ ConfigMapRef, SecretRef reference }
	Ports                        []struct{ HostPort uint16 }
	StartupProbe, ReadinessProbe probe
	Resources                    struct {
		Limits struct{ Memory quantity.Quantity }
	}
}

func (c container) memoryLimit() uint64 { return uint64(max(c.Resources.Limits.Memory.Value(), 0)) }

type variable struct {
	Name, Value string
	ValueFrom   struct{ ConfigMapKeyRef, SecretKeyRef, FieldRef reference }
}

type reference struct{ Name, Key, FieldPath string }

type probe struct{ InitialDelaySeconds, PeriodSeconds, FailureThreshold int }

func (p probe) allowance() time.Duration {
	return time.Duration(p.InitialDelaySeconds+p.PeriodSeconds*p.FailureThreshold) * time.Second
}

type containerStatus struct {
	Name             string
	Ready            bool
	RestartCount     int
	State, LastState struct{ Waiting, Running, Terminated *containerState }
}

type containerState struct {
	Reason, Message       string
	ExitCode              int
	StartedAt, FinishedAt time.Time
}

type event struct {
	Reason, Message          string
	LastTimestamp, EventTime time.Time
}
