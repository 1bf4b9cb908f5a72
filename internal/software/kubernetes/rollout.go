package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/kubernetes/cluster"
	"hermes-sre/internal/text/human"
)

func (w workload) rollout(ctx context.Context) (cluster.Rollout, error) {
	return w.client.Rollout(ctx, w.Name)
}

// weighRollout blames the newest rollout, and plans to roll it back, when its pods have not worked and nothing says
// that the old ones would fail too. Where they worked for a while first, a person is asked.
func (p *podCase) weighRollout() {
	rollout, ok := survey.AskFurther(p.Survey, source, p.rollout)
	if !ok || rollout.Previous == 0 || rollout.Revision != p.Revision || len(rollout.Changes) == 0 {
		return
	}
	if rollout.Returned {
		p.Cite(source, fmt.Sprintf("revision %d repeats an earlier one, so it is not rolled back", rollout.Revision))
		return
	}
	neverWorked := !rollout.Complete || (len(p.failing) > 0 && p.crashedFromTheStart(p.failing[0], rollout))
	workedForLong := !neverWorked && p.Onset.Sub(rollout.At) > diagnose.RecentChange
	oldFailToo := slices.ContainsFunc(p.failing, func(s podStatus) bool { return !s.pod.Current })
	if workedForLong || oldFailToo || len(p.wellPods(true)) > 0 || !p.couldComeFrom(rollout.Changes) {
		return
	}
	changed := fmt.Sprintf("revision %d, rolled out at %s, changed ", rollout.Revision, p.Clock(rollout.At))
	p.Cite(source, changed+human.List(rollout.Changes, 8))
	p.EndWith(changed + human.List(rollout.Changes, 2))
	if !neverWorked && len(p.Plan) > 0 {
		return // The milder fix comes first.
	}

	step := incident.Step{
		Action: RollbackDeployment, Target: p.Subject(), From: strconv.Itoa(rollout.Revision), To: strconv.Itoa(rollout.Previous),
	}
	mayStillSucceed := len(p.failing) > 0 && p.Stalled == "" && p.failing[0].fault >= unschedulable
	switch {
	case !neverWorked:
		step.AskBecause = "the new revision worked at first, so the rollout may not be the cause"
	case p.blamesOther && len(p.wellPods(false)) == 0:
		step.AskBecause = "its log blames something else, so the rollout may not be the cause"
	case mayStillSucceed:
		step.AskBecause = "the rollout is within its deadline, and may still succeed"
	default:
		p.Kind = cause.BadRollout
	}
	if step.AskBecause != "" {
		p.Confidence = incident.Medium
	}
	p.Plan, p.Remedy = []incident.Step{step}, "Fix the change before it is rolled out again, in the manifest that it came from too."
}

// crashedFromTheStart reports whether a pod came with the rollout, and has restarted as often as its age allows.
// Without a readiness probe, such a pod counts as available for a moment, and its rollout as complete.
func (p *podCase) crashedFromTheStart(s podStatus, rollout cluster.Rollout) bool {
	const firstWait, longestWait, startSlack, runSlack = 10 * time.Second, 5 * time.Minute, 30 * time.Second, 5 * time.Second
	run := s.container.Last.Lasted()
	if s.fault != crashing || run > longestWait {
		return false
	}
	explained := startSlack + run
	for restart := range s.container.Restarts {
		explained += run + runSlack + min(firstWait<<min(restart, 5), longestWait)
	}
	return p.At.Sub(rollout.At) <= explained
}

// schedulingFields are the parts of a template that decide whether a pod finds a node.
var schedulingFields = []string{"resources", "nodeSelector", "affinity", "tolerations", "topology", "volumes", "ports", "new container"}

// couldComeFrom reports whether any of the changes bears on the fault. An image or a ConfigMap that both revisions need is missed by both.
func (p *podCase) couldComeFrom(changes []string) bool {
	if len(p.failing) == 0 {
		return true
	}
	s := p.failing[0]
	return slices.ContainsFunc(changes, func(change string) bool {
		switch s.fault {
		case imageMissing:
			return strings.Contains(change, "image")
		case misconfigured:
			used, isNew := strings.CutPrefix(change, cluster.NewlyUsed)
			_, name, _ := strings.Cut(used, " ")
			return (isNew && strings.Contains(s.container.WaitingMessage, name)) || !strings.Contains(s.container.WaitingMessage, "not found")
		case unschedulable:
			return slices.ContainsFunc(schedulingFields, func(field string) bool { return strings.Contains(change, field) })
		}
		return true
	})
}
