package diagnose

import (
	"fmt"
	"slices"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

const correctConfig = "Correct the file, and check it with the program's own test before a restart."

// testConfig runs a unit's config test once in a diagnosis.
func (s *scene) testConfig(unit string) program.ConfigVerdict {
	verdict, ok := s.configVerdicts[unit]
	if !ok {
		verdict = s.Programs.TestConfig(s.ctx, s.Survey, unit)
		s.configVerdicts[unit] = verdict
	}
	return verdict
}

func loadsConfig(step incident.Step) bool {
	return step.Action == incident.RestartService || step.Action == incident.ReloadService
}

// testConfigs keeps a plan from loading a broken config. If that leaves no cure, the mistake becomes the cause.
// A broken config of any other unit on the way is told too, since whoever comes to help may restart that unit.
func (s *scene) testConfigs(found *trail) {
	culprit := ""
	switch {
	case len(found.plan) > 0 && loadsConfig(found.plan[0]):
		culprit = found.plan[0].Target
	case found.root.kind == unitNode && s.deathOf(found.root.id) != nil && mayHideBadConfig(found.kind):
		culprit = found.root.id
	}
	if culprit != "" && s.testConfig(culprit).Complaint != "" {
		s.blameConfig(found, culprit)
	}
	others := slices.DeleteFunc(found.units(), func(unit string) bool { return s.unloadedEdit(unit) == "" })
	for _, step := range found.plan {
		if loadsConfig(step) {
			others = append(others, step.Target)
		}
	}
	slices.Sort(others)
	for _, unit := range slices.Compact(others) {
		if verdict := s.testConfig(unit); verdict.Complaint != "" && unit != culprit {
			found.remark(fmt.Sprintf("%s cannot be restarted: %s", human.Unit(unit), verdict.Mistake()))
			found.evidence = append(found.evidence, fact{"config test", verdict.Mistake()})
			found.plan = slices.DeleteFunc(found.plan, func(step incident.Step) bool { return loadsConfig(step) && step.Target == unit })
		}
	}
	s.askAboutUntestedEdits(found.plan)
}

func mayHideBadConfig(kind cause.Kind) bool {
	return kind.Family == cause.Death || kind == cause.BadConfig || kind == cause.Unknown
}

func (s *scene) blameConfig(found *trail, unit string) {
	mistake := s.testConfig(unit).Mistake()
	summary := fmt.Sprintf("%s cannot be restarted: %s", human.Unit(unit), mistake)
	if death := s.deathOf(unit); death != nil && found.kind != cause.Stopped && found.kind != cause.Masked {
		summary = fmt.Sprintf("%s, and cannot start: %s", death.headline, mistake)
	} else {
		found.remark(found.summary)
	}
	found.kind, found.culprit, found.summary, found.remedy = cause.BadConfig, unit, summary, correctConfig
	found.grade, found.plan = confirmed, []incident.Step{}
	found.evidence = slices.Insert(found.evidence, 0, fact{"config test", mistake})
}

// askAboutUntestedEdits leaves it to a person to load an edit into a running program if its test gave no verdict.
// A program that has no test is still restarted out of an outage, but nothing is so urgent about a reload.
func (s *scene) askAboutUntestedEdits(plan []incident.Step) {
	for n, step := range plan {
		if !loadsConfig(step) || step.AskBecause != "" {
			continue
		}
		verdict := s.testConfig(step.Target)
		untested := verdict.Doubt != "" || !verdict.Passed && step.Action == incident.ReloadService
		if file := s.unloadedEdit(step.Target); untested && file != "" {
			plan[n].AskBecause = redact.Clean("it would load an edit of "+file+", which could not be tested", 300)
		}
	}
}
