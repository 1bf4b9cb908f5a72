package cause

// The faults that more than one platform reports.
var (
	Unhealthy = Kind{
		Name:    "unhealthy",
		Meaning: "A container or a task fails its health check.",
		Fix:     "Restart the container",
		Tell:    "It runs, and only its health check fails. One that crashes has restarts.",
		Call:    InspectWorkload,
	}
	BadRollout = Kind{
		Name: "bad_rollout", Family: BadChange,
		Meaning: "The pods or tasks of a new revision never worked.",
		Fix:     "Roll back", Never: "A second rollback",
		Tell: "Only the new revision fails. A fault of a dependency takes the old one too.",
		Call: InspectWorkload,
	}
	ImagePull = Kind{
		Name:    "image_pull",
		Meaning: "An image cannot be pulled.",
		Fix:     "A new deployment, on ECS",
		Tell:    "Nothing has started, so there is no log. The event names the image.",
		Call:    InspectWorkload,
	}
)

func ofWorkloads() Table { return Table{Unhealthy, BadRollout, ImagePull} }
