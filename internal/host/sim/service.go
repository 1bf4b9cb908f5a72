package sim

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"hermes-sre/internal/host"
)

// Spec describes a service. Only Name is needed. Its program is /usr/sbin/NAME, and its
// configuration, which names what it listens on, calls and writes to, is /etc/NAME/NAME.conf.
type Spec struct {
	Name string
	// It answers HTTP on a port, of every address unless Bind is set, or else on a Unix socket.
	Port   uint16
	Bind   netip.Addr
	Socket string
	// Backend is where it passes each request: "host:port" or "unix:/path".
	Backend string
	// Proxy makes it complain as nginx does, and answer 502 for a backend that it cannot reach, and not 500.
	Proxy bool
	// Certificate is the file that it serves TLS from, as that was at its last start or reload.
	Certificate string
	// Data is a file that it writes to when it starts and for each request.
	Data string
	// LogFile takes its log in place of the journal.
	LogFile  string
	Greeting string // logged when it has started

	Memory          uint64 // 30 MiB by default
	MemoryMax       uint64
	SurvivesOOM     bool // OOMPolicy=continue
	TasksMax        uint64
	DescriptorLimit uint64

	// Type is notify by default: the start job lasts until it listens. A simple service is active at once,
	// and a oneshot ends when it has started.
	Type       string
	StartTakes time.Duration // 50 ms by default; the start timeout is 90 s
	// RestartAfter turns on Restart=on-failure. After five starts in ten seconds, systemd gives up.
	RestartAfter      time.Duration
	Requires, BindsTo []string
}

// Service is a unit of the machine.
type Service struct {
	m    *Machine
	spec Spec
	unit host.Unit
	main *Process
	// job counts the starts and stops, so that an overtaken restart is dropped.
	job         int
	starts      []time.Time
	served      *host.Certificate
	defect      defect
	readsConfig func()
	screen      func() (refusal string)
	speaks      func(net.Conn)
	starting    bool // a start job is under way

	page      string
	pageTakes time.Duration
}

// defect is a fault in the program or its configuration.
type defect struct {
	crashes bool
	after   time.Duration // of running
	status  int           // to exit with, or else to answer with
	refusal string
	lines   []string
	passing bool // a restart cures it
}

// Install adds a service that is not running.
func (m *Machine) Install(spec Spec) *Service {
	defer m.lock()()
	name := host.UnitName(spec.Name)
	spec.Name = name[:len(name)-len(".service")]
	spec.Memory, spec.StartTakes = cmp.Or(spec.Memory, 30*MiB), cmp.Or(spec.StartTakes, 50*time.Millisecond)
	spec.Bind = cmp.Or(spec.Bind, netip.IPv4Unspecified())
	s := &Service{m: m, spec: spec, unit: host.Unit{
		UnitStatus: host.UnitStatus{Name: name, Load: host.Loaded, State: host.Inactive, Sub: "dead"},
		Type:       cmp.Or(spec.Type, "notify"), Result: "success", CanReload: true, StartTimeout: 90 * time.Second, StopTimeout: 90 * time.Second,
		Memory: host.Usage{Limit: spec.MemoryMax}, Tasks: host.Usage{Limit: cmp.Or(spec.TasksMax, 4096)},
		Requires: unitNames(spec.Requires), BindsTo: unitNames(spec.BindsTo),
		Commands: [][]string{{"/usr/sbin/" + spec.Name}}, UnitFiles: []string{"/etc/systemd/system/" + name}, RestartPolicy: "no",
	}}
	if spec.RestartAfter > 0 {
		s.unit.RestartPolicy = "on-failure"
	}
	m.services[name] = s
	s.installFiles()
	return s
}

func unitNames(names []string) (full []string) {
	for _, name := range names {
		full = append(full, host.UnitName(name))
	}
	return full
}

func (s *Service) installFiles() {
	m, spec, program := s.m, s.spec, s.unit.Commands[0][0]
	age := m.now.Sub(m.facts.Identity.BootedAt)
	m.write(program, "\x7fELF\x00", age).mode = 0o755
	unitFile := "[Service]\nExecStart=" + program + "\n"
	if spec.DescriptorLimit > 0 {
		unitFile += fmt.Sprintf("LimitNOFILE=%d\n", spec.DescriptorLimit)
	}
	m.write(s.unit.UnitFiles[0], unitFile, age)
	settings := ""
	if spec.Port != 0 {
		settings = fmt.Sprintf("listen %d;\n", spec.Port)
	}
	for _, setting := range [][2]string{
		{"listen unix:", spec.Socket}, {"upstream ", spec.Backend}, {"ssl_certificate ", spec.Certificate}, {"data ", spec.Data}, {"error_log ", spec.LogFile},
	} {
		if setting[1] != "" {
			settings += setting[0] + setting[1] + ";\n"
		}
	}
	m.write(fmt.Sprintf("/etc/%s/%s.conf", spec.Name, spec.Name), settings, age)
}

