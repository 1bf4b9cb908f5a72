package daemon

import (
	"context"
	"sync"
	"time"

	"hermes-sre/internal/host"
)

// Alarm wakes the watchdog for a poll. The zero value is ready, and safe for concurrent use.
type Alarm struct {
	mu           sync.Mutex
	rung, nudged bool
	interrupt    context.CancelFunc
}

// Ring ends the present wait, or else the next one.
func (a *Alarm) Ring() { a.raise(&a.rung) }

// Nudge does too, but asks only for a recheck, which brings no symptom nearer to being confirmed.
func (a *Alarm) Nudge() { a.raise(&a.nudged) }

func (a *Alarm) raise(flag *bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*flag = true
	if a.interrupt != nil {
		a.interrupt()
	}
}

// sleep reports whether the alarm has rung.
func (a *Alarm) sleep(ctx context.Context, clock host.Clock, d time.Duration) bool {
	if a == nil {
		a = &Alarm{}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.mu.Lock()
	a.interrupt = cancel
	if a.rung || a.nudged {
		cancel()
	}
	a.mu.Unlock()

	_ = clock.Sleep(ctx, max(d, 0)) // the caller checks its own context

	a.mu.Lock()
	defer a.mu.Unlock()
	rung := a.rung
	a.rung, a.nudged, a.interrupt = false, false, nil
	return rung
}
