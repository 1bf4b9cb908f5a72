// Package diagnose finds the thing at fault. It walks from each symptom through what the machine shows
// (probe, address, unit, what the unit depends on) to the deepest node with evidence of its own.
//
// A node is a thing that can be at fault, and an edge leads from a node to something that it needs (graph.go).
// An explainer examines a node for one kind of fault and returns a candidate (explainers.go). The walk follows the edges
// and ranks the candidates (walk.go). Each other file finds one kind of edge or evidence, or explains one fault.
package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/classify"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/redact"
)

// Input is all that a diagnosis may read. Past, Known, Boots and Archive are empty when there is no history.
type Input struct {
	Machine host.Observer
	Clock   host.Clock
	Config  *config.Config
	Poll    *detect.Poll
	Past    recorder.Series
	Known   survey.Map
	Boots   []changes.Boot
	Archive knowngood.Archive
	// Programs are those that can be recognised, and Explainers those among them that can be asked.
	Programs   program.List
	Explainers []Explainer
	// Open holds the incidents that are going on.
	Open []*incident.Incident
	// Allowed lets a plan prefer a step that may run, where several would do. It decides nothing else.
	Allowed func(incident.Step) bool
}

// Report is the result of a diagnosis.
type Report struct {
	// Findings has one entry for each thing at fault, worst first.
	Findings []incident.Finding
	// Excused holds the symptoms that come from a unit that is starting or stopping, or that have passed unexplained.
	Excused []incident.Symptom
	Blind   []incident.Blind

	scene    *scene
	symptoms []incident.Symptom
}

// Replan gives the findings as they would be with other steps allowed. It reuses all that the diagnosis has waited for.
func (r Report) Replan(allowed func(incident.Step) bool) []incident.Finding {
	r.scene.Allowed = allowed
	return r.scene.report(r.symptoms).Findings
}

// Explain diagnoses the symptoms. Its only error is that of ctx: half a walk would name the wrong culprit.
func Explain(ctx context.Context, in Input, symptoms []incident.Symptom) (Report, error) {
	report := newScene(ctx, in).report(symptoms)
	return report, ctx.Err()
}

func (s *scene) report(symptoms []incident.Symptom) (report Report) {
	clear(s.disks) // What can be freed depends on what is allowed.
	if bug := catchPanic(func() { report = s.explain(symptoms) }); bug != nil {
		report = s.undiagnosed(symptoms, bug)
	}
	report.scene, report.symptoms = s, symptoms
	return report
}

