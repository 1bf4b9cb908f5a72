package account

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/text/lazyregexp"
)

var (
	reportField = lazyregexp.New(`(?:^|\t|  )(Duration|Memory Size|Max Memory Used|Status|Error Type): (\S+)`)
	// uncaught matches what the runtimes write for an error that the handler did not catch.
	// A line that the handler logged itself is no failure.
	uncaught = lazyregexp.New(`^\[ERROR\] [\w.]+(:|\s*$|\r)|\tERROR\t(Invoke Error|Uncaught Exception|Unhandled Promise Rejection)|` +
		`^\{.*"errorType"|Runtime exited`)
	published = lazyregexp.New(`\[\d+\]`)
)

// report is the line with which Lambda ends an invocation.
type report struct {
	Status    string
	ErrorType string
	Metrics   struct {
		DurationMs                    float64
		MemorySizeMB, MaxMemoryUsedMB int
	}
}

func reportIn(line string) (found report, ok bool) {
	if strings.HasPrefix(line, "{") {
		var structured struct {
			Type   string
			Record report
		}
		err := json.Unmarshal([]byte(line), &structured)
		return structured.Record, err == nil && structured.Type == "platform.report"
	}
	if !strings.HasPrefix(line, "REPORT RequestId:") {
		return found, false
	}
	fields := map[string]string{}
	for _, match := range reportField.FindAllStringSubmatch(line, -1) {
		fields[match[1]] = match[2]
	}
	found.Status, found.ErrorType = fields["Status"], fields["Error Type"]
	// A figure that is missing counts as zero.
	found.Metrics.DurationMs, _ = strconv.ParseFloat(fields["Duration"], 64)
	found.Metrics.MemorySizeMB, _ = strconv.Atoi(fields["Memory Size"])
	found.Metrics.MaxMemoryUsedMB, _ = strconv.Atoi(fields["Max Memory Used"])
	return found, true
}

// invocationsIn reads events that are in order of time. A stream runs one invocation at a time, so an error
// belongs to the next report in its stream. "Task timed out" can also come just after its report, and names the request.
func invocationsIn(events []event) []Invocation {
	var timeouts []string
	for _, e := range events {
		if strings.Contains(e.text, "Task timed out after") {
			timeouts = append(timeouts, strings.TrimSpace(e.text))
		}
	}
	var invocations []Invocation
	lastError := map[string]string{}
	for _, e := range events {
		r, ok := reportIn(e.text)
		if !ok {
			if uncaught.MatchString(e.text) {
				lastError[e.stream] = e.text
			}
			continue
		}
		i := Invocation{
			Ended: e.at, Took: time.Duration(r.Metrics.DurationMs * float64(time.Millisecond)), MemoryUsedMB: r.Metrics.MaxMemoryUsedMB,
			Stream: e.stream, Published: published.MatchString(e.stream),
		}
		failure, timeout := lastError[e.stream], timeoutOf(e.text, timeouts)
		delete(lastError, e.stream)
		full := r.Metrics.MemorySizeMB > 0 && r.Metrics.MaxMemoryUsedMB >= r.Metrics.MemorySizeMB
		failed := failure != "" || (r.Status != "" && r.Status != "success")
		killed := strings.Contains(failure, "signal: killed") || strings.Contains(failure, "MemoryError")
		switch {
		case r.ErrorType == "Runtime.OutOfMemory" || (full && killed):
			i.Fault, i.Line = OutOfMemory, e.text
		case r.Status == "timeout" || timeout != "":
			i.Fault, i.Line = TimedOut, cmp.Or(timeout, e.text)
		case failed:
			i.Fault, i.Line = Errored, cmp.Or(failure, e.text)
		}
		invocations = append(invocations, i)
	}
	return invocations
}

func timeoutOf(reportLine string, timeouts []string) string {
	if words := strings.Fields(reportLine); len(words) > 2 && words[0] == "REPORT" {
		for _, line := range timeouts {
			if strings.Contains(line, words[2]+" Task timed out") {
				return line
			}
		}
	}
	return ""
}
