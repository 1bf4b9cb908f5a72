package hosttest

import (
	"slices"
	"testing"

	"hermes-sre/internal/host"
)

// PlatformWorld is a machine with a container engine and a cluster, both reached with the zero access.
type PlatformWorld interface {
	Machine() host.Machine
	Clock() host.Clock
	// StartContainer returns once the container runs and has logged the greeting.
	StartContainer(t *testing.T, name, greeting string)
	// CrashContainer ends its process from outside the engine, and StopContainer is `docker stop`.
	CrashContainer(t *testing.T, name string)
	StopContainer(t *testing.T, name string)
	// Deploy makes a Deployment with one pod that works.
	Deploy(t *testing.T, name host.WorkloadName)
	// RollOutCrash changes the variable MODE, with which its pods log the line and exit with status 1.
	RollOutCrash(t *testing.T, name host.WorkloadName, line string)
}

// RunPlatforms checks the contract of containers and clusters.
func RunPlatforms(t *testing.T, world PlatformWorld) {
	run(t, world, []check[PlatformWorld]{
		{"a container's crash is told from its stop", containerEndings},
		{"a rollout is described and is rolled back only as it was seen", rolloutAndBack},
	})
}

func logged(entries []host.JournalEntry, line string) bool {
	return slices.ContainsFunc(entries, func(e host.JournalEntry) bool { return e.Message == line && !e.At.IsZero() })
}

func containerEndings(t *testing.T, w PlatformWorld) {
	const name, greeting = "contract", "hello there"
	engine := w.Machine().Containers("")
	find := func(selected host.Selection) host.Container {
		all := Must(engine.List(t.Context(), selected))(t)
		return all[slices.IndexFunc(all, func(c host.Container) bool { return c.Name == name })]
	}
	w.StartContainer(t, name, greeting)
	c := find(host.Selection{})
	if c.Selected || c.State != host.ContainerRunning {
		t.Errorf("an unselected container is %+v", c)
	}
	processes := Must(w.Machine().Processes(t.Context()))(t)
	if host.NameContainers(processes, []host.Container{c}); !slices.ContainsFunc(processes, func(p host.Process) bool { return p.Container == name }) {
		t.Error("no process is traced to the container")
	}
	if entries := Must(engine.Log(t.Context(), c.ID, host.LogWindow{Limit: 5}))(t); !logged(entries, greeting) {
		t.Errorf("its log is %+v", entries)
	}
	ends := func(by host.Ending) {
		t.Helper()
		Eventually(t, w.Clock(), "it has ended by "+string(by), func() bool {
			c = find(host.Only(name))
			return c.State == host.ContainerExited && c.Ending == by
		})
		// A busy engine soon forgets an earlier crash.
		if c.Last.Status != 128+9 || c.Last.OOMKilled || len(c.Crashes) > 1 || (by == host.EndedByItself && len(c.Crashes) == 0) {
			t.Errorf("it ended as %+v", c)
		}
	}
	w.CrashContainer(t, name)
	ends(host.EndedByItself)
	succeeds(t, w.Machine().ContainerActor("").Restart(t.Context(), c.ID))
	w.StopContainer(t, name)
	ends(host.EndedByStop)
	failsWith(t, "restarting what is not there", w.Machine().ContainerActor("").Restart(t.Context(), "0123abcd"), host.ErrNoSuchWorkload)
}

func rolloutAndBack(t *testing.T, w PlatformWorld) {
	const name, line = host.WorkloadName("contract/api"), "FATAL no such mode"
	cluster, actor := w.Machine().Cluster(host.ClusterAccess{}), w.Machine().ClusterActor(host.ClusterAccess{})
	var now host.Workload
	await := func(what string, holds func() bool) {
		t.Helper()
		Eventually(t, w.Clock(), what, func() bool {
			now = Must(cluster.Workloads(t.Context(), name.Namespace()))(t)[0]
			return now.Name == name && len(now.Pods) == now.Desired && now.Pods[0].Current && holds()
		})
	}
	w.Deploy(t, name)
	await("it is ready", func() bool { return now.Ready == 1 && now.Revision == 1 })
	w.RollOutCrash(t, name, line)
	await("its pod has crashed and logged", func() bool {
		c := now.Pods[0].Containers[0]
		entries, _ := cluster.Log(t.Context(), host.PodLog{Namespace: name.Namespace(), Pod: now.Pods[0].Name, Container: c.Name}, host.LogWindow{Limit: 5})
		return c.Last.Status == 1 && logged(entries, line)
	})
	rollout := Must(cluster.Rollout(t.Context(), name))(t)
	if rollout.Revision != 2 || rollout.Previous != 1 || rollout.Returned || !slices.Equal(rollout.Changes, []string{"the variable MODE"}) {
		t.Errorf("the rollout is %+v", rollout)
	}
	failsWith(t, "rolling back another revision", actor.RollBack(t.Context(), name, 7, 1), host.ErrChanged)
	succeeds(t, actor.RollBack(t.Context(), name, 2, 1))
	await("it is back", func() bool { return now.Ready == 1 && now.Revision == 3 })
	if !Must(cluster.Rollout(t.Context(), name))(t).Returned {
		t.Error("a revision that was rolled back to does not show as one")
	}
	failsWith(t, "deleting another pod of that name", actor.DeletePod(t.Context(), name.Namespace(), host.Pod{Name: now.Pods[0].Name, UID: "other"}), host.ErrChanged)
	failsWith(t, "scaling from another count", actor.Scale(t.Context(), name, 5, 2), host.ErrChanged)
	succeeds(t, actor.Scale(t.Context(), name, 1, 2))
	await("it has scaled", func() bool { return now.Desired == 2 })
}