// Run installs a service, starts it, and lets time pass until it is up or has failed.
func (m *Machine) Run(spec Spec) *Service {
	s := m.Install(spec)
	s.Restart()
	m.Advance(s.spec.StartTakes)
	return s
}

// Name is the unit's full name.
func (s *Service) Name() string { return s.spec.Name + ".service" }

// Address is what another service gives as its Backend.
func (s *Service) Address() string {
	if s.spec.Socket != "" {
		return unixPrefix + s.spec.Socket
	}
	return netip.AddrPortFrom(loopback(), s.spec.Port).String()
}

// URL is what a probe of the service asks for.
func (s *Service) URL() string {
	switch {
	case s.spec.Certificate != "":
		return "https://" + s.Address() + "/"
	case s.spec.Port == 80:
		return "http://127.0.0.1/"
	}
	return "http://" + s.Address() + "/"
}

// Main is the main process of the present run, or else of the last one. What is done to it ends with a restart.
func (s *Service) Main() *Process {
	defer s.m.lock()()
	return s.main
}

// Up reports whether the unit is active.
func (s *Service) Up() bool {
	defer s.m.lock()()
	return s.unit.Up()
}

// Set changes what systemd says of the unit, such as its aliases. The function must not call the machine.
func (s *Service) Set(change func(*host.Unit)) {
	defer s.m.lock()()
	change(&s.unit)
}

// Restart is `systemctl restart --no-block`, by a person.
func (s *Service) Restart() {
	defer s.m.lock()()
	s.restart()
}

// Stop is `systemctl stop`.
func (s *Service) Stop() {
	defer s.m.lock()()
	s.stop()
}

// Mask is `systemctl mask --now`.
func (s *Service) Mask() {
	defer s.m.lock()()
	s.stop()
	s.unit.Load = host.Masked
}

// Kill sends SIGKILL to the main process.
func (s *Service) Kill() { s.Main().Kill() }

// Log writes lines as the main process.
func (s *Service) Log(lines ...string) {
	defer s.m.lock()()
	s.log(lines...)
}

// Crash makes it log the lines and exit, once.
func (s *Service) Crash(status int, lines ...string) {
	defer s.m.lock()()
	s.crash(status, lines...)
}

// Break makes every later start log the lines and exit. It leaves the present run alone.
func (s *Service) Break(status int, lines ...string) {
	s.suffer(defect{crashes: true, status: status, lines: lines})
}

// CrashAfter makes the present run and every later one log the lines and exit after a while.
func (s *Service) CrashAfter(d time.Duration, status int, lines ...string) {
	s.suffer(defect{crashes: true, after: d, status: status, lines: lines})
}

// FailRequests makes it log the lines for each request, and answer with an HTTP status.
func (s *Service) FailRequests(status int, lines ...string) {
	s.suffer(defect{status: status, lines: lines})
}

// FailUntilRestart is FailRequests for the present run alone.
func (s *Service) FailUntilRestart(status int, lines ...string) {
	s.suffer(defect{status: status, lines: lines, passing: true})
}

// Refuse makes it log the lines and turn each request away with a reply, which its caller logs.
func (s *Service) Refuse(reply string, lines ...string) {
	s.suffer(defect{status: 503, refusal: reply, lines: lines})
}

// Mend ends Break, CrashAfter, FailRequests and Refuse, which outlast a restart.
func (s *Service) Mend() { s.suffer(defect{}) }

func (s *Service) suffer(d defect) {
	defer s.m.lock()()
	s.defect = d
	if s.unit.Up() {
		s.awaitCrash()
	}
}

// awaitStart lets time pass until the start job is over.
func (s *Service) awaitStart(ctx context.Context) error {
	for {
		s.m.mu.Lock()
		starting, unit := s.starting, s.unit
		s.m.mu.Unlock()
		switch {
		case starting:
		case unit.Up() || (unit.Type == "oneshot" && unit.Result == "success"):
			return nil
		default:
			return fmt.Errorf("the job for %s failed", unit.Name)
		}
		if err := s.m.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
