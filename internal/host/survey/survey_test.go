package survey_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/host/survey"
)

func of(t *testing.T, m *sim.Machine) *survey.Survey {
	return survey.New(t.Context(), m, m, survey.Map{})
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s = %s, want %s", what, text, want)
	}
}

func TestTheMapRemembersWhatWasWell(t *testing.T) {
	shop := sim.NewShop()
	var known survey.Map
	learn := func(well bool) { known = survey.New(t.Context(), shop, shop, known).Learn(well) }
	balancer, flooder := netip.MustParseAddr("192.0.2.7"), netip.MustParseAddr("203.0.113.9")
	shop.Nginx.Clients(balancer, 30, host.Established)
	learn(true)
	expect(t, "gateway's links", known.Units["gateway.service"].TalksTo, "[127.0.0.1:6379]")
	expect(t, "nginx's links", known.Units["nginx.service"].TalksTo, "[]")
	expect(t, "nginx's logs", known.Units["nginx.service"].Logs, "[/var/log/nginx/error.log]")

	shop.Redis.Kill()
	shop.Run(sim.Spec{Name: "squatter", Port: 6379})
	shop.Nginx.Clients(flooder, 60, host.Established)
	learn(false)
	expect(t, "the owner during a fault", known.OwnerOf("localhost:6379"), "redis-server.service")
	expect(t, "regular clients", []bool{known.Traffic.IsRegular(balancer), known.Traffic.IsRegular(flooder)}, "[true false]")

	learn(true)
	expect(t, "the owner once all is well", known.OwnerOf("localhost:6379"), "squatter.service")
	shop.Gateway.Stop()
	shop.Advance(31 * sim.Day)
	learn(true)
	expect(t, "an owner that is long gone", known.OwnerOf("localhost:8080"), "")
}

func TestSockets(t *testing.T) {
	shop := sim.NewShop()
	client := netip.MustParseAddr("203.0.113.9")
	shop.Nginx.Clients(client, 3, host.Established)
	shop.Nginx.Clients(client, 50, host.HalfOpen)
	shop.Run(sim.Spec{Name: "api", Port: 9000, Bind: netip.MustParseAddr("192.0.2.10")})
	s := of(t, shop.Machine)
	shop.Run(sim.Spec{Name: "late", Port: 9001})

	expect(t, "clients, without those that could be forged", s.Clients(80), "map[203.0.113.9:3]")
	listener := s.Listeners("127.0.0.1:9000")[0]
	expect(t, "holder", s.HoldersOf(listener)[0].Unit, "api.service")
	expect(t, "serves loopback, its own address", []bool{survey.Serves(listener, "127.0.0.1:9000"), survey.Serves(listener, "192.0.2.10:9000")}, "[false true]")
	expect(t, "local", []bool{s.IsLocal("192.0.2.10:1"), s.IsLocal("unix:/run/a.sock"), s.IsLocal("192.0.2.11:1"), s.IsLocal("db:1")}, "[true true false false]")
	shop.Nginx.Kill()
	expect(t, "listeners, as first read", len(s.Listeners("127.0.0.1:80")), "1")
}

func TestRoles(t *testing.T) {
	for text, want := range map[string]survey.Role{
		"listen 127.0.0.1:9000;":                            survey.Server,
		"port 9000":                                         survey.Server,
		"proxy_pass http://127.0.0.1:9000;":                 survey.Client,
		"upstream app { server 127.0.0.1:9000; }":           survey.Client,
		"server { listen 81; fastcgi_pass 127.0.0.1:9000 }": survey.Client,
		"value = 9000":                                      survey.Mentioned,
		"# listen 9000":                                     survey.Unmentioned,
		"listen 19000":                                      survey.Unmentioned,
	} {
		m := sim.New()
		m.Install(sim.Spec{Name: "app"})
		m.WriteFile("/etc/app/site.conf", "\n"+text, 0)
		if role, where := of(t, m).RoleAt("app.service", "127.0.0.1:9000"); role != want || (want != survey.Unmentioned && where != "/etc/app/site.conf:2") {
			t.Errorf("%s: role %d at %s, want %d", text, role, where, want)
		}
	}
}

