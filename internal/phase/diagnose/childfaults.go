package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// firstRetries is about how long a supervisor takes to either bring a program back or give up on it.
const firstRetries = 10 * time.Second

// childDeath reads the last words of a child's last failed run.
func (s *scene) childDeath(c *child) *death {
	run := c.Run
	if c.State == ChildRuns {
		run.Started, run.Ended = time.Time{}, c.Crashes[len(c.Crashes)-1]
	}
	var lines []survey.Line
	// A program that could not be started has said nothing.
	if run.Message == "" {
		lines = s.childLines(c, run.Ended.Add(-lastWordsSpan))
	}
	// A file without time stamps is dated by its last line, which a later run may have written.
	for n := range lines {
		if c.State == ChildRuns && isError(lines[n]) && lines[n].At.After(run.Ended) {
			lines[n].At = run.Ended
		}
	}
	d := runDeath(run, lines)
	d.looping, d.gaveUp = c.loops(s.Now()), c.State == ChildGivenUp
	d.headline, d.evidence = c.headline(c.parent), []fact{{c.parent.Name, c.Name + ": " + c.Says}}
	return d
}

// childStarting excuses a child that is being restarted, or has yet to open its port.
func childStarting(s *scene, at visit) *candidate {
	c := s.children[at.to]
	stopping := c.State == ChildStops && s.Now().Sub(at.symptom.Since) < s.Poll.TransitionTimeout()
	// One look, with no earlier polls to go by, cannot wait for the outcome.
	retrying := c.State == ChildRetrying && len(s.Past) > 0 && s.Now().Sub(at.symptom.Since) < firstRetries
	young := c.State == ChildRuns && !c.loops(s.Now()) && s.Now().Sub(c.Run.Started).Abs() < s.Poll.TransitionTimeout()
	if !stopping && !retrying && (!young || at.endpoint == "" || s.hasListener(c) || len(s.recentErrorsOf(at.to)) > 0) {
		return nil
	}
	return &candidate{excuse: true, grade: confirmed}
}

// childStopped is reached only from something that needs the child.
func childStopped(s *scene, at visit) *candidate {
	c := s.children[at.to]
	if c.State != ChildStopped && c.State != ChildIdle {
		return nil
	}
	found := &candidate{
		kind: cause.Stopped, grade: confirmed, summary: c.headline(c.parent), plan: restartIfUnit(at.to),
		evidence: []fact{{c.parent.Name, c.Name + ": " + c.Says}}, remedy: "Before planned work, run `hermes-sre silence`.",
	}
	role, _ := s.RoleAt(c.id, at.endpoint)
	switch {
	case c.State == ChildStopped:
		found.plan[0].AskBecause = "somebody stopped it"
	case c.Run.Ended.IsZero() || role < survey.Mentioned:
		found.kind, found.remedy, found.plan[0].AskBecause = cause.ProgramDown, c.Remedy, "nothing shows that it was meant to be running"
	default:
		found.kind, found.remedy = cause.ProgramDown, c.Remedy
	}
	return found
}

// childRepaired explains a child whose files have changed since it failed. What it said then may no longer hold.
func childRepaired(s *scene, at visit) *candidate {
	c, d := s.children[at.to], s.deathAt(at.to)
	if d == nil || d.looping || c.Obstacle != "" || len(d.errors) == 0 {
		return nil
	}
	file := s.changedSince(c, d)
	if file == "" {
		return nil
	}
	found := childDied(s, at)
	found.summary += fmt.Sprintf(". %s has changed since", file)
	found.grade, found.plan = confirmed, restartIfUnit(at.to)
	return found
}

// changedSince names a file of a child's command or of its last error that was written after its death.
func (s *scene) changedSince(c *child, d *death) string {
	line, _ := d.reason()
	verdict := logs.Deciding(line.Entry)
	source, _, _ := strings.Cut(verdict.Location, ":")
	files := c.parent.Local().Files()
	for _, name := range slices.Concat(survey.PathsIn(verdict.Line), []string{source, c.Directory}, c.Command) {
		if name == "" || name == "/" || logs.IsLogName(path.Base(name)) {
			continue
		}
		if file, err := files.Stat(survey.Resolve(c.Directory, name)); err == nil && file.Modified.After(d.at) {
			return file.Path
		}
	}
	return ""
}

