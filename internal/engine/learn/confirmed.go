package learn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// Where the engine was overruled, its culprit would mislead. The skill goes by the symptom, and by the words that a person has approved.

// feltSigns words the symptoms that users feel. A description has no room for their usual signs.
var feltSigns = map[incident.SymptomKind]string{
	incident.ProbeFailed: "{} fails", incident.ProbeSlow: "{} is slow", incident.RouteFailing: "requests to {} fail",
}

// feltSymptom picks a symptom that users feel, or else the first.
func feltSymptom(i *incident.Incident) incident.Symptom {
	if len(i.Symptoms) == 0 {
		return incident.Symptom{}
	}
	return i.Symptoms[max(slices.IndexFunc(i.Symptoms, func(s incident.Symptom) bool { return feltSigns[s.Kind] != "" }), 0)]
}

func (d draft) confirmedHeading() (name, title, description string) {
	symptom, culprit, blamed := feltSymptom(d.lead), "", ""
	if confirmed := d.lead.Confirmed; confirmed.Trusted() {
		culprit = human.Unit(confirmed.Culprit)
		blamed = strings.TrimSuffix(approvedWords(cmp.Or(culprit, confirmed.Summary)), ".")
	}
	name = "prevent-" + cmp.Or(lastWords(culprit), slugOf(string(symptom.Kind)), "fault") + d.confirmedSuffix()
	title = strings.TrimSuffix(signOf(symptom), ".") + ": " + cmp.Or(redact.Cut(blamed, longestDescription), "a confirmed cause")
	if blamed == "" {
		const form = "Use when %s, as in %s."
		return name, title, fmt.Sprintf(form, shortSign(symptom, roomIn(form, d.lead.ID)), d.lead.ID)
	}
	const form, leastBlamed = "Use when %s; cause: %s", 18
	sign := shortSign(symptom, roomIn(form, redact.Cut(blamed, leastBlamed)))
	return name, title, fmt.Sprintf(form, sign, redact.Cut(blamed, roomIn(form, sign)))
}

// roomIn is how many characters of a description are left for one of the form's two values.
func roomIn(form, other string) int {
	return longestDescription - utf8.RuneCountInString(fmt.Sprintf(form, other, ""))
}

// shortSign completes "Use when". It shortens the subject before it shortens what happens to it.
func shortSign(symptom incident.Symptom, room int) string {
	sign := cmp.Or(feltSigns[symptom.Kind], strings.TrimSuffix(symptom.Kind.Spec().Sign, "."))
	subject := human.Unit(subjectOf(symptom))
	if _, address, isURL := strings.Cut(subject, "://"); isURL {
		subject = strings.TrimSuffix(address, "/")
	}
	if !plainName.MatchString(subject) {
		subject = "something"
	}
	const leastSubject = 8
	subject = redact.Cut(subject, max(room-len(sign)+len("{}"), leastSubject))
	return redact.Cut(strings.NewReplacer("{}", subject, "The ", "the ", "A ", "a ").Replace(sign), room)
}

// lastWords is slugOf that splits no word, unless the last one is too long by itself.
func lastWords(text string) string {
	words := strings.Fields(notInName.ReplaceAllString(strings.ToLower(text), " "))
	for len(words) > 1 && len(strings.Join(words, "-")) > longestSlug {
		words = words[1:]
	}
	return slugOf(strings.Join(words, "-"))
}

// confirmedChecks has a first line that an approval leaves as it is, since a line that changes moves to the end.
func (d draft) confirmedChecks() []string {
	id := d.lead.ID
	lines := []string{fmt.Sprintf(
		"Whatever it answers, look for the confirmed cause itself. `get_incident(incident_id=%q)` has that cause and its evidence.", id)}
	if tools := citedTools(*d.lead.Confirmed); len(tools) > 0 {
		lines = append(lines, fmt.Sprintf("In %s, whoever found it cited %s, to show it or to rule out another. Its evidence has the calls.",
			id, strings.Join(tools, ", ")))
	}
	if d.seenAs.Name != cause.Unknown.Name {
		lines = append(lines, fmt.Sprintf("The engine takes it for `%s`, which was wrong in %s.", d.seenAs.Name, id))
	}
	return lines
}
