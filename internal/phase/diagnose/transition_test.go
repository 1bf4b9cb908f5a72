package diagnose_test

import (
	"testing"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
)

func TestStartingIsAnExcuseForAMinuteWhileAProbeFails(t *testing.T) {
	slowStart := func(unitType string, change func(*host.Unit)) func(*rig) {
		return func(r *rig) {
			api := r.add(sim.Spec{Name: "api", Port: 9000, Type: unitType, StartTakes: 80 * time.Second})
			api.Restart()
			api.Set(change)
			r.Advance(50 * time.Second)
			if report := r.explain(); len(report.Findings) > 0 {
				r.t.Errorf("it was not excused at first: %s", show(report.Findings))
			}
			r.Advance(10 * time.Second)
		}
	}
	explains(t, []fault{
		{name: "it has no timeout", arrange: slowStart("notify", func(u *host.Unit) { u.StartTimeout, u.Sub = 0, "start-pre" }),
			kind: "stuck_activating", culprit: "api.service", says: "still in ExecStartPre=. Its unit has no timeout"},
		{name: "it has extended its timeout", arrange: slowStart("notify", func(u *host.Unit) { u.StartTimeout = 20 * time.Second }),
			kind: "stuck_activating", culprit: "api.service", says: "asked systemd for more time"},
		{name: "it never opens its port", arrange: slowStart("simple", func(*host.Unit) {}),
			kind: "not_listening", culprit: "api.service", says: "does not listen"},
		{name: "it has said that it is ready", arrange: func(r *rig) {
			api := r.add(sim.Spec{Name: "api", Port: 9000, Type: "simple", StartTakes: 80 * time.Second})
			api.Restart()
			api.Set(func(u *host.Unit) { u.Type = "notify" })
			r.Advance(2 * time.Second)
		}, kind: "not_listening", culprit: "api.service", says: "does not listen"},
	})
}
