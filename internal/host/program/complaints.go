package program

import (
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	saysReadOnly = lazyregexp.New(`(?i)read-only file system`)
	// The real start has other rights and limits than the test has, and another subcommand.
	saysConfined = lazyregexp.New(`(?i)permission denied|operation not permitted|address already in use|no space left|` +
		`too many open files|cannot allocate memory|file too large|unknown flag|flag provided but not defined`)
	saysMissing   = lazyregexp.New(`(?i)no such file|does not exist|must be a valid directory|not a directory|cannot open|could not open`)
	saysDenied    = lazyregexp.New(`(?i)permission denied`)
	saysUndefined = lazyregexp.New(`(?i)variable \S+ is not defined`)
	// logPrefix is a time, a level, a process id or the number of a message.
	logPrefix = lazyregexp.New(`^(?:\[(?:\d[\w :-]*|emerg|ALERT)\]|\(\d+\)|[\d/:#]+|AH\d+:|(?i:error|alert|config) ?:|\s)+\s`)
	// aroundPlace is what is left of a sentence where its place was cut out.
	aroundPlace = lazyregexp.New(`(?:parsing )?\[\] (?:: )?| in\s*$|(?:\w+: )?Syntax error on : |^: |(: ): `)
)

// complaintsIn lists the lines in which a failed test says why. One that ends in a colon goes on in the next.
func (t *ConfigTest) complaintsIn(printed string) []string {
	lines := strings.Split(strings.ReplaceAll(printed, "\r", ""), "\n")
	var complaints []string
	for n, line := range lines {
		if !t.Complaint.MatchString(line) || t.Warning != nil && t.Warning.MatchString(line) {
			continue
		}
		if strings.HasSuffix(line, ":") && n+1 < len(lines) {
			line += " " + lines[n+1]
		}
		complaints = append(complaints, line)
	}
	return complaints
}

// gist is a complaint without its prefix and its place.
func gist(complaint string) string {
	rest, _ := survey.CutPlaces(complaint)
	return strings.TrimSpace(aroundPlace.ReplaceAllString(logPrefix.ReplaceAllString(rest, ""), "$1"))
}

func firstPlace(complaints []string) string {
	for _, complaint := range complaints {
		if _, place := survey.CutPlaces(complaint); place != "" {
			return place
		}
	}
	return ""
}

// blamesTheTest reports whether a complaint may come from how the test was run, so that a real start could succeed.
func (r *testRun) blamesTheTest(complaint string) bool {
	if r.lacksVariables || saysReadOnly.MatchString(complaint) || saysConfined.MatchString(complaint) {
		return true
	}
	// The unit sees other files there than the test did.
	if slices.ContainsFunc(survey.PathsIn(complaint), func(file string) bool { return within(r.unit.Mounted, file) }) {
		return true
	}
	if !saysMissing.MatchString(complaint) {
		return false
	}
	rest, _ := survey.CutPlaces(complaint)
	return r.prepares() || slices.ContainsFunc(survey.PathsIn(rest), func(file string) bool {
		_, err := r.survey.Observer().RealPath(file)
		// A file that the host has was only hidden from the test.
		return err == nil || within(r.unit.Provided, file)
	})
}

func within(directories []string, file string) bool {
	return slices.ContainsFunc(directories, func(directory string) bool { return host.Within(directory, file) })
}

// prepares reports whether the unit first runs another program, which may create what the test misses.
func (r *testRun) prepares() bool {
	return slices.ContainsFunc(r.unit.Commands, func(command []string) bool { return path.Base(command[0]) != path.Base(r.command.Args[0]) })
}
