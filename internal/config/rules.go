package config

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/match"
)

// Rule returns a complaint about one value, or "". The name of the setting is put before the complaint.
type Rule func(value string) string

// Check reports the first rule that a value breaks.
func (r *Report) Check(setting, value string, rules ...Rule) {
	for _, rule := range rules {
		if complaint := rule(value); complaint != "" {
			r.Fail(setting, "%s", complaint)
			return
		}
	}
}

// Each checks every entry of a list.
func (r *Report) Each(list string, entries []string, rules ...Rule) {
	for i, entry := range entries {
		if strings.TrimSpace(entry) == "" {
			r.Fail(Item(list, i), "has an empty entry; remove it")
		} else {
			r.Check(Item(list, i), entry, rules...)
		}
	}
}

// Between checks that a number is in a range.
func (r *Report) Between(setting string, value, lowest, highest float64) {
	if inRange := value >= lowest && value <= highest; !inRange { // NaN is in no range
		r.Fail(setting, "must be between %g and %g, not %g", lowest, highest, value)
	}
}

// Absolute requires an absolute path.
func Absolute(value string) string {
	switch {
	case strings.HasPrefix(value, "~"), strings.HasPrefix(value, "$"):
		return fmt.Sprintf("must be an absolute path, not %s; ~ and variables are not expanded", Quoted(value))
	case !path.IsAbs(value):
		return "must be an absolute path, not " + Quoted(value)
	case strings.ContainsFunc(value, unicode.IsControl), strings.TrimSpace(value) != value:
		return fmt.Sprintf("has a control character, or a space at the end, in %s; remove it", Quoted(value))
	}
	return ""
}

// Glob requires an exact name or a well-formed glob.
func Glob(value string) string {
	if _, err := path.Match(value, ""); err != nil && match.IsGlob(value) {
		return fmt.Sprintf("has a broken glob, %s; check its brackets and backslashes", Quoted(value))
	}
	return ""
}

// notEverything also catches /*, since an entry covers all that is below it.
func notEverything(value string) string {
	if strings.Trim(path.Clean(value), "/*?") == "" {
		return fmt.Sprintf("must not be %s, which covers the whole machine; name log directories, such as /var/log/shop", Quoted(value))
	}
	return ""
}

// OneName refuses several names in one entry.
func OneName(value string) string {
	if strings.ContainsAny(value, ",;") || strings.ContainsFunc(value, unicode.IsSpace) {
		return fmt.Sprintf("has a space or a separator in %s; give each name an entry of its own, as in [a, b]", Quoted(value))
	}
	return ""
}

// AddressRange requires an IP address or a CIDR range.
func AddressRange(value string) string {
	if _, err := ParseRange(value); err != nil {
		return "must hold addresses or ranges such as 203.0.113.0/24, not " + Quoted(value)
	}
	return ""
}

// Names requires one name or glob that matches a regular expression. expected describes such names.
func Names(shape, expected string) []Rule {
	compiled := lazyregexp.New(shape)
	return []Rule{OneName, Glob, func(value string) string {
		if !compiled.MatchString(value) {
			return fmt.Sprintf("must hold %s, not %s", expected, Quoted(value))
		}
		return ""
	}}
}

// Among requires one of the choices. kind says what they are.
func Among(kind string, choices []string) Rule {
	return func(value string) string {
		if slices.Contains(choices, value) {
			return ""
		}
		if near := nearest(value, choices); near != "" {
			return fmt.Sprintf("has the unknown %s %s; did you mean %q?", kind, Quoted(value), near)
		}
		return fmt.Sprintf("has the unknown %s %s; expected %s", kind, Quoted(value), oneOf(choices))
	}
}
