package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// sayWanted ends a page with what the reader is to do, and what that costs.
func (m *Message) sayWanted(i *incident.Incident, inChat bool) {
	switch waiting := i.Waiting(); {
	case i.ID == "":
		m.tell("It could not be recorded", i.Next)
		m.say("On %s, run `hermes-sre check`.", i.Host)
	case waiting != nil:
		m.sayRequest(i, *waiting, inChat)
	case i.Status == incident.Open && len(i.FixesWith(incident.Running)) > 0:
		m.say("Nothing is needed from you now. I will say how it ends.")
	default:
		m.tell(cmp.Or(impasse(i), "I am working out what to do next"))
		if i.Acked.By != "" {
			m.say("%s has it.", i.Acked.By)
		} else {
			m.sayAnswers(i, inChat, answer{"ack", "to take it over, which stops reminders and unattended fixes"})
		}
	}
}

func (m *Message) sayRequest(i *incident.Incident, fix incident.Fix, inChat bool) {
	offer, rest := "The fix is "+prose.Step(fix.Step), ""
	if fix.Detail != "" {
		offer = "The fix is to " + fix.Detail
	}
	if len(fix.Then) > 0 {
		steps := make([]string, len(fix.Then))
		for n, step := range fix.Then {
			steps[n] = prose.Step(step)
		}
		rest = "After that comes " + human.List(steps, mostFixesNamed)
	}
	m.tell(offer, rest)
	if fix.Announced {
		m.Notice = fix.Fingerprint()
		m.tell(fix.Reason)
		m.sayAnswers(i, inChat, answer{"deny", "to stop it"}, answer{"approve", "to run it now"})
		return
	}
	if fix.Reason != "" {
		m.tell("I am asking because " + fix.Reason)
	}
	m.sayAnswers(i, inChat, answer{"approve", "to go ahead"}, answer{"deny", "to refuse"})
}

// answer is a command that takes an incident's id, and what it does.
type answer struct{ command, purpose string }

// sayAnswers gives the commands to run. With inChat, it also words them as replies, for Hermes's own chat.
func (m *Message) sayAnswers(i *incident.Incident, inChat bool, answers ...answer) {
	var commands, replies []string
	for _, a := range answers {
		commands = append(commands, fmt.Sprintf("`hermes-sre %s %s` %s", a.command, i.ID, a.purpose))
		replies = append(replies, fmt.Sprintf(`"%s %s" %s`, a.command, i.ID, a.purpose))
	}
	line := fmt.Sprintf("On %s, run %s.", i.Host, strings.Join(commands, ", or "))
	if !inChat {
		m.say("%s", line)
		return
	}
	m.say(`%s You can also tell Hermes "%s %s on %s".`, line, answers[0].command, i.ID, i.Host)
	m.asCommand, m.asReply = m.Lines[len(m.Lines)-1], "Reply "+strings.Join(replies, ", or ")+"."
}

// on words the message for a channel. Hermes reads the replies only to what it has delivered itself.
func (m Message) on(c Channel) Message {
	if at := slices.Index(m.Lines, m.asCommand); at >= 0 && m.asReply != "" && c.Type == config.HermesSend {
		m.Lines = slices.Clone(m.Lines)
		m.Lines[at] = m.asReply
	}
	return m
}

// impasse says why no fix runs.
func impasse(i *incident.Incident) string {
	step := i.Impasse.Step
	if i.Overruled() && len(i.Plan) == 0 && step.Action == "" {
		return afterOverruling(i)
	}
	if i.Status != incident.Escalated || step.Action == "" || i.Inquiry.Investigation.Stage == incident.Blocked {
		return i.Next
	}
	switch earlier := i.Earlier(step); {
	case earlier == nil:
		return fmt.Sprintf("The next step would be %s, but %s", prose.Step(step), i.Impasse.Reason)
	case earlier.Outcome == incident.Expired:
		return fmt.Sprintf("Nobody approved %s within an hour. `hermes-sre approve %s` runs it, if it still applies", prose.Step(step), i.ID)
	case earlier.Outcome == incident.Denied:
		return fmt.Sprintf("%s was %s, and I have no other fix", human.Capital(prose.Step(step)), earlier.Detail)
	}
	return fmt.Sprintf("I have no other fix, so this needs you. `hermes-sre retry %s` allows another attempt", i.ID)
}

// afterOverruling tells of an incident that a confirmed cause has left without a plan.
func afterOverruling(i *incident.Incident) string {
	withdrawn, remedy := "", ""
	if len(i.SetAside) > 0 {
		withdrawn = "I have withdrawn my plan of " + prose.Step(i.SetAside[0])
	}
	if i.Confirmed.Remedy != "" {
		remedy = "The lasting remedy: " + i.Confirmed.Remedy
	}
	return human.Paragraph(withdrawn, "I have no fix for this cause, so this needs you", remedy,
		fmt.Sprintf("If the cause is wrong, run `hermes-sre cause reject %s`", i.ID))
}
