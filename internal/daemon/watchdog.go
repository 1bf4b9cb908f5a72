// Package daemon is the watchdog: it paces the engine's rounds, and answers to systemd and to signals.
package daemon

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"hermes-sre/internal/engine"
	"hermes-sre/internal/engine/peers"
	"hermes-sre/internal/host"
	"hermes-sre/internal/phase/verify"
)

// Watchdog runs the loop.
type Watchdog struct {
	Engine *engine.Engine
	Clock  host.Clock
	Log    *Log
	// Wake cuts a wait short, as new settings must. It may be nil.
	Wake *Alarm
	// Units tells of a failure between two polls. It may be nil, and needs Wake.
	Units UnitSignals
	// AfterRound is given each round, which is nil if no poll could be taken. It may be nil, and must not block.
	AfterRound func(round *engine.Round, err error)

	pulse    pulse
	failures failures
	peers    *peers.Peers
}

// Run polls until ctx ends. No failure of a source or of the history ends it.
func (w *Watchdog) Run(ctx context.Context) {
	// A watchdog mostly sleeps, and would hold as much garbage as live data meanwhile.
	defer debug.SetGCPercent(debug.SetGCPercent(50))
	loop := w.Engine.Watchdog()
	loop.Repaired = w.Log.repaired
	stopped := w.Engine.RecordRun(ctx)
	defer stopped()
	go w.pulse.feedSystemd(ctx)
	if w.peers != nil {
		go w.peers.Run(ctx)
	}
	if w.Units != nil {
		go w.Units.OnUnitFailure(ctx, func(unit string) { w.confirmFailure(ctx, unit) })
	}
	var polledAt time.Time
	for ctx.Err() == nil {
		interval, now := w.Engine.Config().PollInterval.Duration(), w.Clock.Now()
		take := loop.Recheck
		if polledAt.IsZero() || now.Sub(polledAt).Abs() >= interval {
			take, polledAt = loop.Poll, now
		}
		if units := w.failures.take(); len(units) > 0 {
			w.round(ctx, func(ctx context.Context) (*engine.Round, error) { return loop.Failed(ctx, units) })
		}
		round := w.round(ctx, take)
		wait := min(interval-w.Clock.Now().Sub(polledAt), interval)
		if round != nil && round.Busy {
			wait = min(wait, verify.Cadence)
		}
		if w.Wake.sleep(ctx, w.Clock, wait) && !w.failures.waiting() {
			polledAt = time.Time{}
		}
	}
}

// Once confirms what is wrong by quick rechecks, and sees each fix through to its ending. It returns the last round.
func (w *Watchdog) Once(ctx context.Context) (*engine.Round, error) {
	loop, cfg := w.Engine.Watchdog(), w.Engine.Config()
	loop.Repaired = w.Log.repaired
	round, err := loop.Confirm(ctx)
	// A symptom that comes and goes must not keep a cron job running for ever.
	deadline := w.Clock.Now().Add(3 * (cfg.Announce + cfg.Settle + cfg.Verify).Duration())
	for round != nil && err == nil && round.Busy && w.Clock.Now().Before(deadline) {
		if err := w.Clock.Sleep(ctx, min(cfg.PollInterval.Duration(), verify.Cadence)); err != nil {
			return round, err
		}
		round, err = loop.Recheck(ctx)
	}
	if round != nil {
		w.Log.round(round)
	}
	w.after(round, err)
	return round, err
}

// roundLimit is far above what a round takes, with room for each probe to run into its timeout.
func (w *Watchdog) roundLimit() time.Duration {
	var slowest time.Duration
	for _, probe := range w.Engine.Config().Probes {
		slowest = max(slowest, probe.Timeout.Duration())
	}
	return 3*time.Minute + slowest
}

func (w *Watchdog) round(ctx context.Context, take func(context.Context) (*engine.Round, error)) *engine.Round {
	limit := w.roundLimit()
	defer w.pulse.busyFor(limit + time.Minute)()
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	round, err := take(bounded)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("a poll was given up, since the host did not answer in time")
	}
	if ctx.Err() == nil {
		w.Log.trouble(err)
	}
	if round != nil {
		w.Log.round(round)
	}
	w.after(round, err)
	return round
}

func (w *Watchdog) after(round *engine.Round, err error) {
	if w.AfterRound != nil {
		w.AfterRound(round, err)
	}
}
