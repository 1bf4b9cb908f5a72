// Package render words the engine's answers as plain text, for the CLI and the MCP tools alike.
// Each text ends with a newline, and a finding's first line starts with its severity.
package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

func newPage() *page.Page { return &page.Page{LabelWidth: len("cause")} }

const nothingWatched = "NO SERVICE OR SITE IS WATCHED, so an outage may go unreported. Name them in watched_services and probes."

// Health words one look at the host.
func Health(health api.Health) string {
	p := newPage()
	p.Line("%s (%s).", verdictOn(health), human.Stamp(health.At))
	watched := watchedLines(health.Watched)
	if len(watched) == 0 {
		p.Line(nothingWatched)
	}
	for _, finding := range health.Findings {
		writeFinding(p, finding.Incident)
		writePlan(p, finding)
	}
	p.Blind(health.Blind)
	p.List("Starting or stopping, so not counted:", health.Excused)
	var unfinished []string
	for _, each := range health.Unfinished {
		unfinished = append(unfinished, fmt.Sprintf("%s (%s, %s): %s. %s", each.ID, each.Severity, status(each), each.Title, each.Next))
	}
	p.List("Not seen in this look, and not yet ended:", unfinished)
	p.List("Silenced, so nothing is fixed or sent:", silenceLines(health.Silences, health.At))
	p.List("Watched:", watched)
	writeRunbooks(p, health.Runbooks)
	p.List("Vitals:", health.Vitals)
	return p.String()
}

// Watching gives the verdict on the host in one line, and ends with what is watched.
func Watching(health api.Health) string {
	p := newPage()
	if health.Status == api.Healthy {
		p.Line("%s.", verdictOn(health))
	} else {
		p.Line("%s. `sudo hermes-sre check` says more.", verdictOn(health))
	}
	watched := watchedLines(health.Watched)
	if len(watched) == 0 {
		p.Line(nothingWatched)
	}
	p.List("Watched:", append([]string{"the machine: CPU, memory, disks, and any unit that fails"}, watched...))
	return p.String()
}

func watchedLines(watched api.Watched) (lines []string) {
	const mostNamed = 20
	add := func(label, setting string, names []string) {
		if slices.Contains(watched.Discovered, setting) {
			label += " (discovered)"
		}
		if len(names) > 0 {
			lines = append(lines, label+": "+human.List(names, mostNamed))
		}
	}
	add("services", "watched_services", watched.Services)
	add("workloads", "watched_containers", watched.Workloads)
	add("probes", "probes", watched.Probes)
	add("checks", "checks", watched.Checks)
	add("jobs", "jobs", watched.Jobs)
	if watched.SitesLeftOut > 0 {
		lines = append(lines, fmt.Sprintf("not probed: %s; name those that matter in probes", human.Count(watched.SitesLeftOut, "further site")))
	}
	return lines
}

func writeRunbooks(p *page.Page, runbooks []api.Runbook) {
	var lines []string
	for _, runbook := range runbooks {
		lines = append(lines, strings.TrimSuffix(runbook.Name+": "+runbook.About, ": "))
	}
	p.List("The owner's runbooks, which the action run_runbook takes by name:", lines)
}

func verdictOn(health api.Health) string {
	unread := human.Count(len(health.Blind), "source") + " could not be read"
	switch {
	case len(health.Findings) > 0 && len(health.Blind) > 0:
		return fmt.Sprintf("%s is unhealthy: %s, and %s", health.Host, human.Count(len(health.Findings), "finding"), unread)
	case len(health.Findings) > 0:
		return fmt.Sprintf("%s is unhealthy: %s", health.Host, human.Count(len(health.Findings), "finding"))
	case health.Status == api.Blind:
		return fmt.Sprintf("%s cannot be called healthy: nothing was found, but %s", health.Host, unread)
	case health.Status == api.Unsettled:
		return fmt.Sprintf("%s is not all up yet: something is starting or stopping", health.Host)
	case len(health.Blind) > 0:
		return fmt.Sprintf("%s is healthy as far as could be seen: %s", health.Host, unread)
	default:
		return fmt.Sprintf("%s is %s", health.Host, health.Status)
	}
}

// Diagnosis words the incidents that are going on, with their evidence.
func Diagnosis(diagnosis api.Diagnosis) string {
	p := newPage()
	switch count := len(diagnosis.Incidents); {
	case count > 0:
		p.Line("%s has %s going on.", diagnosis.Host, human.Count(count+diagnosis.Others, "incident"))
	case diagnosis.Others > 0:
		p.Line("%s has no incident that matches.", diagnosis.Host)
	case len(diagnosis.Blind) > 0:
		p.Line("%s has no incident going on, as far as could be seen.", diagnosis.Host)
	default:
		p.Line("%s has no incident going on.", diagnosis.Host)
	}
	if diagnosis.Others > 0 {
		p.Line("Left out as not asked for: %s.", human.Count(diagnosis.Others, "incident"))
	}
	for _, finding := range diagnosis.Incidents {
		writeFinding(p, finding.Incident)
		writeReasoning(p, finding.Incident)
		writePlan(p, finding)
		if s := finding.Silence; s != nil {
			p.Field("quiet", fmt.Sprintf("%s silenced %s until %s, so nothing is fixed or sent", s.By, s.Scope(), human.Stamp(s.Until)))
		}
		writeInquiry(p, finding.Incident)
		var past []string
		for _, earlier := range finding.Similar {
			past = append(past, fmt.Sprintf("%s, %s: %s%s", earlier.ID, human.Stamp(earlier.OpenedAt), status(earlier), lastFix(earlier)))
		}
		p.Fields("past", past)
		writeLesson(p, finding.Lesson)
		writeElsewhere(p, finding.Elsewhere)
		writeEvidence(p, finding.Incident)
	}
	if len(diagnosis.Incidents) > 0 {
		writeRunbooks(p, diagnosis.Runbooks)
	}
	p.List("Seen, but passing or excused:", diagnosis.Passing)
	p.Blind(diagnosis.Blind)
	writePlaybooks(p, diagnosis.Incidents)
	return p.String()
}

// Silences lists the stretches of maintenance.
func Silences(silences []incident.Silence, now time.Time) string {
	p := newPage()
	if len(silences) == 0 {
		p.Line("Nothing is silenced.")
	}
	p.List("Silenced, so nothing is fixed or sent:", silenceLines(silences, now))
	return p.String()
}

func silenceLines(silences []incident.Silence, now time.Time) []string {
	var lines []string
	for _, silence := range silences {
		left := human.Duration(silence.Until.Sub(now)) + " left"
		if !silence.Until.After(now) {
			left = "over"
		}
		line := fmt.Sprintf("%s, until %s (%s), by %s: %s", silence.Scope(), human.Clock(silence.Until, now), left, silence.By, silence.Reason)
		lines = append(lines, strings.TrimSuffix(line, ": "))
	}
	return lines
}
