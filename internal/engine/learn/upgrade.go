package learn

import (
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

// addedSections are those that the first release did not write, each with the heading that it goes before.
var addedSections = []struct{ part, heading, before string }{
	{"happened", "## What happened", "## Warning signs"},
	{"never", "## What must not be done", "## Lasting remedy"},
}

// firstChecks matches the checks that the first release wrote, and kept no record of.
var firstChecks = lazyregexp.New("(?m)^- `[a-z_]+(?:\\([^`]*\\))?` for (?:its state, its last exit and its limits|what it said first|" +
	"what it says now, and for the owner's runbooks|what takes the space|listeners, clients and firewall rules|" +
	"who takes the CPU and the memory|how fast it grows|what was done just before)\\.\r?$")

// upgrade gives a skill of the first release the passages that it lacks, and notes them in written.
// A skill with no record at all is wholly a person's.
func upgrade(text string, written, fresh map[string]string) string {
	if _, current := written["checks"]; current || len(written) == 0 {
		return text
	}
	written["checks"] = strings.Join(firstChecks.FindAllString(text, -1), "\n")
	for _, section := range addedSections {
		written[section.part] = fresh[section.part]
		added := section.heading + "\n\n" + fresh[section.part] + "\n\n"
		at := locate(text, section.before)
		if at == nil {
			at, added = []int{len(text)}, "\n\n"+added
		}
		text = text[:at[0]] + strings.ReplaceAll(added, "\n", newlineOf(text)) + text[at[0]:]
	}
	return text
}
