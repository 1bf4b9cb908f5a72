package simfleet_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/test/simfleet"
)

// workers are hosts that may each restart the same service unattended.
func (r *rig) workers(count int) (hosts []*simfleet.Host, services []*sim.Service) {
	for n := 1; n <= count; n++ {
		h := simfleet.NewHost(fmt.Sprint("app", n), n)
		hosts, services = append(hosts, h), append(services, h.Run(sim.Spec{Name: "shop", Port: 8080}))
		r.watch(h, simfleet.AppSettings+"auto_remediate: true\nremediation_allowlist: {restart_services: [shop]}\n")
	}
	r.expect(time.Minute, "")
	return hosts, services
}

func TestTheBrake(t *testing.T) {
	inFleet(t, "hosts take turns", func(r *rig) {
		hosts, services := r.workers(3)
		for _, service := range services {
			service.Kill()
		}
		time.Sleep(4 * time.Minute)
		r.allResolved(hosts...)
		var incidents []*incident.Incident
		for _, h := range hosts {
			incidents = append(incidents, r.only(h))
		}
		slices.SortFunc(incidents, func(a, b *incident.Incident) int { return a.Fixes[0].BeganAt.Compare(b.Fixes[0].BeganAt) })
		for n, i := range incidents[1:] {
			if gap := i.Fixes[0].BeganAt.Sub(*incidents[n].ResolvedAt); gap < 0 || gap > 5*time.Second {
				r.Errorf("%s began its fix %s after %s was resolved", i.Host, gap, incidents[n].Host)
			}
		}
	})
	inFleet(t, "after two failures the rest wait for a person", func(r *rig) {
		hosts, services := r.workers(4)
		for _, service := range services {
			service.Kill()
			service.FailRequests(500, "ERROR the new release is broken")
		}
		time.Sleep(8 * time.Minute)
		tried := 0
		for _, h := range hosts {
			if i := r.only(h); len(h.Actions()) > 0 {
				tried++
			} else if i.Status == incident.AwaitingApproval {
				r.says(i.Next, "it has failed on app")
			} else {
				r.Errorf("%s is %s: %s", h.Name, i.Status, i.Next)
			}
		}
		if tried != 2 {
			r.Errorf("%d hosts tried the fix", tried)
		}
	})
	inFleet(t, "a turn has a deadline", func(r *rig) {
		hosts, services := r.workers(1)
		hog, _ := r.join(simfleet.NewHost("hog", 9))
		if err := hog.PostNotes(r.Context(), "hog", map[string]string{"fix restart_service shop.service": "{}"}); err != nil {
			r.Fatal(err)
		}
		services[0].Kill()
		r.says(r.expect(3*time.Minute, "opened app1 P0")[0].Message, "the turn of hog")
		time.Sleep(2 * time.Minute)
		r.allResolved(hosts...)
	})
	for name, fail := range map[string]func(*database){"down": func(d *database) { d.down = true }, "slow": func(d *database) { d.hung = true }} {
		inFleet(t, "each host acts alone while the database is "+name, func(r *rig) {
			hosts, services := r.workers(3)
			r.db.set(func() { fail(r.db) })
			for _, service := range services {
				service.Kill()
			}
			time.Sleep(85 * time.Second)
			r.allResolved(hosts...)
		})
	}
}
