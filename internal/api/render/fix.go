package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

// Verdict words what a step would do, and whether it may. It is part of a text that names the host.
func Verdict(verdict api.Verdict) string {
	p := newPage()
	writeVerdict(p, "fix", verdict)
	return p.String()
}

// FixResult words a preview, a refusal, a request for approval or a fix that ran.
func FixResult(result api.FixResult) string {
	p, record, fix := newPage(), result.Incident, result.Fix
	switch {
	case fix == nil:
		p.Line("Nothing was changed. %s.", statusLine(record))
		writeVerdict(p, "fix", result.Verdict)
	case fix.Outcome == incident.Waiting:
		p.Line("Nothing was changed yet. %s.", statusLine(record))
		p.Field("fix", fixLine(*fix))
		p.Fields("then", steps(fix.Then))
	case fix.Outcome == incident.Running && !fix.InFlight():
		p.Line("The fix was applied, and is not yet verified. %s.", statusLine(record))
		p.Field("fix", fixLine(*fix))
	default:
		p.Line("%s.", statusLine(record))
		p.Field("fix", fixLine(*fix))
	}
	p.Field("next", record.Next)
	return p.String()
}

// Progress words where a verification stands.
func Progress(progress api.Progress) string {
	p, record := newPage(), progress.Incident
	held, required := seconds(record.Proof.HeldSeconds), seconds(progress.RequiredSeconds)
	switch {
	case record.Status == incident.Resolved:
		p.Line("%s: the symptoms stayed away for %s.", statusLine(record), held)
	case record.Ended():
		p.Line("%s.", statusLine(record))
	case progress.Pending && !record.Proof.Since.IsZero():
		p.Line("Still waiting. %s: the symptoms have been away for %s of the %s needed.", statusLine(record), held, required)
	case progress.Pending:
		p.Line("Still waiting. %s: the symptoms are not yet measured to be away.", statusLine(record))
	case progress.Next != nil && len(record.FixesWith(incident.Running)) > 0:
		p.Line("Not resolved yet. %s: its plan has a further step.", statusLine(record))
	default:
		p.Line("Not resolved. %s.", statusLine(record))
	}
	p.Field("now", progress.Reading)
	writeFixes(p, record)
	if progress.Next != nil {
		writeVerdict(p, "then", *progress.Next)
	}
	// While the symptoms are going away, nobody needs to be called.
	recovering := progress.Pending && record.Status == incident.Escalated
	if (progress.Next == nil || record.Status != incident.Open) && !recovering && !adviceInDoubt(record) {
		p.Field("next", record.Next)
	}
	writeMeasurements(p, record)
	return p.String()
}

func seconds(count float64) string {
	return human.Duration(time.Duration(count * float64(time.Second)))
}

func writePlan(p *page.Page, finding api.Finding) {
	writeFixes(p, finding.Incident, finding.Verdicts...)
	label := "fix"
	for _, verdict := range finding.Verdicts {
		writeVerdict(p, label, verdict)
		label = "then"
	}
	if len(finding.Plan) == 0 {
		p.Field("fix", "none that is safe to run, so this needs a person")
		if adviceInDoubt(finding.Incident) {
			return
		}
		if remedy := finding.RootCause().Remedy; !strings.Contains(finding.Next, remedy) {
			p.Field("hint", remedy)
		}
	}
	p.Field("next", finding.Next)
}

func writeVerdict(p *page.Page, label string, verdict api.Verdict) {
	decision := string(verdict.Decision)
	switch verdict.Decision {
	case api.Run:
		decision = "allowed to run unattended"
	case api.Ask:
		decision = "needs a person's approval"
	case api.Hold:
		decision = "not now"
	case api.Refuse:
		decision = "refused"
	}
	if verdict.Action != "" {
		decision = verdict.String() + ": " + decision
	}
	if verdict.Reason != "" {
		decision += " (" + verdict.Reason + ")"
	}
	p.Field(label, decision)
	p.Field("would", verdict.Preview)
	if verdict.ConfigLine != "" {
		p.Field("", "To allow it, a person adds this to the list in the config:\n"+verdict.ConfigLine)
	}
}

// writeFixes leaves out what a waiting fix would do if one of the verdicts that follow says so, with fresher figures.
func writeFixes(p *page.Page, record *incident.Incident, verdicts ...api.Verdict) {
	var lines []string
	for _, fix := range record.Fixes {
		previews := func(verdict api.Verdict) bool { return verdict.Preview != "" && fix.Same(verdict.Step) }
		if fix.Outcome == incident.Waiting && slices.ContainsFunc(verdicts, previews) {
			fix.Detail = ""
		}
		lines = append(lines, fixLine(fix))
	}
	p.Fields("fixes", lines)
}

func fixLine(fix incident.Fix) string {
	who := "asked for by " + fix.RequestedBy
	if fix.ApprovedBy != "" {
		who += ", approved by " + fix.ApprovedBy
	}
	if fix.OffPlan {
		who += ", not in the engine's plan"
	}
	if fix.Outcome == incident.Waiting && fix.Detail != "" {
		fix.Detail = "it would " + fix.Detail
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s; %s;\n%s", fix.Step, outcome(fix), who, fix.Detail), ";\n")
}

func outcome(fix incident.Fix) string {
	switch {
	case fix.InFlight():
		return "being applied"
	case fix.Outcome == incident.Running:
		return "applied, not yet verified"
	case fix.Outcome == incident.Waiting:
		return "waits for approval"
	case fix.Outcome == incident.UnknownOutcome:
		return "outcome unknown"
	default:
		return string(fix.Outcome)
	}
}

func lastFix(record *incident.Incident) string {
	if len(record.Fixes) == 0 {
		return ", with no fix"
	}
	fix := record.Fixes[len(record.Fixes)-1]
	return fmt.Sprintf("; %s: %s", fix.Step, outcome(fix))
}

func steps(plan []incident.Step) []string {
	var texts []string
	for _, step := range plan {
		texts = append(texts, step.String())
	}
	return texts
}
