package web

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hermes-sre/internal/host"
)

// Condition is a test of a request's path, of its host name, or of a file.
type Condition struct {
	// Pattern is nil for a test of anything else, such as a cookie, and for an expression that Go does not understand.
	Pattern *regexp.Regexp
	OnHost  bool
	// File is set, in place of a pattern, if the test is whether that exists. Kinds lists what it may be, or is empty for anything.
	File    string
	Kinds   []host.FileKind
	Negated bool
}

// FileTest reads -e, -f and -d, and their negations with "!". A file whose name varies cannot be judged.
func FileTest(operator, file string) Condition {
	operator, negated := strings.CutPrefix(operator, "!")
	kinds, known := map[string][]host.FileKind{"-e": nil, "-f": {host.Regular}, "-d": {host.Directory}}[operator]
	if !known || !path.IsAbs(file) || strings.ContainsAny(file, "$%") {
		return Condition{}
	}
	return Condition{File: path.Clean(file), Kinds: kinds, Negated: negated}
}

// PathMatches tests the path with a regular expression.
func PathMatches(expression string) Condition {
	pattern, _ := regexp.Compile(expression) // nil marks a test that cannot be judged
	return Condition{Pattern: pattern}
}

// PathIs tests the whole path.
func PathIs(path string) Condition { return PathMatches("^" + regexp.QuoteMeta(path) + "$") }

// PathBegins tests the start of the path.
func PathBegins(prefix string) Condition { return PathMatches("^" + regexp.QuoteMeta(prefix)) }

// HostMatches tests the host name, in any case, with a regular expression.
func HostMatches(expression string) Condition {
	condition := PathMatches("(?i)" + expression)
	condition.OnHost = true
	return condition
}

// AnyGlob is the regular expression for a whole text that matches one of the globs, in which * stands for anything.
func AnyGlob(globs ...string) string {
	quoted := make([]string, len(globs))
	for n, glob := range globs {
		quoted[n] = strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, ".*")
	}
	return "^(?:" + strings.Join(quoted, "|") + ")$"
}

// Not reverses a condition.
func (c Condition) Not() Condition {
	c.Negated = !c.Negated
	return c
}

// Under returns the routes with further conditions.
func Under(routes []Route, conditions ...Condition) []Route {
	routes = slices.Clone(routes)
	for n := range routes {
		routes[n].When = slices.Concat(conditions, routes[n].When)
	}
	return routes
}

// takes reports whether a request fails none of a route's conditions, and whether all of them could be judged.
func (r Route) takes(files host.Files, hostName, path string) (may, certain bool) {
	certain = true
	for _, condition := range r.When {
		switch matches, judged := condition.matches(files, hostName, path); {
		case !judged:
			certain = false
		case matches == condition.Negated:
			return false, true
		}
	}
	return true, certain
}

func (c Condition) matches(files host.Files, hostName, path string) (matches, judged bool) {
	switch {
	case c.File != "":
		kind, err := kindOf(files, c.File)
		return err == nil && (len(c.Kinds) == 0 || slices.Contains(c.Kinds, kind)), err == nil || errors.Is(err, fs.ErrNotExist)
	case c.Pattern == nil:
		return false, false
	case c.OnHost:
		return c.Pattern.MatchString(hostName), true
	}
	return c.Pattern.MatchString(path), true
}

// Flag returns the condition by which a file switches the route on, as one does for maintenance.
func (r Route) Flag() (Condition, bool) {
	at := slices.IndexFunc(r.When, func(c Condition) bool { return c.File != "" })
	if at < 0 {
		return Condition{}, false
	}
	return r.When[at], true
}

// AnswersByFlag reports whether the server answers by itself on account of a file.
func (r Route) AnswersByFlag() bool {
	_, flagged := r.Flag()
	return flagged && r.Status != 0
}

// FileState words a test of a file that holds.
func (c Condition) FileState() string {
	if c.Negated {
		return c.File + " is missing"
	}
	return c.File + " exists"
}
