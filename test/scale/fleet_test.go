package scale

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/incident/incidenttest"
	"hermes-sre/internal/notify/notifytest"
	"hermes-sre/test/simfleet"
)

var (
	fleetHosts     = flag.Int("fleet-hosts", 1000, "the hosts of BenchmarkFleet")
	fleetIncidents = flag.Int("fleet-incidents", 1_000_000, "the incidents in its database")
	fleetVictims   = flag.Int("fleet-victims", 200, "the hosts that suffer from its one fault")
)

const spareConnections, smallPool = 100, 50

// fleetBench is a real PostgreSQL, and a watchdog for each simulated host, all in this process and at the default settings.
type fleetBench struct {
	*fleettest.Fleet
	urls  map[string]string
	pager *simfleet.Pager

	stack   *simfleet.Stack
	hosts   []*simfleet.Host
	members []*fleet.Member
}

// BenchmarkFleet fails where a figure misses its target.
func BenchmarkFleet(b *testing.B) {
	notifytest.Isolate()
	p := newProgram(b)
	f := &fleetBench{urls: map[string]string{}, pager: &simfleet.Pager{}}
	f.Fleet = fleettest.New(b, "fsync=on", "shared_buffers=1GB", "max_wal_size=2GB",
		fmt.Sprint("max_connections=", *fleetHosts+spareConnections))
	receiver := httptest.NewServer(f.pager)
	defer receiver.Close()
	b.Setenv("GENERIC_WEBHOOK_URL", receiver.URL)
	f.makeHosts()
	for _, h := range f.hosts {
		f.urls[h.Name] = f.Add(h.Name).Reveal()
	}
	loadPast(b, f.Fleet, *fleetIncidents / *fleetHosts)

	f.Exec(fleettest.Database, "CREATE ROLE pgbouncer LOGIN PASSWORD 'pgbouncer'", "GRANT SELECT ON pg_shadow, pg_authid TO pgbouncer")
	b.Run("direct", func(b *testing.B) { f.measureAll(b, p, f.Port) })
	b.Run("pgbouncer", func(b *testing.B) { f.measureAll(b, p, startPgBouncer(b, f.Fleet, *fleetHosts+spareConnections/2)) })
	// Each role has a pool of its own, so with fewer connections than hosts, PgBouncer logs in for most transactions.
	b.Run("small pool", func(b *testing.B) {
		f.join(b, startPgBouncer(b, f.Fleet, smallPool), min(*fleetHosts, 2*smallPool))
		b.Run("load", f.measureHealthyLoad)
	})
}

func (f *fleetBench) measureAll(b *testing.B, p program, port int) {
	f.join(b, port, *fleetHosts)
	writeURL(b, filepath.Dir(p.config), f.urlOf("db1", port))
	b.Run("load", f.measureHealthyLoad)
	b.Run("copies", f.measureCopies)
	measureReports(b, p)
	b.Run("one fault", func(b *testing.B) { f.measureLoad(b, func() { f.breakRedis(b) }) })
}

func (f *fleetBench) makeHosts() {
	f.stack = simfleet.NewStack(*fleetVictims)
	f.hosts, f.members = append([]*simfleet.Host{f.stack.DB}, f.stack.Apps...), nil
	for n := len(f.hosts); n < *fleetHosts; n++ {
		f.hosts = append(f.hosts, simfleet.NewHost(fmt.Sprint("other", n), n+1))
	}
}

func (f *fleetBench) urlOf(host string, port int) string {
	return strings.Replace(f.urls[host], fmt.Sprintf(":%d/", f.Port), fmt.Sprintf(":%d/", port), 1)
}

func writeURL(b *testing.B, directory, url string) {
	check(b, os.WriteFile(filepath.Join(directory, config.SecretsFileName), []byte(config.FleetURLVariable+"="+url), 0o600))
}

// join starts the watchdogs over one poll interval, as real hosts are not in step. Each has a new SQLite history.
func (f *fleetBench) join(b *testing.B, port, count int) {
	f.makeHosts()
	f.hosts = f.hosts[:count]
	var stops []func()
	for n, h := range f.hosts {
		cfg, directory := config.Defaults(), b.TempDir()
		cfg.HostName, cfg.Path = h.Name, filepath.Join(directory, "config.yaml")
		writeURL(b, directory, f.urlOf(h.Name, port))
		h.Store = history.New(filepath.Join(directory, "state"), filepath.Join(directory, "run"))
		member := fleet.NewMember(fleet.MemberOptions{
			Store: h.Store, Config: func() *config.Config { return &cfg },
			Presence: func(context.Context, bool) fleet.Presence { return fleet.Presence{Addresses: []netip.Addr{h.Address}} },
		})
		leave, stop := member.Start(context.Background()), h.Watch(b, member, settingsOf(n))
		f.members, stops = append(f.members, member), append(stops, func() { stop(); leave(); _ = h.Store.Close() })
		time.Sleep(cfg.PollInterval.Duration() / time.Duration(len(f.hosts)))
	}
	b.Cleanup(func() {
		var stopping sync.WaitGroup
		for _, stop := range stops {
			stopping.Go(stop)
		}
		stopping.Wait()
	})
	await(b, "every host to join", func() bool { return f.connected() == len(f.hosts) })
}

