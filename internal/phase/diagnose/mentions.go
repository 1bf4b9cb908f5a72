package diagnose

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/text/lazyregexp"
)

// This file tells whether the evidence of a fault mentions a change.

const maxLinesSearched = 200

// told is all that the diagnosis has found out so far, less what it only read in a config.
func (f fault) told() string {
	parts := slices.Concat([]string{f.summary, f.remedy}, f.remarks, f.consequences)
	for _, n := range f.path {
		if n.kind == addressNode {
			parts = append(parts, n.id)
		}
	}
	for _, each := range f.evidence {
		if each.source != "config" {
			parts = append(parts, each.text)
		}
	}
	return strings.Join(parts, "\n")
}

var (
	settingWord = lazyregexp.New(`[\w./:@-]+`)
	wordScheme  = lazyregexp.New(`^(?:[a-z]+://)?(?:unix:)?`)
)

// distinctiveWords lists the names and values in a line that are unlikely to be in a log by chance.
func distinctiveWords(line string) (words []string) {
	for _, word := range settingWord.FindAllString(line, -1) {
		word = strings.TrimRight(wordScheme.ReplaceAllString(word, ""), "/:.")
		if address, _, _ := strings.Cut(word, "/"); strings.Contains(address, ":") {
			word = address
		}
		if len(word) >= 9 && word != "127.0.0.1" && word != "localhost" || len(word) >= 5 && strings.ContainsAny(word, "_/:") || isPortNumber(word) {
			words = append(words, word)
		}
	}
	return words
}

var portNumber = lazyregexp.New(`^\d{4,5}$`)

func isPortNumber(word string) bool { return portNumber.MatchString(word) }

// tells reports whether a word stands by itself in what has been found out.
func (f fault) tells(word string) bool {
	told, before := f.told(), `(?:^|\W)`
	if isPortNumber(word) {
		before = `(?:\S:|port )`
	}
	return strings.Contains(told, word) && regexp.MustCompile(before+regexp.QuoteMeta(word)+`(?:\W|$)`).MatchString(told)
}

// namesNewValue reports whether the evidence has a word, such as an address, that the change brought in.
func (f fault) namesNewValue(d knowngood.Difference) bool {
	if d.Kind() == knowngood.Release {
		return d.After != nil && d.After.Target != "" && f.tells(d.After.Destination())
	}
	var old, brought []string
	for _, line := range d.Lines {
		old, brought = append(old, distinctiveWords(line.Before)...), append(brought, distinctiveWords(line.After)...)
	}
	// The probe's own address is in every diagnosis.
	isFront := func(word string) bool {
		return len(f.path) > 1 && f.path[0].kind == probeNode && strings.HasSuffix(f.path[1].id, word)
	}
	return slices.ContainsFunc(brought, func(word string) bool { return !slices.Contains(old, word) && !isFront(word) && f.tells(word) })
}

func (f fault) namesFile(d knowngood.Difference) bool {
	return slices.ContainsFunc(d.Names(), func(name string) bool { return path.IsAbs(name) && f.tells(name) })
}

// names reports whether the evidence has the changed file, or any word of the changed settings.
func (f fault) names(d knowngood.Difference) bool {
	return f.namesFile(d) || slices.ContainsFunc(distinctiveWords(strings.Join(d.Settings(), "\n")), f.tells)
}

// withNamedLineFirst makes a summary quote the line that the evidence is about, where an edit has several.
func (f fault) withNamedLineFirst(d knowngood.Difference) knowngood.Difference {
	lines := d.Lines[:min(len(d.Lines), maxLinesSearched)]
	at := slices.IndexFunc(lines, func(line knowngood.Line) bool {
		return f.tells(fmt.Sprintf("%s:%d", d.Path(), line.Number)) || slices.ContainsFunc(distinctiveWords(line.After), f.tells)
	})
	if at > 0 {
		d.Lines = slices.Concat(d.Lines[at:at+1], d.Lines[:at], d.Lines[at+1:])
	}
	return d
}
