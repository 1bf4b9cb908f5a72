package software_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/softwaretest"
)

var backlog = cause.Kind{Name: "backlog"}

func reporting(health func(*diagnose.Server) ([]diagnose.Trouble, error)) *software.Program {
	return &software.Program{Facts: program.Facts{Name: "queued", Executables: []string{"queued"}}, Health: health}
}

func always(trouble diagnose.Trouble) *software.Program {
	return reporting(func(*diagnose.Server) ([]diagnose.Trouble, error) { return []diagnose.Trouble{trouble}, nil })
}

var queued = sim.Spec{Name: "queued", Port: 7000}

func TestATroubleBehindAHealthyProbeIsAFinding(t *testing.T) {
	site := softwaretest.NewSite(t, always(diagnose.Trouble{
		Name: "backlog", Text: "queued holds 900 jobs, password=hunter2-xyz", Cause: backlog, Severity: incident.P3,
	}), queued)
	got := site.Diagnose()
	if got.Cause.Kind != "backlog" || got.Cause.Culprit != "queued.service" || got.Severity != incident.P3 || len(got.Plan) > 0 {
		t.Errorf("got %+v", got)
	}
	if text := got.Title + got.Cause.Summary; strings.Contains(text, "hunter2") || !strings.Contains(text, "900 jobs") {
		t.Errorf("it says %q", text)
	}
}

func TestATroubleCountsOnceItHasLasted(t *testing.T) {
	site := softwaretest.NewSite(t, always(diagnose.Trouble{Name: "backlog", Text: "late", Lasting: time.Minute}), queued)
	if got := site.Troubles(); len(got) > 0 {
		t.Errorf("at first sight: %+v", got)
	}
	site.Advance(time.Minute)
	if got := site.Troubles(); len(got) != 1 {
		t.Errorf("after a minute: %+v", got)
	}
}

func TestTheWalkGoesOnToTheAddressBehindATrouble(t *testing.T) {
	site := softwaretest.NewSite(t, always(diagnose.Trouble{Name: "server b", Text: "b is DOWN", Behind: survey.Endpoint("127.0.0.1:7001")}), queued)
	site.Config.WatchedServices = append(site.Config.WatchedServices, "b")
	site.Run(sim.Spec{Name: "b", Port: 7001}).Kill()
	if got := site.Diagnose(); got.Cause.Culprit != "b.service" || len(got.Symptoms) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestATroubleJoinsAFaultWhoseWalkPassesThroughItsServer(t *testing.T) {
	proxy := always(diagnose.Trouble{Name: "backlog", Text: "app holds 900 jobs", Cause: backlog})
	proxy.Executables = []string{"app"}
	site := softwaretest.NewSite(t, proxy, queued)
	site.Server.Kill()
	if got := site.Diagnose(); got.Cause.Culprit != "queued.service" || !got.Has(incident.SymptomKey{Kind: incident.ServerTrouble, Subject: "app.service: backlog"}) {
		t.Errorf("got %+v", got)
	}
}

func TestAServersMemoryEndsWithItsProcess(t *testing.T) {
	var seen int
	site := softwaretest.NewSite(t, reporting(func(server *diagnose.Server) ([]diagnose.Trouble, error) {
		*diagnose.Memory[int](server)++
		seen = *diagnose.Memory[int](server)
		return nil, nil
	}), queued)
	site.Troubles()
	site.Troubles()
	before := seen
	site.Server.Restart()
	site.Advance(time.Minute)
	site.Troubles()
	if before != 2 || seen != 1 {
		t.Errorf("it counted %d looks, and %d after a restart", before, seen)
	}
}

func TestOnlyAFreshAnswerEndsATrouble(t *testing.T) {
	var (
		looks int
		err   error
	)
	known := software.List{reporting(func(*diagnose.Server) ([]diagnose.Trouble, error) { looks++; return nil, err })}
	m, cfg := sim.New(), config.Defaults()
	server := m.Run(queued)
	cfg.WatchedServices = []string{"queued"}
	detector, key := detect.New(m, m), incident.SymptomKey{Kind: incident.ServerTrouble, Subject: "queued.service: backlog"}
	measure := func(open ...string) detect.Reading {
		m.Advance(2 * time.Second)
		poll, _ := detector.Poll(t.Context(), &cfg, detect.Scope{Servers: detect.ServerScope{Ask: diagnose.AskServers(known.Input(m, m, &cfg, nil)), Open: open}})
		return poll.Measure(key)
	}
	measure()
	measure()
	if looks != 1 {
		t.Errorf("a quiet server was asked %d times in two polls", looks)
	}
	if got := measure(key.Subject); got.State != detect.Absent || got.Text != "queued no longer reports trouble (backlog)" || looks != 2 {
		t.Errorf("with an incident open: %+v after %d looks", got, looks)
	}
	err = errors.New("no access")
	if got := measure(key.Subject).State; got != detect.Unmeasured {
		t.Errorf("with no access: state %d", got)
	}
	err = nil
	server.Kill()
	if got := measure(key.Subject).State; got != detect.Unmeasured {
		t.Errorf("while it is down: state %d", got)
	}
}

func TestTheCauseOfAnOutageComesBeforeAnotherTroubleOfTheSameServer(t *testing.T) {
	server := always(diagnose.Trouble{Name: "backlog", Text: "queued holds 900 jobs", Cause: backlog})
	server.Explain = func(*diagnose.Server) *diagnose.Fault {
		return &diagnose.Fault{Kind: cause.LoginRefused, Confidence: incident.High, Summary: "queued refuses the login"}
	}
	site := softwaretest.NewSite(t, server, queued)
	site.App.FailRequests(500)
	if got := site.Diagnose(); got.Cause.Kind != cause.LoginRefused.Name || len(got.Symptoms) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestABugInAProgramLosesNoPage(t *testing.T) {
	buggy := reporting(func(*diagnose.Server) ([]diagnose.Trouble, error) { panic("in the health check") })
	buggy.Explain = func(*diagnose.Server) *diagnose.Fault { panic("in the explainer") }
	site := softwaretest.NewSite(t, buggy, queued)
	site.Server.FailRequests(500, "ERROR no")
	if got := site.Diagnose(); got.Severity != incident.P0 || len(got.Plan) > 0 || !strings.Contains(got.Cause.Summary, "in the explainer") {
		t.Errorf("got %+v", got)
	}
}
