package survey

import (
	"maps"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/match"
	"hermes-sre/internal/text/redact"
)

// A service may log one of its secrets with nothing to mark it. So a survey masks them by value as it reads
// the service's journal, log files and command lines, and nothing that comes later can show one.

// secretProcesses bounds the processes of one unit whose secrets are read. The rest are usually copies of these.
const secretProcesses = 16

// Masking tells a new survey of secrets that any service may log, such as the token in a probe's URL.
func (s *Survey) Masking(secrets redact.Secrets) *Survey {
	s.commonSecrets = secrets
	return s
}

// Secrets returns the values that a unit's settings and its running processes call secret.
// The settings outlast the processes, so it also knows those of a unit that has died.
func (s *Survey) Secrets(name string) redact.Secrets {
	if name == "" {
		return s.commonSecrets
	}
	secrets, ok := s.secrets[name]
	if ok {
		return secrets
	}
	unit := s.Unit(name)
	environment := slices.Clone(unit.Environment)
	for _, file := range s.environmentFiles(unit) {
		text, _, _ := host.ReadStart(s.machine, file, maxConfigBytes) // such a file is often optional
		environment = append(environment, variablesIn(string(text))...)
	}
	secrets = redact.SecretsIn(environment, unit.Commands...).With(s.commonSecrets)
	processes := s.ProcessesOf(unit.Name)
	for _, process := range processes[:min(len(processes), secretProcesses)] {
		secrets = secrets.With(s.ProcessSecrets(process.PID))
	}
	s.secrets[name] = secrets
	return secrets
}

// ProcessSecrets returns the values that the environment and the command line of a process call secret.
func (s *Survey) ProcessSecrets(pid int) redact.Secrets {
	detail, _ := s.machine.ProcessDetail(pid) // one that has ended tells nothing
	return redact.SecretsIn(detail.Environment, detail.Command)
}

// SecretsOfServices returns the secrets of all services, for a log such as syslog that any of them may have written to.
func (s *Survey) SecretsOfServices() (secrets redact.Secrets) {
	units, err := s.machine.Units(s.ctx)
	if err != nil {
		return secrets // a log can be read on a machine with no service manager
	}
	names := slices.Collect(maps.Keys(s.Known.Units))
	for _, unit := range units {
		names = append(names, unit.Name)
	}
	for _, name := range names {
		secrets = secrets.With(s.Secrets(name))
	}
	return secrets
}

// secretsOfLog returns the secrets of those who write to a file, as LogFiles or HeldLogs found them.
func (s *Survey) secretsOfLog(file string) redact.Secrets {
	secrets := s.commonSecrets
	for _, writer := range s.logWriters[file] {
		if writer.Unit != "" {
			secrets = secrets.With(s.Secrets(writer.Unit))
		} else {
			secrets = secrets.With(s.ProcessSecrets(writer.PID))
		}
	}
	return secrets
}

// ReadJournal is the machine's Journal, with the secrets of each entry's unit masked.
func (s *Survey) ReadJournal(query host.JournalQuery) ([]host.JournalEntry, error) {
	entries, err := s.machine.Journal(s.ctx, query)
	for n, entry := range entries {
		entries[n].Message = s.Secrets(entry.Unit).Replace(entry.Message)
	}
	return entries, err
}

// MaskedCommand returns a command line of a unit, or of a process in none, without the secrets that it was given.
func (s *Survey) MaskedCommand(unit string, command, environment []string) []string {
	secrets := s.Secrets(unit).With(redact.SecretsIn(environment))
	masked := make([]string, len(command))
	for n, word := range command {
		masked[n] = secrets.Replace(word)
	}
	return masked
}

// environmentFiles expands the globs that systemd allows, and adds the .env that many frameworks read by themselves.
func (s *Survey) environmentFiles(unit host.Unit) (files []string) {
	for _, name := range unit.EnvironmentFiles {
		if !match.IsGlob(name) {
			files = append(files, name)
			continue
		}
		for file := range limited(s.machine.Entries(path.Dir(name))) {
			if matches, _ := path.Match(name, file.Path); matches {
				files = append(files, file.Path)
			}
		}
	}
	if path.IsAbs(unit.Directory) {
		files = append(files, path.Join(unit.Directory, ".env"))
	}
	return slices.DeleteFunc(files, isVolatile)
}

var variable = lazyregexp.New(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"((?s:[^"\\]|\\.)*)"|'([^']*)'|(.*))`)

// variablesIn reads an environment file. Where systemd and a shell would read a value differently, it returns both.
func variablesIn(text string) (variables []string) {
	unescape := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, "$", "\\`", "`").Replace
	for _, found := range variable.FindAllStringSubmatch(text, -1) {
		name, value := found[1], unescape(found[2])+found[3]+strings.TrimSpace(found[4])
		variables = append(variables, name+"="+value)
		if beforeComment, _, ok := strings.Cut(found[4], " #"); ok {
			variables = append(variables, name+"="+strings.TrimSpace(beforeComment))
		}
	}
	return variables
}
