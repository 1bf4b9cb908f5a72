package prose

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// Cause tells the cause that counts, with who found it or how sure the engine is.
func Cause(i *incident.Incident) string {
	cause := i.RootCause()
	if cause.FoundBy != "" {
		return human.Sentence(fmt.Sprintf("Confirmed cause (%s): %s", cause.Credit(), cause.Summary))
	}
	told := Findings(i)
	switch {
	case cause.Kind == incident.UnknownCause, cause.Kind == incident.EarlyWarningCause, len(told) == 0:
	case cause.Confidence == incident.Medium:
		told = append(told, "That is the likely cause, but it is not proven")
	case cause.Confidence == incident.Low:
		told = append(told, "That is only a guess at the cause")
	}
	return human.Paragraph(told...)
}

// Findings gives the sentences of the cause that counts, less one that only repeats the title.
func Findings(i *incident.Incident) []string {
	cause := i.RootCause()
	told := cause.Told()
	if (cause.Restates != "" && cause.Restates == i.Subject) || human.Sentence(told[0]) == human.Sentence(i.Title) {
		return told[1:]
	}
	return told
}

// FailedRequests gives "80 requests failed", or "" if none are known to have.
func FailedRequests(i *incident.Incident) string {
	switch {
	case i.FailedRequests == 0:
		return ""
	case i.Ended():
		return human.Count(i.FailedRequests, "request") + " failed"
	}
	return "So far, " + human.Count(i.FailedRequests, "request") + " failed"
}

// Recurrence says whether the fault has happened before.
func Recurrence(i *incident.Incident) string {
	lesson := i.Lesson
	switch {
	case lesson == nil || lesson.Times == 0:
		return ""
	case lesson.Times == 1 && human.SameDay(lesson.LastAt, i.OpenedAt):
		return fmt.Sprintf("This is the second time today, after %s at %s.", lesson.Last, Minute(lesson.LastAt, i.OpenedAt))
	}
	return fmt.Sprintf("This is the %s time. The last was %s, %s earlier.",
		Ordinal(lesson.Times+1), lesson.Last, Roughly(i.OpenedAt.Sub(lesson.LastAt).Round(time.Second)))
}

// Record tells how a fix has fared against a fault: "Restarting shop has run twice for this: each time it worked."
func Record(record incident.FixRecord) string {
	outcomes := slices.Concat(
		slices.Repeat([]incident.Outcome{incident.Verified}, record.Verified),
		slices.Repeat([]incident.Outcome{incident.Relapsed}, record.Relapsed),
		slices.Repeat([]incident.Outcome{incident.Failed}, record.Failed),
	)
	step := human.Capital(Step(incident.Step{Action: record.Action, Target: record.Target}))
	if len(outcomes) == 1 {
		return fmt.Sprintf("%s has run once for this, and %s.", step, Outcome(outcomes[0]))
	}
	return fmt.Sprintf("%s has run %s for this: %s.", step, Times(len(outcomes)), Outcomes(outcomes))
}
