// Package softwaretest runs a program's explainer inside a real diagnosis, on a simulated machine.
package softwaretest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
)

// Site is a machine on which a probed application passes each request to a server.
type Site struct {
	*sim.Machine
	Server, App *sim.Service
	Config      config.Config
	// Culprit is that of the fault in CheckRemedy.
	Culprit string

	t        *testing.T
	known    software.List
	detector *detect.Detector
	levels   map[string]float64
}

// NewSite runs the server and the application. The server's process has the name of its spec.
func NewSite(t *testing.T, program *software.Program, server sim.Spec) *Site {
	s := &Site{Machine: sim.New(), Config: config.Defaults(), t: t, known: software.List{program}}
	s.Server = s.Run(server)
	s.App = s.Run(sim.Spec{Name: "app", Port: 8080, Backend: s.Server.Address()})
	s.Config.WatchedServices = []string{server.Name, "app"}
	s.Config.Probes = []config.Probe{{URL: s.App.URL(), Timeout: 5}}
	s.Advance(time.Hour)
	s.detector = detect.New(s, s)
	return s
}

// Know lets the diagnosis recognise a further program.
func (s *Site) Know(program *software.Program) { s.known = append(s.known, program) }

// Diagnose polls the machine, and returns the one finding that must come of it. Every fix counts as allowed.
func (s *Site) Diagnose() incident.Finding {
	s.t.Helper()
	findings := s.Findings()
	if len(findings) != 1 {
		s.t.Fatalf("want one finding, got %+v", findings)
	}
	return findings[0]
}

// Findings is Diagnose for any number of findings.
func (s *Site) Findings() []incident.Finding {
	s.t.Helper()
	poll := s.poll()
	report, err := diagnose.Explain(s.t.Context(), s.input(poll), poll.Symptoms())
	if err != nil {
		s.t.Fatal(err)
	}
	return report.Findings
}

// Troubles polls the machine, and returns what the server's health check reports. It remembers the earlier polls.
func (s *Site) Troubles() []diagnose.Trouble {
	s.t.Helper()
	byName := func(a, b diagnose.Trouble) int { return strings.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(s.poll().Troubles), byName)
}

// State returns the lines that the server shows of itself.
func (s *Site) State() []string {
	lines, _ := diagnose.StateOf(s.t.Context(), s.input(&detect.Poll{}), s.owner())
	return lines
}

// Blind returns what cannot be read when the server is asked for its state.
func (s *Site) Blind() []incident.Blind {
	_, blind := diagnose.StateOf(s.t.Context(), s.input(&detect.Poll{}), s.owner())
	return blind
}

// owner is the server's unit, unless a container is watched.
func (s *Site) owner() detect.Owner {
	if len(s.Config.WatchedContainers) > 0 {
		return detect.Owner{Container: s.Config.WatchedContainers[0]}
	}
	return detect.Owner{Unit: host.UnitName(s.Config.WatchedServices[0])}
}

func (s *Site) poll() *detect.Poll {
	s.t.Helper()
	scope := detect.Scope{Processes: true, Servers: detect.ServerScope{Ask: diagnose.AskServers(s.input(nil)), Levels: s.levels}}
	// A new copy of the settings makes the health check due.
	poll, err := s.detector.Poll(s.t.Context(), new(s.Config), scope)
	if err != nil {
		s.t.Fatal(err)
	}
	return poll
}

func (s *Site) input(poll *detect.Poll) diagnose.Input {
	in := s.known.Input(s, s, &s.Config, poll)
	in.Allowed = func(incident.Step) bool { return true }
	return in
}
