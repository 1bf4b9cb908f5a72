package api

import "fmt"

// ProblemKind says whose move it is.
type ProblemKind string

// The kinds of problem.
const (
	BadRequest ProblemKind = "bad_request"
	NotFound   ProblemKind = "not_found"
	Forbidden  ProblemKind = "forbidden"
	// NotNow means that the request is sound, and the host or the incident is in no state for it.
	NotNow ProblemKind = "not_now"
)

// Problem is the error for a request that a working engine cannot meet. Its message names the next step.
// Any other error means that the engine is broken.
type Problem struct {
	Kind    ProblemKind `json:"kind"`
	Message string      `json:"message"`
}

func (p *Problem) Error() string { return p.Message }

// Errorf makes a Problem of this kind.
func (k ProblemKind) Errorf(format string, args ...any) error {
	return &Problem{Kind: k, Message: fmt.Sprintf(format, args...)}
}
