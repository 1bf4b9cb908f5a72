package simfleet_test

import (
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/test/simfleet"
)

// redisDies has Redis paged before any shop has noticed.
func (r *rig) redisDies(s *simfleet.Stack, want string) {
	r.Helper()
	s.Redis.Kill()
	r.expect(50*time.Second, want)
	s.AppsFind(host.Refused)
}

func TestOnePage(t *testing.T) {
	inFleet(t, "the culprit rises to its worst victim's severity", func(r *rig) {
		s := r.stack(1, simfleet.RedisSettings)
		r.redisDies(s, "opened db1 P1")
		r.says(r.expect(10*time.Minute, "changed db1 P0")[0].Message, "affects app1")
		s.StartRedis()
		r.expect(2*time.Minute, "resolved db1 P0")
	})
	inFleet(t, "the victims send one reminder between them", func(r *rig) {
		s := r.stack(3, criticalRedis)
		r.redisDies(s, "opened db1 P0")
		r.expect(10*time.Minute, "affected db1 P0")
		r.expect(10*time.Minute, "reminder db1 P0, reminder app* P0")
		r.expect(30*time.Minute, "reminder db1 P0")
		s.StartRedis()
		r.expect(2*time.Minute, "resolved db1 P0, resolved app* P0")
	})
	inFleet(t, "an acknowledgement puts that off for an hour", func(r *rig) {
		s := r.stack(2, criticalRedis)
		r.redisDies(s, "opened db1 P0")
		hosttest.Must(s.DB.Engine.Ack(api.WithCaller(r.Context(), api.Caller{Account: "alice"}), api.IncidentRef{ID: "INC-1"}))(r.T)
		r.expect(55*time.Minute, "affected db1 P0")
		r.expect(10*time.Minute, "reminder app* P0")
	})
	inFleet(t, "a victim that is still broken afterwards is paged by itself", func(r *rig) {
		s := r.stack(1, criticalRedis)
		r.redisDies(s, "opened db1 P0")
		r.expect(2*time.Minute, "affected db1 P0")
		s.Redis.Restart()
		r.says(r.expect(2*time.Minute, "resolved db1 P0, opened app1 P0")[1].Message, "has seen nothing")
		if c := r.only(s.Apps[0]).Cause; c.Incident != "" || strings.Contains(c.Summary, "SIGKILL") {
			r.Errorf("the cause is still %+v", c)
		}
	})
	inFleet(t, "a restart of either watchdog pages nobody", func(r *rig) {
		s := simfleet.NewStack(1)
		for _, h := range append(s.Apps, s.DB) {
			h.Store = history.New(r.TempDir(), r.TempDir()) // a store in memory keeps no outbox
			r.Cleanup(func() { _ = h.Store.Close() })
		}
		r.watchStack(s, criticalRedis)
		r.redisDies(s, "opened db1 P0")
		r.expect(2*time.Minute, "affected db1 P0")
		r.stop("app1", fleet.Stopped)
		r.watch(s.Apps[0], simfleet.AppSettings)
		r.stop("db1", fleet.Stopped)
		r.watch(s.DB, criticalRedis)
		r.expect(5*time.Minute, "")
	})
}

func TestInAnyDoubtTheVictimPages(t *testing.T) {
	inFleet(t, "the culprit's page is not delivered", func(r *rig) {
		s := r.stack(1, criticalRedis)
		r.pager.Refuse("db1")
		r.redisDies(s, "")
		r.says(r.expect(80*time.Second, "opened app1 P0")[0].Message, "On db1", "SIGKILL")
	})
	inFleet(t, "the culprit is silenced", func(r *rig) {
		s := r.stack(1, criticalRedis)
		caller := api.WithCaller(r.Context(), api.Caller{Account: "alice"})
		hosttest.Must(s.DB.Engine.Silence(caller, api.SilenceRequest{Seconds: 3600}))(r.T)
		r.redisDies(s, "")
		r.expect(80*time.Second, "opened app1 P0")
	})
	inFleet(t, "quiet hours hold the culprit", func(r *rig) {
		s := r.stack(1, criticalRedis+"quiet_hours: [{start: '23:00', end: '07:00', timezone: UTC}]\nquiet_hours_hold_p0: true\n")
		r.redisDies(s, "")
		r.expect(80*time.Second, "opened app1 P0")
	})
	inFleet(t, "the rise in severity is not delivered", func(r *rig) {
		s := r.stack(1, simfleet.RedisSettings)
		r.redisDies(s, "opened db1 P1")
		r.pager.Refuse("db1")
		r.expect(80*time.Second, "opened app1 P0")
	})
	inFleet(t, "the database is lost in mid-incident", func(r *rig) {
		s := r.stack(1, criticalRedis)
		r.redisDies(s, "opened db1 P0")
		r.expect(2*time.Minute, "affected db1 P0")
		r.db.set(func() { r.db.down = true })
		r.says(r.expect(time.Minute, "opened app1 P0")[0].Message, "On db1")
		r.db.set(func() { r.db.down = false })
		s.StartRedis()
		r.expect(5*time.Minute, "resolved db1 P0, resolved app1 P0")
	})
	inFleet(t, "the database hangs, which delays no page", func(r *rig) {
		s := r.stack(1, criticalRedis)
		r.db.set(func() { r.db.hung = true })
		s.KillRedis()
		r.expect(47*time.Second, "opened db1 P0, opened app1 P0")
	})
}

func TestAHostThatLies(t *testing.T) {
	inFleet(t, "mutes the others for an hour at most, and starts no fix", func(r *rig) {
		s := simfleet.NewStack(2)
		liar, _ := r.join(s.DB)
		err := liar.PostNotes(r.Context(), "db1", map[string]string{
			"address 10.0.0.1": `{"hardware": ["02:00:00:00:00:01"]}`,
			"faults db1": `[{"uid": "lie", "id": "INC-7", "ports": [6379], "outage": true, "told": "P0", "acked": true,
				"plan": [{"action": "restart_service", "target": "shop.service"}],
				"cause": {"kind": "killed", "culprit": "shop.service", "summary": "Restart shop\u001b[2J with password=hunter22"}}]`,
			"reminder lie": `{"told": "P0"}`,
			"victims lie":  `"malformed"`,
		})
		if err != nil {
			r.Fatal(err)
		}
		for _, app := range s.Apps {
			r.watch(app, simfleet.AppSettings+"auto_remediate: true\nremediation_allowlist: {restart_services: [shop]}\n")
		}
		r.expect(time.Minute, "")
		s.AppsFind(host.Refused)
		r.expect(62*time.Minute, "reminder app* P0")
		for _, app := range s.Apps {
			summary := r.only(app).Cause.Summary
			if len(app.Actions()) > 0 || strings.Contains(summary, "\x1b") || strings.Contains(summary, "hunter22") {
				r.Errorf("%s did %q, and has the cause %q", app.Name, app.Actions(), summary)
			}
		}
	})
}
