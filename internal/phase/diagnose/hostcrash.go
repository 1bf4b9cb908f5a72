package diagnose

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// beforeHostCrash is how much of the kernel's log before a crash may bear on it.
const beforeHostCrash = 5 * time.Minute

var saysKernelTrouble = lazyregexp.New(
	`(?i)kernel panic|\bOops\b|\bBUG:|lockup|blocked for more than|out of memory|hardware error|critical temperature|I/O error`)

// hostCrashFinding needs no walk, and has no plan: the machine is back, and whatever did not come back has its own symptom.
func (s *scene) hostCrashFinding(symptom incident.Symptom) incident.Finding {
	crash, spec := s.Poll.HostCrash, symptom.Kind.Spec()
	clauses := []string{fmt.Sprintf("The machine went down without a shutdown after %s, and was back at %s",
		s.clockTime(crash.LastSeen), s.clockTime(crash.NoticedAt))}
	evidence := []incident.Evidence{{ID: "e1", Source: "history", Text: "the watchdog ran during " + symptom.Subject + ", and was never stopped"}}
	lines := slices.DeleteFunc(s.KernelLines(crash.LastSeen.Add(-beforeHostCrash)), func(line survey.Line) bool {
		return !line.At.Before(s.Poll.Identity.BootedAt)
	})
	if line, ok := newest(lines, saysKernelTrouble); ok {
		clauses = append(clauses, "shortly before, the kernel logged "+quote(line))
		evidence = append(evidence, incident.Evidence{ID: "e2", Source: line.Source, Text: redact.CleanLines(line.Text, maxEvidenceText)})
	}
	return incident.Finding{
		Host: s.Config.HostName, Severity: spec.Rating.Severity, SeverityReason: spec.Rating.Reason, Category: spec.Category,
		Subject: symptom.Subject, Title: symptom.Before.Text, Symptoms: []incident.Symptom{symptom},
		Root: "machine:" + symptom.Subject, Plan: []incident.Step{},
		Cause: incident.Cause{
			Kind: cause.HostCrashed.Name, Culprit: "the machine", Confidence: incident.Medium, Summary: sentence(clauses), Evidence: evidence,
			Remedy: "Look for a power cut, a forced reset or a kernel panic: in the provider's console, `journalctl -k -b -1` and /sys/fs/pstore.",
		},
	}
}
