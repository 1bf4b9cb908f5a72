package render

import (
	"fmt"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/text/human"
)

// Logs words a condensed log. What was left out comes first, so that it survives when a long text is cut.
func Logs(log api.Logs) string {
	p := newPage()
	if len(log.Sources) == 0 && len(log.Blind) > 0 {
		p.Line("No log of %s on %s could be read.", log.Subject, log.Host)
		p.Blind(log.Blind)
		return p.String()
	}
	since := ""
	if !log.Since.IsZero() {
		since = " since " + human.Clock(log.Since, log.At)
	}
	p.Line("Logs of %s on %s%s: %s in %s.", log.Subject, log.Host, since,
		human.Count(log.Entries, "entry"), human.Count(len(log.Patterns)+log.Omitted, "pattern"))
	if len(log.Sources) > 0 {
		p.Line("Read: %s.", human.List(log.Sources, 8))
	}
	for _, jump := range log.Jumps {
		p.Line("%s", wordJump(jump, log.At))
	}
	if log.Filtered > 0 {
		p.Line("The filter left out %s.", human.Count(log.Filtered, "entry"))
	}
	if log.Omitted > 0 {
		p.Line("Errors and rare lines come first; the limit left out %s.", human.Count(log.Omitted, "pattern"))
	}
	p.List("Read only in part:", log.Partial)
	p.Blind(log.Blind)
	for _, pattern := range log.Patterns {
		p.Section("%s, %s", pattern.Level, occurrences(pattern, log.At))
		switch {
		case pattern.Count == 1 || pattern.Pattern == pattern.Example:
			p.Quote(pattern.Example)
		case strings.Contains(pattern.Example, "\n"):
			p.Quote(pattern.Pattern + "\ne.g.\n" + pattern.Example)
		default:
			p.Quote(pattern.Pattern + "\ne.g. " + pattern.Example)
		}
	}
	return p.String()
}

func wordJump(jump logs.Jump, now time.Time) string {
	share := fmt.Sprintf("%d of %s", jump.Count, human.Count(jump.Requests, "request"))
	if !jump.First.IsZero() {
		share += fmt.Sprintf(" from %s to %s", human.Clock(jump.First, now), human.Clock(jump.Last, now))
	}
	if jump.OtherRequests == 0 {
		return fmt.Sprintf("Most answers in %s are %d: %s. Look further back to see when that began.", jump.Source, jump.Status, share)
	}
	return fmt.Sprintf("A jump in %d in %s: %s, against %d of %d at other times.",
		jump.Status, jump.Source, share, jump.OtherCount, jump.OtherRequests)
}

func occurrences(pattern logs.Pattern, now time.Time) string {
	times := "once"
	if pattern.Count > 1 {
		times = human.Count(pattern.Count, "time")
	}
	first, last := human.Clock(pattern.First, now), human.Clock(pattern.Last, now)
	switch {
	case pattern.Last.IsZero():
		return times + ", with no time stamp"
	case first == last:
		return fmt.Sprintf("%s, at %s", times, last)
	default:
		return fmt.Sprintf("%s, from %s to %s", times, first, last)
	}
}
