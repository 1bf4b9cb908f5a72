// Package logrotate holds the lasting remedies for logs that fill a disk.
package logrotate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
)

const (
	mainFile     = "/etc/logrotate.conf"
	directory    = "/etc/logrotate.d"
	maxFileBytes = 64 << 10
)

// Program is logrotate.
var Program = &software.Program{
	Facts: program.Facts{Name: "logrotate"},
	Remedies: []diagnose.Remedy{{
		Prevents: cause.Table{cause.OldLogs}, For: diagnose.Anything,
		Name: "rotate", Value: "7", Accepts: diagnose.AtMost(14), Read: forDirectory,
		Change: "In logrotate ({file}), give the logs in {subject} a stanza with `daily`, `{name} {value}`, `compress` and `missingok`.",
	}, {
		Prevents: cause.Table{cause.LargeLog}, For: diagnose.Anything, Name: "maxsize", Value: "100M", Read: forLog,
		Change: "In logrotate ({file}), give the log in {subject} a stanza with `{name} {value}`, `rotate 7`, " +
			"`compress` and `copytruncate`. Run logrotate hourly if the log grows that fast.",
	}},
}

func forDirectory(server *diagnose.Server, name string) (diagnose.Setting, error) {
	logs := server.Culprit
	return settingFor(server, logs, func(pattern string) bool { return matches(path.Dir(pattern), logs) }, name), nil
}

func forLog(server *diagnose.Server, name string) (diagnose.Setting, error) {
	log := server.Culprit
	return settingFor(server, path.Dir(log), func(pattern string) bool { return matches(pattern, log) }, name, "size"), nil
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // logrotate skips a bad pattern too
	return matched
}

// settingFor finds the first of some directives in the stanza that covers the logs in a directory.
func settingFor(server *diagnose.Server, logs string, covers func(pattern string) bool, names ...string) diagnose.Setting {
	var setting diagnose.Setting
	// A directory goes into a skill only if root, or the group that keeps the logs, has named it.
	named := strings.TrimSuffix(strings.TrimSuffix(logs, "/logs"), "/log")
	if parent := path.Dir(named); parent == "/var/log" || server.Survey().WriterOf(parent).IsRoot() {
		setting.File, setting.Subject = path.Join(directory, path.Base(named)), logs
	}
	files := server.Files()
	defaults, stanzas := parse(files, mainFile)
	for entry, err := range files.Entries(directory) {
		if err == nil {
			_, more := parse(files, entry.Path)
			stanzas = append(stanzas, more...)
		}
	}
	n := slices.IndexFunc(stanzas, func(s stanza) bool { return slices.ContainsFunc(s.patterns, covers) })
	if n < 0 {
		return setting
	}
	setting.File = stanzas[n].file
	for _, name := range names {
		setting.Value = cmp.Or(setting.Value, stanzas[n].directives[name], defaults[name])
	}
	return setting
}

// stanza is a block of a config, with the logs that it is for.
type stanza struct {
	file       string
	patterns   []string
	directives map[string]string
}

var scripts = []string{"prerotate", "postrotate", "firstaction", "lastaction", "preremove"}

// parse returns the directives outside any stanza, and the stanzas. A file that cannot be read has none.
func parse(files host.Files, file string) (defaults map[string]string, stanzas []stanza) {
	data, _, _ := host.ReadStart(files, file, maxFileBytes)
	defaults = map[string]string{}
	directives, inScript := defaults, false
	var patterns []string
	for line := range strings.Lines(string(data)) {
		words := strings.Fields(strings.NewReplacer("{", " { ", "=", " ", `"`, "", "'", "").Replace(line))
		switch {
		case len(words) == 0 || strings.HasPrefix(words[0], "#"):
		case inScript || slices.Contains(scripts, words[0]):
			inScript = words[0] != "endscript"
		case words[0] == "}":
			directives = defaults
		case slices.Contains(words, "{"):
			directives = map[string]string{}
			stanzas, patterns = append(stanzas, stanza{file, append(patterns, words[:slices.Index(words, "{")]...), directives}), nil
		case path.IsAbs(words[0]):
			patterns = append(patterns, words...)
		case len(words) > 1:
			directives[words[0]] = words[1]
		}
	}
	return defaults, stanzas
}
