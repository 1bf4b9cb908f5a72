package learn

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/human"
	"hermes-sre/templates"
)

const (
	skillTemplate = "prevention-skill.md.tmpl"
	// longestDescription is what Hermes shows in its index of skills.
	longestDescription = 60
	listedIncidents    = 5
)

// Skill is a prevention skill as it would be written afresh.
type Skill struct {
	Name string
	Text string
	// Parts holds the passages of the text that change when the fault recurs.
	Parts map[string]string
}

// Facts are what a skill says besides its incidents.
type Facts struct {
	Warnings []incident.Warning
	// Remedies were checked At.
	Remedies []diagnose.CheckedRemedy
	At       time.Time
}

// skillContent is what the template sees: fixed words, figures, plain names and words that a person has approved.
type skillContent struct {
	Name, Description, Title, Seen                           string
	Happened, Signs, Checks, Worked, Failed, Never, Remedies []string
}

// skillForm is parsed when it is first needed.
var skillForm = sync.OnceValues(func() (*template.Template, error) {
	return template.New(skillTemplate).Funcs(template.FuncMap{"list": listOr}).ParseFS(templates.Files, skillTemplate)
})

func listOr(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return "- " + strings.Join(items, "\n- ")
}

// Draft words the lesson of the incidents that had one fault. The newest comes first.
func Draft(incidents []*incident.Incident, facts Facts) (Skill, error) {
	form, err := skillForm()
	if err != nil {
		return Skill{}, fmt.Errorf("reading the skill's template: %w", err)
	}
	content := newDraft(incidents, facts).content()
	skill := Skill{Name: content.Name, Parts: map[string]string{}}
	for _, part := range form.Templates() {
		var text strings.Builder
		if err := part.Execute(&text, content); err != nil {
			return Skill{}, fmt.Errorf("writing the skill %s: %w", skill.Name, err)
		}
		if part.Name() == skillTemplate {
			skill.Text = text.String()
		} else {
			skill.Parts[part.Name()] = text.String()
		}
	}
	return skill, nil
}

// draft gives each passage of one skill.
type draft struct {
	Facts
	// fault names the skill. shownAs has the server in place of its address.
	fault
	shownAs   fault
	incidents []*incident.Incident
	lead      *incident.Incident
	// seenAs is the kind that the engine gave the lead. Where that was wrong, it is the one that a recurrence gets at first.
	seenAs cause.Kind
}

func newDraft(incidents []*incident.Incident, facts Facts) draft {
	lead := leadOf(incidents)
	served := lead.Finding
	served.Root = cmp.Or(served.Server, served.Root)
	kind := lead.Cause.Kind
	if lead.Overruled() {
		kind = cmp.Or(lead.FirstDiagnosis.Kind, kind)
	}
	return draft{
		Facts: facts, fault: faultOf(lead.Finding), shownAs: faultOf(served),
		incidents: incidents, lead: lead, seenAs: all.Programs.Causes().Named(kind),
	}
}

func (d draft) content() skillContent {
	c := skillContent{Happened: d.happened(), Signs: d.signs(), Checks: d.checks(), Never: d.never(), Remedies: d.remedies()}
	c.Name, c.Title, c.Description = d.heading()
	c.Description = strconv.Quote(c.Description)
	c.Seen = fmt.Sprintf("%s, last on %s (%s)",
		human.Count(len(d.incidents), "time"), dateOf(d.incidents[0].OpenedAt), human.List(d.ids(), listedIncidents))
	for _, record := range RankFixes(d.incidents) {
		line := fmt.Sprintf("`%s` on %s: %s.", record.Action, targetOf(record), record.Tally())
		if record.Verified > 0 {
			c.Worked = append(c.Worked, line)
		} else {
			c.Failed = append(c.Failed, line)
		}
	}
	return c
}

func (d draft) ids() (ids []string) {
	for _, i := range d.incidents {
		ids = append(ids, i.ID)
	}
	return ids
}

