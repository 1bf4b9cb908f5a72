// Package jvm holds what is known of the Java virtual machine, in which Tomcat, Jetty, Spring Boot and others run.
package jvm

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

const findTheLeak = "Find the leak in a dump from -XX:+HeapDumpOnOutOfMemoryError. If it needs that much, raise -Xmx."

// Program is the JVM.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "JVM",
		Executables: []string{"java", "jsvc"},
		IsRuntime:   true,
		Messages: []program.Message{
			outOfMemory(`Java heap space|GC overhead limit exceeded`, "heap", findTheLeak),
			outOfMemory(`Metaspace|Compressed class space|PermGen space`, "metaspace",
				"Find what keeps old classes loaded, such as a redeployment. If it needs that much, raise -XX:MaxMetaspaceSize."),
			outOfMemory(`unable to create (?:new )?native thread`, "threads",
				"Find what starts threads and does not end them, with jstack. If it needs that many, raise TasksMax= or lower -Xss."),
			outOfMemory(`Direct buffer memory|Cannot reserve \d+ bytes of direct buffer memory`, "direct memory",
				"Find the buffers that are not released. If it needs that much, raise -XX:MaxDirectMemorySize."),
			// This is all that a thread can print when the heap has no room for a message.
			{
				Pattern: lazyregexp.New(`java\.lang\.OutOfMemoryError thrown from the UncaughtExceptionHandler`),
				Effect:  program.Exhausts, Kind: cause.RuntimeExhausted, Means: "has run out of heap", Remedy: findTheLeak,
			},
		},
	},
	Explain:  explain,
	Health:   health,
	Inspect:  inspect,
	Remedies: remedies,
	Gauges:   []diagnose.Gauge{heapGauge},
}

func outOfMemory(reasons, resource, remedy string) program.Message {
	return program.Message{
		Pattern: lazyregexp.New(`java\.lang\.OutOfMemoryError: (?:` + reasons + `)`),
		Effect:  program.Exhausts, Kind: cause.RuntimeExhausted, Means: "has run out of " + resource, Remedy: remedy,
	}
}
