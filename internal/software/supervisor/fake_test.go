package supervisor_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"hermes-sre/internal/engine/enginetest"
	"hermes-sre/internal/host/sim"
)

const config = `
[unix_http_server]
file = /run/supervisor.sock ; the default
username = ops
password = s3cret-word
[supervisord]
logfile = /var/log/supervisor/supervisord.log
[include]
files = conf.d/*.conf
`

// supervisord is a simulated one, on a machine with a watchdog.
type supervisord struct {
	*enginetest.Rig
	unit *sim.Service

	mu       sync.Mutex
	programs []*supervised
	log      string
}

type supervised struct {
	name, group, executable string
	port                    uint16
	process                 *sim.Process
	state, spawnError       string
	start, stop             int64
}

// newSupervisord runs shop, which is probed, and mailer and cache, which are not.
func newSupervisord(t *testing.T) (s *supervisord, shop, mailer, cache *supervised) {
	s = &supervisord{Rig: enginetest.New(t, `
auto_remediate: true
watched_services: [supervisord]
probes: [{url: "http://127.0.0.1:8000/"}]
remediation_allowlist: {restart_services: [supervisord], restart_programs: ["*"]}`)}
	s.WriteFile("/etc/supervisord.conf", config, 48*time.Hour)
	s.unit = s.Run(sim.Spec{Name: "supervisord"})
	s.unit.Main().Serve("/run/supervisor.sock", s.serve)
	shop, mailer, cache = s.add("shop", "shop", 8000), s.add("mailer", "mailer", 0), s.add("cache", "redis-server", 0)
	if incidents := s.Watch(10 * time.Minute); len(incidents) > 0 {
		t.Fatalf("a healthy supervisord has %+v", incidents[0].Cause)
	}
	return s, shop, mailer, cache
}

func (s *supervisord) add(name, executable string, port uint16) *supervised {
	p := &supervised{name: name, group: strings.TrimRight(name, "_0123456789"), executable: executable, port: port}
	command := "/srv/" + name + "/" + executable
	s.WriteFile(command, "", 48*time.Hour)
	s.Chmod(command, 0o755)
	const section = "[program:%s]\ncommand=%s\nnumprocs=1\nenvironment=PORT=\"%d\",\n  API_TOKEN=hush-hush-hush\n"
	s.WriteFile("/etc/conf.d/"+p.group+".conf", fmt.Sprintf(section, p.group, command, port), 48*time.Hour)
	s.programs = append(s.programs, p)
	s.spawn(p)
	return p
}

func (s *supervisord) say(format string, args ...any) {
	s.log += s.Now().Format("2006-01-02 15:04:05,000 ") + fmt.Sprintf(format, args...) + "\n"
	s.WriteFile("/var/log/supervisor/supervisord.log", s.log, 0)
}

func (s *supervisord) spawn(p *supervised) {
	p.process = s.unit.Main().Fork(sim.Program{Name: p.executable})
	if p.port != 0 {
		p.process.Listen(p.port)
	}
	p.state, p.spawnError, p.start = "RUNNING", "", s.Now().Unix()
	s.say("INFO spawned: '%s' with pid %d", p.name, p.process.PID())
}

// exit ends a program after it has printed some output.
func (s *supervisord) exit(p *supervised, how, output string) {
	p.process.Kill()
	p.state, p.stop = "EXITED", s.Now().Unix()
	s.WriteFile("/var/log/supervisor/"+p.group+".log", output, 0)
	s.say("INFO exited: %s (%s)", p.name, how)
}

func (s *supervisord) giveUp(p *supervised, spawnError string) {
	p.state, p.spawnError = "FATAL", spawnError
	s.say("INFO gave up: %s entered FATAL state, too many start retries too quickly", p.name)
}

func (s *supervisord) stop(p *supervised) {
	p.process.Kill()
	p.state, p.stop = "STOPPED", s.Now().Unix()
	s.say("INFO stopped: %s (terminated by SIGTERM)", p.name)
}

var call = regexp.MustCompile(`<methodName>supervisor\.(\w+)</methodName>(?:.*?<string>(?:\w+:)?(\w+))?`)

func (s *supervisord) serve(conn net.Conn, _ int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	body, _ := io.ReadAll(request.Body)
	if _, password, _ := request.BasicAuth(); password != "s3cret-word" {
		_, _ = io.WriteString(conn, "HTTP/1.1 401 Unauthorized\r\n\r\n")
		return
	}
	found := call.FindStringSubmatch(string(body))
	const reply = "<?xml version='1.0'?>\n<methodResponse><params><param><value>%s</value></param></params></methodResponse>"
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n"+reply, s.answer(found[1], found[2]))
}

func (s *supervisord) answer(method, name string) string {
	var rows strings.Builder
	for _, p := range s.programs {
		switch {
		case method == "stopProcess" && p.name == name:
			s.stop(p)
		case method == "startProcess" && p.name == name:
			s.unit.Record("start", name)
			s.spawn(p)
		}
		rows.WriteString(p.row())
	}
	if name != "" {
		return "<boolean>1</boolean>"
	}
	return "<array><data>" + rows.String() + "</data></array>"
}

func (p *supervised) row() string {
	pid, row := 0, ""
	if p.state == "RUNNING" {
		pid = p.process.PID()
	}
	for name, value := range map[string]string{
		"name": p.name, "group": p.group, "statename": p.state, "spawnerr": p.spawnError, "stdout_logfile": "/var/log/supervisor/" + p.group + ".log",
	} {
		row += fmt.Sprintf("<member><name>%s</name><value><string>%s</string></value></member>", name, value)
	}
	for name, value := range map[string]int64{"pid": int64(pid), "start": p.start, "stop": p.stop} {
		row += fmt.Sprintf("<member><name>%s</name><value><int>%d</int></value></member>", name, value)
	}
	return "<value><struct>" + row + "</struct></value>"
}

// fill lets a program grow until it has nearly all of the memory.
func (s *supervisord) fill(p *supervised) {
	for range 17 {
		s.Watch(30 * time.Second)
		p.process.Set(func(program *sim.Program) { program.Memory += 200 * sim.MiB })
	}
}
