package diagnose

import (
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	saysBadConfig = lazyregexp.New(`(?i)\[emerg\]|unknown (directive|option|key|field|setting|variable)|unrecognized|invalid |bad (directive|config)|` +
		`syntax ?error|unexpected |pars(e|ing) ?error|(failed to|cannot|could not|error) (pars|unmarshal|decod)|config(uration)?( file)? error|` +
		`DecodeError|yaml|configparser\.|IndentationError`)
	configFile     = lazyregexp.New(`^/etc/|\.(conf|cfg|cnf|ini|env|ya?ml|toml|json|xml|properties)$`)
	saysCannotLoad = lazyregexp.New(`(?i)could not load|contains errors`)
	onlyContext    = lazyregexp.New(`^[^\n]*CONTEXT:\W*$`)
	lineNumber     = lazyregexp.New(`(?i)\bline:? (\d+)`)
)

// badConfig explains a unit that refuses its configuration, with the file and the line where its words give them.
func badConfig(s *scene, at visit) *candidate {
	d := s.deathOf(at.to.id)
	if d == nil || d.exit.Signal != "" {
		return nil
	}
	if line, place := reasonBeforePlace(d.lastWords); place != "" {
		return s.refusedConfig(at, line, place)
	}
	suspects := narrow(d.lastWords, func(line survey.Line) bool { return saysBadConfig.MatchString(logs.Deciding(line.Entry).Line) })
	for _, line := range suspects {
		if place := placeIn(line); place != "" {
			return s.refusedConfig(at, line, place)
		}
	}
	// Some programs give the line and not the file. It is then the one that was edited last.
	if len(suspects) == 0 || !d.atStartUp() {
		return nil
	}
	place := s.lastEditedConfig(at.to.id, d.at)
	if place == "" {
		return nil
	}
	for _, line := range d.lastWords {
		if match := lineNumber.FindStringSubmatch(logs.Deciding(line.Entry).Line); match != nil {
			place += ":" + match[1]
			break
		}
	}
	return s.refusedConfig(at, suspects[len(suspects)-1], place)
}

func (s *scene) refusedConfig(at visit, line survey.Line, place string) *candidate {
	return s.incurable(at, line, cause.BadConfig, "there is a mistake in "+place, correctConfig)
}

// reasonBeforePlace reads the words of a program that gives the reason in one line, the place in the next,
// and then gives up, as PostgreSQL does.
func reasonBeforePlace(lines []survey.Line) (reason survey.Line, place string) {
	for n, line := range lines {
		rest, place := survey.CutPlaces(line.Text)
		file, _, _ := strings.Cut(place, ":")
		givesUp := func(later survey.Line) bool {
			return saysFatal.MatchString(later.Text) && saysCannotLoad.MatchString(later.Text)
		}
		if !configFile.MatchString(file) || !slices.ContainsFunc(lines[n:], givesUp) {
			continue
		}
		if onlyContext.MatchString(rest) && n > 0 {
			return lines[n-1], place
		}
		return line, place
	}
	return survey.Line{}, ""
}

// placeIn returns "file:line", or the file alone, for the config file that an error names.
func placeIn(line survey.Line) string {
	verdict := logs.Deciding(line.Entry)
	if strings.HasPrefix(verdict.Line, "SyntaxError") || strings.HasPrefix(verdict.Line, "IndentationError") {
		if !strings.Contains(verdict.Line, "JSON") {
			return verdict.Location
		}
	}
	// The exception of a YAML parser goes on for several lines, and the place comes last.
	text := verdict.Line
	if _, rest, ok := strings.Cut(line.Text, verdict.Line); ok && !strings.Contains(rest, "\tat ") && !strings.Contains(rest, " at ") {
		text += rest
	}
	for _, file := range slices.Backward(survey.PathsIn(text)) {
		if !configFile.MatchString(file) {
			continue
		}
		_, after, _ := strings.Cut(text, file+":")
		if digits := after[:len(after)-len(strings.TrimLeft(after, "0123456789"))]; digits != "" {
			return file + ":" + digits
		}
		if match := lineNumber.FindStringSubmatch(text); match != nil {
			return file + ":" + match[1]
		}
		return file
	}
	return ""
}

func (s *scene) lastEditedConfig(unit string, before time.Time) string {
	newestPath, newestAt := "", before.Add(-24*time.Hour)
	for _, file := range s.ConfigFiles(unit) {
		if (file.Included || configFile.MatchString(file.Path)) && !slices.Contains(s.Unit(unit).UnitFiles, file.Path) && file.Modified.After(newestAt) {
			newestPath, newestAt = file.Path, file.Modified
		}
	}
	return newestPath
}
