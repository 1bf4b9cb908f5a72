// Package platform holds what the platforms share, and the optional interfaces by which a workload is inspected.
//
// A platform is a detect.Platform in its program's Platforms. Its workloads can also be a diagnose.Explainable,
// a diagnose.Addressable, and any of the interfaces here. Whoever calls those redacts what they return.
package platform

import (
	"time"
)

// StartTimeout is how long a pod or a task has for one step: to be created, to find a node, or to pull its images.
const StartTimeout = 5 * time.Minute

// LogLines is how much of a log a diagnosis reads.
const LogLines = 200

// MemoryRemedy is the advice for a container that was killed at its memory limit.
const MemoryRemedy = "Find out why its memory grows. If it needs that much, raise its limit."
