package engine

import (
	"context"
	"math"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/phase/verify"
)

// VerifyFix serves op.VerifyFix.
func (r *responder) VerifyFix(ctx context.Context, ref api.IncidentRef) (api.Progress, error) {
	return r.follow(ctx, ref, advise)
}

// Proceed serves op.Proceed.
func (r *responder) Proceed(ctx context.Context, ref api.IncidentRef) (api.Progress, error) {
	return r.follow(ctx, ref, act)
}

// follow runs rounds on one incident until it ends, until more waiting could not change it, or until the caller's time is up.
func (r *responder) follow(ctx context.Context, ref api.IncidentRef, mode mode) (api.Progress, error) {
	i, err := r.ledger.Incident(ctx, ref)
	if err != nil {
		return api.Progress{}, err
	}
	cfg := r.config()
	progress := api.Progress{Incident: i, RequiredSeconds: float64(cfg.Verify)}
	loop := r.newLoop(callerOf(ctx), mode, i.UID)
	// A round that may act must be over in time even if its action is slow.
	timeout := api.LongestWait - 5*time.Second
	if mode == act {
		timeout = ledger.RequestTimeout - 10*time.Second
	}
	bounded, cancel := context.WithTimeout(ctx, timeout+3*time.Second)
	defer cancel()
	fewestFailures := math.MaxInt
	for began := r.clock.Now(); !progress.Incident.Ended(); {
		round, err := ledger.Within(bounded, loop.Recheck)
		if bounded.Err() != nil && ctx.Err() == nil && round == nil {
			progress.Pending = true
			break
		} else if err != nil {
			return progress, err
		}
		s := round.assessments[i.UID]
		if now := round.get(i.UID); now != nil {
			progress.Incident = now
		}
		progress.Reading, progress.Next = "", round.verdicts[i.UID]
		if s != nil {
			progress.Reading = s.reading
		}
		acted := progress.Next != nil && progress.Next.Decision == api.Run && mode == act
		failures, fading := verify.Fading(progress.Incident, round.Poll)
		fewestFailures = min(fewestFailures, failures)
		fading = fading && failures == fewestFailures && mode == advise
		if acted || fading {
			progress.Next = nil
		}
		quiet := fading || (s != nil && (s.result == verify.Lull || s.doubted))
		progress.Pending = progress.Next == nil && (round.Busy || quiet) && !progress.Incident.Ended()
		if !progress.Pending || r.clock.Now().Sub(began) >= timeout {
			break
		}
		if r.clock.Sleep(bounded, min(cfg.PollInterval.Duration(), verify.Cadence)) != nil {
			break
		}
	}
	return progress, ctx.Err()
}
