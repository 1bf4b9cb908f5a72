package engine

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/host/survey"
)

// servedLately allows for the service map, which goes by whole hours.
const servedLately = 2 * time.Hour

// noteClosedPorts keeps a server from counting as recovered while it runs and listens nowhere. Where it has no probe,
// nothing else would show that it is stuck in its start.
func (m *monitor) noteClosedPorts(ctx context.Context, s *snapshot) {
	active := s.before.Active()
	if len(active) == 0 {
		return
	}
	known := m.past.serviceMap(ctx)
	machine := s.Seed(survey.New(ctx, m.machine, m.clock, known))
	for _, i := range active {
		for _, name := range i.Units() {
			unit := known.Units[name]
			wasServer := len(unit.Listens) > 0 && i.OpenedAt.Sub(unit.ServedAt) < servedLately
			if wasServer && s.Units[name].Up() && !slices.ContainsFunc(machine.SocketsOf(machine.ProcessesOf(name)), survey.IsListener) {
				s.NotListeningYet(name, unit.Listens[0])
			}
		}
	}
}