// childDied explains a failure that no other explainer knows more about.
func childDied(s *scene, at visit) *candidate {
	c, d := s.children[at.to], s.deathAt(at.to)
	if d == nil {
		return nil
	}
	found := &candidate{
		kind: cause.ProgramDown, grade: confirmed, summary: d.headline, evidence: slices.Clone(d.evidence), remedy: c.Remedy,
		plan: d.freshStart(c.id), openTo: toResource | toDependency,
	}
	if d.looping {
		found.kind = cause.CrashLoop
	}
	switch {
	case d.exit.Signal == "SIGKILL" && s.blameOOMKiller(found, at):
	case c.Obstacle != "":
		found.summary, found.plan = human.Then(found.summary, c.Obstacle), nil
	case s.addLastWords(found, at.to, d):
		found.grade = likely
	case d.gaveUp && len(d.errors) > 0:
		found.plan = nil // The supervisor has tried already.
	}
	return found
}

// blameOOMKiller adds a kill for memory, which the kernel logs for the supervisor's unit.
func (s *scene) blameOOMKiller(found *candidate, at visit) bool {
	at.to = s.ownerOf(at.to)
	killed := outOfMemory(s, at)
	if killed != nil {
		found.kind, found.category, found.remedy = killed.kind, killed.category, killed.remedy
		found.summary, found.evidence = human.Then(found.summary, killed.summary), append(found.evidence, killed.evidence...)
	}
	return killed != nil
}

// childPilesUp explains a job that takes longer than its interval. It may be waiting for something else.
func childPilesUp(s *scene, at visit) *candidate {
	c := s.children[at.to]
	if c.State != ChildPilesUp {
		return nil
	}
	return &candidate{
		kind: cause.JobsPileUp, grade: likely, openTo: toResource | toDependency, summary: c.headline(c.parent), remedy: c.Remedy,
		evidence: []fact{{"processes", c.Says}},
	}
}

// childNotListening explains a child that runs, and has closed or never opened its port.
func childNotListening(s *scene, at visit) *candidate {
	c := s.children[at.to]
	if at.endpoint == "" || c.State != ChildRuns || s.hasListener(c) {
		return nil
	}
	found := &candidate{
		kind: cause.NotListening, grade: likely, openTo: toResource | toDependency, plan: restartIfUnit(at.to),
		summary:  fmt.Sprintf("%s is running, but does not listen on %s", c.id, at.endpoint),
		evidence: []fact{{"sockets", "nothing listens on " + string(at.endpoint)}},
		remedy:   "Make the program exit when it cannot serve, so that its supervisor notices.",
	}
	if complaints := s.complaints(at); len(complaints) > 0 {
		found.summary += ": " + quote(complaints[len(complaints)-1])
	}
	known := s.Survey.Known.Units[c.holder()]
	if !slices.ContainsFunc(known.Listens, at.endpoint.SamePlace) || s.lastSeenWell(at.symptom).Before(c.Run.Started) {
		found.plan[0].AskBecause = "nothing shows that it has listened there in this run"
	}
	return found
}

func (s *scene) hasListener(c *child) bool {
	sockets, _ := c.parent.sockets() // A failure is listed by whoever read them first.
	return slices.ContainsFunc(survey.HeldAmong(sockets, c.Processes, s.OpenFiles), isListener)
}

// restartOfChild turns the restart of a child's stand-in unit into the step that its supervisor offers, if there is one.
func (s *scene) restartOfChild(c *child, step incident.Step) []incident.Step {
	if c.Restart.Action == "" {
		return nil
	}
	step.Action, step.Target, step.StartTicks = c.Restart.Action, c.Restart.Target, c.Restart.StartTicks
	if file := s.unloadedEdit(c.id); file != "" && step.AskBecause == "" && s.Programs.Layout(s.Unit(c.id)) != nil {
		step.AskBecause = "it would load an edit of " + file + ", which could not be tested"
	}
	return []incident.Step{step}
}

// objectionTo applies the rule on restarts of data servers to any step.
func (s *scene) objectionTo(step incident.Step) string {
	for n, c := range s.children {
		if c.Restart.Same(step) {
			return program.ObjectionToEnding(s.Survey, s.programsAt(n), s.healthOf)
		}
	}
	return s.Programs.Objection(s.Survey, step, s.healthOf)
}
