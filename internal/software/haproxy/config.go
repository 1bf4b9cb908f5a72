package haproxy

import (
	"os"
	"slices"
	"strings"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

// section is one part of the config, such as a backend.
type section struct {
	kind, name, place string
	// in holds its own directives, and then those of its defaults.
	in web.Scope
}

type sections []section

var sectionKinds = strings.Fields("global defaults frontend backend listen resolvers userlist peers mailers cache program " +
	"http-errors ring log-forward fcgi-app crt-store traces")

// twoWords are the keywords whose first argument is part of their name, as in "timeout server".
var twoWords = []string{"timeout", "option", "stats", "no"}

// parse reads the config. HAProxy has no includes, and no dump of it.
func parse(source *survey.ConfigSource) (all sections) {
	for _, file := range source.Mains {
		for n, line := range strings.Split(file.Text, "\n") {
			words := wordsOf(line, source.Variables)
			if len(words) == 0 {
				continue
			}
			d := web.Directive{Name: words[0], Args: words[1:], Place: file.At(n + 1), Writer: file.Writer}
			if slices.Contains(twoWords, d.Name) && len(d.Args) > 0 {
				d.Name, d.Args = d.Name+" "+d.Args[0], d.Args[1:]
			}
			if slices.Contains(sectionKinds, d.Name) {
				all = append(all, section{d.Name, d.Arg(0), d.Place, all.defaults(d).Enter(nil)})
			} else if len(all) > 0 {
				own := &all[len(all)-1].in[0]
				*own = append(*own, d)
			}
		}
	}
	return all
}

// defaults returns what a new section inherits: the defaults that it names, or else the latest.
func (s sections) defaults(opening web.Directive) web.Scope {
	from := opening.After("from")
	for _, each := range slices.Backward(s) {
		if each.kind == "defaults" && (each.name == from || from == "" && opening.Name != "defaults") {
			return each.in
		}
	}
	return nil
}

// find returns a section with no directives if there is none of that name.
func (s sections) find(name string, kinds ...string) section {
	for _, each := range s {
		if each.name == name && slices.Contains(kinds, each.kind) {
			return each
		}
	}
	return section{in: web.Scope{nil}}
}

var (
	wordPattern = lazyregexp.New(`#.*|(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s"'#\\])+`)
	partPattern = lazyregexp.New(`"(?:[^"\\]|\\.)*"|'[^']*'|\\[ #"'\\]`)
)

// wordsOf splits a line. Variables count only between double quotes.
func wordsOf(line string, variables survey.Variables) (words []string) {
	valueOf := func(reference string) string {
		name, byDefault, _ := strings.Cut(reference, "-")
		if value, ok := variables[name]; ok {
			return value
		}
		return byDefault
	}
	for _, word := range wordPattern.FindAllString(line, -1) {
		if word[0] == '#' {
			break
		}
		words = append(words, partPattern.ReplaceAllStringFunc(word, func(part string) string {
			switch part[0] {
			case '"':
				return os.Expand(strings.ReplaceAll(part[1:len(part)-1], `\"`, `"`), valueOf)
			case '\'':
				return part[1 : len(part)-1]
			}
			return part[1:]
		}))
	}
	return words
}

// addressOf reads an address as bind and server lines write it.
func addressOf(text string) string {
	for _, family := range []string{"ipv4@", "ipv6@", "tcp@", "tcp4@", "tcp6@"} {
		text = strings.TrimPrefix(text, family)
	}
	if file := strings.TrimPrefix(text, "unix@"); strings.HasPrefix(file, "/") {
		return "unix:" + file
	}
	// An IPv6 address needs no brackets here.
	if at := strings.LastIndex(text, ":"); strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "[") {
		return "[" + text[:at] + "]" + text[at:]
	}
	return text
}
