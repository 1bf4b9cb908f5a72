package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/dustin/go-humanize"

	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/templates"
)

// postmortemForm is parsed when it is first needed.
var postmortemForm = sync.OnceValues(func() (*template.Template, error) {
	const name = "postmortem.md.tmpl"
	return template.New(name).Funcs(template.FuncMap{
		"text": markdownText, "verbatim": markdownBlock, "quote": markdownQuote,
		"stamp": human.Stamp, "duration": human.Duration, "seconds": seconds, "join": strings.Join,
		"status": status, "after": afterLabel, "event": eventKind, "entry": entryLine,
		"recurrence": prose.Recurrence, "list": human.List,
	}).ParseFS(templates.Files, name)
})

// Postmortem writes an incident up in Markdown. It claims a recovery only for an incident that is resolved.
func Postmortem(record *incident.Incident) (string, error) {
	form, err := postmortemForm()
	if err != nil {
		return "", fmt.Errorf("reading the post-mortem template: %w", err)
	}
	var text strings.Builder
	if err := form.Execute(&text, postmortem{record}); err != nil {
		return "", fmt.Errorf("writing the post-mortem of %s: %w", record.ID, err)
	}
	return text.String(), nil
}

// postmortem is what the template sees.
type postmortem struct{ *incident.Incident }

// Had reports whether any fix has the outcome.
func (p postmortem) Had(outcome incident.Outcome) bool {
	return slices.ContainsFunc(p.Fixes, func(fix incident.Fix) bool { return fix.Outcome == outcome })
}

// Clock leaves out the date on the day that the incident began.
func (p postmortem) Clock(t time.Time) string { return human.Clock(t, p.Began()) }

// Lasted is the time from the first symptom to the recovery.
func (p postmortem) Lasted() string { return prose.Roughly(p.Recovered().Sub(p.Began())) }

// Duration gives the impact in minutes, with its beginning and its end.
func (p postmortem) Duration() string {
	minutes := func(until time.Time) string {
		lasted := until.Sub(p.Began())
		if lasted < time.Minute {
			return "under 1 minute"
		}
		return human.Count(int(lasted.Round(time.Minute).Minutes()), "minute")
	}
	from := human.Stamp(p.Began())
	switch {
	case !p.Recovered().IsZero():
		return fmt.Sprintf("%s, from %s to %s", minutes(p.Recovered()), from, p.Clock(p.Recovered()))
	case p.Ended():
		return fmt.Sprintf("%s, from %s until it was closed. The fault may have gone on", minutes(p.Closed.At), from)
	}
	latest := p.OpenedAt
	if len(p.Timeline) > 0 {
		latest = p.Timeline[len(p.Timeline)-1].At
	}
	return fmt.Sprintf("%s by %s, from %s, and it goes on", minutes(latest), p.Clock(latest), from)
}

// Requests gives the count of failed requests, or says why there is none.
func (p postmortem) Requests() string {
	count := humanize.Comma(int64(p.FailedRequests))
	switch {
	case p.FailedRequests > 0 && p.NotCounted != "":
		return fmt.Sprintf("at least %s. Others could not be counted, because %s", count, p.NotCounted)
	case p.FailedRequests > 0:
		return count + ", as the access log shows"
	case p.NotCounted != "":
		return "could not be counted, because " + p.NotCounted
	case p.RequestsCounted:
		return "none in the access log"
	case len(p.SubjectsOf(incident.ProbeFailed))+len(p.SubjectsOf(incident.ProbeSlow)) > 0:
		return "could not be counted, because no access log was read while it lasted"
	}
	return "not counted, because no site was seen to fail"
}

// Cure names the fixes that were verified.
func (p postmortem) Cure() string {
	steps := wordAll(p.FixesWith(incident.Verified), func(fix *incident.Fix) string { return prose.Step(fix.Step) })
	return "It was fixed by " + human.List(slices.Compact(steps), 4) + "."
}

// Taken tells of a fix that ran or was asked for.
func (postmortem) Taken(fix incident.Fix) string {
	who := "asked for by " + fix.RequestedBy
	if fix.ApprovedBy != "" {
		who += ", " + prose.Approver(fix.ApprovedBy)
	}
	if fix.OffPlan {
		who += ", not in the engine's plan"
	}
	text := fmt.Sprintf("%s %s (%s, %s)", human.Capital(prose.Step(fix.Step)), prose.Outcome(fix.Outcome), fix.Action, who)
	if fix.Outcome == incident.Waiting && fix.Detail != "" {
		return human.Paragraph(text, "It would "+fix.Detail)
	}
	return human.Paragraph(text, fix.Detail)
}

// CauseInWords falls back on the title, where that is the cause.
func (p postmortem) CauseInWords() string {
	return cmp.Or(prose.Cause(p.Incident), human.Sentence(p.Title))
}

// Tasks lists what is left to do.
func (p postmortem) Tasks() (tasks []string) {
	cause := p.RootCause()
	if fix := p.Waiting(); fix != nil {
		tasks = append(tasks, fmt.Sprintf("Decide on %s, with `hermes-sre approve %s` or `hermes-sre deny %[2]s`.", prose.Step(fix.Step), p.ID))
	} else if !p.Ended() && p.Next != "" {
		tasks = append(tasks, p.Next)
	}
	if cause.Remedy != "" && !strings.Contains(p.Next, cause.Remedy) {
		tasks = append(tasks, cause.Remedy)
	}
	if cause.Kind == incident.UnknownCause && p.Ended() {
		tasks = append(tasks, "Find the cause, since nothing keeps it from coming back. The evidence below has what was ruled out.")
	}
	if !cause.Trusted() {
		tasks = append(tasks, fmt.Sprintf("Check the cause that an agent found. If it is right, run `hermes-sre cause approve %s`.", p.ID))
	}
	return tasks
}

// Told returns a text, or a reference to it if it is a cause which the report has told already.
func (p postmortem) Told(text string) string {
	switch text {
	case p.RootCause().Summary:
		return "the cause in the summary"
	case p.Cause.Summary:
		return "the engine's own diagnosis"
	}
	return text
}

// Entries leaves out the words of the claim that became the cause.
func (p postmortem) Entries() []incident.Entry {
	entries := slices.Clone(p.Inquiry.Entries)
	for n, entry := range entries {
		entries[n].Text = p.Told(entry.Text)
	}
	return entries
}

// CitedEvidence is that of the confirmed cause, if there is one.
func (p postmortem) CitedEvidence() []incident.Evidence {
	if p.Confirmed == nil {
		return nil
	}
	return p.unlisted(p.Confirmed.Evidence)
}

// EngineEvidence is the engine's, less what the confirmed cause cites.
func (p postmortem) EngineEvidence() []incident.Evidence {
	cited := p.CitedEvidence()
	return slices.DeleteFunc(p.unlisted(p.Cause.Evidence), func(e incident.Evidence) bool { return slices.Contains(cited, e) })
}

// unlisted leaves out a symptom's own measurement, which is listed with the symptom.
func (p postmortem) unlisted(evidence []incident.Evidence) []incident.Evidence {
	return slices.DeleteFunc(slices.Clone(evidence), func(e incident.Evidence) bool {
		return slices.ContainsFunc(p.Symptoms, func(s incident.Symptom) bool { return s.Before.Text == e.Text })
	})
}
