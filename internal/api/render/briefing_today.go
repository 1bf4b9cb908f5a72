package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// today ends every briefing.
func today(tasks []string, d detail) string {
	if len(tasks) == 0 {
		return "\nToday: nothing needs doing.\n"
	}
	const fewest, shortest = 3, 280
	return section("Today", wordAll(tasks, func(task string) string { return redact.Clean(task, shortest+d.cause) }), max(d.items, fewest))
}

// tasksOf lists what the owner should do, with the most pressing kind first, whichever host it is on.
func tasksOf(briefings []api.Briefing) (tasks []string) {
	several := len(briefings) > 1
	incidents := func(severities ...incident.Severity) func(api.Briefing) []string {
		return func(b api.Briefing) []string { return incidentTasks(b, severities, several) }
	}
	outages, others := incidents(incident.P0, incident.P1), incidents(incident.P2, incident.P3)
	for _, tasksOfKind := range []func(api.Briefing) []string{unreachableTasks, outages, others, deadlineTasks, remedyTasks, watchingTasks} {
		for _, b := range briefings {
			for _, task := range tasksOfKind(b) {
				if several {
					task = inChat(b.Host) + ": " + task
				}
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

func unreachableTasks(b api.Briefing) []string {
	if b.Unreachable == "" {
		return nil
	}
	return []string{"Find out why it cannot be reached."}
}

func incidentTasks(b api.Briefing, severities []incident.Severity, oneOfSeveral bool) (tasks []string) {
	for _, open := range b.Open {
		approve := fmt.Sprintf("Run `hermes-sre approve %s`", open.ID)
		if b.ApproveInChat && oneOfSeveral { // Every host has an INC-1.
			approve = fmt.Sprintf(`Reply "approve %s on %s"`, open.ID, inChat(b.Host))
		} else if b.ApproveInChat {
			approve = fmt.Sprintf(`Reply "approve %s"`, open.ID)
		}
		switch {
		case !slices.Contains(severities, open.Severity):
		case open.ID == "":
			tasks = append(tasks, "Run `hermes-sre check`, to see whether this lasts: "+human.Sentence(inChat(open.Title)))
		case open.Acked != "":
		case open.Fix.Action != "":
			tasks = append(tasks, fmt.Sprintf("%s to go ahead with %s.", approve, inChat(prose.Step(open.Fix))))
		case open.Status != incident.Escalated:
			tasks = append(tasks, fmt.Sprintf("Check that %s ends.", open.ID))
		case open.Blocked.Action != "":
			tasks = append(tasks, fmt.Sprintf("Take over %s, where I cannot go on with %s.", open.ID, inChat(prose.Step(open.Blocked))))
		default:
			tasks = append(tasks, human.Paragraph("Take over "+open.ID+", for which I have no fix", advice(open.Remedy)))
		}
	}
	return tasks
}

func advice(text string) string { return defuse(redact.Clean(text, incident.MaxSummary)) }

// deadlineTasks are for the disks that will fill and the certificates that will expire.
func deadlineTasks(b api.Briefing) (tasks []string) {
	for _, trend := range b.Trends {
		if trend.FullInSeconds > 0 {
			left := human.Duration(time.Duration(trend.FullInSeconds * float64(time.Second)).Round(time.Minute))
			tasks = append(tasks, fmt.Sprintf("Make room: %s is full in about %s at this pace.", inChat(trend.Name), left))
		}
	}
	for _, certificate := range b.Certificates {
		when := "has expired"
		if left := certificate.Expires.Sub(b.At); left > 0 {
			when = "expires in " + human.Duration(left.Round(time.Minute))
		}
		tasks = append(tasks, fmt.Sprintf("The certificate of %s %s, so renew it.", inChat(certificate.Probe), when))
	}
	return tasks
}

// remedyTasks gives the open remedies of faults that recur, and then those of the day's other outages and repeats.
func remedyTasks(b api.Briefing) (tasks []string) {
	for _, remedy := range b.Remedies {
		found := ""
		if remedy.Found != "" {
			found = "It still has " + inChat(remedy.Found)
		}
		lead := fmt.Sprintf("Fix %s for good (%s in 30 days)", inChat(human.Unit(cmp.Or(remedy.Culprit, remedy.Last))), prose.Times(remedy.Times))
		tasks = append(tasks, human.Paragraph(lead, advice(remedy.Change), found))
	}
	for _, fault := range repeatsOf(b) {
		worst := fault.worst()
		told := slices.ContainsFunc(b.Remedies, func(r api.OpenRemedy) bool {
			return slices.ContainsFunc(fault, func(each api.Brief) bool { return each.ID == r.Last })
		})
		isOpen := slices.ContainsFunc(b.Open, func(open api.Brief) bool { return faultOf(open) == faultOf(worst) })
		switch {
		case told, isOpen, worst.Remedied, len(fault) == 1 && worst.Severity > incident.P1:
		case worst.Remedy != "":
			tasks = append(tasks, human.Paragraph("Follow up on "+worst.ID, advice(worst.Remedy)))
		default:
			tasks = append(tasks, fmt.Sprintf("Find out what was behind %s: `hermes-sre history show %[1]s` has what I saw.", worst.ID))
		}
	}
	return tasks
}

func watchingTasks(b api.Briefing) []string {
	switch {
	case b.Unreachable != "":
	case b.NeverWatched:
		return []string{"Start the watchdog, with `sudo hermes-sre setup`."}
	case len(b.Blind) > 0:
		return []string{"Run `hermes-sre doctor`, to see why a source cannot be read."}
	case len(b.Unwatched) > 0:
		return []string{"Find out why nobody was watching. `hermes-sre doctor` checks the watchdog."}
	}
	return nil
}
