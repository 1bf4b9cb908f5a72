package survey

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/host"
)

// platformTimeout is how long a platform has to answer one question.
const platformTimeout = 5 * time.Second

// Ask puts one question to a platform. One that has been late is not asked again, so that it delays a survey only once.
func Ask[T any](s *Survey, platform string, ask func(context.Context) (T, error)) (answer T, err error) {
	if slices.Contains(s.late, platform) {
		return answer, context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeout(s.ctx, platformTimeout)
	defer cancel()
	answer, err = ask(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		s.late = append(s.late, platform)
	}
	return answer, err
}

// AskFurther asks for details, and lists them as blind if that fails. What was deleted since the poll is no failure.
func AskFurther[T any](s *Survey, platform string, ask func(context.Context) (T, error)) (T, bool) {
	answer, err := Ask(s, platform, ask)
	if !errors.Is(err, host.ErrNoSuchWorkload) {
		s.Saw(platform+" details", err)
	}
	return answer, err == nil
}

// LinesOf joins the stack traces in a workload's log, and cleans the text.
func LinesOf(source string, entries []host.JournalEntry) []Line {
	lines := JournalLines("", entries)
	for n := range lines {
		lines[n].Source = source
	}
	return lines
}

// ProcessesIn lists the processes of a container.
func (s *Survey) ProcessesIn(container string) []host.Process {
	return slices.DeleteFunc(slices.Clone(s.Processes()), func(p host.Process) bool { return p.Container != container })
}

// ContainerOf finds the container in which a process runs.
func (s *Survey) ContainerOf(process host.Process) (host.Container, bool) {
	return s.findContainer(func(c host.Container) bool { return c.ID == process.ContainerID })
}

// ContainerAt finds the container that has an address.
func (s *Survey) ContainerAt(address netip.Addr) (host.Container, bool) {
	return s.findContainer(func(c host.Container) bool { return slices.Contains(c.Addresses, address) })
}

func (s *Survey) findContainer(matches func(host.Container) bool) (host.Container, bool) {
	if at := slices.IndexFunc(s.Containers, matches); at >= 0 {
		return s.Containers[at], true
	}
	return host.Container{}, false
}

// learnContainers remembers where the containers on the machine's own network listen. Others publish their ports.
func (s *Survey) learnContainers(learned *Map) {
	if s.Containers == nil {
		learned.Containers = s.Known.Containers // the engine could not be read
	}
	for _, c := range s.Containers {
		if !c.HostNetwork {
			continue
		}
		var listens []Endpoint
		for _, socket := range s.SocketsOf(s.ProcessesIn(c.Name)) {
			if socket.State == host.Listening && socket.Local.IsValid() {
				listens = remember(listens, LocalEnd(socket))
			}
		}
		slices.Sort(listens)
		if len(listens) == 0 {
			listens = s.Known.Containers[c.Name]
		}
		if len(listens) > 0 {
			if learned.Containers == nil {
				learned.Containers = map[string][]Endpoint{}
			}
			learned.Containers[c.Name] = listens
		}
	}
}
