package diagnose

import (
	"fmt"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/jobreport"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
)

const jobNode = nodeKind(incident.AtJob)

// priorityInfo is what syslog gives a line of a program's output.
const priorityInfo = 6

// jobAtFault words what the poll found of a job. It has no plan, since nothing says that the job may run at this hour.
func jobAtFault(s *scene, at visit) *candidate {
	job := s.Poll.Jobs[at.to.id]
	found := &candidate{kind: job.Fault, grade: confirmed, summary: at.symptom.Before.Text, remedy: remedyFor(job)}
	if job.Unit != "" {
		// Whatever else shows of the unit is the same fault.
		found.root = node{unitNode, s.Unit(job.Unit).Name}
	}
	if s.hasFailedUnit(job) {
		found.grade, found.openTo = hint, toDependency
	}
	if line, ok := reasonIn(job.FailedRun); ok {
		found.summary += ". It printed " + quote(line)
	}
	if lines := job.FailedRun.Lines; len(lines) > 0 {
		found.evidence = []fact{{at.to.String(), lastLinesThatFit(lines)}}
	}
	return found
}

// reasonIn reads a run's last lines as those of a unit that has died.
func reasonIn(run jobreport.Report) (survey.Line, bool) {
	var entries []host.JournalEntry
	for _, line := range run.Lines {
		entries = append(entries, host.JournalEntry{At: run.Ended, Priority: priorityInfo, Message: line})
	}
	d := death{at: run.Ended, exit: host.Exit{At: run.Ended, Status: run.Status, Signal: run.Signal}}
	d.lastWords = joinDetails(survey.LinesOf(run.Job, entries))
	d.errors = reasonsAmong(d.lastWords, d.exit)
	return d.reason()
}

func (s *scene) hasFailedUnit(job detect.Job) bool {
	return job.Fault == cause.JobFailed && job.Unit != "" && s.Unit(job.Unit).State == host.Failed
}

// unitOfJob leads from a job to its unit, whose journal says why it failed.
func (s *scene) unitOfJob(at visit) []edge {
	return []edge{{to: node{unitNode, s.Unit(s.Poll.Jobs[at.to.id].Unit).Name}, sure: true}}
}

func remedyFor(job detect.Job) string {
	switch {
	case job.Fault == cause.TimerDisabled:
		return "Run `systemctl enable --now " + job.Timer + "`. If the job is no longer wanted, take it out of the config."
	case job.Fault == cause.JobStillRunning:
		return "Find out what the run waits for. If it needs that long, raise max_age_hours."
	case job.Fault == cause.JobTooSmall:
		return "Find out why the job wrote so little, and run it again. If that size is right, lower min_bytes."
	case job.Fault == cause.JobFailed:
		return "Fix what makes the job fail, and run it again."
	case job.IsReported():
		return fmt.Sprintf("See that the crontab of %s starts it with `hermes-sre job run %s`, and that cron runs. Then run it.", job.Reporter(), job.Name)
	}
	return "See that its timer or its line in a crontab is still there, and read its log. Then run it."
}

// lastLinesThatFit keeps the end of some output, where evidence is otherwise cut after its start.
func lastLinesThatFit(lines []string) string {
	for len(lines) > 1 && len(strings.Join(lines, "\n")) > maxEvidenceText {
		lines = lines[1:]
	}
	return strings.Join(lines, "\n")
}
