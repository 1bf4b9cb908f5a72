package api

import "hermes-sre/internal/incident"

// WorkloadQuery names a watched container, Kubernetes workload or pod, ECS service or Lambda function. With no name, all are listed.
type WorkloadQuery struct {
	Name string `json:"name,omitempty"`
}

// Workloads holds those that were asked for, the failing ones first. Two platforms may use one name.
type Workloads struct {
	Reading
	Workloads []Workload `json:"workloads"`
}

// Workload is one of them. It has details only when it was asked for by name.
type Workload struct {
	Name     string            `json:"name"`
	Category incident.Category `json:"category"`
	Failing  bool              `json:"failing"`
	State    string            `json:"state"`
	Details  []Detail          `json:"details"`
	// Log is the query that reads its log.
	Log LogQuery `json:"log,omitzero"`
}

// Detail is a labelled line.
type Detail struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}
