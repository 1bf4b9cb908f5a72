package learn

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// merge takes a line at a time, so that a note between two lines of a list does not freeze the list.
func merge(text string, written, fresh map[string]string) (string, map[string]string) {
	newline, now := newlineOf(text), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		oldLines, lines := strings.Split(written[name], "\n"), strings.Split(fresh[name], "\n")
		var gone, added []string
		for _, line := range oldLines {
			if !slices.Contains(lines, line) {
				gone = append(gone, line)
			}
		}
		for _, line := range lines {
			if !slices.Contains(oldLines, line) && locate(text, line) == nil {
				added = append(added, line)
			}
		}
		// New lines go after the last one of ours that is still there. With none left, the passage is the person's.
		var last []int
		for _, line := range oldLines {
			if at := locate(text, line); at != nil && (last == nil || at[1] > last[1]) {
				last = at
			}
		}
		if last == nil && len(added) > 0 {
			now[name] = written[name]
			continue
		}
		if len(added) > 0 {
			text = text[:last[1]] + strings.Join(added, newline) + newline + text[last[1]:]
		}
		for _, line := range gone {
			if at := locate(text, line); at != nil {
				text = text[:at[0]] + text[at[1]:]
			}
		}
		now[name] = fresh[name]
	}
	return text, now
}

// locate finds a whole line, even if an editor has wrapped it or changed its spaces and its ending.
func locate(text, line string) []int {
	words := strings.Fields(regexp.QuoteMeta(line))
	if len(words) == 0 {
		return nil
	}
	return regexp.MustCompile(`(?m)^[ \t]*` + strings.Join(words, `[\s\p{Zs}]+`) + `[\t\p{Zs}]*\r?\n`).FindStringIndex(text)
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// without removes the lines of some passages from a text.
func without(text string, passages ...string) string {
	for _, passage := range passages {
		for line := range strings.Lines(passage) {
			if at := locate(text, line); at != nil {
				text = text[:at[0]] + text[at[1]:]
			}
		}
	}
	return text
}
