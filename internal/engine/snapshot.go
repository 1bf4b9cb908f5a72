package engine

import (
	"context"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/doctor"
	"hermes-sre/internal/engine/learn"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/redact"
)

// monitor polls the host and diagnoses what it shows. It changes no incident, and nothing on the host.
type monitor struct {
	*core
	past       *past
	discovery  *discovery
	lessons    *learn.Lessons
	readHermes doctor.Reader
	checks     *detect.CheckRunner
	wellRun    wellRun
}

// snapshot holds one poll's measurements, and the incidents that were loaded before it.
type snapshot struct {
	*detect.Poll
	before *ledger.State
	// thresholds are the settings as the baseline has raised them.
	thresholds *config.Config
	// storeErr says why the incidents could not be loaded. The poll is taken all the same.
	storeErr error
	// learned is what there is to remember of Hermes, if anything.
	learned  *doctor.Memory
	warnings []incident.Warning
	answers  detect.UsualAnswers
}

// observe polls what the settings watch, and whatever the open incidents and the early warnings are about.
func (m *monitor) observe(ctx context.Context, detector *detect.Detector) (*snapshot, error) {
	justSearched := m.discovery.refresh(ctx)
	s, err := m.poll(ctx, detector)
	if err == nil && !justSearched && m.discovery.reconsider(ctx, s) {
		return m.poll(ctx, detector)
	}
	return s, err
}

func (m *monitor) poll(ctx context.Context, detector *detect.Detector) (*snapshot, error) {
	s := &snapshot{}
	s.before, s.storeErr = m.ledger.Read(ctx)
	s.thresholds = m.raised(ctx)
	s.answers = m.past.usualAnswers(ctx)
	scope := detect.Scope{Raised: s.thresholds, Answers: s.answers, Seen: m.past.seenUnits(ctx), HostCrash: m.past.hostCrash(ctx, s.before)}
	for _, i := range s.before.Active() {
		scope.Units = append(scope.Units, i.Units()...)
		scope.Workloads = append(scope.Workloads, all.Actions().Workloads(i)...)
		scope.Servers.Open = append(scope.Servers.Open, i.SubjectsOf(incident.ServerTrouble)...)
		scope.Servers.Open = append(scope.Servers.Open, i.SubjectsOf(incident.GaugeRising)...)
		scope.Routes.Open = append(scope.Routes.Open, i.SubjectsOf(incident.RouteFailing)...)
	}
	scope.Routes.WebServers = m.webServers
	scope.Servers.Ask = m.askServers
	s.warnings = m.lessons.Warnings(ctx)
	scope.Servers.Levels = learn.Levels(s.warnings, s.before.Active())
	for _, warning := range s.warnings {
		if warning.Kind.OfUnit() {
			scope.Units = append(scope.Units, warning.Subject)
		}
	}
	scope.Checks, scope.Jobs = m.checkScope(s.before), m.jobRecords(ctx)
	scope.Hermes = m.hermesScope(s)
	var err error
	s.Poll, err = detector.Poll(ctx, m.config(), scope)
	if err == nil {
		s.Warn(s.warnings)
		s.noteHalfRestarts()
		m.noteClosedPorts(ctx, s)
		m.noteSilentHosts(s)
	}
	return s, err
}

func (m *monitor) webServers(ctx context.Context, poll *detect.Poll) []web.Server {
	return all.Programs.Facts().WebServers(poll.Seed(survey.New(ctx, m.machine, m.clock, survey.Map{})))
}

func (s *snapshot) noteHalfRestarts() {
	for _, i := range s.before.Active() {
		for _, fix := range i.Fixes {
			if fix.Action == incident.RestartService && (fix.InFlight() || fix.Interrupted) {
				s.HalfRestarted(fix.Target)
			}
		}
	}
}

// isCurrentFor reports whether the poll is current for an incident. It is not if another process added a symptom,
// or ran a fix, while the poll was being taken.
func (s *snapshot) isCurrentFor(i *incident.Incident) bool {
	before := s.before.Get(i.UID)
	sameRun := func(a, b incident.Fix) bool { return a.BeganAt.Equal(b.BeganAt) && a.EndedAt.Equal(b.EndedAt) }
	return before != nil && len(before.Symptoms) == len(i.Symptoms) && slices.EqualFunc(before.Fixes, i.Fixes, sameRun)
}

// askServers runs the health checks. It loads the service map only in the polls in which one is due.
func (m *monitor) askServers(ctx context.Context, poll *detect.Poll, due []detect.Owner, notes detect.Memories) map[detect.Owner]detect.Answer {
	in := all.Programs.Input(m.machine, m.clock, m.config(), poll)
	in.Known = m.past.serviceMap(ctx)
	return diagnose.AskServers(in)(ctx, poll, due, notes)
}

// explain diagnoses the symptoms, and gives one finding for each fault.
func (m *monitor) explain(ctx context.Context, s *snapshot, symptoms []incident.Symptom) (diagnose.Report, error) {
	if len(symptoms) == 0 {
		return diagnose.Report{}, nil
	}
	env := m.fixEnv()
	// A step that has failed or was denied counts as not allowed, so that the plan falls back on another.
	allowed := func(step incident.Step) bool {
		spent := slices.ContainsFunc(s.before.Active(), func(i *incident.Incident) bool {
			earlier := i.Earlier(step)
			return earlier != nil && earlier.Outcome != incident.Running
		})
		return !spent && remediate.Allowed(ctx, env, step)
	}
	warnings, symptoms := m.earlyWarnings(s, symptoms, allowed)
	in := all.Programs.Input(m.machine, m.clock, s.thresholds, s.Poll)
	in.Allowed = allowed
	in.Past, in.Known, in.Boots = m.past.samples(ctx, s.At.Add(-diagnosisPast)), m.past.serviceMap(ctx), m.past.boots(ctx)
	in.Open, in.Archive = s.before.Active(), m.knownGood()
	local := slices.DeleteFunc(slices.Clone(symptoms), incident.Symptom.IsOfSilentHost)
	report, err := diagnose.Explain(ctx, in, local)
	findings := m.withFleet(groupInstances(report.Findings, s), symptoms)
	warnings = slices.DeleteFunc(warnings, func(warning incident.Finding) bool { return s.isTooLate(warning, findings) })
	report.Findings = slices.Concat(findings, warnings)
	if s.storeErr != nil {
		return report, err
	}
	planner := planner{monitor: m, allowed: allowed, replan: func(allowed stepFilter) []incident.Finding {
		return groupInstances(report.Replan(allowed), s)
	}}
	for n := range report.Findings {
		planner.applyLesson(ctx, &report.Findings[n])
	}
	return report, err
}

// examination is one poll and its diagnosis, with nothing stored.
type examination struct {
	*snapshot
	findings []incident.Finding
	excused  []incident.Symptom
	blind    []incident.Blind
}

func (m *monitor) examine(ctx context.Context) (*examination, error) {
	s, err := m.observe(ctx, all.Detector(m.machine, m.clock))
	if err != nil {
		return nil, err
	}
	report, err := m.explain(ctx, s, s.Symptoms())
	e := &examination{snapshot: s, findings: report.Findings, excused: report.Excused, blind: slices.Concat(s.Blind, report.Blind)}
	if s.storeErr != nil {
		e.blind = append(e.blind, incident.Blind{Source: "history", Reason: redact.Clean(s.storeErr.Error(), 200)})
	}
	return e, err
}

func (e *examination) homeOf(finding incident.Finding) *incident.Incident {
	return homeOf(e.before, finding, e.findings, func(incident.Symptom) bool { return true })
}
