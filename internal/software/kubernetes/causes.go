package kubernetes

import "hermes-sre/internal/incident/cause"

var causes = cause.Table{rolloutStuck, missingConfig, noNodeFits, stuckStarting, podsMissing, probeFailing, overloaded}

var (
	rolloutStuck = cause.Kind{
		Name:    "rollout_stuck",
		Meaning: "A rollout makes no progress.",
		Tell:    "The old pods still serve, and the new ones never become ready.",
		Call:    cause.InspectWorkload,
	}
	missingConfig = cause.Kind{
		Name:    "missing_config",
		Meaning: "A pod needs a Secret or a ConfigMap that does not exist.",
		Tell:    "No container starts, and the event names the Secret or the ConfigMap.",
		Call:    cause.InspectWorkload,
	}
	noNodeFits = cause.Kind{
		Name:    "unschedulable",
		Meaning: "No node can take a pod.",
		Tell:    "The pod is pending with no node. One that is stuck starting has a node.",
		Call:    cause.InspectWorkload,
	}
	stuckStarting = cause.Kind{
		Name:    "stuck_starting",
		Meaning: "A pod has been pending for too long.",
		Tell:    "The pod has a node, and no running container. An unschedulable one has no node.",
		Call:    cause.InspectWorkload,
	}
	podsMissing = cause.Kind{
		Name:    "pods_missing",
		Meaning: "A controller does not create its pods: they are refused, or an old one does not end.",
		Tell:    "There is no pod to look at. The controller's own events have the reason.",
		Call:    cause.InspectWorkload,
	}
	probeFailing = cause.Kind{
		Name:    "probe_failing",
		Meaning: "A pod fails its readiness or liveness probe.",
		Fix:     "Replace the pod", Never: "Replacing it when its log blames a dependency",
		Tell: "The pod fails its probe with CPU to spare. An overloaded one is at its limit.",
		Call: cause.InspectWorkload,
	}
	overloaded = cause.Kind{
		Name:    "overloaded",
		Meaning: "Pods fail their probes under load.",
		Fix:     "Add replicas", Never: "Scaling when their log blames a dependency",
		Tell: "All pods fail their probes together, under load. A broken pod fails alone.",
		Call: cause.InspectWorkload,
	}
)
