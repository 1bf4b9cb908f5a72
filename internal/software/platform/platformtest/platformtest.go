// Package platformtest runs a platform's real client, against a stand-in, through detection and diagnosis.
package platformtest

import (
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/docker"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/lazyregexp"
)

// Rig is an idle simulated host whose settings lead to the stand-in. Its clock starts at the present time.
type Rig struct {
	*sim.Machine
	Config *config.Config

	t        *testing.T
	docker   docker.Provider
	clients  host.Clients
	detector *detect.Detector
}

// Containers is the real client.
func (r *Rig) Containers(socket string) host.Containers { return r.docker.Containers(socket) }

// Client is the real one.
func (r *Rig) Client(access any, connect func() any) (any, error) {
	return r.clients.Client(access, connect)
}

// New takes the settings as YAML.
func New(t *testing.T, settings string) *Rig {
	t.Helper()
	cfg, _, err := all.Schema().Parse("config.yaml", []byte(settings))
	if err != nil {
		t.Fatal(err)
	}
	r := &Rig{Machine: sim.NewAt(time.Now()), Config: cfg, t: t}
	r.detector = all.Detector(r, r)
	return r
}

// Prepare prepares a fix as the engine would.
func (r *Rig) Prepare(action incident.Action, target string) remediate.Prepared {
	env := remediate.Env{Machine: r, Clock: r, Config: r.Config, Actions: all.Actions()}
	return remediate.Prepare(r.t.Context(), env, incident.Step{Action: action, Target: target})
}

// Result is one poll and its diagnosis.
type Result struct {
	*detect.Poll
	Findings []incident.Finding

	t *testing.T
}

// Check polls once, and diagnoses what that shows.
func (r *Rig) Check() Result {
	r.t.Helper()
	poll, err := r.detector.Poll(r.t.Context(), r.Config, detect.Scope{})
	if err != nil {
		r.t.Fatal(err)
	}
	input := diagnose.Input{Machine: r, Clock: r, Config: r.Config, Poll: poll, Allowed: func(incident.Step) bool { return true }}
	report, err := diagnose.Explain(r.t.Context(), input, poll.Symptoms())
	if err != nil {
		r.t.Fatal(err)
	}
	return Result{poll, report.Findings, r.t}
}

// Finds demands one finding for each pattern, in order. A finding reads "SEVERITY KIND: SUMMARY [PLAN]".
func (r Result) Finds(patterns ...string) Result {
	r.t.Helper()
	var found []string
	for _, finding := range r.Findings {
		var plan []string
		for _, step := range finding.Plan {
			plan = append(plan, string(step.Action))
		}
		found = append(found, string(finding.Severity)+" "+finding.Cause.Kind+": "+finding.Cause.Summary+" ["+strings.Join(plan, " ")+"]")
	}
	r.match("findings", found, patterns)
	return r
}

// BlindTo demands one source that could not be read for each pattern, in order. It reads "SOURCE: REASON".
func (r Result) BlindTo(patterns ...string) Result {
	r.t.Helper()
	var found []string
	for _, blind := range r.Blind {
		found = append(found, blind.Source+": "+blind.Reason)
	}
	r.match("unreadable sources", found, patterns)
	return r
}

// Measures demands the state of a workload's symptom.
func (r Result) Measures(kind incident.SymptomKind, subject string, want detect.State) Result {
	r.t.Helper()
	if got := r.Measure(incident.SymptomKey{Kind: kind, Subject: subject}); got.State != want {
		r.t.Errorf("%s is in state %d, not %d: %s", subject, got.State, want, got.Text)
	}
	return r
}

func (r Result) match(what string, found, patterns []string) {
	r.t.Helper()
	ok := len(found) == len(patterns)
	for n := 0; ok && n < len(found); n++ {
		ok = lazyregexp.New(patterns[n]).MatchString(found[n])
	}
	if !ok {
		r.t.Errorf("the %s are\n%q\nand should match\n%q\n(unreadable: %v)", what, found, patterns, r.Blind)
	}
}
