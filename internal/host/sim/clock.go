package sim

import (
	"context"
	"runtime"
	"slices"
	"time"
)

type event struct {
	at  time.Time
	run func()
}

// Now implements host.Clock. The time that probes took to time out passes here, so that probes sent together overlap.
func (m *Machine) Now() time.Time {
	defer m.lock()()
	m.runUntil(m.owed)
	return m.now
}

// Sleep implements host.Clock. It returns at once, with the clock moved on and all that was due done.
// Sleeps in several goroutines add up.
func (m *Machine) Sleep(ctx context.Context, d time.Duration) error {
	if ctx.Err() == nil {
		m.Advance(d)
		runtime.Gosched()
	}
	return ctx.Err()
}

// Advance lets time pass.
func (m *Machine) Advance(d time.Duration) {
	defer m.lock()()
	m.runUntil(m.owed)
	m.runUntil(m.now.Add(d))
}

// StepClock sets the wall clock forward or back, and lets no time pass. As on Linux, what was stamped before keeps
// its stamp, and the time of the boot moves with the clock.
func (m *Machine) StepClock(by time.Duration) {
	defer m.lock()()
	m.runUntil(m.owed)
	m.now, m.owed = m.now.Add(by), time.Time{}
	m.facts.Identity.BootedAt = m.facts.Identity.BootedAt.Add(by)
	for n := range m.events {
		m.events[n].at = m.events[n].at.Add(by)
	}
	for address, until := range m.blocks {
		m.blocks[address] = until.Add(by)
	}
}

// After runs a function once so much time has passed, in the goroutine that lets it pass.
func (m *Machine) After(d time.Duration, do func()) {
	defer m.lock()()
	m.schedule(d, func() {
		m.mu.Unlock()
		defer m.mu.Lock()
		do()
	})
}

// schedule keeps events that are due together in the order in which they were added.
func (m *Machine) schedule(d time.Duration, run func()) {
	at := m.now.Add(d)
	place := slices.IndexFunc(m.events, func(e event) bool { return e.at.After(at) })
	if place < 0 {
		place = len(m.events)
	}
	m.events = slices.Insert(m.events, place, event{at, run})
}

func (m *Machine) runUntil(end time.Time) {
	for len(m.events) > 0 && !m.events[0].at.After(end) {
		next := m.events[0]
		m.events = m.events[1:]
		m.elapse(next.at)
		next.run()
	}
	m.elapse(end)
}

// elapse moves the clock over a stretch in which nothing happens but work.
func (m *Machine) elapse(to time.Time) {
	if to.After(m.now) {
		m.burnCPU(to.Sub(m.now).Seconds())
		m.now = to
	}
}
