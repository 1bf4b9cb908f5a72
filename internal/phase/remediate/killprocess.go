package remediate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/match"
	"hermes-sre/internal/text/redact"
)

const (
	// grace is how long a process has to end after each signal.
	grace     = 5 * time.Second
	gracePoll = 50 * time.Millisecond
)

// KillProcess ends one process.
var KillProcess = Action{
	Name:    incident.KillProcess,
	Allow:   config.List{Key: "kill_processes", Rules: []config.Rule{config.Glob}, Advise: adviseShortName},
	Permits: "may kill",
	Doc: Doc{
		Target: "`name:pid`",
		Does:   "TERM, then KILL after 5 s, to the very process that was examined",
		Never:  "PID 1, a kernel thread, sshd, the main process of a service or container, this program or its ancestors",
	},
	Describe:  "the process",
	Transient: true,
	Resolve:   resolveProcess,
	Prepare:   prepareKill,
	Obstacle:  signalObstacle,
}

func adviseShortName(_ *config.Config, entry string) string {
	const longest = 15 // the kernel cuts /proc/PID/comm there
	if match.IsGlob(entry) || len(entry) <= longest {
		return ""
	}
	return fmt.Sprintf("but the kernel cuts names to %d bytes; write %s", longest, config.Quoted(entry[:longest]))
}

func signalObstacle(ctx context.Context, env Env, entry string) error {
	processes, err := env.Machine.Processes(ctx)
	for _, p := range processes {
		if err == nil && match.Name(entry, p.Name) {
			err = env.Machine.Permitted(host.Privilege{SignalPID: p.PID})
		}
	}
	return err
}

// processTask finds the process that a step names, and binds the step to it.
func (v *View) processTask(step incident.Step) (process host.Process, t Task) {
	name := step.Subject()
	pid, err := strconv.Atoi(strings.TrimPrefix(step.Target, name+":"))
	if err != nil || pid <= 0 || name == step.Target {
		return process, Refuse(step, "the target must be name:pid, such as worker:4242")
	}
	step.Target = name + ":" + strconv.Itoa(pid)
	process, err = v.Machine.Process(pid)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return process, Refuse(step, "there is no process %d", pid)
	case err != nil:
		return process, Refuse(step, "process %d cannot be read: %v", pid, err)
	case redact.Clean(process.Name, 64) != name:
		return process, Refuse(step, "process %d is %s, not %s", pid, process.Name, name)
	case step.StartTicks != 0 && step.StartTicks != process.StartTicks:
		return process, Refuse(step, "the process that was examined has ended, and pid %d now belongs to another", pid)
	}
	step.StartTicks = process.StartTicks
	if what := v.untouchable(process); what != "" {
		return process, Refuse(step, "%s is %s, which is never killed", process.Label(), what)
	}
	return process, Task{Step: step, Need: host.Privilege{SignalPID: pid}}
}

func resolveProcess(v *View, step incident.Step) Target {
	process, t := v.processTask(step)
	if t.Refusal != nil {
		return Target{Step: t.Step, Refusal: t.Refusal}
	}
	vital := IsVital(process.Name) || IsVital(process.Unit) || v.isHermes(process.PID)
	return Target{Step: t.Step, Entry: process.Name, ExactOnly: exactIfVital(vital)}
}

func prepareKill(v *View, step incident.Step) Task {
	process, t := v.processTask(step)
	t.Preview = PreviewOf("send TERM to %s, which started at %s, and KILL if it is still there after %s. Its unsaved work is lost",
		process.Label(), human.Clock(process.Started, v.Now()), human.Duration(grace))
	t.Run = func(ctx context.Context) (string, error) { return v.end(ctx, process) }
	return t
}

// untouchable says what makes a process one that no setting allows to be killed, or returns "".
func (v *View) untouchable(process host.Process) string {
	parent, _ := v.Machine.Process(process.Parent) // one that is gone manages nothing
	switch {
	case process.PID == 1:
		return "init"
	case process.KernelThread:
		return "a kernel thread"
	case isSSHServer(process):
		return "the SSH server"
	case process.Name == "hermes-sre" || v.isSelfOrAncestor(process.PID):
		return "this program or an ancestor of it"
	case parent.Name == "systemd" && parent.PID != 1:
		return "the main process of a user's service"
	case parent.Name == "conmon" || strings.HasPrefix(parent.Name, "containerd-shim"):
		return "the main process of a container"
	case process.Unit == "":
		return ""
	}
	if unit, err := v.Machine.Unit(v.Ctx, process.Unit); err != nil || unit.MainPID == process.PID {
		return "the main process of " + process.Unit
	}
	return ""
}

func isSSHServer(process host.Process) bool {
	return process.Name == "sshd" || strings.HasPrefix(process.Name, "sshd-") || process.Name == "dropbear"
}

func (v *View) isSelfOrAncestor(pid int) bool {
	for current := v.Machine.Identity().SelfPID; current > 1; {
		if current == pid {
			return true
		}
		process, err := v.Machine.Process(current)
		if err != nil {
			break
		}
		current = process.Parent
	}
	return false
}

// isHermes finds a gateway that was started by hand, whose name is that of its interpreter.
func (v *View) isHermes(pid int) bool {
	detail, _ := v.Machine.ProcessDetail(pid)
	command := strings.Join(detail.Command, " ")
	return strings.Contains(command, "hermes") && strings.Contains(command, "gateway")
}

func (v *View) end(ctx context.Context, process host.Process) (string, error) {
	for _, signal := range []host.Signal{host.Terminate, host.Kill} {
		if err := v.Machine.Signal(process.ProcessID, signal); err != nil {
			return "", err
		}
		for deadline := v.Now().Add(grace); v.Now().Before(deadline); {
			now, err := v.Machine.Process(process.PID)
			if errors.Is(err, fs.ErrNotExist) || (err == nil && (now.ProcessID != process.ProcessID || now.State == host.Zombie)) {
				return fmt.Sprintf("%s ended on SIG%s", process.Label(), signal), nil
			}
			if err := v.Clock.Sleep(ctx, gracePoll); err != nil {
				return "", err
			}
		}
	}
	return "", fmt.Errorf("%s outlived SIGKILL, so it is stuck inside the kernel", process.Label())
}
