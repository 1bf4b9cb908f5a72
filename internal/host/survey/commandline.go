package survey

import (
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// Variables are those that systemd gives a unit's commands.
type Variables map[string]string

// VariablesOf reads a unit's Environment= and EnvironmentFile= settings.
func (s *Survey) VariablesOf(unit host.Unit) Variables {
	settings := slices.Clone(unit.Environment)
	for _, pattern := range unit.EnvironmentFiles {
		for _, name := range s.Expand([]string{pattern}) {
			file, _ := s.readConfig(name, s.WriterOf(name)) // such a file is often optional
			settings = append(settings, variablesIn(file.text)...)
		}
	}
	variables := Variables{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		variables[name] = value
	}
	return variables
}

var (
	wholeVariable = lazyregexp.New(`^\$\w+$`)
	innerVariable = lazyregexp.New(`\$\$|\$\{\w+\}`)
	quotedWord    = lazyregexp.New(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
)

// Expand fills in a command line as systemd does: $NAME alone becomes any number of words, and ${NAME} stays in its word.
func (v Variables) Expand(command []string) []string {
	var expanded []string
	for _, word := range command {
		if wholeVariable.MatchString(word) {
			expanded = append(expanded, WordsIn(v[word[1:]])...)
			continue
		}
		expanded = append(expanded, innerVariable.ReplaceAllStringFunc(word, func(found string) string {
			if found == "$$" {
				return "$"
			}
			return v[strings.Trim(found, "${}")]
		}))
	}
	return expanded
}

// VariablesIn reads the assignments in an environment file.
func VariablesIn(text string) Variables {
	variables := Variables{}
	for _, setting := range variablesIn(text) {
		name, value, _ := strings.Cut(setting, "=")
		variables[name] = value
	}
	return variables
}

// WordsIn splits text at spaces outside quotes, and removes the quotes around each word.
func WordsIn(text string) []string {
	words := quotedWord.FindAllString(text, -1)
	for n, word := range words {
		if quote := word[0]; (quote == '"' || quote == '\'') && word[len(word)-1] == quote {
			words[n] = word[1 : len(word)-1]
		}
	}
	return words
}

// optionValues lists the values that a command line gives some options, as in "-c FILE", "-cFILE" or "--config=FILE".
func optionValues(command, options []string) []string {
	var values []string
	for n, word := range command {
		for _, option := range options {
			value, found := strings.CutPrefix(word, option)
			switch {
			case !found:
			case value == "" && n+1 < len(command):
				values = append(values, command[n+1])
			case strings.HasPrefix(value, "=") || strings.HasPrefix(value, "/"):
				values = append(values, strings.TrimPrefix(value, "="))
			}
		}
	}
	return values
}
