package render

import (
	"fmt"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

// Incident words the whole record.
func Incident(record *incident.Incident) string {
	p := newPage()
	p.Line("%s.", statusLine(record))
	writeFinding(p, record)
	writeReasoning(p, record)
	writeLinks(p, record)
	if !record.Ended() {
		p.Fields("plan", steps(record.Plan))
	}
	writeFixes(p, record)
	p.Field("next", record.Next)
	writeInquiry(p, record)
	writeEvidence(p, record)
	writeMeasurements(p, record)
	if remedy := record.RootCause().Remedy; remedy != "" {
		p.List("Prevention:", []string{remedy})
	}
	if notes := record.Notes; notes.Analysis+notes.Prevention != "" {
		p.Section("Notes by %s (opinion, not measurement):", notes.By)
		p.Field("why", notes.Analysis)
		p.Field("avoid", notes.Prevention)
	}
	writeImport(p, record.Imported)
	writeEntries(p, record.Inquiry)
	var timeline [][]string
	for _, event := range record.Timeline {
		timeline = append(timeline, []string{human.Clock(event.At, record.OpenedAt), eventKind(event), event.Text})
	}
	if len(timeline) > 0 {
		p.Section("Timeline:")
		p.Table(timeline)
	}
	return p.String()
}

func status(record *incident.Incident) string {
	if record.Status == incident.Closed {
		return "closed without proof of recovery"
	}
	return strings.ReplaceAll(string(record.Status), "_", " ")
}

// statusLine names an incident and its host, and gives its status.
func statusLine(record *incident.Incident) string {
	return fmt.Sprintf("%s on %s is %s", record.ID, record.Host, status(record))
}

func writeFinding(p *page.Page, record *incident.Incident) {
	p.Headline(string(record.Severity), record.Title)
	for _, symptom := range record.Symptoms {
		if symptom.Before.Text != record.Title {
			p.Field("also", symptom.Before.Text)
		}
	}
	if record.FailedRequests > 0 {
		p.Field("lost", human.Count(record.FailedRequests, "failed request"))
	}
	p.Field("cause", CauseLine(record))
	if record.Overruled() {
		p.Field("engine", record.Cause.Summary+" (overruled)")
	} else if record.Confirmed != nil {
		p.Field("engine", record.Cause.Summary)
	}
	if record.ID == "" {
		return
	}
	state := []string{record.ID, status(record), "opened " + human.Stamp(record.OpenedAt)}
	if record.ResolvedAt != nil {
		state = append(state, "resolved "+human.Clock(*record.ResolvedAt, record.OpenedAt))
	}
	if record.Acked.By != "" {
		state = append(state, "acknowledged by "+record.Acked.By)
	}
	if record.Closed.By != "" {
		state = append(state, fmt.Sprintf("closed by %s (%s)", record.Closed.By, record.Closed.Reason))
	}
	p.Field("state", strings.Join(state, ", "))
}

func writeReasoning(p *page.Page, record *incident.Incident) {
	cause := record.RootCause()
	if cause.Culprit != "" {
		p.Field("fault", fmt.Sprintf("%s (%s, %s confidence)", cause.Culprit, cause.Kind, cause.Confidence))
	}
	if len(cause.Chain) > 1 {
		p.Field("chain", strings.Join(cause.Chain, " -> "))
	}
	p.Field("why", fmt.Sprintf("%s: %s", record.Severity, record.SeverityReason))
}

func writeEvidence(p *page.Page, record *incident.Incident) {
	mark := ""
	if record.Overruled() {
		mark = " (the engine's, overruled)"
		quoteEvidence(p, "Evidence of the confirmed cause:", record.Confirmed.Evidence)
	}
	quoteEvidence(p, "Evidence"+mark+":", record.Cause.Evidence)
	p.List("Ruled out"+mark+":", record.Cause.RuledOut)
}

func quoteEvidence(p *page.Page, heading string, evidence []incident.Evidence) {
	if len(evidence) > 0 {
		p.Section("%s", heading)
	}
	for _, each := range evidence {
		p.Item("%s, from %s", each.ID, each.Source)
		p.Quote(each.Text)
	}
}

func writeImport(p *page.Page, imported *incident.Import) {
	if imported == nil {
		return
	}
	p.Section("This record was imported from a file, and bears on no fix.")
	p.Field("was", imported.FormerID)
	// Quote bounds what it is given, and a report can be long.
	for line := range strings.Lines(imported.Report) {
		p.Quote(line)
	}
}

func writeMeasurements(p *page.Page, record *incident.Incident) {
	var rows [][]string
	for _, symptom := range record.Symptoms {
		rows = append(rows, []string{"before", human.Clock(symptom.Before.At, record.OpenedAt), symptom.Before.Text})
		if symptom.After.Text != "" {
			rows = append(rows, []string{afterLabel(record), human.Clock(symptom.After.At, record.OpenedAt), symptom.After.Text})
		}
	}
	if len(rows) > 0 {
		p.Section("Measured:")
		p.Table(rows)
	}
}

// afterLabel keeps "after" for a recovery.
func afterLabel(record *incident.Incident) string {
	if record.Status == incident.Resolved {
		return "after"
	}
	return "latest"
}

func eventKind(event incident.Event) string {
	kind := strings.ReplaceAll(event.Kind, "_", " ")
	if event.By == "" {
		return kind
	}
	return kind + " by " + event.By
}
