package remediate

import (
	"context"
	"errors"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
)

// RestartContainer restarts a container, or starts it.
var RestartContainer = Action{
	Name:    incident.RestartContainer,
	Allow:   config.List{Key: "restart_containers", Rules: config.ContainerNames},
	Permits: "may restart the containers",
	Doc: Doc{
		Target: "A container",
		Does:   "Restarts it, or starts one that has ended",
		Never:  "A paused one; the one that this program runs in; a running one whose config fails its test",
	},
	Platform: detect.Docker,
	Resolve: func(_ *View, step incident.Step) Target {
		return Target{Step: step, ExactOnly: exactIfVital(IsVital(step.Target))}
	},
	Prepare: prepareContainerRestart,
}

func prepareContainerRestart(v *View, step incident.Step) Task {
	socket, t := v.Config.ContainerSocket, Task{Step: step}
	c := Current(v, &t, func(ctx context.Context) ([]host.Container, error) {
		return v.Machine.Containers(socket).List(ctx, host.Only(step.Target))
	}, func(c host.Container) bool { return c.Name == step.Target })
	self, _ := v.Machine.Process(v.Machine.Identity().SelfPID) // a process that cannot read itself is in no container that it could name
	preview := "start container %s. " + CostOfStart
	switch {
	case t.Refusal != nil:
		return t
	case c.ID == self.ContainerID:
		return Refuse(step, "this program runs inside %s, and could not see the fix through", c.Name)
	case c.State == host.ContainerPaused:
		return Refuse(step, "somebody paused %s; `docker unpause` lets it go on", c.Name)
	case c.State == host.ContainerRunning || c.State == host.ContainerRestarting:
		preview = "restart container %s. " + CostOfRestart
	case detect.StoppedOnPurpose(c) && step.AskBecause == "":
		t.Step.AskBecause = "somebody stopped it"
	}
	t = t.Does(func(ctx context.Context) error {
		// A container that is slow to stop goes on restarting, and the verification sees how that ends.
		if err := v.Machine.ContainerActor(socket).Restart(ctx, c.ID); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return nil
	}, "the engine was told to restart "+c.Name, preview, c.Name)
	test := func() program.ConfigVerdict { return v.TestConfigsInside(v.Programs.InContainer(v.Survey, c)) }
	t.Preview = AfterConfigTest("container "+c.Name, test, t.Preview)
	return t
}