func TestConfigFiles(t *testing.T) {
	m := sim.New()
	m.Install(sim.Spec{Name: "app"}).Set(func(u *host.Unit) {
		u.Commands, u.Directory = [][]string{{"/usr/bin/python3", "main.py", "--pid=/run/app.pid", "--in=/dev/zero", "--log=/srv/app/out.log"}}, "/srv/app"
	})
	for _, file := range []string{
		"/srv/app/main.py", "/srv/app/.env", "/srv/app/notes.txt", "/srv/app/out.log", "/run/app.pid", "/dev/zero",
		"/etc/python3/site.py", "/etc/app/sites-available/on", "/etc/app/sites-available/off",
	} {
		m.WriteFile(file, "", 0)
	}
	m.Link("../sites-available/on", "/etc/app/sites-enabled/on")
	m.Link("loop", "/etc/app/loop")
	var paths []string
	for _, file := range of(t, m).ConfigFiles("app.service") {
		paths = append(paths, file.Path)
	}
	expect(t, "files", paths, "[/etc/systemd/system/app.service /srv/app/main.py /etc/app/app.conf /etc/app/sites-available/on /srv/app/.env]")
}

func TestLinesComeFromTheJournalAndTheLogFiles(t *testing.T) {
	m := sim.New()
	app := m.Run(sim.Spec{Name: "app"})
	app.Log("too early")
	m.Advance(time.Minute)
	since := m.Now()
	m.WriteFile("/var/log/app.log", since.Add(-time.Hour).Format(time.RFC3339)+" too early\n"+since.Add(time.Second).Format(time.RFC3339)+" second\n", 0)
	m.WriteFile("/etc/private", "not a log\n", 0)
	m.Link("/etc/private", "/var/log/linked.log")
	m.WriteFile("/etc/app/logs.conf", "log /var/log/app.log\nlog /var/log/linked.log", 0)
	app.Log("first")
	m.Advance(2 * time.Second)
	app.Crash(1, "third password=hunter2")

	var got []string
	for _, line := range of(t, m).Lines(app.Name(), since) {
		got = append(got, line.Source+" "+strings.Fields(line.Text)[0])
		if strings.Contains(line.Text, "hunter2") {
			t.Errorf("not redacted: %s", line.Text)
		}
	}
	expect(t, "lines", got, "[journal:app.service first /var/log/app.log second journal:app.service third]")
}

func TestWhatAnOrdinaryUserCannotSeeIsListedOnce(t *testing.T) {
	shop := sim.NewShop()
	shop.Set(func(f *sim.Facts) { f.Unprivileged = true })
	s := of(t, shop.Machine)
	if len(s.HeldFiles())+len(s.Journal("nginx.service"))+len(s.Journal("gateway.service")) > 0 ||
		len(s.Blind()) != 2 || !s.BlindTo(survey.SourceOpenFiles) || !s.BlindTo(survey.SourceJournal) {
		t.Errorf("blind = %v", s.Blind())
	}
}

func TestACachedConfigFollowsEveryChange(t *testing.T) {
	m := sim.New()
	m.WriteFile("/etc/app/app.conf", "include on/*;\ninclude local.conf;", 0)
	m.WriteFile("/etc/app/available/a", "first", 0)
	m.WriteFile("/etc/app/available/b", "second", 0)
	m.Link("../available/a", "/etc/app/on/a")
	layout := &survey.ConfigLayout{Defaults: []string{"/etc/app/app.conf"}, Includes: []string{"include"}}
	var cache survey.ConfigCache
	read := func() survey.Config {
		m.Advance(time.Minute)
		return cache.Read(of(t, m), host.Unit{}, layout)
	}
	if first, second := read(), read(); &first.Files[0] != &second.Files[0] {
		t.Error("an unchanged config was read again")
	}
	for text, change := range map[string]func(){
		"edited":  func() { m.WriteFile("/etc/app/available/a", "edited", 0) },
		"second":  func() { m.Link("../available/b", "/etc/app/on/b") },
		"created": func() { m.WriteFile("/etc/app/local.conf", "created", 0) },
	} {
		change()
		if !read().Mentions(text) {
			t.Errorf("the config lacks %q", text)
		}
	}
}