func (s *scene) explain(symptoms []incident.Symptom) (report Report) {
	s.traceWaitingProbes(symptoms)
	var roots []node
	groups := map[node][]explained{}
	for _, symptom := range symptoms {
		switch symptom.Kind {
		case incident.HermesFault:
			report.Findings = append(report.Findings, s.hermesFinding(symptom))
			continue
		case incident.HostCrashed:
			report.Findings = append(report.Findings, s.hostCrashFinding(symptom))
			continue
		}
		s.ruledOut = nil
		var found *trail
		at := s.start(symptom)
		if symptom.Kind == incident.RouteFailing {
			found = s.walkRoute(symptom)
			// Probes rank before routes, so they have been walked.
			if root, ok := probeThatExplains(found, at.to, roots, groups); ok {
				found = &trail{candidate: candidate{root: root}, path: []node{at.to}}
			}
		} else {
			found = s.walk(at, nil)
		}
		if found.excuse || (found.grade <= hint && s.hasPassed(at.trace)) {
			report.Excused = append(report.Excused, symptom)
			continue
		}
		s.narrowRoot(found)
		if groups[found.root] == nil {
			roots = append(roots, found.root)
		}
		groups[found.root] = append(groups[found.root], explained{symptom, found, s.ruledOut})
	}
	for _, root := range s.joinTroubles(roots, groups) {
		report.Findings = append(report.Findings, s.finding(root, groups[root]))
	}
	slices.SortStableFunc(report.Findings, func(a, b incident.Finding) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	report.Blind = s.Blind()
	return report
}

// UnitRoot is the root of a finding in which a unit is at fault.
func UnitRoot(unit string) string { return node{unitNode, unit}.String() }

type explained struct {
	symptom incident.Symptom
	*trail
	ruledOut []string
}

func (e explained) isOutage() bool {
	return e.symptom.Kind == incident.ProbeFailed || e.symptom.Kind == incident.UnitFrozen
}

// finding makes one record of all the symptoms that reached a node.
func (s *scene) finding(root node, group []explained) incident.Finding {
	best := group[0]
	finding := incident.Finding{Host: s.Config.HostName, Plan: []incident.Step{}}
	var units []string
	for _, each := range group {
		finding.Symptoms = append(finding.Symptoms, each.symptom)
		units = append(units, each.units()...)
		if each.grade > best.grade {
			best = each
		}
	}
	// A server may report one trouble while its clients suffer from another, which is the more urgent.
	for _, each := range group {
		isOther := each.symptom.Kind != incident.ServerTrouble && each.ownGrade == confirmed && each.kind != best.kind
		if best.symptom.Kind == incident.ServerTrouble && isOther {
			best = each
		}
	}
	// Prefer the longest path to the same fault, even with an unconfirmed edge, because it explains the most.
	for _, each := range group {
		if each.summary == best.summary && len(each.path) > len(best.path) {
			each.grade, best = best.grade, each
		}
	}
	detect.SortSymptoms(finding.Symptoms)
	lead := finding.Symptoms[0]
	finding.Subject, finding.Title = lead.Subject, lead.Before.Text
	finding.Category = best.category
	if finding.Category == "" {
		finding.Category = classify.Category(lead)
	}
	verdict := classify.Of(finding.Symptoms, s.criticalAmong(units), s.Poll, s.Past)
	finding.Severity, finding.SeverityReason = verdict.Severity, verdict.Reason
	best.plan = s.plan(best, group)
	s.spareOtherPrograms(best.trail)
	s.testConfigs(best.trail)
	s.spareContainers(best.trail)
	blamed := s.weighChanges(best, finding.Symptoms)
	finding.Root = redact.Clean(cmp.Or(blamed.owner, root).String(), 300)
	finding.Cause, finding.Plan = s.cause(best, finding, blamed), best.plan
	s.spareDataServers(&finding)
	s.planRunbooks(&finding)
	distrustAccessLog(&finding)
	if root.kind == addressNode && (best.server.kind == unitNode || best.server.kind == containerNode) {
		finding.Server = best.server.String()
	}
	finding.Limits = s.limitsDuring(finding)
	return finding
}

func (s *scene) criticalAmong(units []string) string {
	for _, name := range units {
		if s.Poll.Units[name].Critical {
			return name
		}
	}
	return ""
}

// plan fixes the cause first, and then starts the victims that will not come back by themselves.
func (s *scene) plan(best explained, group []explained) []incident.Step {
	plan := append([]incident.Step{}, best.plan...)
	if len(plan) == 0 {
		return plan
	}
	for _, each := range group {
		for _, step := range each.revive {
			if !slices.ContainsFunc(plan, step.Same) {
				plan = append(plan, step)
			}
		}
	}
	onlySlow := !slices.ContainsFunc(group, func(e explained) bool { return e.symptom.Kind != incident.ProbeSlow })
	for n, step := range plan {
		if onlySlow && s.interrupts(step) {
			plan[n].AskBecause = cmp.Or(step.AskBecause, "the site is slow but still answers, and a restart would interrupt it")
		}
		if step.Action == incident.RestartService && step.AskBecause == "" {
			if file := s.unloadedEdit(step.Target); file != "" && !slices.ContainsFunc(group, explained.isOutage) {
				plan[n].AskBecause = redact.Clean("it still serves, and a restart would load an untried edit of "+file, 300)
			} else if reason := s.Machine.Maintenance(s.ctx); reason != "" {
				plan[n].AskBecause, plan[n].InMaintenance = reason+" is under way", true
			}
		}
	}
	return plan
}

// interrupts reports whether a step restarts something that is running.
func (s *scene) interrupts(step incident.Step) bool {
	if step.Action == incident.RestartContainer {
		return !isDown(s.container(node{containerNode, step.Target}))
	}
	return step.Action == incident.RestartService && s.Unit(step.Target).Up()
}

const (
	maxEvidence     = 10
	maxEvidenceText = 400
)

func (s *scene) cause(best explained, finding incident.Finding, blamed blame) incident.Cause {
	cause := incident.Cause{
		Kind: best.kind.Name, Culprit: redact.Clean(best.culprit, incident.MaxCulprit),
		Confidence: best.grade.confidence(), Remedy: redact.Clean(best.remedy, 400),
	}
	if best.remote.Address.IsValid() {
		cause.Address, cause.Unreachable = best.remote.Address.String(), troubleOf(best.remote) == unreachable
	}
	for _, step := range best.path {
		cause.Chain = append(cause.Chain, redact.Clean(step.id, incident.MaxCulprit))
	}
	cause.Chain = slices.Compact(cause.Chain)

	changed, change := blamed.facts, blamed.clauses
	clauses := slices.Concat([]string{best.summary}, best.remarks, best.consequences)
	if len(changed) == 0 {
		changed = s.changesBefore(finding.Onset(), best)
		if len(changed) > 0 {
			headline, _, _ := strings.Cut(changed[0].text, "\n")
			change = []string{"before that, " + headline}
			clauses = append(clauses, change...)
		}
	}
	cause.Summary = withBlame(clauses, blamed.clauses)
	best.putInParts(&cause, finding.Symptoms, change)

	changed = changed[:min(len(changed), maxEvidence/2)]
	facts := slices.Concat(best.evidence[:min(len(best.evidence), maxEvidence-len(changed))], changed)
	for _, symptom := range finding.Symptoms {
		facts = append(facts, fact{"measurement", symptom.Before.Text})
	}
	for _, f := range facts {
		text := redact.CleanLines(f.text, maxEvidenceText)
		if len(cause.Evidence) < maxEvidence && !slices.ContainsFunc(cause.Evidence, func(e incident.Evidence) bool { return e.Text == text }) {
			id := fmt.Sprintf("e%d", len(cause.Evidence)+1)
			cause.Evidence = append(cause.Evidence, incident.Evidence{ID: id, Source: redact.Clean(f.source, 200), Text: text})
		}
	}
	if cause.Kind == incident.UnknownCause {
		for _, text := range slices.Concat(best.ruledOut, s.withinBounds()) {
			cause.RuledOut = append(cause.RuledOut, redact.Clean(text, 200))
		}
	}
	return cause
}

// sentence joins as many whole clauses as fit. The first holds the deciding detail.
func sentence(clauses []string) string { return sentenceWithin(clauses, incident.MaxSummary) }

func sentenceWithin(clauses []string, limit int) string {
	text := redact.Clean(clauses[0], limit-1)
	for _, clause := range clauses[1:] {
		if longer := text + "; " + redact.Clean(clause, incident.MaxSummary); len([]rune(longer)) < limit {
			text = longer
		}
	}
	return strings.TrimSuffix(text, ".") + "."
}
