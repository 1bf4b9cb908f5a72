package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// spareOtherPrograms keeps a plan from restarting a unit that holds unrelated programs for the sake of one of them.
func (s *scene) spareOtherPrograms(found *trail) {
	plan := []incident.Step{}
	for n, step := range found.plan {
		steps := []incident.Step{step}
		if c := s.children[node{childNode, step.Target}]; c != nil && loadsConfig(step) {
			steps = s.restartOfChild(c, step)
		} else if loadsConfig(step) && s.Unit(step.Target).Up() {
			steps = s.inPlaceOf(step, found)
		}
		if n == 0 && len(steps) == 0 {
			break // The later steps would start victims whose trouble goes on.
		}
		plan = append(plan, steps...)
	}
	found.plan = plan
}

// inPlaceOf returns what may be done in place of restarting or reloading a running unit.
func (s *scene) inPlaceOf(step incident.Step, found *trail) []incident.Step {
	unit := node{unitNode, step.Target}
	for _, instance := range s.programsAt(unit) {
		switch instance.Runs {
		case program.Services, program.Jobs:
			return s.forOneChild(step, instance, found)
		case program.Pools:
			if len(s.programsAt(unit)) == 1 && step.Action == incident.RestartService {
				return s.forOnePool(step, found)
			}
		}
	}
	return []incident.Step{step}
}

// forOneChild names the child at fault. A job may be ended, and some supervisors can restart a single service.
// A reload is no milder: that of supervisord restarts every program.
func (s *scene) forOneChild(step incident.Step, parent program.Instance, found *trail) []incident.Step {
	unit := human.Unit(step.Target)
	child, known := s.processAtFault(found, step.Target)
	if known && len(parent.Processes) > 0 && child.PID == parent.Processes[0].PID {
		step.AskBecause = cmp.Or(step.AskBecause, "it would end all the programs that "+parent.Name+" runs")
		return []incident.Step{step}
	}
	listed := s.children[s.nodeOfProcess(child)]
	if known && listed != nil && parent.Runs == program.Services {
		found.culprit = listed.id
		found.remark(fmt.Sprintf("the process at fault is %s, of %s", child.Label(), listed.id))
		return s.restartOfChild(listed, step)
	}
	spared := fmt.Sprintf("%s also runs other programs, so it is not restarted", unit)
	if known {
		found.culprit = fmt.Sprintf("%s in %s", child.Label(), unit)
		spared = fmt.Sprintf("the process at fault is %s, and %s", s.describe(child), spared)
	}
	found.remark(spared)
	if known && parent.Runs == program.Jobs {
		if listed != nil {
			found.remark("its job has " + listed.Says)
		}
		return []incident.Step{kill(child)}
	}
	found.remedy = "Restart that one program through " + parent.Name + ", and find out why it failed."
	return nil
}

// describe adds the command line to a process's label, since a supervisor's children are often all "python3" or "node".
func (s *scene) describe(process host.Process) string {
	detail, _ := s.Machine.ProcessDetail(process.PID) // A process that has ended has only its name.
	if len(detail.Command) < 2 {
		return process.Label()
	}
	command := strings.Join(s.MaskedCommand(process.Unit, detail.Command, nil), " ")
	return fmt.Sprintf("%s, `%s` in %s", process.Label(), redact.Clean(command, 80), detail.Directory)
}

// processAtFault picks the process of a unit that shows the fault most.
func (s *scene) processAtFault(found *trail, unit string) (host.Process, bool) {
	measure := func(process host.Process) float64 { return 0 }
	switch {
	case found.process.Unit == unit:
		return found.process, true
	case found.kind.Family == cause.CPU:
		if hog, ok := s.busiest(); ok {
			return hog.spinning[0].Process, true
		}
	case found.kind.Family == cause.Memory:
		measure = func(process host.Process) float64 { return float64(process.Resident) }
	case found.kind == cause.DescriptorLeak:
		measure = func(process host.Process) float64 { return float64(len(s.OpenFiles(process.PID))) }
	case found.kind == cause.DeletedFile:
		measure = s.deletedBytes
	default:
		if holder, held := s.holderOf(found.addressOf(unit)); held {
			return holder, holder.Unit == unit
		}
		measure = func(process host.Process) float64 { return oneIf(process.State == host.Stopped) }
	}
	members := s.ProcessesOf(unit)
	if len(members) == 0 {
		return host.Process{}, false
	}
	worst := slices.MaxFunc(members, func(a, b host.Process) int { return cmp.Compare(measure(a), measure(b)) })
	return worst, measure(worst) > 0
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *scene) deletedBytes(process host.Process) (bytes float64) {
	for _, open := range s.OpenFiles(process.PID) {
		if open.Deleted {
			bytes += float64(open.File.Allocated)
		}
	}
	return bytes
}

// addressOf returns the address by which the trail came to a unit, or "".
func (t *trail) addressOf(unit string) survey.Endpoint {
	if at := slices.Index(t.path, node{unitNode, unit}); at > 0 && t.path[at-1].kind == addressNode {
		return survey.Endpoint(t.path[at-1].id)
	}
	return ""
}

// forOnePool spares the other pools of a unit, if any still takes its requests. A reload replaces the workers
// and keeps every socket open.
func (s *scene) forOnePool(step incident.Step, found *trail) []incident.Step {
	faulty := found.addressOf(step.Target)
	serves := func(pool survey.Endpoint) bool {
		return !pool.SamePlace(faulty) && !slices.ContainsFunc(s.Listeners(pool), func(listener host.Socket) bool { return listener.Queued > 0 })
	}
	pools := s.listensOn(node{unitNode, step.Target})
	if len(pools) < 2 || !slices.ContainsFunc(pools, serves) {
		return []incident.Step{step}
	}
	if gentle := reload(step.Target); s.Allowed(gentle) {
		gentle.AskBecause = step.AskBecause
		return []incident.Step{gentle}
	}
	step.AskBecause = cmp.Or(step.AskBecause, "another of its pools still serves")
	return []incident.Step{step}
}

func reload(unit string) incident.Step {
	return incident.Step{Action: incident.ReloadService, Target: unit}
}
