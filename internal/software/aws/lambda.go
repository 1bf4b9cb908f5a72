package aws

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/aws/account"
	"hermes-sre/internal/text/human"
)

var functionTimeout = cause.Kind{
	Name: "function_timeout", Family: cause.LowLimit,
	Meaning: "A function runs into its timeout.",
	Fix:     "Raise the timeout", Never: "Going past the cap; taking no traffic for proof",
	Tell: "Each failed call lasts exactly as long as the timeout. An error in the code ends it sooner.",
	Call: cause.InspectWorkload,
}

// Explain implements diagnose.Explainable. It goes by the way in which most of the invocations fail.
func (f function) Explain(c *diagnose.Case) {
	failed := f.commonestFailures()
	last, source := failed[len(failed)-1], "cloudwatch:"+f.LogGroup
	share := fmt.Sprintf("in %d of its last %s", len(failed), human.Count(len(f.Invocations), "invocation"))
	c.Cite(source, last.Line)
	c.Cite(incident.SourceLambda, fmt.Sprintf("the last to fail took %s of %d s, and used %d of %d MB",
		human.Duration(last.Took), f.TimeoutSeconds, last.MemoryUsedMB, f.MemoryMB))
	switch last.Fault {
	case account.TimedOut:
		c.Conclude(functionTimeout, "Find out what it waits for. If it needs that long, raise its timeout where the function is defined.",
			"%s timed out at its limit of %d s %s", f.Name, f.TimeoutSeconds, share)
		if slowest := f.slowestSuccess(); slowest > 0 {
			c.Summary += ". The slowest that succeeded took " + human.Duration(slowest)
		}
		c.Plan = []incident.Step{{Action: RaiseTimeout, Target: f.Name, From: strconv.Itoa(f.TimeoutSeconds)}}
	case account.OutOfMemory:
		c.Conclude(cause.OOMKilled, "Find out why it needs so much. If it does, raise its memory where the function is defined.",
			"%s ran out of memory at its limit of %d MB %s", f.Name, f.MemoryMB, share)
		c.Plan = []incident.Step{{Action: RaiseMemory, Target: f.Name, From: strconv.Itoa(f.MemoryMB)}}
	default:
		c.Conclude(cause.ApplicationError, "Fix the fault in the program, or go back to the release before.", "%s failed %s", f.Name, share)
		entry := host.LogLine(last.Ended, strings.ReplaceAll(last.Line, "\r", "\n"))
		if lines := survey.LinesOf(source, []host.JournalEntry{entry}); len(lines) > 0 {
			c.Summary += ": " + diagnose.Quote(lines[0])
			c.Complains(lines[:1])
		}
	}
	if last.Published && len(c.Plan) > 0 {
		c.Plan, c.Summary = nil, c.Summary+". It runs a published version, whose limits cannot be changed"
	}
	if f.ChangedAt.After(c.Onset.Add(-diagnose.RecentChange)) {
		c.Cite(incident.SourceLambda, "the function was last changed at "+c.Clock(f.ChangedAt))
	}
}

// commonestFailures lists the invocations that have the most frequent fault, oldest first.
func (f function) commonestFailures() (commonest []account.Invocation) {
	byFault := map[account.InvocationFault][]account.Invocation{}
	for _, invocation := range f.Invocations {
		byFault[invocation.Fault] = append(byFault[invocation.Fault], invocation)
	}
	for _, fault := range []account.InvocationFault{account.Errored, account.OutOfMemory, account.TimedOut} {
		if len(byFault[fault]) > len(commonest) {
			commonest = byFault[fault]
		}
	}
	return commonest
}

func (f function) slowestSuccess() (slowest time.Duration) {
	for _, invocation := range f.Invocations {
		if invocation.Fault == "" {
			slowest = max(slowest, invocation.Took)
		}
	}
	return slowest
}
