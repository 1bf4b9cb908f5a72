package account

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestInvocationsAreReadFromEveryFormat(t *testing.T) {
	const report = "REPORT RequestId: r-1\tDuration: 3000.00 ms\tBilled Duration: 3100 ms\tMemory Size: 128 MB\tMax Memory Used: 128 MB\tInit Duration: 99.00 ms\t"
	structured := func(status string) string {
		return `{"time":"2026-01-05T03:00:00Z","type":"platform.report","record":{"requestId":"r-1","metrics":{"durationMs":3000,"memorySizeMB":128,"maxMemoryUsedMB":128},` + status + `}}`
	}
	for name, test := range map[string]struct {
		lines []string
		want  InvocationFault
	}{
		"success, with all memory in use":  {[]string{report}, ""},
		"an error that the handler logged": {[]string{"[ERROR]\t2026-01-05T03:00:00Z\tr-1\tretrying", report}, ""},
		"the limit on starting up":         {[]string{"INIT_REPORT Init Duration: 10000.00 ms\tPhase: init\tStatus: timeout", report}, ""},
		"another request's timeout":        {[]string{"2026-01-05T03:00:00Z r-0 Task timed out after 3.00 seconds", report}, ""},
		"the old timeout, after":           {[]string{report, "2026-01-05T03:00:00Z r-1 Task timed out after 3.00 seconds"}, TimedOut},
		"the new timeout":                  {[]string{report + "Status: timeout"}, TimedOut},
		"the old kill for memory":          {[]string{"RequestId: r-1 Error: Runtime exited with error: signal: killed", report}, OutOfMemory},
		"the new kill for memory":          {[]string{report + "Status: error\tError Type: Runtime.OutOfMemory"}, OutOfMemory},
		"a runtime that exits":             {[]string{report + "Status: error\tError Type: Runtime.ExitError"}, Errored},
		"Python's uncaught error":          {[]string{"[ERROR] KeyError: 'bucket'\rTraceback (most recent call last):", report}, Errored},
		"Node's uncaught error":            {[]string{"2026-01-05T03:00:00Z\tr-1\tERROR\tInvoke Error \t{\"errorType\":\"TypeError\"}", report}, Errored},
		"success in JSON":                  {[]string{structured(`"status":"success"`)}, ""},
		"a timeout in JSON":                {[]string{structured(`"status":"timeout"`)}, TimedOut},
		"an error in JSON":                 {[]string{structured(`"status":"error","errorType":"Runtime.ExitError"`)}, Errored},
	} {
		var events []event
		for _, line := range test.lines {
			events = append(events, event{stream: "2026/01/05/[7]abc", text: line})
		}
		got := invocationsIn(events)
		if len(got) != 1 || got[0].Fault != test.want || got[0].Took != 3*time.Second || got[0].MemoryUsedMB != 128 || !got[0].Published {
			t.Errorf("%s: got %+v, want one with the fault %q", name, got, test.want)
		}
	}
}

// A function chooses what it logs. A failure always cites one of its lines, and no line hides the report that follows.
func FuzzInvocations(f *testing.F) {
	f.Add("[ERROR] KeyError: 'a'\nREPORT RequestId: r\tDuration: 1e99 ms\tMemory Size: 1 MB\nr Task timed out after 3.00 seconds")
	f.Add(`{"type":"platform.report","record":{"status":"error","metrics":{"durationMs":-1}}}`)
	f.Fuzz(func(t *testing.T, log string) {
		lines := append(strings.Split(log, "\n"), "REPORT RequestId: last\tDuration: 2.00 ms\tStatus: timeout")
		var events []event
		for _, line := range lines {
			events = append(events, event{text: line})
		}
		got := invocationsIn(events)
		for _, i := range got {
			cites := func(line string) bool { return i.Line != "" && strings.Contains(line, i.Line) }
			if (i.Fault != "") != slices.ContainsFunc(lines, cites) {
				t.Errorf("read %+v", i)
			}
		}
		if len(got) == 0 || got[len(got)-1].Fault == "" || got[len(got)-1].Took != 2*time.Millisecond {
			t.Errorf("the last report is missing from %+v", got)
		}
	})
}
