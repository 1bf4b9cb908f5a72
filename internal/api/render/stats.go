package render

import (
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

// Stats words the figures of a history.
func Stats(s api.Stats) string {
	p := &page.Page{LabelWidth: len("fixed automatically")}
	if s.Total == 0 {
		p.Line("No incidents found on %s.", hostOrFleet(s.Host))
	} else {
		p.Line("%s on %s%s: %d in the last 7 days, %d in the last 30, %d not ended.",
			human.Count(s.Total, "incident"), hostOrFleet(s.Host), withVictims(s.Victims), s.Last7Days, s.Last30Days, s.Active)
		p.Field("by host", byHost(s.ByHost))
		p.Field("by severity", counts(s.BySeverity, incident.Severities()))
		p.Field("by category", counts(s.ByCategory, human.LargestFirst(s.ByCategory)))
		p.Field("by ending", strings.ReplaceAll(counts(s.ByEnding, human.LargestFirst(s.ByEnding)), "_", " "))
		p.Field("fixed automatically", share(s))
		p.Field("time to detect", spread(s.TimeToDetect))
		p.Field("time to recover", spread(s.TimeToRecover))
	}
	if len(s.RepeatOffenders) > 0 {
		p.Section("Repeat offenders:")
		rows := [][]string{{"TIMES", "AT FAULT", "LAST", "(UTC)", "WHAT HELD"}}
		for _, each := range s.RepeatOffenders {
			cure := "no fix was verified"
			if each.Cured > 0 {
				cure = fmt.Sprintf("%s (%s)", each.Cure, human.Count(each.Cured, "time"))
			}
			rows = append(rows, []string{strconv.Itoa(each.Count), offenderName(each), each.LastID, each.LastAt.Format(toTheMinute), cure})
		}
		p.Table(rows)
	}
	p.List("Damaged, and set aside; `hermes-sre history sync FOLDER` brings back what can be read:", s.SetAside)
	return p.String()
}

func byHost(counted map[string]int) string {
	const shown = 10
	hosts := human.LargestFirst(counted)
	if len(hosts) <= shown {
		return counts(counted, hosts)
	}
	return counts(counted, hosts[:shown]) + ", and " + human.Count(len(hosts)-shown, "more host")
}

func offenderName(offender api.Offender) string {
	if offender.Host == "" {
		return offender.Name
	}
	return offender.Name + " on " + offender.Host
}

func counts[K ~string](counted map[K]int, order []K) string {
	var parts []string
	for _, name := range order {
		parts = append(parts, fmt.Sprintf("%s %d", name, counted[name]))
	}
	return strings.Join(parts, ", ")
}

func share(s api.Stats) string {
	if s.FixedAutomaticallyPercent == nil {
		return "not measured"
	}
	return fmt.Sprintf("%g%%: %d of the %d that hermes-sre saw end, each verified", *s.FixedAutomaticallyPercent, s.ByEnding[incident.FixedUnattended], s.Measured)
}

func spread(s api.Spread) string {
	if s.Count == 0 {
		return "not measured"
	}
	return fmt.Sprintf("median %s, p90 %s (%s)", seconds(*s.MedianSeconds), seconds(*s.P90Seconds), human.Count(s.Count, "incident"))
}

// StatsCSV has a row for each figure. A figure that was not measured has an empty value.
func StatsCSV(s api.Stats) string {
	var text strings.Builder
	table := csv.NewWriter(&text)
	row := func(metric, name string, value string) {
		_ = table.Write([]string{metric, asText(name), value}) // a strings.Builder takes every write
	}
	count := func(metric, name string, value int) { row(metric, name, strconv.Itoa(value)) }
	figure := func(metric, name string, value *float64) {
		if value == nil {
			row(metric, name, "")
		} else {
			row(metric, name, strconv.FormatFloat(*value, 'f', -1, 64))
		}
	}
	row("metric", "name", "value")
	count("total", "", s.Total)
	count("active", "", s.Active)
	count("last_7_days", "", s.Last7Days)
	count("last_30_days", "", s.Last30Days)
	if s.Fleet {
		count("victims", "", s.Victims)
	}
	for _, host := range human.LargestFirst(s.ByHost) {
		count("by_host", host, s.ByHost[host])
	}
	for _, severity := range incident.Severities() {
		count("by_severity", string(severity), s.BySeverity[severity])
	}
	for _, category := range human.LargestFirst(s.ByCategory) {
		count("by_category", string(category), s.ByCategory[category])
	}
	for _, ending := range human.LargestFirst(s.ByEnding) {
		count("by_ending", string(ending), s.ByEnding[ending])
	}
	count("measured", "", s.Measured)
	figure("fixed_automatically_percent", "", s.FixedAutomaticallyPercent)
	figure("time_to_detect", "median_seconds", s.TimeToDetect.MedianSeconds)
	figure("time_to_detect", "p90_seconds", s.TimeToDetect.P90Seconds)
	figure("time_to_recover", "median_seconds", s.TimeToRecover.MedianSeconds)
	figure("time_to_recover", "p90_seconds", s.TimeToRecover.P90Seconds)
	for _, offender := range s.RepeatOffenders {
		count("repeat_offenders", offenderName(offender), offender.Count)
	}
	table.Flush()
	return text.String()
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if trimmed := strings.TrimSpace(cell); trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) {
		return "'" + cell
	}
	return cell
}
