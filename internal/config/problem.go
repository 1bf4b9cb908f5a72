package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// Problem is one thing that is wrong with the settings.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning"`
}

func (p Problem) String() string {
	text := p.Message
	if p.Warning {
		text = "warning: " + text
	}
	switch {
	case p.File == "":
		return text
	case p.Line == 0:
		return p.File + ": " + text
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, text)
}

// Invalid is the error for settings that cannot be used. It holds every error, in the order of the file.
type Invalid struct {
	Problems []Problem `json:"problems"`
}

func (e *Invalid) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// Report collects the problems of one file.
type Report struct {
	file     string
	lines    map[string]int
	rejected map[string]bool // settings that could not be read, and need no second complaint
	problems []Problem
}

func newReport(file string) *Report {
	return &Report{file: file, lines: map[string]int{}, rejected: map[string]bool{}}
}

func (r *Report) errorAt(line int, format string, arguments ...any) {
	r.problems = append(r.problems, Problem{File: r.file, Line: line, Message: fmt.Sprintf(format, arguments...)})
}

// Fail reports an error in a setting, whose name starts the message.
func (r *Report) Fail(setting, format string, arguments ...any) {
	if !r.rejected[setting] {
		r.errorAt(r.lineOf(setting), "%s %s", display(setting), fmt.Sprintf(format, arguments...))
	}
}

// Warn reports a setting that is valid, and probably a mistake.
func (r *Report) Warn(setting, format string, arguments ...any) {
	message := display(setting) + " " + fmt.Sprintf(format, arguments...)
	r.problems = append(r.problems, Problem{File: r.file, Line: r.lineOf(setting), Message: message, Warning: true})
}

// lineOf falls back on the line of whatever should have held the setting.
func (r *Report) lineOf(setting string) int {
	for r.lines[setting] == 0 && setting != "" {
		setting = setting[:max(0, strings.LastIndexAny(setting, ".["))]
	}
	return r.lines[setting]
}

// result returns the warnings, and an *Invalid if there are errors.
func (r *Report) result() (warnings []Problem, err error) {
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	warnings = []Problem{}
	var failures []Problem
	for _, problem := range slices.Compact(r.problems) {
		if problem.Warning {
			warnings = append(warnings, problem)
		} else {
			failures = append(failures, problem)
		}
	}
	if len(failures) > 0 {
		return warnings, &Invalid{failures}
	}
	return warnings, nil
}

// Item names one entry of a list, so that a problem with it gets the line of that entry.
func Item(list string, index int) string { return list + "[" + strconv.Itoa(index) + "]" }

func child(parent, key string) string { return strings.TrimPrefix(parent+"."+key, ".") }

var itemIndex = lazyregexp.New(`\[\d+\]`)

// display drops the positions in lists, since the line number says which entry is meant.
func display(setting string) string {
	return cmp.Or(redact.Clean(itemIndex.ReplaceAllString(setting, ""), 120), "the file")
}

// Quoted shows a value from the file, without any secret in it.
func Quoted(value string) string { return `"` + redact.Clean(value, 80) + `"` }
