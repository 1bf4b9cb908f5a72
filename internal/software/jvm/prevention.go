package jvm

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{cause.RuntimeExhausted}, Name: "-XX:+ExitOnOutOfMemoryError", Read: readFlag,
	Change: "Add `{name}` and `-XX:+HeapDumpOnOutOfMemoryError` to the JVM's options, and have its unit restart it. " +
		"It then leaves a dump and starts afresh, where it now limps on.",
}}

func readFlag(server *diagnose.Server, name string) (diagnose.Setting, error) {
	options := server.Command(server.Processes[0])
	for _, variable := range []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"} {
		options = slices.Concat(options, strings.Fields(server.Local().Env(variable)))
	}
	if slices.Contains(options, name) {
		return diagnose.Setting{Value: "on"}, nil
	}
	return diagnose.Setting{}, nil
}

// Garbage stays in the old generation until that is collected, so only a figure that lasts counts.
var heapGauge = diagnose.Gauge{
	Name: "heap in use", Precedes: cause.Table{cause.RuntimeExhausted}, Threshold: 95, Lasting: 3 * diagnose.LongestPeak,
	Sign: "the old generation of its heap stays {} full",
}

func measureHeap(server *diagnose.Server) {
	server.Measure(heapGauge, func() (float64, string) {
		heap := readCounters(server).tenured()
		if heap.Limit == 0 {
			return 0, ""
		}
		return heap.Percent(), fmt.Sprintf("the heap of %s fills up: its old generation is %.0f%% full (%s)",
			server.Label, heap.Percent(), human.Bytes(heap.Limit))
	})
}
