package config

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// Command is a program and its arguments. No shell reads it.
type Command []string

// String shows the command without its secrets.
func (c Command) String() string {
	words := slices.Clone(c)
	for n, word := range words {
		if word == "" || strings.ContainsFunc(word, unicode.IsSpace) {
			words[n] = strconv.Quote(word)
		}
	}
	return redact.Clean(strings.Join(words, " "), 300)
}

const shellHint = `no shell reads it, so put that in a script, or write [/bin/sh, -c, "…"]`

var (
	shellOperator = lazyregexp.New(`^(\|\|?|&&?|\d?>>?(/.*|&\d)?)$`)
	// severalWords tells a whole command line from a path that has a space in it.
	severalWords = lazyregexp.New(`\s[-/]|\s[^/]*$`)
	threshold    = lazyregexp.New(`^[\d.:%]+$`)
)

// read takes each argument as it is written, and returns a complaint or "". Other lists are split at commas and lose their nulls.
func (c *Command) read(node *yaml.Node) string {
	words := node.Content
	switch node.Kind {
	case yaml.ScalarNode:
		words = []*yaml.Node{node}
	case yaml.MappingNode:
		return "must be a list of the program and its arguments, such as [/usr/local/bin/requeue, --all]"
	}
	for n, word := range words {
		if word.Kind == yaml.AliasNode {
			word = word.Alias
		}
		switch {
		case word.Kind != yaml.ScalarNode || !strings.HasPrefix(word.ShortTag(), "!!") || (word.Value == "" && word.Style == 0):
			return fmt.Sprintf("has an argument that YAML does not read as text, number %d of the list; put it in quotes", n+1)
		case n > 0 && isSplitAtComma(words[n-1], word):
			return fmt.Sprintf(`has %s,%s, which YAML splits at the comma; put a threshold such as "5,4,3" in quotes`, words[n-1].Value, word.Value)
		case word.Style == 0 && shellOperator.MatchString(word.Value):
			return fmt.Sprintf("has %s; %s", Quoted(word.Value), shellHint)
		}
		*c = append(*c, word.Value)
	}
	return ""
}

func isSplitAtComma(first, second *yaml.Node) bool {
	touch := first.Line == second.Line && second.Column == first.Column+len(first.Value)+len(",")
	return touch && first.Style == 0 && second.Style == 0 && threshold.MatchString(first.Value) && threshold.MatchString(second.Value)
}

func (c Command) validate(r *Report, setting string) {
	switch {
	case len(c) == 0 || c[0] == "":
		r.Fail(setting, "is missing; give the program and its arguments, such as [/usr/local/bin/requeue, --all]")
	case severalWords.MatchString(c[0]) && strings.ContainsAny(c[0], "|&;<>$`"):
		r.Fail(setting, "is one string; %s", shellHint)
	case severalWords.MatchString(c[0]):
		r.Fail(setting, "has several words in one string; write a list, with an entry for each argument: %s", c.asList())
	case !path.IsAbs(c[0]) && !strings.ContainsAny(c[0], "/$"):
		r.Fail(setting, "must begin with an absolute path, not %s; `command -v` prints that of a program", Quoted(c[0]))
	default:
		r.Check(setting, c[0], Absolute)
	}
}

// asList writes a command line as the list that was meant.
func (c Command) asList() string {
	words := strings.Fields(redact.Clean(strings.Join(c, " "), 200))
	for n, word := range words {
		if strings.ContainsAny(word, ",:%*?[]{}#@!") && !strings.ContainsAny(word, `"'`) {
			words[n] = strconv.Quote(word)
		}
	}
	return "[" + strings.Join(words, ", ") + "]"
}
