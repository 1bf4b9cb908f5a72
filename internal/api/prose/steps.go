package prose

import (
	"fmt"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// doing words each action. "%s" stands for the target.
var doing = map[incident.Action]string{
	"restart_service":       "restarting %s",
	"reload_service":        "reloading %s",
	"clean_logs":            "deleting the old logs in %s",
	"truncate_log":          "emptying %s",
	"kill_process":          "killing %s",
	"block_address":         "blocking %s",
	"restart_container":     "restarting the container %s",
	"revert_config":         "reverting %s",
	"rollback_release":      "rolling back %s",
	"run_runbook":           "running the runbook %s",
	"rollback_deployment":   "rolling back %s",
	"restart_pod":           "replacing a pod of %s",
	"scale_deployment":      "scaling up %s",
	"rollback_ecs_service":  "rolling back %s",
	"redeploy_ecs_service":  "redeploying %s",
	"raise_lambda_timeout":  "raising the timeout of %s",
	"raise_lambda_memory":   "raising the memory of %s",
	"cancel_query":          "cancelling a query in %s",
	"end_session":           "ending a session in %s",
	"purge_binlogs":         "purging the binary logs of %s",
	"drop_replication_slot": "dropping the replication slot %s",
	"flush_cache":           "flushing the cache %s",
	"restart_program":       "restarting %s",
}

// Step gives "restarting shop". An action that this release does not know keeps its name.
func Step(step incident.Step) string {
	format, known := doing[step.Action]
	if !known {
		return "running " + step.String()
	}
	return fmt.Sprintf(format, human.Unit(step.Subject()))
}

// Approver gives "unattended" or "approved by ana".
func Approver(name string) string {
	if name == incident.ByPolicy {
		return "unattended"
	}
	return "approved by " + name
}

// Outcome completes a sentence that begins with a fix.
func Outcome(outcome incident.Outcome) string {
	switch outcome {
	case incident.Waiting:
		return "waits for approval"
	case incident.Denied:
		return "was denied"
	case incident.Expired:
		return "was asked for, and did not run"
	case incident.Running:
		return "is being verified"
	case incident.Verified:
		return "worked"
	case incident.Failed:
		return "did not help"
	case incident.Undone:
		return "was undone"
	case incident.Relapsed:
		return "did not last"
	default:
		return "was not shown to help"
	}
}

// Outcomes sums up several runs of a fix: "twice it did not last, and once it worked".
func Outcomes(outcomes []incident.Outcome) string {
	var order []string
	counts := map[string]int{}
	for _, outcome := range outcomes {
		words := Outcome(outcome)
		if counts[words] == 0 {
			order = append(order, words)
		}
		counts[words]++
	}
	if len(order) == 1 {
		return "each time it " + order[0]
	}
	for n, words := range order {
		order[n] = Times(counts[words]) + " it " + words
	}
	return human.Series(order)
}

// Ran tells of a fix that ran: "Restarting shop at 08:03 UTC (unattended) did not help: shop answers 500."
func Ran(fix incident.Fix, now time.Time) string {
	text := fmt.Sprintf("%s at %s (%s)", human.Capital(Step(fix.Step)), Minute(fix.BeganAt, now), Approver(fix.ApprovedBy))
	switch {
	case fix.InFlight():
		return text + " is under way."
	case fix.Outcome == incident.Running, fix.Outcome == incident.Verified, fix.Outcome == incident.Relapsed, fix.Detail == "":
		return text + " " + Outcome(fix.Outcome) + "."
	}
	return human.Sentence(text + " " + Outcome(fix.Outcome) + ": " + fix.Detail)
}
