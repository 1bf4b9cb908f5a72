package diagnose

import (
	"cmp"
	"fmt"
	"path"

	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

var saysDenied = lazyregexp.New(`(?i)permission denied|EACCES|operation not permitted|AccessDeniedException|read-only file ?system|EROFS`)

func permissionDenied(s *scene, at visit) *candidate {
	line, ok := newest(s.complaints(at), saysDenied)
	if !ok {
		return nil
	}
	found := s.incurable(at, line, cause.PermissionDenied, "it lacks a permission",
		"Correct the owner or the mode of the file, or the sandbox settings of the unit.")
	// The file system may have turned read-only, which is not the service's fault.
	found.openTo |= toResource
	for _, named := range survey.PathsIn(logs.Deciding(line.Entry).Line) {
		for _, file := range []string{named, path.Dir(named)} {
			if info, err := s.Machine.Stat(file); err == nil {
				user := cmp.Or(s.Unit(at.to.id).User, "root")
				found.evidence = append(found.evidence, fact{"file", fmt.Sprintf("%s has mode %03o and belongs to uid %d; the unit runs as %s", file, info.Mode, info.UID, user)})
				return found
			}
		}
	}
	return found
}
