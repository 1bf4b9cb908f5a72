package learn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// This file is the one way by which anything from the host gets into a skill.

// shown gives a name as code, unless it could be more than a name.
func shown(name string) string { return shownOr(name, "(see `get_incident`)") }

func shownOr(name, otherwise string) string {
	if !plainName.MatchString(name) {
		return otherwise
	}
	return "`" + name + "`"
}

// plainValue is a figure with its unit, or a word such as on-failure.
var plainValue = lazyregexp.New(`^(-?[\d.]{1,20}[a-zA-Z%]{0,4}|[a-z]{2,6}(-[a-z]{2,8})?)$`)

// approvedWords keeps what a person has approved on one line, and out of code spans, which Hermes can be set to run.
func approvedWords(text string) string {
	return strings.TrimSuffix(strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "`", "'"), ".") + "."
}

func dateOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// subject names the thing at fault. Whoever names a container has root's powers too.
func (f fault) subject() string {
	switch {
	case f.trustedName() != "":
		return human.Unit(f.name)
	case f.place == "container" && plainName.MatchString(f.name):
		return "container " + f.name
	case f.place == "process":
		return "a process outside any unit"
	case slices.Contains([]string{"address", "probe", "client"}, f.place):
		return "a network " + f.place
	case slices.Contains([]string{"check", "job"}, f.place):
		return "a " + f.place
	case slices.Contains([]string{"memory", "cpu", "inotify"}, f.place):
		return f.place
	}
	return "this machine"
}

func (f fault) kindInWords() string {
	return strings.ReplaceAll(notInName.ReplaceAllString(f.kind, " "), "unknown", "unexplained fault")
}

// callOf fits a call to the thing at fault.
func (f fault) callOf(call cause.Call) string {
	named, argument := plainName.MatchString(f.name), ""
	switch {
	case call == cause.InspectDisk:
		if f.place == "mount" && named {
			argument = fmt.Sprintf("path=%q", f.name)
		}
	case !strings.Contains(string(call), "{}"):
	case f.place == "unit" && named && call != cause.InspectWorkload:
		argument = fmt.Sprintf("unit=%q", f.name)
	case f.place == "container" && named && call == cause.GetLogs:
		argument = fmt.Sprintf("container=%q", f.name)
	case f.place == "container" && named:
		call, argument = cause.InspectWorkload, fmt.Sprintf("name=%q", f.name)
	// These two need a name, which is not one that a skill may hold.
	case call == cause.InspectService || call == cause.GetLogs:
		return "diagnose()"
	}
	return strings.ReplaceAll(string(call), "{}", argument)
}

// readingTools are those that a skill may name for a confirmed cause. Their arguments were a model's, and are left out.
var readingTools = []string{
	"get_changes", "get_logs", "get_metrics", "get_process_tree", "inspect_disk", "inspect_network", "inspect_service", "inspect_workload",
	"read_config", "try_url",
}

// citedTools keeps the order in which they were cited.
func citedTools(confirmed incident.Cause) (tools []string) {
	for _, evidence := range confirmed.Evidence {
		if tool, _, _ := strings.Cut(evidence.Source, " "); slices.Contains(readingTools, tool) && !slices.Contains(tools, shown(tool)) {
			tools = append(tools, shown(tool))
		}
	}
	return tools
}

// accountOf tells one incident in a line.
func accountOf(i *incident.Incident) string {
	text := fmt.Sprintf("%s, a %s at %s", i.ID, cmp.Or(i.Worst.Severity, i.Severity), human.Stamp(i.Began()))
	if recovered := i.Recovered(); !recovered.IsZero() {
		text += ", lasted " + human.Duration(max(recovered.Sub(i.Began()), 0))
	}
	if i.FailedRequests > 0 {
		text += ", with " + human.Count(i.FailedRequests, "failed request")
	}
	text += "."
	if worked := slices.Concat(i.FixesWith(incident.Verified), i.FixesWith(incident.Relapsed)); len(worked) > 0 {
		text += fmt.Sprintf(" `%s` ended it.", worked[0].Action)
	}
	switch confirmed := i.Confirmed; {
	case confirmed == nil:
	case confirmed.Trusted():
		text += fmt.Sprintf(" Its confirmed cause (%s): %s", creditOf(*confirmed), approvedWords(confirmed.Summary))
	default:
		text += " `get_incident` shows its confirmed cause, which is written here once a person has approved the words."
	}
	return text
}

// creditOf names only the finder's account, since a caller words the rest of its own name.
func creditOf(approved incident.Cause) string {
	account, _, _ := strings.Cut(approved.FoundBy, " ")
	return "found by " + shownOr(account, "somebody") + ", in words that a person approved"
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
	return strings.ReplaceAll(symptom.Kind.Spec().Sign, "{}", shown(subjectOf(symptom)))
}

func subjectOf(symptom incident.Symptom) string {
	subject, _, _ := strings.Cut(symptom.Subject, "?")
	// After its server, the subject of a trouble or a route has a name that a client may have chosen.
	subject, _, _ = strings.Cut(subject, ": ")
	return subject
}

// levelOf completes "A warning opens when".
func levelOf(warning incident.Warning) string {
	level := fmt.Sprintf("%.0f%%", warning.Percent)
	if gauge, ok := gaugeOf(warning); ok {
		return strings.ReplaceAll(gauge.Sign, "{}", level)
	}
	return shown(warning.Subject) + " reaches " + level
}