func settingsOf(n int) string {
	switch {
	case n == 0:
		return simfleet.RedisSettings + "critical_services: [redis-server]\n"
	case n <= *fleetVictims:
		return simfleet.AppSettings
	}
	return "watched_services: []\nprobes: []\n"
}

func (f *fleetBench) connected() (count int) {
	for _, member := range f.members {
		if member.Contact().Connected {
			count++
		}
	}
	return count
}

func await(b *testing.B, what string, done func() bool) {
	b.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("waited in vain for %s", what)
		}
	}
}

func (f *fleetBench) measureHealthyLoad(b *testing.B) {
	f.measureLoad(b, func() { time.Sleep(time.Minute) })
}

// measureLoad reports what the database used during some work.
func (f *fleetBench) measureLoad(b *testing.B, work func()) {
	count := func(column string) float64 {
		return number(b, f.Fleet, "SELECT "+column+" FROM pg_stat_database WHERE datname = current_database()")
	}
	began, before, transactions, logins := time.Now(), usageOf(b, f.PID()), count("xact_commit"), count("sessions")
	work()
	seconds, after := time.Since(began).Seconds(), usageOf(b, f.PID())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(after.cpuSeconds-before.cpuSeconds)/seconds, "%core")
	b.ReportMetric(after.memoryMiB, "MiB")
	b.ReportMetric((count("xact_commit")-transactions)/seconds, "transactions/s")
	b.ReportMetric((count("sessions")-logins)/seconds, "logins/s")
	b.ReportMetric(count("numbackends"), "connections")
	if lost := len(f.hosts) - f.connected(); lost > 0 {
		b.Errorf("%d hosts have lost contact", lost)
	}
}

// measureCopies has each host save an incident, 50 hosts a second, and times each until its copy is committed.
func (f *fleetBench) measureCopies(b *testing.B) {
	delays := make([]float64, len(f.hosts))
	var copying sync.WaitGroup
	for n, h := range f.hosts {
		i := incidenttest.Ended(n+1, time.Now().Add(-48*time.Hour))
		i.Host = h.Name
		check(b, h.Store.Name(b.Context(), i))
		before := f.members[n].Copied()
		check(b, h.Store.Save(b.Context(), i))
		saved := time.Now()
		f.members[n].Wake()
		copying.Go(func() {
			for f.members[n].Copied() == before && time.Since(saved) < time.Minute {
				time.Sleep(5 * time.Millisecond)
			}
			delays[n] = 1000 * time.Since(saved).Seconds()
		})
		time.Sleep(20 * time.Millisecond)
	}
	copying.Wait()
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2], "median-ms")
	b.ReportMetric(slices.Max(delays), "slowest-ms")
	if slices.Max(delays) > 5000 {
		b.Errorf("the slowest copy took %.0f ms, and the median %.0f", slices.Max(delays), delays[len(delays)/2])
	}
}

func measureReports(b *testing.B, p program) {
	quick := func(name, says string, args ...string) {
		if took := p.measure(b, name, 5, says, args...); took > 500*time.Millisecond {
			b.Errorf("%s took %s", name, took)
		}
	}
	quick("status", "hosts alive", "fleet", "status")
	for _, search := range [][2]string{
		{"req2x1", "/INC-1 "}, {"thumbnailer", "«thumbnailer»"}, {"redis-server SIGKILL", "«SIGKILL»"}, {"nowhere", "No incidents"},
		{"thumbnailer SIGKILL", "No incidents"}, {"backup --since 30d", "«backup»"},
	} {
		quick("search "+search[0], search[1], append([]string{"history", "search", "--fleet"}, strings.Fields(search[0])...)...)
	}
	p.measure(b, "stats", 1, "incidents", "history", "stats", "--fleet")
}

// breakRedis goes on until every incident is resolved, so that a late page is counted too.
func (f *fleetBench) breakRedis(b *testing.B) {
	open := func(condition string) int {
		time.Sleep(time.Second)
		return int(number(b, f.Fleet, "SELECT count(*) FROM hermes_sre.incidents WHERE ended_at IS NULL AND "+condition))
	}
	began := time.Now()
	f.pager.Take()
	f.stack.KillRedis()
	await(b, "every victim to be linked", func() bool { return open("cause_uid <> ''") == *fleetVictims })
	b.ReportMetric(time.Since(began).Seconds(), "s-to-link")
	time.Sleep(90 * time.Second)
	f.stack.StartRedis()
	await(b, "every incident to be resolved", func() bool { return open("true") == 0 })

	messages := f.pager.Take()
	pages := slices.DeleteFunc(slices.Clone(messages), func(page simfleet.Page) bool { return page.Event != "opened" })
	b.ReportMetric(float64(len(pages)), "pages")
	b.ReportMetric(float64(len(messages)), "messages")
	if len(pages) != 1 || pages[0].Host != "db1" {
		b.Errorf("want one page, from db1, and got %d: %v", len(pages), pages[:min(len(pages), 5)])
	}
}
