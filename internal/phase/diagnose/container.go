package diagnose

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// containerWarmUp is how long a container without a health check has to open its port.
const containerWarmUp = time.Minute

func restartContainer(name string) incident.Step {
	return incident.Step{Action: incident.RestartContainer, Target: name}
}

func (s *scene) container(n node) host.Container {
	c, _ := s.Poll.Container(n.id) // the zero value has no fault
	return c
}

func (s *scene) containerLines(c host.Container, since time.Time) []survey.Line {
	if !c.Selected {
		return nil
	}
	entries, _ := survey.AskFurther(s.Survey, incident.SourceDocker, func(ctx context.Context) ([]host.JournalEntry, error) {
		return s.Machine.Containers(s.Config.ContainerSocket).Log(ctx, c.ID, host.LogWindow{Since: since, Limit: workloadLogLines})
	})
	return survey.LinesOf("container:"+c.Name, entries)
}

func isDown(c host.Container) bool {
	return c.Selected && (c.State == host.ContainerExited || c.State == host.ContainerCreated)
}

// startAgain is the step for a container that is down, which needs approval unless it is known to have died by itself.
func startAgain(c host.Container) incident.Step {
	step := restartContainer(c.Name)
	switch {
	case c.Ending == host.EndedByKill:
		step.AskBecause = "somebody ended it with docker kill"
	case detect.StoppedOnPurpose(c):
		step.AskBecause = "somebody stopped it"
	case !c.Last.Failed():
		step.AskBecause = "nothing shows that it was meant to be running"
	case c.Ending == "" && !c.Last.OOMKilled:
		step.AskBecause = "the engine no longer knows whether somebody stopped it"
	}
	return step
}

// containerStarting excuses a container that is still starting, and whatever fails because of that.
func containerStarting(s *scene, at visit) *candidate {
	c := s.container(at.to)
	if !c.Selected || s.Poll.Shows(incident.ContainerFailing, c.Name) {
		return nil
	}
	young := c.State == host.ContainerRunning && c.Health == "" && s.Now().Sub(c.StartedAt) < containerWarmUp
	silent := young && (at.trouble == refused || at.trouble == overloaded) && len(s.recentErrorsOf(at.to)) == 0
	if !silent && s.Poll.Measure(incident.SymptomKey{Kind: incident.ContainerFailing, Subject: c.Name}).State != detect.Unmeasured {
		return nil
	}
	return &candidate{excuse: true, grade: confirmed}
}

// containerStopped is reached only from something that needs the container: by itself, a stop is no fault.
func containerStopped(s *scene, at visit) *candidate {
	c := s.container(at.to)
	found := &candidate{
		kind: cause.Stopped, category: incident.Docker, grade: confirmed, evidence: []fact{{"docker", fmt.Sprintf("%s is %s", at.to.name(), c.State)}},
		remedy: "Before planned work, run `hermes-sre silence`.",
	}
	switch {
	case c.State == host.ContainerPaused:
		found.summary, found.remedy = at.to.name()+" is paused, so it answers nothing", "`docker unpause` lets it go on with its state intact."
	case !isDown(c) || s.Poll.Shows(incident.ContainerFailing, c.Name):
		return nil
	case c.State == host.ContainerCreated:
		found.summary, found.plan = at.to.name()+" was created and never started", []incident.Step{startAgain(c)}
	case detect.StoppedOnPurpose(c):
		found.summary, found.plan = fmt.Sprintf("%s was stopped on purpose at %s; it did not crash", at.to.name(), s.clockTime(c.Last.Ended)), []incident.Step{startAgain(c)}
	default:
		found.kind, found.summary, found.plan = cause.Exited, at.to.name()+" "+s.ended(c.Last), []incident.Step{startAgain(c)}
	}
	return found
}

