package host

import (
	"context"
	"net/netip"
	"time"
)

// Containers reads Docker, or an engine that speaks its API.
type Containers interface {
	// List gives every container its ID, name and state, and the selected ones all the rest.
	List(ctx context.Context, selected Selection) ([]Container, error)
	Log(ctx context.Context, id string, window LogWindow) ([]JournalEntry, error)
}

// ContainerActor changes containers. It has no way to remove anything.
type ContainerActor interface {
	// Restart starts one that has ended. It returns ctx.Err() if ctx ends first; the engine then goes on.
	Restart(ctx context.Context, id string) error
}

// ContainerState is the engine's word for what a container is doing.
type ContainerState string

// The states that a diagnosis tells apart.
const (
	ContainerRunning    ContainerState = "running"
	ContainerRestarting ContainerState = "restarting"
	ContainerPaused     ContainerState = "paused"
	ContainerExited     ContainerState = "exited"
	ContainerCreated    ContainerState = "created"
)

// Ending says who ended a container's last run.
type Ending string

// The endings. The engine remembers only its latest events, so the zero value means that nobody knows.
const (
	EndedByItself Ending = "itself" // or by a signal that did not come through the engine
	EndedByStop   Ending = "stop"
	EndedByKill   Ending = "kill"
)

// Values of Container.Health, which is empty without a health check.
const (
	Healthy        = "healthy"
	Unhealthy      = "unhealthy"
	HealthStarting = "starting"
)

// Container is one container.
type Container struct {
	ID, Name string
	State    ContainerState
	// Unreadable says why a container that was asked for could not be read. It then does not count as selected.
	Unreadable error
	Selected   bool // the fields below are filled in

	Image     string
	ImageID   string // tells two builds under one name apart
	CreatedAt time.Time
	StartedAt time.Time
	Last      Run
	Ending    Ending
	// Crashes holds the ends of the latest runs that failed by themselves, oldest first.
	Crashes           []time.Time
	Restarts          int      // by its restart policy
	AlwaysOn          bool     // its restart policy brings it back unless somebody stops it
	RestartsOnFailure bool     // its restart policy brings it back only after a failure
	OneOff            bool     // made by `docker compose run`
	Project           string   // of Docker Compose
	Service           string   // its name in that project
	ProjectFiles      []string // from which Compose made it, by the word of its labels
	Health            string
	HealthOutput      string // of the latest check
	MemoryLimit       uint64
	LogFile           string
	HostNetwork       bool
	Published         []uint16 // ports of this machine that lead to it
	Ports             []PortBinding
	Addresses         []netip.Addr
	Aliases           []string // further names by which other containers reach it
	Networks          []string // those that somebody created, and not the engine's default ones
}

// PortBinding leads from an address of this machine, which may be any, to a TCP port of a container.
type PortBinding struct {
	Outside netip.AddrPort
	Inside  uint16
}

// NameContainers fills in the container of each process that is in one and belongs to no unit.
func NameContainers(processes []Process, containers []Container) {
	if len(containers) == 0 {
		return
	}
	names := make(map[string]string, len(containers))
	for _, container := range containers {
		names[container.ID] = container.Name
	}
	for n := range processes {
		if process := &processes[n]; process.Unit == "" {
			process.Container = names[process.ContainerID]
		}
	}
}
