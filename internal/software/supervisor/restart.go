package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/match"
)

const (
	restartName incident.Action = "restart_program"
	// allCopies follows the name of a program with numprocs. As a target, it stands for those of its processes that have failed.
	allCopies = ":*"
	// justStarted is how young a program must be for somebody to have started it since the diagnosis.
	justStarted = 3 * time.Second
	// stopTimeout is longer than the default stopwaitsecs, after which supervisord kills a program.
	stopTimeout = 15 * time.Second
	// longestStop bounds the wait for a program with a longer stopwaitsecs, which goes on after the fix has returned.
	longestStop = 2 * time.Hour
)

// Restart starts or restarts one program of a supervisord.
var Restart = remediate.Action{
	Name:    restartName,
	Allow:   config.List{Key: "restart_programs", Rules: []config.Rule{config.Glob}},
	Permits: "may restart supervisord's programs",
	Doc: remediate.Doc{
		Target: "A program of supervisord's, as `supervisorctl status` names it",
		Does:   "Starts or restarts that one alone, through supervisord's socket. One that somebody stopped is started after approval",
		Never:  "The one that this program runs in; one whose command is missing, or whose config fails its test",
	},
	Resolve: resolve,
	Prepare: prepare,
}

// supervised is a program, and the supervisord that has it.
type supervised struct {
	process
	client
	processes []host.Process
	// target is the step's, and names lists the processes that it stands for.
	target string
	names  []string
}

// find looks for a step's program. The step's StartTicks, if it has any, are those of the supervisord that was examined.
func find(v *remediate.View, step incident.Step) (supervised, *remediate.Refusal) {
	var found []supervised
	var failure error
	for _, supervisord := range (program.List{&facts}).Among(v.Machine, v.Processes()) {
		if step.StartTicks != 0 && step.StartTicks != supervisord.Processes[0].StartTicks {
			continue
		}
		each := newClient(v.Survey, supervisord)
		processes, err := each.processes(v.Ctx)
		failure = errors.Join(failure, err)
		copies := supervised{client: each, target: step.Target}
		for _, p := range processes {
			switch name := p.fullName(); {
			case step.Target == name || step.Target == p.Name:
				found = append(found, supervised{p, each, supervisord.Descendants(v.Machine, p.PID), name, []string{name}})
			case step.Target == p.Group+allCopies && (p.State == "FATAL" || p.State == "EXITED"):
				copies.process, copies.names = p, append(copies.names, name)
			}
		}
		if len(copies.names) > 0 {
			found = append(found, copies)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return supervised{}, remediate.Refusalf("there are %d programs named %s; use supervisorctl for the one that you mean", len(found), step.Target)
	case failure != nil:
		return supervised{}, remediate.Refusalf("supervisord cannot be asked: %v", failure)
	}
	return supervised{}, remediate.Refusalf("no running supervisord has a program %s", step.Target)
}

func resolve(v *remediate.View, step incident.Step) remediate.Target {
	found, refusal := find(v, step)
	if refusal != nil {
		return remediate.Target{Step: step, Refusal: refusal}
	}
	step.Target, step.StartTicks = found.target, found.local.Server.StartTicks
	if slices.ContainsFunc(found.processes, func(p host.Process) bool { return p.PID == v.Machine.Identity().SelfPID }) {
		return remediate.Unresolved(step, "this program runs inside %s, and could not see the fix through", step.Target)
	}
	names := []string{found.target, found.Group}
	if found.target == found.fullName() {
		names = append(names, found.Name)
	}
	return remediate.Target{Step: step, ExactOnly: v.ExactOnlyFor(names, found.processes), CoveredBy: func(entry string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return match.Name(entry, name) })
	}}
}

func prepare(v *remediate.View, step incident.Step) remediate.Task {
	found, refusal := find(v, step)
	if refusal != nil {
		return remediate.Task{Step: step, Refusal: refusal}
	}
	files := v.Machine.FilesOf(found.local.Server.PID)
	if reason := obstacle(files, found.settings.sectionOf(found.process), found.local.Env("PATH")); reason != "" {
		return remediate.Refuse(step, "%s would not come back: %s", step.Target, reason)
	}
	task := remediate.Task{Step: step, Run: found.restart, Preview: remediate.PreviewOf("start %s. %s", step.Target, remediate.CostOfStart)}
	switch {
	case found.State == "STOPPING" || found.State == "BACKOFF":
		return remediate.Refuse(step, "%s is in the state %s, so supervisord is dealing with it", step.Target, found.State)
	case found.isRunning():
		task.Preview = remediate.PreviewOf("restart %s alone, which is running. %s", step.Target, remediate.CostOfRestart)
		if step.AskBecause == "" && v.Now().Sub(time.Unix(found.Start, 0)).Abs() < justStarted {
			task.Step.AskBecause = "it has only just been started"
		} else if step.AskBecause == "" {
			task.Step.AskBecause = v.ObjectionToEnding(found.processes)
		}
	case found.State == "STOPPED" && step.AskBecause == "":
		task.Step.AskBecause = "somebody stopped it"
	}
	task.Preview = remediate.AfterConfigTest(step.Target, func() program.ConfigVerdict { return found.testConfig(v) }, task.Preview)
	return task
}

// restart does not wait for the program to be up, since the verification sees to that.
func (s supervised) restart(ctx context.Context) (string, error) {
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestStop)
		defer cancel()
		done <- s.stopAndStart(ctx)
	}()
	select {
	case err := <-done:
		return "supervisord started " + s.target, err
	case <-time.After(stopTimeout):
		return fmt.Sprintf("supervisord is still stopping %s, which is started once it has ended", s.target), nil
	}
}

func (s supervised) stopAndStart(ctx context.Context) error {
	var ok bool
	if s.isRunning() {
		if err := s.call(ctx, &ok, "supervisor.stopProcess", s.target, true); err != nil {
			return fmt.Errorf("stop %s: %w", s.target, err)
		}
	}
	for _, name := range s.names {
		if err := s.call(ctx, &ok, "supervisor.startProcess", name, false); err != nil {
			return fmt.Errorf("start %s: %w", name, err)
		}
	}
	return nil
}
