package detect

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
)

// SocketSample holds the sockets at one moment. A diagnosis compares them with those of its own time,
// and so need not wait to see whether a server makes progress.
type SocketSample struct {
	At time.Time
	// ByContainer has the host's own sockets under "", and those of each container under its ID.
	ByContainer map[string][]host.Socket
}

// sampleSockets reads the sockets only while requests fail. It leaves out what cannot be read, which a diagnosis reports.
func (d *Detector) sampleSockets(ctx context.Context, poll *Poll, symptoms []incident.Symptom) {
	before := d.sockets
	d.sockets = SocketSample{}
	if !slices.ContainsFunc(symptoms, poll.isAboutRequests) {
		return
	}
	sockets, _ := d.machine.Sockets(ctx)
	d.sockets = SocketSample{At: d.clock.Now(), ByContainer: map[string][]host.Socket{"": sockets}}
	if len(poll.Containers) > 0 {
		processes, _ := d.machine.Processes(ctx)
		for _, process := range processes {
			if _, read := d.sockets.ByContainer[process.ContainerID]; !read {
				d.sockets.ByContainer[process.ContainerID], _ = d.machine.SocketsIn(process.PID)
			}
		}
	}
	poll.Sockets, poll.SocketsBefore = d.sockets, before
}

func (p *Poll) isAboutRequests(symptom incident.Symptom) bool {
	if trouble := p.Troubles[symptom.Subject]; trouble.Behind != "" || trouble.Pool != "" {
		return true
	}
	kinds := []incident.SymptomKind{incident.ProbeFailed, incident.ProbeSlow, incident.RouteFailing, incident.CheckFailed}
	return slices.Contains(kinds, symptom.Kind)
}
