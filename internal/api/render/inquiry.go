package render

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/page"
	"hermes-sre/internal/text/redact"
)

// Recorded words the newest entry of an investigation or a review, and where that leaves them.
func Recorded(record *incident.Incident) string {
	p, entries := newPage(), record.Inquiry.Entries
	p.Line("Recorded. %s.", statusLine(record))
	p.Field("entry", entryLine(entries[len(entries)-1]))
	if record.Confirmed != nil {
		p.Field("cause", CauseLine(record))
	}
	writeInquiry(p, record)
	if !adviceInDoubt(record) {
		p.Field("next", record.Next)
	}
	return p.String()
}

// adviceInDoubt reports whether the engine has only advice to give, and that is for a cause which a claim disputes.
func adviceInDoubt(record *incident.Incident) bool {
	v := record.Inquiry.Investigation
	disputed := v.Stage == incident.UnderWay && v.Cause.Text != "" && !v.Cause.Agrees
	return disputed && !record.Overruled() && record.Status == incident.Escalated && len(record.Plan) == 0
}

// Review is what an approver should know of the review of a waiting fix. A review of any other plan is left out.
func Review(record *incident.Incident) (lines []string) {
	q, proposed := record.Inquiry, record.Proposed()
	if r := q.Review; r.Brief != "" && incident.PlanID(r.Steps) == incident.PlanID(proposed) {
		lines = append(lines, fmt.Sprintf("Agents' review (%s; opinion, not measurement): %s", r.Stage, r.Brief))
	}
	if dissents := q.Texts(incident.DissentEntry); len(dissents) > 0 && slices.ContainsFunc(proposed, q.Contests) {
		lines = append(lines, "Dissent: "+redact.Clean(strings.Join(dissents, "; "), 800))
	}
	return lines
}

// writeInquiry says where a team stands, in few enough lines for every view of an incident.
func writeInquiry(p *page.Page, record *incident.Incident) {
	q := record.Inquiry
	if v := q.Investigation; v.Stage != "" {
		p.Field("team", strings.TrimSuffix(fmt.Sprintf("investigation %s: %s", stage(record, v.Stage, v.Round), v.Why), ": "))
		if v.Cause.Text != "" && v.Stage == incident.UnderWay {
			p.Field("claim", v.Cause.Text+cited(v.Cause))
			p.Field("remedy", v.Cause.Remedy)
		}
	}
	if r := q.Review; r.Stage != "" {
		p.Field("team", fmt.Sprintf("review of %s (%s) %s", incident.PlanID(r.Steps), strings.Join(steps(r.Steps), ", then "), stage(record, r.Stage, r.Round)))
		p.Field("brief", r.Brief)
	}
	if q.Unfinished() && !record.Ended() {
		p.Field("calls", fmt.Sprintf("%d of %d used", q.Calls, incident.CallBudget))
	}
}

func stage(record *incident.Incident, stage incident.Stage, round int) string {
	word := strings.ReplaceAll(string(stage), "_", " ")
	if stage == incident.UnderWay && record.Ended() && !record.InvestigatedLate() {
		word = "left unfinished"
	}
	return fmt.Sprintf("%s in round %d of %d", word, round, incident.MostRounds)
}

// writeEntries comes newest first, so that an answer that is cut to fit keeps where the work stopped.
func writeEntries(p *page.Page, q incident.Inquiry) {
	var entries, sources []string
	for _, entry := range slices.Backward(q.Entries) {
		entries = append(entries, entryLine(entry))
	}
	for _, evidence := range q.Evidence {
		sources = append(sources, fmt.Sprintf("%s, from %s", evidence.ID, evidence.Source))
	}
	p.List("Recorded by agents, newest first (claims, not measurements):", entries)
	p.List("Cited by them:", sources)
}

func entryLine(entry incident.Entry) string {
	return fmt.Sprintf("round %d, %s: %s%s", entry.Round, strings.TrimSpace(string(entry.Kind)+" "+entry.Plan), entry.Text, cited(entry))
}

func cited(entry incident.Entry) string {
	if len(entry.Cites) == 0 {
		return ""
	}
	return " (cites " + strings.Join(entry.Cites, ", ") + ")"
}
