package engine_test

import (
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
)

// eitherWay runs a test for a correction by NTP and for a hardware clock that was far off, in both directions.
func eitherWay(t *testing.T, test func(t *testing.T, step time.Duration)) {
	for _, step := range []time.Duration{5 * time.Minute, -5 * time.Minute, 400 * sim.Day, -400 * sim.Day} {
		t.Run(step.String(), func(t *testing.T) {
			t.Parallel()
			test(t, step)
		})
	}
}

func TestAfterAClockStepAFaultIsToldAndFixed(t *testing.T) {
	eitherWay(t, func(t *testing.T, step time.Duration) {
		r := newRig(t, unattended)
		r.watch(time.Minute)
		r.StepClock(step)
		r.watch(time.Minute)
		r.count(0)
		r.Redis.Kill()
		r.watch(2 * time.Minute)
		contains(t, r.newest(incident.Resolved, incident.Verified).Cause.Summary, "redis-server", "SIGKILL")
		contains(t, r.heard[0], "detected after 0 actions")
		r.did(restartRedis)
	})
}

func TestAClockStepIsNoProof(t *testing.T) {
	eitherWay(t, func(t *testing.T, step time.Duration) {
		r := newRigOnDisk(t, unattended)
		r.Redis.Kill()
		r.watch(40 * time.Second)
		r.newest(incident.Open, incident.Running)
		r.StepClock(step)
		r.watch(10 * time.Second)
		r.newest(incident.Open, incident.Running)
		r.watch(time.Minute)
		r.newest(incident.Resolved, incident.Verified)
		r.did(restartRedis)
	})
}

func TestTheLimitOnAttemptsHoldsAfterAClockStep(t *testing.T) {
	eitherWay(t, func(t *testing.T, step time.Duration) {
		r := newRig(t, unattended)
		exhaust := func(attemptsInAll int) {
			t.Helper()
			for turn := range 4 {
				r.breakInTurns(turn)
				r.watch(2 * time.Minute)
			}
			if !slices.ContainsFunc(r.incidents(), func(i *incident.Incident) bool { return i.Locked && !i.Ended() }) || len(r.Actions()) != attemptsInAll {
				t.Fatalf("did %q, want %d attempts and then a lock", r.Actions(), attemptsInAll)
			}
		}
		exhaust(3)
		must(r.engine.Retry(r.ctx, api.IncidentRef{ID: "INC-4"}))(t)
		r.watch(2 * time.Minute)
		r.Advance(2 * time.Hour)
		r.StepClock(step)
		exhaust(7)
	})
}

func TestNoSilenceOrRequestOutlastsAClockThatIsSetFarBack(t *testing.T) {
	r := newRig(t, shopSettings)
	r.Redis.Kill()
	r.watch(time.Minute)
	must(r.engine.Silence(r.ctx, api.SilenceRequest{Seconds: 3600}))(t)
	for _, step := range []time.Duration{-5 * time.Minute, -400 * sim.Day} {
		r.StepClock(step)
		r.watch(time.Minute)
		silenced, waiting := len(must(r.engine.Silences(r.ctx, api.Nothing{}))(t)) > 0, r.incidents()[0].Waiting() != nil
		if small := step > -time.Hour; silenced != small || waiting != small {
			t.Errorf("after a step of %s, silenced is %t and waiting is %t", step, silenced, waiting)
		}
	}
}

func TestACrashLoopIsSeenAfterAClockStepAndAnOldOneIsNot(t *testing.T) {
	eitherWay(t, func(t *testing.T, step time.Duration) {
		r := newRig(t, unattended)
		worker := r.Run(sim.Spec{Name: "worker", RestartAfter: time.Second})
		loop := func() {
			worker.CrashAfter(5*time.Second, 1, "panic: no")
			r.watch(3 * time.Minute)
			worker.Mend()
			r.watch(3 * time.Minute)
		}
		loop()
		r.newest(incident.Resolved)
		r.StepClock(step)
		r.watch(10 * time.Minute)
		r.count(1)
		loop()
		r.count(2)
	})
}

func TestAClockStepDoesNotShortenTheTimeThatAFixHasToSettle(t *testing.T) {
	eitherWay(t, func(t *testing.T, step time.Duration) {
		r := newRig(t, unattended)
		r.Redis.Kill()
		for len(r.Actions()) == 0 {
			r.watch(time.Second)
		}
		r.Nginx.FailRequests(500)
		r.watch(time.Minute)
		r.StepClock(step)
		r.watch(45 * time.Second)
		r.newest(incident.Open, incident.Running)
		r.watch(30 * time.Second)
		r.newest(incident.Escalated, incident.Failed)
	})
}
