package jvm_test

import (
	"strings"
	"testing"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/softwaretest"
)

func TestWarnings(t *testing.T) {
	site := newSite(t)
	writeCounters(site, 85, 0)
	site.CheckWarning("heap in use", 85, "its old generation is 85% full (100 MiB)")
}

const exitFlag = "-XX:+ExitOnOutOfMemoryError"

func TestRemedies(t *testing.T) {
	siteOf := func(t *testing.T, word string) *softwaretest.Site {
		site := newSite(t)
		site.Server.Main().Set(func(p *sim.Program) {
			if strings.HasPrefix(word, "-") {
				p.Command = []string{"java", word}
			} else {
				p.Environment = []string{word}
			}
		})
		return site
	}
	for _, remedy := range []softwaretest.Remedy{
		{Fault: cause.RuntimeExhausted, Name: exitFlag, Open: "-Xmx1g", Done: exitFlag},
		{Fault: cause.RuntimeExhausted, Name: exitFlag, Open: "UNUSED=" + exitFlag, Done: "JAVA_TOOL_OPTIONS=-Xmx1g " + exitFlag},
		{Fault: cause.RuntimeExhausted, Name: exitFlag, Open: "JDK_JAVA_OPTIONS=-Xmx1g", Done: "JDK_JAVA_OPTIONS=" + exitFlag},
	} {
		softwaretest.CheckRemedy(t, remedy, siteOf)
	}
}