func (d draft) heading() (name, title, description string) {
	if d.lead.Overruled() {
		return d.confirmedHeading()
	}
	subject, kind := d.shownAs.subject(), d.kindInWords()
	name, title, description = d.skillName(), subject+": "+kind, fmt.Sprintf("Use when %s recurs on %s.", kind, subject)
	if d.kind == "down" {
		description = fmt.Sprintf("Use when %s is down again.", subject)
	}
	if len(description) > longestDescription {
		description = fmt.Sprintf("Use when this recurs: %.37s.", kind)
	}
	return name, title, description
}

// happened gives the cause, and then the latest incidents in their order, so that a new one is added at the end.
func (d draft) happened() (lines []string) {
	if !d.lead.Overruled() {
		lines = append(lines, cmp.Or(d.seenAs.Meaning, cause.Unknown.Meaning))
	}
	for n, i := range slices.Backward(d.incidents) {
		if n < listedIncidents || i == d.lead {
			lines = append(lines, accountOf(i))
		}
	}
	return lines
}

func (d draft) signs() (lines []string) {
	for _, i := range d.incidents {
		for _, symptom := range i.Symptoms {
			if sign := signOf(symptom); !slices.Contains(lines, sign) && len(lines) < listedIncidents {
				lines = append(lines, sign)
			}
		}
	}
	for _, warning := range d.Warnings {
		if slices.Contains(d.ids(), warning.From) {
			lines = append(lines, "Before that, a P3 early warning opens when "+levelOf(warning)+".")
		}
	}
	return lines
}

func (d draft) checks() []string {
	if d.lead.Overruled() {
		return d.confirmedChecks()
	}
	call := fmt.Sprintf("`%s` shows it.", d.shownAs.callOf(cmp.Or(d.seenAs.Call, cause.GetChanges)))
	return []string{strings.TrimSpace(call + " " + d.seenAs.Tell)}
}

func (d draft) never() (lines []string) {
	if d.seenAs.Never != "" && !d.lead.Overruled() {
		lines = append(lines, d.seenAs.Never+".")
	}
	lesson := incident.Lesson{Fixes: RankFixes(d.incidents)}
	for _, step := range d.lead.SetAside {
		if record := lesson.RecordOf(step); record.Verified+record.Setbacks == 0 {
			lines = append(lines, fmt.Sprintf("`%s` on %s, which the engine planned for the wrong cause.", step.Action, targetOf(record)))
		}
	}
	for _, record := range lesson.Failed() {
		lines = append(lines, fmt.Sprintf("Relying on `%s` on %s, which did not hold the last time.", record.Action, targetOf(record)))
	}
	return lines
}

func (d draft) remedies() (lines []string) {
	for _, remedy := range d.Remedies {
		lines = append(lines, d.stateOf(remedy)+". "+changeOf(remedy))
	}
	// A server's own advice is about that one incident, and may name a session or a file that is long gone.
	hasOwn := slices.ContainsFunc(d.Remedies, func(remedy diagnose.CheckedRemedy) bool { return remedy.For == diagnose.OwnProgram })
	switch advice := adviceOf(d.lead); {
	case advice == "":
	case advice != d.lead.Cause.Remedy:
		lines = append(lines, advice)
	case !hasOwn:
		lines = append(lines, fmt.Sprintf("From the diagnosis of %s: %s", d.lead.ID, advice))
	}
	return lines
}

func (d draft) stateOf(remedy diagnose.CheckedRemedy) string {
	if !remedy.Read {
		return "Not checked, as the setting could not be read"
	}
	state, found := "Open", foundOf(remedy)
	if remedy.Done {
		state = "Done"
	}
	setting := strings.LastIndex(found, " ") + 1
	return fmt.Sprintf("%s (on %s, %s`%s`)", state, dateOf(d.At), found[:setting], found[setting:])
}
