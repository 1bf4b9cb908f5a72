package kubernetes

import (
	"slices"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/kubernetes/cluster"
	"hermes-sre/internal/text/human"
)

// explainShortage explains a workload that is past its deadline although none of its pods shows a fault.
func (p *podCase) explainShortage() {
	starting := slices.IndexFunc(p.Pods, func(pod cluster.Pod) bool { return !pod.Ready })
	switch {
	case p.Refused != "":
		p.Conclude(podsMissing, "Remove what the API server objects to, such as a quota, a policy or a webhook.",
			"%s cannot create its pods: %s", p.Name, diagnose.Said(withoutPreamble(p.Refused)))
		p.Cite(source, p.Refused)
	case starting >= 0:
		p.explainSlowStart(p.Pods[starting])
	case len(p.Terminating) > 0:
		p.Conclude(podsMissing, "Look at the pod's node and finalizers. Force its deletion only when it is certain that it no longer runs.",
			"%s is short of pods: %s is still terminating", p.Name, p.Terminating[0])
	case len(p.Pods) < p.Desired:
		p.Conclude(podsMissing, "Look at its events, at the namespace's quotas and policies, and at the controller manager.",
			"%s has %d of %s, and its controller creates no more", p.Name, len(p.Pods), human.Count(p.Desired, "pod"))
		p.Confidence = incident.Medium
	default:
		p.Conclude(rolloutStuck, "Look at its events, and at the controller manager.", "the controller of %s does not finish a change", p.Name)
		p.Confidence = incident.Medium
	}
}

// withoutPreamble drops the names with which a controller begins its event, so that the reason fits in a summary.
func withoutPreamble(message string) string {
	if _, reason, ok := strings.Cut(message, " is forbidden: "); ok {
		return reason
	}
	return message
}

func (p *podCase) explainSlowStart(pod cluster.Pod) {
	running := slices.IndexFunc(pod.Containers, func(c cluster.Container) bool { return c.Init && !c.RunningSince.IsZero() })
	if running < 0 {
		p.explainPending(podStatus{pod: pod})
		return
	}
	c := pod.Containers[running]
	p.Conclude(stuckStarting, "Find out from its log what the init container waits for.",
		"%s does not start: init container %s has run for %s", p.Name, c.Name, human.Duration(p.At.Sub(c.RunningSince)))
	if lines := p.linesOf(podStatus{pod: pod, container: c}, false); len(lines) > 0 {
		last := lines[len(lines)-1]
		p.Summary += ". It logs " + diagnose.Quote(last)
		p.Cite(last.Source, last.Text)
		p.Complains(lines[len(lines)-1:])
	}
}
