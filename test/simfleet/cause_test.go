package simfleet_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/test/simfleet"
)

const criticalRedis = simfleet.RedisSettings + "critical_services: [redis-server]\n"

func TestACauseOnAnotherHost(t *testing.T) {
	inFleet(t, "is named, and both resolve with one page", func(r *rig) {
		s := r.stack(3, criticalRedis)
		s.KillRedis()
		pages := r.expect(3*time.Minute, "opened db1 P0, affected db1 P0")
		r.says(pages[1].Message, "3 hosts", "app1", "app2", "app3", "shop is down")
		culprit := r.only(s.DB)
		for _, app := range s.Apps {
			c := r.only(app).Cause
			if c.Host != "db1" || c.Incident != culprit.UID || c.Culprit != "redis-server.service" {
				r.Errorf("%s has the cause %+v", app.Name, c)
			}
			r.says(c.Summary, "On db1", "SIGKILL")
		}
		s.StartRedis()
		r.expect(3*time.Minute, "resolved db1 P0")
		r.allResolved(append(s.Apps, s.DB)...)
		if c := r.only(s.Apps[0]).Cause; c.Incident != culprit.UID {
			r.Errorf("the link was lost: %+v", c)
		}
	})
	inFleet(t, "is found when the victim notices first", func(r *rig) {
		s := r.stack(1, criticalRedis)
		s.AppsFind(host.Refused)
		r.expect(17*time.Second, "")
		s.Redis.Kill()
		time.Sleep(30 * time.Second)
		r.says(r.only(s.Apps[0]).Cause.Summary, "db1", "has seen nothing")
		r.expect(2*time.Minute, "opened db1 P0, affected db1 P0")
		if c := r.only(s.Apps[0]).Cause; c.Incident != r.only(s.DB).UID {
			r.Errorf("the cause is %+v", c)
		}
	})
	inFleet(t, "is carried through a host in between", func(r *rig) {
		s, web := simfleet.NewStack(1), simfleet.NewHost("web1", 9)
		web.RunShop(s.Apps[0], 8080)
		r.watch(web, simfleet.AppSettings)
		r.watchStack(s, criticalRedis)
		s.KillRedis()
		web.Finds(s.Apps[0], 8080, host.ReplyTimeout)
		r.expect(8*time.Minute, "opened db1 P0, affected db1 P0")
		culprit, c := r.only(s.DB), r.only(web).Cause
		if c.Host != "db1" || c.Incident != culprit.UID || len(culprit.Affected) != 2 || strings.Contains(c.Summary, "On app1") {
			r.Errorf("web1 has the cause %+v, and db1 the victims %v", c, culprit.Affected)
		}
	})
	inFleet(t, "does not go round in a ring", func(r *rig) {
		a, b := simfleet.NewHost("app1", 1), simfleet.NewHost("app2", 2)
		a.RunShop(b, 8080)
		b.RunShop(a, 8080)
		r.watch(a, simfleet.AppSettings)
		r.watch(b, simfleet.AppSettings)
		r.expect(2*time.Minute, "")
		a.Finds(b, 8080, host.ReplyTimeout)
		b.Finds(a, 8080, host.ReplyTimeout)
		r.expect(5*time.Minute, "opened app2 P0")
		if first, second := r.only(a), r.only(b); first.Cause.Incident != second.UID || second.Cause.Incident != "" {
			r.Errorf("the causes are %+v and %+v", first.Cause, second.Cause)
		}
	})
	inFleet(t, "is a full disk, for a server that takes connections and fails them", func(r *rig) {
		s := simfleet.NewStack(1)
		s.DB.Mount("/data", 100*sim.MiB)
		r.watchStack(s, simfleet.RedisSettings)
		s.DB.WriteData("/data/dump.rdb", 100*sim.MiB, 0)
		r.expect(time.Minute, "opened db1 P1")
		s.AppsFind(host.ReplyTimeout)
		r.expect(3*time.Minute, "changed db1 P0")
		r.says(r.only(s.Apps[0]).Cause.Summary, "On db1", "/data")
	})
	inFleet(t, "is no incident of that host that has nothing to do with the port", func(r *rig) {
		s := simfleet.NewStack(1)
		other := s.DB.Run(sim.Spec{Name: "mail", Port: 25})
		s.DB.Mount("/backup", 100*sim.MiB)
		r.watchStack(s, "watched_services: [redis-server, mail]\nprobes: []\n")
		other.Kill()
		s.DB.WriteData("/backup/old.tar", 100*sim.MiB, 0)
		r.expect(time.Minute, "opened db1 P1, opened db1 P1")
		s.AppsFind(host.Refused)
		r.says(r.expect(2*time.Minute, "opened app1 P0")[0].Message, "db1, whose watchdog is alive and has seen nothing")
	})
}

func TestAnAddressIsAHostsOnlyOnEvidence(t *testing.T) {
	for _, c := range []struct {
		name, address, host string
		routed              bool
	}{
		{name: "a stranger with the same private address", address: "10.0.0.1"},
		{name: "a stranger with the address of Docker's bridge", address: "172.17.0.1"},
		{name: "a public address that one host has", address: "192.88.99.1", host: "db1"},
		{name: "an address that the database sees it come from", address: "10.0.0.1", host: "db1", routed: true},
	} {
		inFleet(t, c.name, func(r *rig) {
			r.db.routed = c.routed
			db, app, router := simfleet.NewHost("db1", 1), simfleet.NewHost("app1", 2), simfleet.NewHost("router", 3)
			db.SetAddress(netip.MustParseAddr(c.address))
			router.SetAddress(db.Address)
			app.RunShop(router, simfleet.RedisPort)
			s := &simfleet.Stack{DB: db, Apps: []*simfleet.Host{app}, Redis: db.Run(sim.Spec{Name: "redis-server", Port: simfleet.RedisPort})}
			r.watchStack(s, criticalRedis)
			s.KillRedis()
			if c.host == "" {
				r.expect(50*time.Second, "opened db1 P0, opened app1 P0")
			} else {
				r.expect(2*time.Minute, "opened db1 P0, affected db1 P0")
			}
			if got := r.only(app).Cause.Host; got != c.host {
				r.Errorf("the cause is on %q", got)
			}
		})
	}
}
