package diagnose

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

var saysNoLibrary = lazyregexp.New(`error while loading shared libraries|cannot open shared object|version .GLIBC|symbol lookup error|` +
	`ModuleNotFoundError|ImportError|Cannot find (module|package)|MODULE_NOT_FOUND|ClassNotFoundException|NoClassDefFoundError|` +
	`UnsupportedClassVersionError|Unable to access jarfile|cannot load such file`)

func missingLibrary(s *scene, at visit) *candidate {
	line, ok := newest(s.complaints(at), saysNoLibrary)
	if !ok {
		return nil
	}
	return s.incurable(at, line, cause.MissingLibrary, "a library is missing", "Install the library, or go back to the release that had it.")
}

var (
	saysUnset    = lazyregexp.New(`(?i)\b(missing|required|undefined|unset|unbound variable|not (set|defined|provided|configured)|must be (set|provided)|could not resolve placeholder)\b`)
	namesSetting = lazyregexp.New(`[A-Za-z0-9]_[A-Z][A-Z0-9]+\b|(?i:\b(env|environment|variable|setting|placeholder|config(uration)? (key|option|value))\b)`)
)

func missingSetting(s *scene, at visit) *candidate {
	for _, line := range slices.Backward(s.complaints(at)) {
		deciding := logs.Deciding(line.Entry).Line
		lookedUp := strings.HasPrefix(deciding, "KeyError") && (strings.Contains(line.Text, "environ") || namesSetting.MatchString(deciding))
		if lookedUp || (saysUnset.MatchString(deciding) && namesSetting.MatchString(deciding)) {
			return s.incurable(at, line, cause.MissingSetting, "a setting is missing", "Set it in the unit's environment or its config file, then start the service.")
		}
	}
	return nil
}

var saysNoFile = lazyregexp.New(`(?i)no such file or directory|ENOENT|(FileNotFound|NoSuchFile)Exception`)

// missingFile explains an error about a file that really is not there. A missing socket file is a dependency that is down.
func missingFile(s *scene, at visit) *candidate {
	line, ok := newest(s.complaints(at), saysNoFile)
	deciding := logs.Deciding(line.Entry).Line
	if _, aboutNetwork := s.troubleIn(deciding); !ok || aboutNetwork || len(survey.EndpointsIn(deciding)) > 0 {
		return nil
	}
	for _, file := range survey.PathsIn(deciding) {
		if _, err := s.Machine.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		remedy := "Restore the file, or correct its path in the service's configuration."
		if host.Within("/tmp", file) || host.Within("/var/tmp", file) {
			remedy = "Keep the service's working files out of the temporary directories, which are cleaned regularly."
		}
		return s.incurable(at, line, cause.MissingFile, fmt.Sprintf("%s does not exist", file), remedy)
	}
	return nil
}
