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

// lesson is what the template sees: fixed words, figures and plain names, and nothing else from the host.
type lesson struct {
	Name, Description, Fault, Subject string
	Seen                              string
	Signs, Checks, Worked, Failed     []string
	Remedy                            string
}

// skillForm is parsed when it is first needed.
var skillForm = sync.OnceValues(func() (*template.Template, error) { return template.ParseFS(templates.Files, skillTemplate) })

// Draft words the lesson of the incidents that had one fault. The newest comes first.
func Draft(incidents []*incident.Incident, warnings []incident.Warning) (Skill, error) {
	form, err := skillForm()
	if err != nil {
		return Skill{}, fmt.Errorf("reading the skill's template: %w", err)
	}
	taught := lessonOf(incidents, warnings)
	skill := Skill{Name: taught.Name, Parts: map[string]string{}}
	for _, part := range form.Templates() {
		var text strings.Builder
		if err := part.Execute(&text, taught); err != nil {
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

func lessonOf(incidents []*incident.Incident, warnings []incident.Warning) lesson {
	newest := incidents[0]
	f := faultOf(newest)
	kind := strings.ReplaceAll(notInName.ReplaceAllString(f.kind, " "), "unknown", "unexplained fault")
	l := lesson{Name: SkillName(newest), Subject: cmp.Or(human.Unit(f.trustedName()), placeInWords(f.place)), Checks: checksFor(newest)}
	l.Fault = l.Subject + ": " + kind
	description := fmt.Sprintf("Use when %s recurs on %s.", kind, l.Subject)
	if f.kind == "down" {
		description = fmt.Sprintf("Use when %s is down again.", l.Subject)
	}
	if len(description) > longestDescription {
		description = fmt.Sprintf("Use when this recurs: %.37s.", kind)
	}
	l.Description = strconv.Quote(description)

	var ids []string
	for _, i := range incidents {
		ids = append(ids, i.ID)
		l.Remedy = cmp.Or(l.Remedy, i.Cause.Remedy)
		for _, symptom := range i.Symptoms {
			if sign := signOf(symptom); !slices.Contains(l.Signs, sign) && len(l.Signs) < listedIncidents {
				l.Signs = append(l.Signs, sign)
			}
		}
	}
	l.Seen = fmt.Sprintf("%s, last on %s (%s)", human.Count(len(ids), "time"), newest.OpenedAt.UTC().Format(time.DateOnly), human.List(ids, listedIncidents))
	for _, warning := range warnings {
		if slices.Contains(ids, warning.From) {
			l.Signs = append(l.Signs, fmt.Sprintf("Before that, a P3 early warning opens when %s reaches %.0f%%.", shown(warning.Subject), warning.Percent))
		}
	}
	for _, record := range RankFixes(incidents) {
		line := fmt.Sprintf("`%s` on %s: %s.", record.Action, targetOf(record), record.Tally())
		if record.Verified > 0 {
			l.Worked = append(l.Worked, line)
		} else {
			l.Failed = append(l.Failed, line)
		}
	}
	return l
}

func placeInWords(place string) string {
	switch place {
	case "process":
		return "a process outside any unit"
	case "address", "probe", "client":
		return "a network " + place
	case "check", "job":
		return "a " + place
	case "memory", "cpu", "inotify":
		return place
	default:
		return "this machine"
	}
}

// shown gives a name as code, unless it could be more than a name.
func shown(name string) string {
	if !plainName.MatchString(name) {
		return "(see `get_incident`)"
	}
	return "`" + name + "`"
}

// targetOf leaves out the targets that a program or a stranger names.
func targetOf(record incident.FixRecord) string {
	if action, _ := all.Actions().Find(record.Action); action.Describe != "" {
		return action.Describe + " that `diagnose` names"
	}
	return shown(record.Target)
}

// signOf words a symptom afresh, since its own text may quote what a server sent.
func signOf(symptom incident.Symptom) string {
	address, _, _ := strings.Cut(symptom.Subject, "?")
	return strings.ReplaceAll(symptom.Kind.Spec().Sign, "{}", shown(address))
}

func checksFor(i *incident.Incident) []string {
	var checks []string
	f := faultOf(i)
	switch name := f.trustedName(); {
	case name != "" && f.place == "unit":
		checks = append(checks,
			fmt.Sprintf("`inspect_service(unit=%q)` for its state, its last exit and its limits.", name),
			fmt.Sprintf("`get_logs(unit=%q, level=\"warning\")` for what it said first.", name))
	case f.place == "check" || f.place == "job":
		checks = append(checks, "`check_health` for what it says now, and for the owner's runbooks.")
	case name != "":
		checks = append(checks, fmt.Sprintf("`inspect_disk(path=%q)` for what takes the space.", name))
	case i.Category == incident.Network:
		checks = append(checks, "`inspect_network` for listeners, clients and firewall rules.")
	default:
		checks = append(checks, "`get_process_tree` for who takes the CPU and the memory.")
	}
	if len(runUps(i)) > 0 {
		return append(checks, "`get_metrics(since_minutes=1440)` for how fast it grows.")
	}
	return append(checks, "`get_changes` for what was done just before.")
}
