package detect

import (
	"context"
	"sync"

	"hermes-sre/internal/host"
)

// SteadyUnits is a machine for routine readings. It refreshes an active unit a few times before it reads all of it again,
// so a unit's state and counters are always fresh, and its settings may not be. It is safe for concurrent use.
type SteadyUnits struct {
	host.Observer
	Refreshes int

	mu   sync.Mutex
	last map[string]steadyUnit
}

type steadyUnit struct {
	host.Unit
	refreshed int
}

// mostSteadyUnits keeps units that come and go from piling up.
const mostSteadyUnits = 500

// Unit implements host.Services.
func (s *SteadyUnits) Unit(ctx context.Context, name string) (unit host.Unit, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, refreshed := s.last[name], 0
	if last.State == host.Active && last.refreshed < s.Refreshes {
		refreshed = last.refreshed + 1
		unit, err = s.Refresh(ctx, last.Unit)
	} else {
		unit, err = s.Observer.Unit(ctx, name)
	}
	if s.last == nil || len(s.last) >= mostSteadyUnits {
		s.last = map[string]steadyUnit{}
	}
	s.last[name] = steadyUnit{unit, refreshed}
	return unit, err
}

// Forget makes the next reading of each unit a full one.
func (s *SteadyUnits) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = nil
}
