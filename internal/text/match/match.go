// Package match compares names with the entries of a setting, which may be globs.
package match

import (
	"path"
	"strings"
)

// IsGlob reports whether an entry is a pattern and not an exact name.
func IsGlob(entry string) bool { return strings.ContainsAny(entry, "*?[") }

// Name compares a name with one entry. An exact entry is taken literally, backslashes included.
func Name(entry, name string) bool {
	if !IsGlob(entry) {
		return entry == name
	}
	matched, err := path.Match(entry, name)
	return err == nil && matched
}