// containerDied explains a crash, a kill for memory, and a loop of either.
func containerDied(s *scene, at visit) *candidate {
	c, name := s.container(at.to), at.to.name()
	// One that keeps exiting with status 0 shows its symptom only when its time to start is up.
	looping := detect.ContainerLoops(c, s.Poll.At) || (c.State == host.ContainerRestarting && s.Poll.Shows(incident.ContainerFailing, c.Name))
	if !looping && !isDown(c) {
		return nil
	}
	found := &candidate{
		kind: cause.Crashed, category: incident.Docker, grade: confirmed, summary: name + " " + s.ended(c.Last), plan: []incident.Step{startAgain(c)},
		remedy:   "Fix what made it exit. Until then, a restart policy brings it back sooner.",
		evidence: []fact{{"docker", fmt.Sprintf("%s is %s, with exit code %d, OOMKilled %t, after %s", name, c.State, c.Last.Status, c.Last.OOMKilled, human.Count(c.Restarts, "restart"))}},
	}
	if looping {
		found.kind, found.plan, found.remedy = cause.CrashLoop, nil, "Fix what makes it exit: the engine is restarting it already, to no effect."
		found.summary = fmt.Sprintf("%s is in a restart loop, and last %s", name, s.ended(c.Last))
	}
	switch {
	case c.Last.Message != "":
		found.kind, found.plan, found.remedy = cause.CannotStart, nil, "Correct its command, its mounts or its ports, and create it again."
		found.summary = fmt.Sprintf("%s cannot be started: “%s”", name, redact.Clean(c.Last.Message, 300))
	case s.killedForMemory(c):
		found.kind, found.remedy = cause.OOMKilled, "Find out why its memory grows. If it needs that much, raise its limit."
		if c.MemoryLimit > 0 {
			found.summary += " (the OOM killer): it reached its memory limit of " + human.Bytes(c.MemoryLimit)
		} else {
			found.summary, found.openTo = found.summary+" (the OOM killer) when the machine ran out of memory", toResource
		}
	default:
		d := runDeath(c.Last, s.containerLines(c, c.Last.Ended.Add(-lastWordsSpan)))
		if d.exit.Signal != "" && !looping {
			found.kind = cause.Killed
		}
		if d.exit.Signal == "SIGKILL" || d.exit.Signal == "SIGTERM" {
			found.remedy = "Find out what sent the signal. A restart policy brings it back sooner."
		}
		if s.addLastWords(found, at.to, d) {
			found.grade, found.openTo = likely, toResource|toDependency
		} else if len(d.errors) > 0 && d.atStartUp() && len(c.Crashes) > 1 {
			found.kind, found.plan = cause.CrashLoop, nil // somebody has tried already
		}
	}
	return found
}

// killedForMemory also asks the kernel, since the engine has been known to miss a kill. The engine's flag alone
// will not do either: it is set when any process of the container was killed, however long ago.
func (s *scene) killedForMemory(c host.Container) bool {
	if signalOf(c.Last.Status) != "SIGKILL" || c.Ending == host.EndedByKill {
		return false
	}
	return c.Last.OOMKilled || slices.ContainsFunc(s.KernelLines(c.Last.Ended.Add(-together)), func(line survey.Line) bool {
		return line.At.Before(c.Last.Ended.Add(together)) && containsAll(line.Text, "oom-kill:", c.ID)
	})
}

// containerResources adds the machine's memory to what a container can run out of.
func (s *scene) containerResources(at visit) []edge {
	edges := s.resourcesOf(at)
	if c := s.container(at.to); c.Last.OOMKilled && c.MemoryLimit == 0 && c.State != host.ContainerRunning {
		edges = append(edges, edge{
			to: node{memoryNode, detect.SubjectMemory}, sure: true, says: fmt.Sprintf("the OOM killer then took %s, which is only the victim", at.to.name()),
		})
	}
	return edges
}

func containerUnhealthy(s *scene, at visit) *candidate {
	c := s.container(at.to)
	if c.State != host.ContainerRunning || c.Health != host.Unhealthy {
		return nil
	}
	found := &candidate{
		kind: cause.Unhealthy, category: incident.Docker, grade: likely, openTo: toResource | toDependency, plan: []incident.Step{restartContainer(c.Name)},
		summary:  at.to.name() + " is running, but fails its health check",
		evidence: []fact{{"docker", "the health check says: " + c.HealthOutput}},
		remedy:   "Find out from its log what the health check runs into.",
	}
	if c.HealthOutput != "" {
		found.summary += ": “" + redact.Clean(c.HealthOutput, quotedLength/2) + "”"
	}
	if complaints := s.recentErrorsOf(at.to); len(complaints) > 0 {
		last := complaints[len(complaints)-1]
		found.summary += ". It logs " + quote(last)
		found.evidence = append(found.evidence, factOf(last))
		if s.blamesAnother(last) {
			found.plan[0].AskBecause = "its log blames something else, which a restart would not cure"
		}
	}
	return found
}

// containerWith names the container that has an address.
func (s *scene) containerWith(address netip.Addr) (string, bool) {
	for _, c := range s.Poll.Containers {
		if slices.Contains(c.Addresses, address) {
			return c.Name, true
		}
	}
	return "", false
}

// containerOfFile names the container in whose own directory a file lies, as its log does.
func (s *scene) containerOfFile(file string) (string, bool) {
	for _, c := range s.Poll.Containers {
		if file == c.LogFile || containsAll(file, "/"+c.ID+"/") {
			return c.Name, true
		}
	}
	return "", false
}
