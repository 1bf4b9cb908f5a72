package survey

import (
	"path"
	"strings"

	"hermes-sre/internal/text/match"
)

// Expand lists the existing paths that the entries of a setting name, globs included.
func (s *Survey) Expand(entries []string) []string {
	var found []string
	for _, entry := range entries {
		paths := []string{"/"}
		for part := range strings.SplitSeq(strings.TrimPrefix(path.Clean(entry), "/"), "/") {
			paths = s.children(paths, part)
		}
		found = append(found, paths...)
	}
	return found
}

func (s *Survey) children(directories []string, pattern string) []string {
	var found []string
	for _, directory := range directories {
		if !match.IsGlob(pattern) {
			if _, err := s.machine.Stat(path.Join(directory, pattern)); err == nil {
				found = append(found, path.Join(directory, pattern))
			}
			continue
		}
		for file := range limited(s.machine.Entries(directory)) {
			if match.Name(pattern, path.Base(file.Path)) {
				found = append(found, file.Path)
			}
		}
	}
	return found
}
