package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/detect"
)

type rig struct {
	*sim.Shop
	*Inspector
	t     *testing.T
	cfg   config.Config
	past  recorder.Series
	known survey.Map
}

func newRig(t *testing.T) *rig {
	r := &rig{Shop: sim.NewShop(), t: t, cfg: config.Defaults()}
	r.cfg.HostName, r.cfg.WatchedServices = "web1", []string{"nginx", "gate*"}
	r.Inspector = New(Sources{
		Machine: r.Shop, Clock: r.Shop, Config: func(context.Context) *config.Config { return &r.cfg },
		Past:  func(_ context.Context, since time.Time) recorder.Series { return r.past.Since(since) },
		Known: func(context.Context) survey.Map { return r.known },
	})
	return r
}

// watch records a sample a minute, as the watchdog would.
func (r *rig) watch(minutes int) {
	for range minutes {
		poll := hosttest.Must(detect.New(r.Shop, r.Shop).Poll(r.t.Context(), &r.cfg, detect.Scope{Processes: true}))(r.t)
		r.past, r.known = append(r.past, poll.Sample()), survey.New(r.t.Context(), r.Shop, r.Shop, r.known).Learn(true)
		r.Advance(time.Minute)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func kindOf[T any](_ T, err error) api.ProblemKind {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Kind
	}
	return api.ProblemKind(fmt.Sprint("no problem: ", err))
}

func asJSON[T any](answer T, err error) string {
	text, _ := json.Marshal(answer) // plain types
	return fmt.Sprint(string(text), " ", err)
}

// everything asks every question at once.
func (r *rig) everything() []string {
	ctx, answers := r.t.Context(), make([]string, 7)
	var asking sync.WaitGroup
	asking.Go(func() { answers[0] = asJSON(r.Metrics(ctx, api.MetricsQuery{})) })
	asking.Go(func() { answers[1] = asJSON(r.ProcessTree(ctx, api.ProcessQuery{})) })
	asking.Go(func() { answers[2] = asJSON(r.Logs(ctx, api.LogQuery{Unit: "gateway"})) })
	asking.Go(func() { answers[3] = asJSON(r.Changes(ctx, api.ChangeQuery{})) })
	asking.Go(func() { answers[4] = asJSON(r.InspectService(ctx, api.ServiceQuery{Unit: "gateway"})) })
	asking.Go(func() { answers[5] = asJSON(r.InspectDisk(ctx, api.DiskQuery{})) })
	asking.Go(func() { answers[6] = asJSON(r.InspectNetwork(ctx, api.NetworkQuery{})) })
	asking.Wait()
	return answers
}

func TestNoAnswerShowsASecretOrChangesAnything(t *testing.T) {
	r := newRig(t)
	command := []string{"/usr/bin/app", "--password", "one swordfish two", "--token=a swordfish", "postgres://app:swordfish@db/shop"}
	r.Spawn(sim.Program{Name: "app\x1b[2J", Command: command})
	r.Spawn(sim.Program{Name: "sh", Command: []string{"sh", "-c", "mysql -pswordfish shop; API_TOKEN=swordfish app --password 'swordfish'"}})
	r.Spawn(sim.Program{Name: "sh", Command: []string{"sh", "-c", "MODE=x app --password swordfish"}})
	r.Gateway.Set(func(unit *host.Unit) {
		unit.Environment, unit.Commands = []string{"PLAIN=swordfish"}, append(unit.Commands, command)
	})
	r.WriteFile("/etc/gateway/gateway.conf", "plain swordfish\n", 0)
	r.Gateway.Log("connecting with password=swordfish")
	r.cfg.Probes = []config.Probe{{URL: "http://admin:swordfish@127.0.0.1/", Timeout: 5}}
	for _, answer := range r.everything() {
		if strings.Contains(answer, "swordfish") || strings.Contains(answer, `\u001b`) || !strings.HasSuffix(answer, "<nil>") {
			t.Errorf("a secret, an escape or an error: %s", answer)
		}
	}
	same(t, r.Actions(), nil)
}

func TestABlindSourceIsNamedAndNoListIsNull(t *testing.T) {
	r := newRig(t)
	well := r.everything()
	for _, source := range []sim.Source{sim.CPU, sim.Memory, sim.Load, sim.Disks, sim.Processes, sim.Journal, sim.Sockets, sim.Firewall, sim.Packages} {
		r.Blind(source, fs.ErrPermission)
	}
	for n, answer := range r.everything() {
		if strings.Contains(well[n]+answer, "null") || !strings.Contains(well[n], `"host":"web1"`) || !strings.Contains(answer, "permission denied") {
			t.Errorf("well:  %s\nblind: %s", well[n], answer)
		}
	}
}

func TestBadRequests(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for n, kind := range []api.ProblemKind{
		kindOf(r.Metrics(ctx, api.MetricsQuery{SinceSeconds: math.NaN()})),
		kindOf(r.Changes(ctx, api.ChangeQuery{SinceSeconds: -1})),
		kindOf(r.ProcessTree(ctx, api.ProcessQuery{Unit: "nginx", PID: 1})),
		kindOf(r.ProcessTree(ctx, api.ProcessQuery{SortBy: "name"})),
		kindOf(r.Logs(ctx, api.LogQuery{Unit: "nginx", Kernel: true})),
		kindOf(r.Logs(ctx, api.LogQuery{Unit: "*"})),
		kindOf(r.Logs(ctx, api.LogQuery{Unit: "nginx", Limit: -1})),
		kindOf(r.Logs(ctx, api.LogQuery{File: "error.log"})),
		kindOf(r.Logs(ctx, api.LogQuery{File: "/var/log"})),
		kindOf(r.InspectService(ctx, api.ServiceQuery{})),
		kindOf(r.InspectNetwork(ctx, api.NetworkQuery{Port: 65536 + 80})),
	} {
		if kind != api.BadRequest {
			t.Errorf("request %d: %s", n, kind)
		}
	}
}

func TestMetricsTellALeakFromAProcessThatIsMerelyLarge(t *testing.T) {
	r := newRig(t)
	r.Spawn(sim.Program{Name: "database", Memory: sim.GiB})
	r.watch(10)
	began := r.Now()
	r.Gateway.Main().Leak(100 * sim.KiB)
	r.watch(15)
	growing := func() map[string]api.Growth {
		found := map[string]api.Growth{}
		for _, consumer := range hosttest.Must(r.Metrics(t.Context(), api.MetricsQuery{SinceSeconds: 1e18}))(t).Consumers {
			if consumer.Growth.Amount > 0 {
				found[consumer.Name] = consumer.Growth
			}
		}
		return found
	}
	found := growing()
	if leak := found["gateway.service"]; len(found) != 1 || !leak.Rising || leak.Since.Sub(began).Abs() > time.Minute || leak.Amount < 85*sim.MiB {
		t.Errorf("want only the gateway, growing since %s: %+v", began, found)
	}
	r.Gateway.Restart()
	r.watch(1)
	same(t, growing(), map[string]api.Growth{})
}

func TestTheTreeKeepsTheHeaviestUnderTheirParents(t *testing.T) {
	r := newRig(t)
	shell := r.Spawn(sim.Program{Name: "bash"})
	shell.Fork(sim.Program{Name: "spinner", CPU: 100})
	shell.Fork(sim.Program{Name: "dead", State: host.Zombie})
	r.Spawn(sim.Program{Name: "hog", Memory: sim.GiB})
	names := func(query api.ProcessQuery) (rows []string) {
		for _, process := range hosttest.Must(r.ProcessTree(t.Context(), query))(t).Processes[1:] {
			rows = append(rows, fmt.Sprint(process.Depth, " ", process.Name, " ", process.CPUPercent))
		}
		return rows
	}
	same(t, names(api.ProcessQuery{Limit: 2}), []string{"1 bash 0", "2 spinner 100", "1 hog 0"})
	same(t, names(api.ProcessQuery{Limit: 1, SortBy: "memory"}), []string{"1 hog 0"})
	same(t, names(api.ProcessQuery{Unit: "gateway"}), []string{"1 gateway 0"})
	tree := hosttest.Must(r.ProcessTree(t.Context(), api.ProcessQuery{PID: shell.PID(), Limit: 1}))(t)
	same(t, []int{tree.Matched, tree.Zombies, tree.Omitted}, []int{3, 1, 1})
}

func TestChangesCoverAWatchedUnitThatIsStopped(t *testing.T) {
	r := newRig(t)
	r.Gateway.Stop()
	r.WriteFile("/etc/gateway/gateway.conf", "port 1\n", time.Minute)
	r.WriteFile("/etc/nginx/nginx.conf", "listen 2;\n", 2*time.Minute)
	found := hosttest.Must(r.Changes(t.Context(), api.ChangeQuery{SinceSeconds: 600, Limit: 1}))(t)
	same(t, fmt.Sprint(found.Changes[0].Text, "; ", found.Omitted), "/etc/gateway/gateway.conf was changed; 1")
}

func TestADeadServiceShowsWhatItHadWhileWell(t *testing.T) {
	r := newRig(t)
	r.Gateway.Main().Connect("127.0.0.1:6379", 1)
	r.watch(1)
	r.Redis.Stop()
	r.Gateway.Kill()
	service := hosttest.Must(r.InspectService(t.Context(), api.ServiceQuery{Unit: "gateway"}))(t)
	if service.State != "failed" || !service.Watched || !strings.Contains(service.LastExit, "SIGKILL") || service.Main != nil {
		t.Errorf("%+v", service)
	}
	same(t, service.ListenedOn, []string{"0.0.0.0:8080"})
	same(t, service.TalksTo, []api.Link{{From: "gateway.service", To: "127.0.0.1:6379", Owner: "nobody now, formerly redis-server.service"}})
}

func TestADiskIsDescribedWholeAndAStuckOneIsLeftAlone(t *testing.T) {
	r := newRig(t)
	r.Mount("/srv", sim.GiB)
	r.WriteData("/srv/app/cache/blob", 500*sim.MiB, 0)
	r.WriteFile("/srv/private/diary", "dear diary", 0)
	r.WriteLog("/srv/gone.log", 200*sim.MiB, 0)
	r.Gateway.Main().Hold("/srv/gone.log")
	r.Delete("/srv/gone.log")
	r.Mount("/mnt/nfs", sim.GiB)
	r.SetMount("/mnt/nfs", func(mount *host.Mount) { mount.Stuck = true })

	disks := hosttest.Must(r.InspectDisk(t.Context(), api.DiskQuery{Path: "/srv/private"}))(t)
	if disks.Searched != "/srv" || disks.Directories[0].Path != "/srv/app/cache" || strings.Contains(asJSON(disks, nil), "diary") {
		t.Errorf("%+v", disks)
	}
	if len(disks.Deleted) != 1 || disks.Deleted[0].Bytes != 200*sim.MiB || !strings.Contains(disks.Deleted[0].HeldBy, "gateway.service") {
		t.Errorf("deleted: %+v", disks.Deleted)
	}
	r.SetMount("/srv", func(mount *host.Mount) { mount.Inodes.Limit = 110 })
	for n := range 100 {
		r.WriteFile(fmt.Sprint("/srv/sessions/", n), "", 0)
	}
	disks = hosttest.Must(r.InspectDisk(t.Context(), api.DiskQuery{}))(t)
	if !slices.Contains(disks.Directories, api.Directory{Path: "/srv/sessions", Files: 100}) {
		t.Errorf("the folder that takes the inodes is missing: %+v", disks.Directories)
	}
	disks = hosttest.Must(r.InspectDisk(t.Context(), api.DiskQuery{Path: "/mnt/nfs/x"}))(t)
	if disks.Searched != "" || !slices.ContainsFunc(disks.Mounts, func(m api.Mount) bool { return m.Condition == "does not answer" }) {
		t.Errorf("%+v", disks)
	}
}

func TestAPortNarrowsTheNetworkAndIsNotProbed(t *testing.T) {
	r := newRig(t)
	r.cfg.Probes = []config.Probe{{URL: r.Redis.URL(), Timeout: 5}}
	r.Gateway.FailRequests(500, "a request arrived")
	r.Gateway.Clients(netip.MustParseAddr("203.0.113.9"), 4, host.Established)
	r.Set(func(f *sim.Facts) {
		f.Firewall = []host.FirewallRule{
			{Table: "inet t", Chain: "c", Hook: "input", Verdict: "accept", Ports: []host.PortRange{{First: 8000, Last: 8100}}, Conditional: true},
			{Table: "inet t", Chain: "c", Hook: "input", Verdict: "drop", Ports: []host.PortRange{{First: 25, Last: 25}}},
		}
	})
	network := hosttest.Must(r.InspectNetwork(t.Context(), api.NetworkQuery{Port: 8080}))(t)
	same(t, network.Listeners, []api.Listener{
		{Address: "0.0.0.0:8080", Owner: "gateway.service", Connections: 4, TopClients: []api.Client{{Address: "203.0.113.9", Connections: 4}}},
	})
	same(t, network.Firewall, []string{"inet t, chain c (input): accept port 8000-8100, under further conditions"})
	same(t, network.Probes, []api.Probe{})
	same(t, hosttest.Must(r.Logs(t.Context(), api.LogQuery{Unit: "gateway", Contains: "arrived"}))(t).Entries, 0)
}

func TestNoProgramOrDataIsCountedAsAnOldLog(t *testing.T) {
	r := newRig(t)
	r.WriteData("/usr/bin/aria_read_log", 5*sim.MiB, 90*sim.Day)
	r.Chmod("/usr/bin/aria_read_log", 0o755)
	r.WriteLog("/srv/logs/rotate_log", 5*sim.MiB, 90*sim.Day)
	r.Chmod("/srv/logs/rotate_log", 0o755)
	r.WriteData("/srv/store/000007.log", 5*sim.MiB, 90*sim.Day)
	r.WriteLog("/srv/logs/app.log.1", 2*sim.MiB, 90*sim.Day)
	disks := hosttest.Must(r.InspectDisk(t.Context(), api.DiskQuery{Path: "/"}))(t)
	same(t, disks.OldLogs, []api.Directory{{Path: "/srv/logs", Files: 1, Bytes: 2 * sim.MiB}})
}

func TestChangesNameANewFileAndCodeThatKeptItsOldTime(t *testing.T) {
	r := newRig(t)
	r.Gateway.Set(func(unit *host.Unit) { unit.Directory = "/srv/shop" })
	r.WriteFile("/srv/shop/app.py", "", 3*sim.Day)
	r.Chmod("/srv/shop/app.py", 0o644)
	r.Advance(time.Minute)
	r.WriteFile("/srv/shop/shared/deploying", "", 0)
	found := asJSON(r.Changes(t.Context(), api.ChangeQuery{SinceSeconds: 600}))
	for _, want := range []string{"/srv/shop/shared/deploying was added", "/srv/shop/app.py was put in place"} {
		if !strings.Contains(found, want) {
			t.Errorf("%q is not in %s", want, found)
		}
	}
}
