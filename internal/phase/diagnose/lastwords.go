package diagnose

import (
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// lastWordsSpan is how long before its end a line can be the reason for it. A program may be slow to shut down.
	lastWordsSpan = 10 * time.Second
	// finalMoments is the part of that span in which an error is direct evidence. Many logs give only whole seconds.
	finalMoments  = 3 * time.Second
	lastWordsKept = 12
	// maxDetailLines bounds the lines that are joined to a heading.
	maxDetailLines = 3
)

var (
	// A server outlives the errors of one session or request, even those that it calls fatal.
	aboutOneClient = lazyregexp.New(`\[\d+\] \S+@\S+ (FATAL|ERROR):|, client: |\[client \S+\]|Aborted connection \d+`)
	saysShutdown   = lazyregexp.New(`(?i)shut|stop|clos|exit|terminat|destroy|clean|drain|flush|bye`)
	saysFatal      = lazyregexp.New(`(?i)\b(fatal|emerg|crit(ical)?|panic)\b`)
	// saysOnlyThatItFailed matches a closing line whose reason is in an earlier one.
	saysOnlyThatItFailed = lazyregexp.New(`(?i)((initiali[sz]ation|start-?up|test|action '\w+') failed|` +
		`(failed|unable) to (start|load|initiali[sz]e)|could not (load|start)|\b(aborting|exiting|giving up|shutting down)\b)[^:]*$`)
	detailLabel = lazyregexp.New(`^(?:\[\d+\] (?:\S+@\S+ )?)?((?:DETAIL|CONTEXT|Reason):.*)`)
)

// joinDetails makes one line of a message that a program spread over several, so that the reason is not lost.
func joinDetails(lines []survey.Line) []survey.Line {
	var joined []survey.Line
	expected := 0
	for _, line := range lines {
		last := len(joined) - 1
		adjacent := last >= 0 && joined[last].Source == line.Source && line.At.Sub(joined[last].At) <= time.Second &&
			!strings.Contains(joined[last].Text+line.Text, "\n")
		detail := detailLabel.FindStringSubmatch(line.Text)
		switch {
		case adjacent && detail != nil:
			joined[last].Text += " " + detail[1]
		case adjacent && expected > 0:
			joined[last].Text += " " + line.Text
			expected--
		default:
			joined = append(joined, line)
			expected = 0
			if isError(line) && (strings.HasSuffix(line.Text, ":") || strings.HasSuffix(line.Text, "***")) {
				expected = maxDetailLines
			}
		}
	}
	return joined
}

// reasonsAmong picks the lines that may say why a run ended. A signal from outside has no reason in the log,
// and a stack trace outweighs the errors that were merely logged before it.
func reasonsAmong(lines []survey.Line, exit host.Exit) []survey.Line {
	if exit.Signal == "SIGKILL" || exit.Signal == "SIGTERM" {
		return nil
	}
	errors := narrow(lines, func(line survey.Line) bool { return isError(line) && !aboutOneClient.MatchString(line.Text) })
	isFinal := func(line survey.Line) bool { return exit.At.Sub(line.At) <= finalMoments }
	hasFinal := slices.ContainsFunc(errors, isFinal)
	// An earlier error counts only if the program did nothing after it but shut down and report a failure.
	errors = narrow(errors, func(line survey.Line) bool {
		return isFinal(line) || (exit.Status != 0 && (!hasFinal || isTrace(line)) && !wentOn(lines, line.At.Add(time.Second), exit.At))
	})
	errors = errors[max(len(errors)-lastWordsKept/2, 0):]
	for n, line := range slices.Backward(errors) {
		if isTrace(line) {
			return errors[n:]
		}
	}
	return errors
}

func isTrace(line survey.Line) bool { return logs.Deciding(line.Entry).Location != "" }

// wentOn reports whether a program logged ordinary work between two times.
func wentOn(lines []survey.Line, after, before time.Time) bool {
	return slices.ContainsFunc(lines, func(line survey.Line) bool {
		return line.At.After(after) && line.At.Before(before) && isOrdinary(line)
	})
}

func isOrdinary(line survey.Line) bool {
	return line.Level == logs.Info && !saysShutdown.MatchString(line.Text)
}

// reason picks the last words that say most: a fatal line, else the last error, else the last line of a failed run.
func (d *death) reason() (survey.Line, bool) {
	if len(d.errors) == 0 {
		last := len(d.lastWords) - 1
		if last < 0 || d.exit.Status == 0 || d.at.Sub(d.lastWords[last].At) > finalMoments || aboutOneClient.MatchString(d.lastWords[last].Text) {
			return survey.Line{}, false
		}
		return d.lastWords[last], true
	}
	line := d.errors[len(d.errors)-1]
	if fatal, ok := newest(d.errors, saysFatal); ok && !wentOn(d.lastWords, fatal.At, line.At) {
		line = fatal
	}
	return d.withReason(line), true
}

// withReason puts the reason in front of a line that says only that the program failed.
func (d *death) withReason(closing survey.Line) survey.Line {
	if strings.Contains(closing.Text, "\n") || !saysOnlyThatItFailed.MatchString(closing.Text) {
		return closing
	}
	before := d.lastWords[:max(slices.Index(d.lastWords, closing), 0)]
	before = narrow(before, func(line survey.Line) bool {
		return closing.At.Sub(line.At) <= time.Second && !saysOnlyThatItFailed.MatchString(line.Text) && !aboutOneClient.MatchString(line.Text)
	})
	if len(before) == 0 {
		return closing
	}
	// The first of a burst of errors is the one that set off the others.
	first := len(before) - 1
	for first > 0 && isError(before[first]) && isError(before[first-1]) {
		first--
	}
	reason := before[first]
	if isTrace(reason) {
		return reason
	}
	closing.Text = logs.Deciding(reason.Entry).Line + " / " + closing.Text
	return closing
}

// isDirect reports whether an error was logged in the last moments of the run.
func (d *death) isDirect(line survey.Line) bool {
	return isError(line) && d.at.Sub(line.At) <= finalMoments
}
