package notify

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// page tells of an incident that goes on: what users feel, the cause, whether it has happened before, and what is wanted.
func (m *Message) page(i *incident.Incident, now time.Time, inChat bool) {
	m.headline(string(i.Severity), i, i.Title+since(i, now))
	if m.Event == Reminder {
		m.say("This has been going on for %s.", prose.Roughly(now.Sub(i.Began())))
	}
	m.tell(prose.Cause(i))
	// Until a person has approved an agent's claim, they need what was measured to judge it by.
	if i.Overruled() && !i.Confirmed.Trusted() && i.Cause.Kind != incident.UnknownCause {
		m.tell("It replaces my own diagnosis: " + i.Cause.Told()[0])
	}
	m.tell(alsoDown(i), prose.FailedRequests(i))
	m.sayAffected(i)
	m.sayHistory(i)
	m.sayFixes(i, now)
	m.sayWanted(i, inChat)
}

// since is empty for a title that tells of a moment, past or to come, and not of a state.
func since(i *incident.Incident, now time.Time) string {
	ofMoments := []incident.SymptomKind{incident.HostCrashed, incident.CertificateExpiring, incident.JobFailing}
	if len(i.Symptoms) > 0 && slices.Contains(ofMoments, i.Symptoms[0].Kind) {
		return ""
	}
	return ", since " + prose.Minute(i.Began(), now)
}

// alsoDown names the sites that the title leaves out.
func alsoDown(i *incident.Incident) string {
	others := slices.DeleteFunc(i.SubjectsOf(incident.ProbeFailed), func(probe string) bool { return probe == i.Subject })
	if len(others) == 0 {
		return ""
	}
	return "It has also hit " + human.List(others, 3)
}

// sayHistory says whether the fault has happened before, and what that taught.
func (m *Message) sayHistory(i *incident.Incident) {
	lesson := i.Lesson
	if lesson == nil {
		isLookedUp := i.ID != "" && i.Cause.Kind != incident.EarlyWarningCause && !i.FromAnotherHost()
		if m.Event == Opened && isLookedUp && i.Flapping.Count == 0 {
			m.say("I have not seen this fault here before.")
		}
		m.tell(flappingOf(i))
		return
	}
	told := []string{prose.Recurrence(i), flappingOf(i)}
	// The fixes that failed come first, since they must not be left out.
	records := slices.Concat(lesson.Failed(), lesson.Held())
	for _, record := range records[:min(len(records), mostFixesNamed)] {
		told = append(told, prose.Record(record))
	}
	m.tell(told...)
	if lesson.Cause != "" && i.Confirmed == nil {
		m.tell(fmt.Sprintf("It looks like %s, though it may differ. The confirmed cause then (%s): %s",
			lesson.CauseFrom, lesson.Credit, lesson.Cause))
	}
	if lesson.Note != "" {
		m.tell("Your note on it: " + lesson.Note)
	}
}

func flappingOf(i *incident.Incident) string {
	if i.Flapping.Count == 0 {
		return ""
	}
	text := fmt.Sprintf("It is flapping, with %d incidents within an hour", i.Flapping.Count)
	if i.Flapping.Suggestion != "" {
		text += fmt.Sprintf(". If this level is normal here, set `%s`", i.Flapping.Suggestion)
	}
	return text
}

const mostFixesNamed = 3

// sayFixes names the last few fixes that ran, whatever came of them.
func (m *Message) sayFixes(i *incident.Incident, now time.Time) {
	ran := i.Ran()
	if len(ran) > mostFixesNamed {
		m.say("%d fixes ran, of which these were the last.", len(ran))
		ran = ran[len(ran)-mostFixesNamed:]
	}
	for _, fix := range ran {
		m.tell(prose.Ran(fix, now))
	}
}

// sayEnd tells of an incident that is resolved or closed.
func (m *Message) sayEnd(i *incident.Incident, now time.Time) {
	if i.Status == incident.Closed {
		m.headline("Closed", i, i.Title)
		m.tell(fmt.Sprintf("%s closed it, with no proof of recovery: %s", i.Closed.By, i.Closed.Reason), prose.FailedRequests(i))
		m.sayFixes(i, now)
		return
	}
	m.headline("Resolved", i, recovery(i))
	lasted := fmt.Sprintf("It lasted %s, from %s", prose.Roughly(i.Recovered().Sub(i.Began())), prose.Minute(i.Began(), now))
	if failed := prose.FailedRequests(i); failed != "" {
		lasted += ", and " + failed
	}
	m.tell(lasted, "The recovery has held for "+human.Duration(time.Duration(i.Proof.HeldSeconds*float64(time.Second))))
	// A diagnosis is in the present tense, and must not read as if the fault went on.
	if cause := prose.Cause(i); i.Confirmed != nil {
		m.tell(cause)
	} else {
		m.tell("What I found at the time: " + human.Paragraph(i.Cause.Told()...))
	}
	m.sayAffected(i)
	m.sayFixes(i, now)
	if len(i.Ran()) == 0 {
		m.say("No fix of mine ran: it passed, or somebody else fixed it.")
	}
	if remedy := i.RootCause().Remedy; remedy != "" && !i.FromAnotherHost() {
		m.tell("Follow-up: " + remedy)
	}
}

// recovery gives the title of a resolved incident, which says how things are now.
func recovery(i *incident.Incident) string {
	at := slices.IndexFunc(i.Symptoms, func(s incident.Symptom) bool { return s.Subject == i.Subject })
	if at < 0 || i.Symptoms[at].After.Text == "" || i.Symptoms[at].Kind.Spec().Start == incident.Nowhere {
		return i.Title
	}
	switch lead := i.Symptoms[at]; lead.Kind {
	case incident.ProbeFailed, incident.UnitDown, incident.UnitLooping, incident.UnitFrozen:
		return human.Unit(lead.Subject) + " is back"
	default:
		return "now " + lead.After.Text
	}
}
