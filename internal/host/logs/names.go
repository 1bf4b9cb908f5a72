package logs

import (
	"slices"
	"strings"

	"hermes-sre/internal/text/ascii"
	"hermes-sre/internal/text/lazyregexp"
)

// rotationSuffix matches what rotation adds to a name: .1, -20260101, .2026-01-01_12, .old, then perhaps .gz.
var rotationSuffix = lazyregexp.New(`(?:[._-]\d[\d._t-]*(?:\.txt|\.backup)?|\.old)?(?:\.(?:gz|bz2|xz|zst))?$`)

// bareLogNames are the logs that syslog daemons write with no telling extension.
var bareLogNames = []string{"syslog", "messages", "secure", "maillog", "cron", "debug", "dmesg", "mail.info", "mail.warn", "log"}

// IsLogName reports whether a base name is that of a log, live or rotated. Databases use such names too: see IsText.
func IsLogName(name string) bool {
	live := liveName(name)
	return slices.Contains(bareLogNames, live) || live != "a.out" && ascii.HasAnySuffix(live, ".log", "_log", ".out", ".err")
}

func liveName(name string) string {
	name = strings.ToLower(name)
	if strings.HasSuffix(name, ".log") {
		return name
	}
	// No suffix starts before the first of its separators.
	first := max(strings.IndexAny(name, "._-"), 0)
	return name[:first] + rotationSuffix.ReplaceAllString(name[first:], "")
}
