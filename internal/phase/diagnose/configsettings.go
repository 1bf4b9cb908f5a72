package diagnose

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

var sectionHeader = lazyregexp.New(`^\[(.+)\]$`)

// InConfig is the Read of a remedy whose setting is a line of a unit's config, or an option on its command line.
// In a program with pools, it reads the pool at fault.
func InConfig(server *Server, name string) (Setting, error) {
	if server.at.to.kind != unitNode {
		return Setting{}, errors.New("only the config of a unit is read")
	}
	sections := server.settingBySection(name)
	if server.Facts == nil || server.Workers == nil || server.Workers.Title == nil {
		return sections[""], nil
	}
	pools, err := server.pools(isListener)
	if len(pools) == 0 {
		return Setting{}, errors.Join(err, errors.New("it runs no pool"))
	}
	n := max(slices.IndexFunc(pools, func(p pool) bool { return p.label() == server.Culprit }), 0)
	return sections[pools[n].name], nil
}

// settingBySection gives a setting in each [section] of the config, and under "" wherever it comes last.
// One that is not set belongs in the file of its section, or else in the main file.
func (v *Server) settingBySection(name string) map[string]Setting {
	assignment := regexp.MustCompile(`(?i)(?:^|[\s="']--)` + spellingsOf(name) + `(?:\s*[=:]\s*|\s+)["']?([^\s"';#]+)`)
	sections, section := map[string]Setting{}, ""
	for _, file := range slices.Backward(v.scene.ConfigFiles(v.at.to.id)) {
		if file.Included {
			sections[""] = Setting{File: file.Path}
		}
	}
	for where, line := range v.scene.ConfigLines(v.at.to.id) {
		file, _, _ := strings.Cut(where, ":")
		if header := sectionHeader.FindStringSubmatch(line); header != nil {
			section = header[1]
			if _, seen := sections[section]; !seen {
				sections[section] = Setting{File: file}
			}
		}
		if found := assignment.FindStringSubmatch(line); found != nil {
			sections[section] = Setting{Value: found[1], File: file}
			sections[""] = sections[section]
		}
	}
	return sections
}

// ConfigLines returns the lines of its unit's config, without comments. They may hold secrets, so search them and show none.
func (v *Server) ConfigLines() (lines []string) {
	if v.at.to.isService() {
		for _, line := range v.scene.ConfigLines(v.at.to.id) {
			lines = append(lines, line)
		}
	}
	return lines
}

// PlaceInConfig returns the file and the number of the last line of its unit's config that matches, or "".
func (v *Server) PlaceInConfig(pattern *lazyregexp.Regexp) (place string) {
	if v.at.to.kind == unitNode {
		for where, line := range v.scene.ConfigLines(v.at.to.id) {
			if pattern.MatchString(line) {
				place = where
			}
		}
	}
	return place
}

// PlaceOfSetting is PlaceInConfig for the line that sets an option, since the last one wins.
func (v *Server) PlaceOfSetting(name string) string {
	return v.PlaceInConfig(lazyregexp.New(`(?i)^` + spellingsOf(name) + `(?:[\s=]|$)`))
}

// spellingsOf returns a pattern for a setting's name. Many programs take a hyphen and an underscore to be the same.
func spellingsOf(name string) string {
	return strings.NewReplacer("-", "[-_]", "_", "[-_]").Replace(regexp.QuoteMeta(name))
}
