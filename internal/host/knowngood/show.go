package knowngood

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const maxIndent = 8

var (
	dataEnding    = lazyregexp.New(`\.(json|ya?ml|xml)$`)
	configName    = lazyregexp.New(`(?i)conf|settings|application|compose`)
	shellVariable = lazyregexp.New(`^\s*(?:export\s+)?[A-Z_][A-Z\d_]*=`)
)

// Text is one file of a service, as far as somebody who is not root may see it.
type Text struct {
	// Path leads through no link. Name is the path by which the service finds it, if that is another.
	Path     string    `json:"path"`
	Name     string    `json:"name,omitempty"`
	Modified time.Time `json:"modified"`
	// Lines are numbered and redacted, less comments and blank ones. Withheld says why there are none.
	Lines    []string `json:"lines,omitempty"`
	Withheld string   `json:"withheld,omitempty"`
	// Variables names those that it sets.
	Variables []string `json:"variables,omitempty"`
}

// TextsOfUnit shows a unit's own files, and its program's config if the program is known.
func (r *Reader) TextsOfUnit(name string, isKnown bool) (texts []Text) {
	main := mainFile(r.ConfigFiles(name))
	for _, e := range r.onDisk(name).Entries {
		switch {
		case e.Kind == Config && !isKnown:
			texts = append(texts, e.withheld("its program is not one that hermes-sre knows"))
		case e.keepsText(), e.Kind == Environment, e.Kind == Key:
			texts = append(texts, r.show(&e, main, r.Secrets(name)))
		}
	}
	return texts
}

// TextsOfProgram shows the config of a running program, which may be in a container.
func TextsOfProgram(source *survey.ConfigSource, secrets redact.Secrets) (texts []Text) {
	r, files := &Reader{Survey: source.Survey()}, source.Files()
	for _, file := range files {
		if e := r.readFile(file.Name, r.kindOf(host.Unit{}, file), file.NamedBy); e != nil && e.Kind != Code {
			texts = append(texts, r.show(e, mainFile(files), secrets))
		}
	}
	return texts
}

// TextOfFile shows one config. It reports false if that cannot be read.
func (r *Reader) TextOfFile(name string, secrets redact.Secrets) (Text, bool) {
	e := r.readFile(name, Config, survey.Writer{})
	if e == nil || e.Kind == Code {
		return Text{}, false
	}
	e.Guessed = true
	return r.show(e, "", secrets), true
}

func mainFile(files []survey.ConfigFile) string {
	if at := slices.IndexFunc(files, func(file survey.ConfigFile) bool { return file.Included }); at >= 0 {
		return files[at].Name
	}
	return ""
}

func (e *Entry) withheld(why string) Text {
	return Text{
		Path: redact.Clean(e.Path, maxLine), Name: redact.Clean(e.Name, maxLine), Modified: e.file.Modified.UTC(),
		Withheld: why, Variables: slices.Sorted(maps.Keys(e.Variables)),
	}
}

// show takes the name of the file with which the program's config begins, if that is known.
func (r *Reader) show(e *Entry, main string, secrets redact.Secrets) Text {
	switch {
	case e.Kind == Environment || e.Kind == Config && mostlySetsVariables(string(e.text)):
		return e.withheld("it is an environment file")
	case e.Kind == Key:
		return e.withheld("it holds a key, a certificate or passwords")
	case e.file.Links > 1:
		return e.withheld("it has several hard links, so it may be any file")
	case e.Kind == Config && !r.looksLikeConfig(e, main):
		return e.withheld("neither its name nor its directory shows it to be a config")
	}
	text := e.withheld("")
	settings, _ := settingsIn(string(e.text))
	for _, s := range settings {
		indent := min(len(s.text)-len(strings.TrimLeft(s.text, " \t")), maxIndent)
		text.Lines = append(text.Lines, fmt.Sprintf("%*s%d: %s", indent, "", s.number, s.redacted(secrets)))
	}
	return text
}

// looksLikeConfig judges the real path, since an include or a link can lead to any file.
// A file that every user may read needs only to be included.
func (r *Reader) looksLikeConfig(e *Entry, main string) bool {
	// An application keeps data in these formats too, right beside its config.
	if e.Guessed && dataEnding.MatchString(e.Path) && !host.Within("/etc", e.Path) {
		return configName.MatchString(path.Base(e.Path))
	}
	if settingsEnding.MatchString(e.Path) {
		return true
	}
	directory := path.Dir(main)
	isBesideMain := strings.Count(directory, "/") > 1 && host.Within(directory, e.Path)
	return !e.Guessed && (isBesideMain || r.MayRead(survey.Nobody, e.file))
}

// mostlySetsVariables recognises an environment file by its content, whatever it is called and whoever reads it.
func mostlySetsVariables(text string) bool {
	settings, _ := settingsIn(text)
	count := 0
	for _, s := range settings {
		if shellVariable.MatchString(s.text) {
			count++
		}
	}
	return count > len(settings)/2
}
