package simfleet_test

import (
	"testing"
	"time"

	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/test/simfleet"
)

// bystanders is a stack whose shops have met db1, and do not need it.
func (r *rig) bystanders(apps int) *simfleet.Stack {
	s := simfleet.NewStack(apps)
	r.watch(s.DB, simfleet.RedisSettings)
	for _, app := range s.Apps {
		r.watch(app, "watched_services: []\nprobes: []\n")
	}
	r.expect(2*time.Minute, "")
	return s
}

func TestADeadHost(t *testing.T) {
	inFleet(t, "is paged once, and its return ends that", func(r *rig) {
		s := r.bystanders(4)
		r.stop("db1", fleet.Running)
		r.expect(deadAfter-beat, "")
		r.says(r.expect(10*time.Minute, "opened app* P0")[0].Title, "db1 is down")
		r.watch(s.DB, simfleet.RedisSettings)
		r.expect(2*time.Minute, "resolved app* P0")
	})
	inFleet(t, "does not page its own crash once more", func(r *rig) {
		s := r.bystanders(1)
		r.stop("db1", fleet.Running)
		r.expect(3*time.Minute, "opened app1 P0")
		// A run that was never stopped, in another boot, shows a crash.
		s.DB.Engine.RecordRun(r.Context())
		s.DB.Set(func(f *sim.Facts) { f.Identity.BootID = "boot-2" })
		r.watch(s.DB, simfleet.RedisSettings)
		r.expect(8*time.Minute, "resolved app1 P0")
		if crash := r.only(s.DB); crash.Cause.Kind != cause.HostCrashed.Name {
			r.Errorf("db1 has the cause %+v", crash.Cause)
		}
	})
	inFleet(t, "is paged by the next survivor if the first dies before it delivers", func(r *rig) {
		s := r.bystanders(3)
		r.pager.Refuse("app1", "app2", "app3")
		r.stop("db1", fleet.Running)
		r.expect(deadAfter+2*beat, "")
		var first string
		r.db.set(func() { first = r.db.notes[len(r.db.notes)-1].host })
		r.pager.Refuse(first)
		r.stop(first, fleet.Stopped)
		r.says(r.expect(time.Minute, "opened app* P0")[0].Title, s.DB.Name+" is down")
	})
	inFleet(t, "is paged by the only survivor, even if its claim has run out", func(r *rig) {
		r.bystanders(1)
		r.db.set(func() { r.db.headStart = 2 * time.Minute })
		r.stop("db1", fleet.Running)
		r.expect(5*time.Minute, "opened app1 P0")
	})
	inFleet(t, "is told from a watchdog that has died", func(r *rig) {
		s := r.bystanders(2)
		for _, app := range s.Apps {
			app.Finds(s.DB, 9, host.Refused)
		}
		r.stop("db1", fleet.Running)
		r.says(r.expect(5*time.Minute, "opened app* P2")[0].Title, "db1 is up, but its watchdog is silent")
		for _, app := range s.Apps {
			app.Finds(s.DB, 9, host.ConnectTimeout)
		}
		r.says(r.expect(2*time.Minute, "changed app* P0")[0].Title, "db1 is down")
	})
	for _, state := range []string{fleet.Stopped, fleet.ShutDown} {
		inFleet(t, "is not one that said "+state, func(r *rig) {
			r.bystanders(2)
			r.stop("db1", state)
			r.expect(10*time.Minute, "")
		})
	}
	inFleet(t, "is not every host, when the database comes back", func(r *rig) {
		r.bystanders(3)
		r.db.set(func() { r.db.down = true })
		r.expect(10*time.Minute, "")
		r.db.set(func() { r.db.down, r.db.members["db1"].cutOff = false, true })
		r.expect(time.Minute, "")
		r.db.set(func() { r.db.members["db1"].cutOff = false })
		r.expect(10*time.Minute, "")
	})
	inFleet(t, "is closed when it is removed from the fleet", func(r *rig) {
		r.bystanders(1)
		r.stop("db1", fleet.Running)
		r.expect(3*time.Minute, "opened app1 P0")
		r.db.set(func() { delete(r.db.members, "db1") })
		r.expect(time.Minute, "closed app1 P0")
	})
	inFleet(t, "that has the fleet's database is paged by one deputy", func(r *rig) {
		r.db.address = simfleet.NewHost("db1", 1).Address
		s := r.bystanders(3)
		r.stop("db1", fleet.Running)
		r.db.set(func() { r.db.down = true })
		r.says(r.expect(10*time.Minute, "opened app* P0")[0].Message, "db1 does not answer", "the fleet's database")
		r.db.set(func() { r.db.down = false })
		r.watch(s.DB, simfleet.RedisSettings)
		r.expect(5*time.Minute, "resolved app* P0")
	})
}

func TestADeadHostThatOthersNeed(t *testing.T) {
	inFleet(t, "is one page, before dead_after_seconds", func(r *rig) {
		s := r.stack(4, simfleet.RedisSettings)
		r.stop("db1", fleet.Running)
		s.AppsFind(host.ConnectTimeout)
		r.says(r.expect(55*time.Second, "opened app* P0")[0].Message, "db1 is down")
		r.expect(10*time.Minute, "affected app* P0")
		for _, app := range s.Apps {
			if c := r.only(app).Cause; c.Host != "db1" || c.Culprit != "db1" {
				r.Errorf("%s has the cause %+v", app.Name, c)
			}
		}
		s.AppsFind("")
		r.watch(s.DB, simfleet.RedisSettings)
		r.expect(3*time.Minute, "resolved app* P0")
		r.allResolved(s.Apps...)
	})
	inFleet(t, "says that it was shut down", func(r *rig) {
		s := r.stack(1, simfleet.RedisSettings)
		r.stop("db1", fleet.ShutDown)
		s.AppsFind(host.ConnectTimeout)
		r.says(r.expect(5*time.Minute, "opened app1 P0")[0].Message, "db1 was shut down")
	})
	inFleet(t, "is named even if the fleet's database dies with it", func(r *rig) {
		s := simfleet.NewStack(1)
		r.db.address = s.DB.Address
		r.watchStack(s, simfleet.RedisSettings)
		r.stop("db1", fleet.Running)
		r.db.set(func() { r.db.hung = true })
		s.AppsFind(host.ConnectTimeout)
		r.says(r.expect(10*time.Minute, "opened app1 P0")[0].Message, "db1 is down or cut off")
		if c := r.only(s.Apps[0]).Cause; c.Host != "db1" || c.HostState != incident.HostUnknown {
			r.Errorf("the cause is %+v", c)
		}
	})
}
