package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/kubernetes/cluster"
	"hermes-sre/internal/software/platform"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// briefQuote leaves room in a summary for a line of the log after a probe's own words.
const briefQuote = 146

var (
	saysLiveness   = lazyregexp.New(`^(Liveness|Startup) probe`)
	saysOverloaded = lazyregexp.New(`(?i)too many requests|overloaded|queue (is )?full|max_children|load.?shed|shedding|statuscode: 429|` +
		`(worker|thread)s? (pool )?(is |are )?(exhausted|busy|saturated)`)
)

// podCase is a failing workload that is being explained.
type podCase struct {
	*diagnose.Case
	workload
	failing []podStatus
	// blamesOther is set when its log complains of something that it depends on.
	blamesOther bool
}

// Explain implements diagnose.Explainable. It goes by the pod that says most, and then asks whether a rollout is behind that.
func (w workload) Explain(c *diagnose.Case) {
	p := &podCase{Case: c, workload: w, failing: failingPods(w.Workload, c.At)}
	switch {
	case len(p.failing) > 0:
		p.explainPod(p.failing[0])
	case w.Stalled != "":
		p.Conclude(rolloutStuck, "Remove what holds the rollout up, or undo it.",
			"the rollout of %s is stuck: %s", w.Name, diagnose.Said(w.Stalled))
	default:
		p.explainShortage()
		return
	}
	if w.Stalled != "" {
		p.Cite(source, w.Stalled)
	}
	if w.Name.Kind() == cluster.Deployment {
		p.weighRollout()
	}
}

func (p *podCase) explainPod(s podStatus) {
	c := s.container
	p.Cite(source, fmt.Sprintf("pod %s %s; failing: %d of %s", s.pod.Name, s.fault, len(p.failing), human.Count(len(p.Pods), "pod")))
	if c.Waiting != "" {
		p.Cite(source, fmt.Sprintf("container %s waits (%s) %s", c.Name, c.Waiting, c.WaitingMessage))
	}
	switch s.fault {
	case crashing:
		p.explainCrash(s)
	case imageMissing:
		p.Conclude(cause.ImagePull, "Correct the image's name or tag, or the credentials for its registry.",
			"%s cannot pull the image %s (%s)", p.Name, c.Image, c.Waiting)
	case misconfigured:
		p.Conclude(missingConfig, "Create what is missing, or correct its name in the pod template.",
			"%s cannot start: %s", p.Name, diagnose.Said(c.WaitingMessage))
	case unschedulable:
		p.Conclude(noNodeFits, "Add capacity, or relax the pod's requests, selectors and affinities.",
			"%s cannot be scheduled: %s", p.Name, diagnose.Said(s.pod.Unschedulable))
	case unready:
		p.explainUnready(s)
	default:
		p.explainPending(s)
	}
}

func (p *podCase) explainPending(s podStatus) {
	p.Conclude(stuckStarting, "Look at the pod's events and at its node.",
		"%s does not start: %s has been pending for %s", p.Name, s.pod.Name, human.Duration(p.At.Sub(s.pod.Created)))
	if warning, ok := p.lastWarning(s, ""); ok {
		p.Summary += ": " + diagnose.Said(warning.Message)
	}
}

func (p *podCase) linesOf(s podStatus, ended bool) []survey.Line {
	entries, err := p.containerLog(p.Survey, s.pod, s.container, ended, host.LogWindow{Limit: platform.LogLines})
	p.Survey.Saw("the log of pod "+s.pod.Name, err)
	return survey.LinesOf("pod:"+s.pod.Name, entries)
}

// lastWarning also adds the warning to the evidence. An empty reason takes any.
func (p *podCase) lastWarning(s podStatus, reason string) (cluster.Warning, bool) {
	warnings, _ := survey.AskFurther(p.Survey, source, func(ctx context.Context) ([]cluster.Warning, error) {
		return p.client.Warnings(ctx, p.Name.Namespace(), s.pod.Name)
	})
	for _, warning := range slices.Backward(warnings) {
		if (reason == "" || warning.Reason == reason) && !warning.At.Before(s.container.Last.Started) {
			p.Cite("events", warning.Message)
			return warning, true
		}
	}
	return cluster.Warning{}, false
}

