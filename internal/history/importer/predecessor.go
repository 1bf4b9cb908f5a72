package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"golang.org/x/text/unicode/norm"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const (
	importedBy      = "import"
	unknownCategory = "unknown"
	longestTitle    = 100
)

// entry is a line of the history.jsonl of Hermes Incident Commander. Some of it was written by a model.
type entry struct {
	Timestamp      string   `json:"timestamp"`
	Severity       string   `json:"severity"`
	Category       string   `json:"category"`
	CPU            *float64 `json:"cpu_percent"`
	Memory         *float64 `json:"mem_percent"`
	Disk           *float64 `json:"disk_percent"`
	RootCause      loose    `json:"root_cause"`
	AutoRemediated bool     `json:"auto_remediated"`
	Actions        []loose  `json:"actions"`
	Flapping       bool     `json:"flapping"`
}

// loose is a string field that also accepts any other JSON value, since a model may have written one.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(l)) != nil {
		*l = loose(data)
	}
	return nil
}

var (
	severityWord = lazyregexp.New(`\b[Pp][0-3]\b`)
	reportName   = lazyregexp.New(`^(\d{4})-?(\d\d)-?(\d\d)[T_-]?(\d\d)[:-]?(\d\d)[:-]?(\d\d)Z?(?:[-_](.*))?\.md$`)
)

// parseTime takes what Python's isoformat writes. The predecessor's clock is UTC.
func parseTime(text string) (time.Time, error) {
	spelled := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "20060102T150405Z"} {
		if at, err := time.Parse(layout, spelled); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("its timestamp must look like 2026-01-05T03:12:09Z, not %q", redact.Clean(text, 40))
}

// entryOf makes an entry for a report that no line names.
func entryOf(name, report string) (entry, error) {
	parts := reportName.FindStringSubmatch(name)
	if parts == nil {
		return entry{}, errors.New("no line of history.jsonl names it, and its name is not like 20260105T031209Z-disk.md")
	}
	if strings.TrimSpace(report) == "" {
		return entry{}, errors.New("it is empty")
	}
	e := entry{Timestamp: strings.Join(parts[1:4], "") + "T" + strings.Join(parts[4:7], "") + "Z", Category: parts[7], Severity: report}
	for line := range strings.Lines(report) {
		e.RootCause = loose(strings.Trim(line, "#*> \t\n"))
		if e.RootCause != "" && line[0] != '>' {
			break
		}
	}
	return e, nil
}

// incident gives a closed incident with no fix: the predecessor verified nothing, and counted a failed attempt as a remedy.
// Its uid comes from what the entry says, since two entries of one second share a report's name.
func (e entry) incident(report string) (*incident.Incident, error) {
	at, err := parseTime(e.Timestamp)
	if err != nil {
		return nil, err
	}
	category := incident.Category(cmp.Or(strings.ToLower(redact.Clean(e.Category, 40)), unknownCategory))
	if category == "mem" {
		category = incident.Memory
	}
	severity, reason := incident.Severity(strings.ToUpper(severityWord.FindString(e.Severity))), "as Hermes Incident Commander rated it"
	if severity == "" {
		severity, reason = incident.P2, "Hermes Incident Commander gave no rating"
	}
	summary := redact.Clean(string(e.RootCause), incident.MaxSummary)
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q %q", at.UnixNano(), category, severity, norm.NFC.String(summary), e.readings()))
	var uid ulid.ULID
	_, _ = uid.SetTime(ulid.Timestamp(at)), uid.SetEntropy(digest[:10]) // Admit refuses a time that does not fit
	i := &incident.Incident{
		UID: uid.String(), Status: incident.Closed, OpenedAt: at,
		Finding: incident.Finding{
			Severity: severity, SeverityReason: reason, Category: category, Subject: string(category),
			Title: cmp.Or(redact.Clean(summary, longestTitle), "no cause was recorded"), Symptoms: []incident.Symptom{}, Plan: []incident.Step{},
			Cause: incident.Cause{Kind: incident.UnknownCause, Confidence: incident.Low, Summary: summary, Evidence: []incident.Evidence{}},
		},
		Closed:   incident.Mark{By: importedBy, At: at.Truncate(time.Second), Reason: "no recovery was measured"},
		Imported: &incident.Import{Format: incident.CommanderFormat, Report: report},
	}
	if summary != "" {
		i.Root = "said:" + i.Title
	}
	i.Record(at, "detected", "Hermes Incident Commander", cmp.Or(e.readings(), "No readings were recorded."))
	if e.Flapping {
		i.Record(at, "flapping", "", "It was one of a series.")
	}
	var said []string
	if len(summary) < len(e.RootCause) && strings.HasSuffix(summary, "…") {
		said = append(said, string(e.RootCause))
	}
	for _, action := range e.Actions {
		said = append(said, "Action: "+string(action))
	}
	if e.AutoRemediated {
		said = append(said, "Marked as remediated, which nothing verified.")
	}
	if len(said) > 0 {
		i.Cause.Evidence = append(i.Cause.Evidence, incident.Evidence{ID: "e1", Source: "history.jsonl", Text: strings.Join(said, "\n")})
	}
	return i, nil
}

func (e entry) readings() string {
	readings := make([]string, 3)
	for n, percent := range []*float64{e.CPU, e.Memory, e.Disk} {
		if percent != nil {
			readings[n] = fmt.Sprintf("%s %g%%", []string{"CPU", "memory", "disk"}[n], *percent)
		}
	}
	return strings.Join(slices.DeleteFunc(readings, func(text string) bool { return text == "" }), ", ")
}