func (p *podCase) explainCrash(s podStatus) {
	c := s.container
	who := "container " + c.Name
	if c.Init {
		who = "init " + who
	}
	p.Conclude(cause.CrashLoop, "Fix what makes it exit: the kubelet is restarting it already, to no effect.",
		"%s is in a crash loop: %s %s", p.Name, who, p.Ended(c.Last))
	lines := p.linesOf(s, true)
	// The log may be that of a later run than the one in the status.
	run := c.Last
	if n := len(lines); n > 0 && lines[n-1].At.After(run.Ended) {
		run.Ended = lines[n-1].At
	}
	switch {
	case c.Last.OOMKilled:
		p.Conclude(cause.OOMKilled, platform.MemoryRemedy, "%s runs out of memory: %s was OOMKilled", p.Name, who)
		if c.MemoryLimit > 0 {
			p.Summary += " at its limit of " + human.Bytes(c.MemoryLimit)
		}
	case c.Last.Message != "" && len(lines) == 0:
		p.Summary += ": " + diagnose.Said(c.Last.Message)
	default:
		p.blameLivenessProbe(s)
		p.blamesOther = p.AddLastWords(run, lines)
	}
	if p.othersAreWell() && !c.Last.OOMKilled {
		p.planNewPod(s)
	}
}

// blameLivenessProbe concludes that the kubelet ended the container, if it ended as after a signal and an event says why.
func (p *podCase) blameLivenessProbe(s podStatus) {
	const killed, terminated = 128 + 9, 128 + 15
	if !slices.Contains([]int{0, killed, terminated}, s.container.Last.Status) {
		return
	}
	if warning, ok := p.lastWarning(s, "Unhealthy"); ok && saysLiveness.MatchString(warning.Message) {
		p.Conclude(probeFailing, "Fix what the probe runs into, or give it more time.",
			"%s is restarted again and again: %s", p.Name, diagnose.Said(warning.Message))
	}
}

func (p *podCase) explainUnready(s podStatus) {
	p.Conclude(probeFailing, "Find out from its log what the probe runs into.", "%s is running, but %s is not ready", p.Name, s.pod.Name)
	warning, warned := p.lastWarning(s, "")
	if warned {
		p.Summary += ": " + redact.Clean(diagnose.Said(warning.Message), briefQuote)
	}
	var complaints []survey.Line
	var quoted survey.Line
	for _, line := range p.RecentLines(p.linesOf(s, false)) {
		if line.Level == logs.Error {
			complaints = append(complaints, line)
		}
		if line.Level >= logs.Warning && saysOverloaded.MatchString(logs.Deciding(line.Entry).Line) {
			quoted = line
		}
	}
	p.Complains(complaints)
	logsOverload := quoted.Text != ""
	if !logsOverload && len(complaints) > 0 {
		quoted = complaints[len(complaints)-1]
		p.blamesOther = p.BlamesAnother(quoted)
	}
	if quoted.Text != "" {
		p.Summary += ". It logs " + diagnose.Quote(quoted)
		p.Cite(quoted.Source, quoted.Text)
	}
	nodeIsLost := s.container.Ready
	switch {
	case p.blamesOther || nodeIsLost:
	case (logsOverload || saysOverloaded.MatchString(warning.Message)) && p.Name.Kind() == cluster.Deployment:
		p.Kind, p.Remedy = overloaded, "Give it more replicas for good, or an autoscaler, and limit the rate of requests."
		p.Plan = []incident.Step{{Action: ScaleDeployment, Target: p.Subject(), From: strconv.Itoa(p.Desired)}}
	case p.othersAreWell() || (s.wasReady() && len(p.Pods) == 1):
		p.planNewPod(s)
	}
}

// othersAreWell reports whether one pod fails where others from the same template do not, so that a new one is likely to work.
func (p *podCase) othersAreWell() bool {
	return len(p.failing) == 1 && p.failing[0].pod.Current && len(p.wellPods(true)) > 0
}

// wellPods leaves out a pod that has only just become ready, or has restarted: it may merely not have crashed yet.
func (p *podCase) wellPods(current bool) []cluster.Pod {
	now, proof := p.Survey.Now(), 30*time.Second
	if len(p.failing) > 0 {
		proof += 2 * min(p.failing[0].container.Last.Lasted(), diagnose.RecentChange)
	}
	return slices.DeleteFunc(slices.Clone(p.Pods), func(pod cluster.Pod) bool {
		restarted := slices.ContainsFunc(pod.Containers, func(c cluster.Container) bool {
			return c.Restarts > 0 && now.Sub(c.Last.Ended) < diagnose.RecentChange
		})
		return !pod.Ready || now.Sub(pod.ReadySince) < proof || restarted || pod.Current != current
	})
}

func (p *podCase) planNewPod(s podStatus) {
	if p.Name.Kind() != cluster.BarePod && !p.blamesOther {
		p.Plan = []incident.Step{{Action: RestartPod, Target: p.Subject(), From: s.pod.Name}}
	}
}
