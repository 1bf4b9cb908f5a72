package survey

import (
	"path"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/redact"
)

// Adopt lets a program that a supervisor runs be surveyed as a unit, though systemd does not know it.
func (s *Survey) Adopt(unit host.Unit, supervisor host.Process, processes []host.Process) {
	s.units[unit.Name], s.journals[unit.Name] = unit, nil
	secrets := s.Secrets(unit.Name).With(s.Secrets(supervisor.Unit)).With(s.ProcessSecrets(supervisor.PID))
	if len(processes) > 0 {
		secrets = secrets.With(s.ProcessSecrets(processes[0].PID))
	}
	s.secrets[unit.Name] = secrets
}

// LinesWrittenBy is FileLines for logs that a process has named. They are read in its container, and only if it may read them.
// The secrets of a unit are masked.
func (s *Survey) LinesWrittenBy(process host.Process, unit string, files []string, since time.Time) []Line {
	detail, err := s.machine.ProcessDetail(process.PID)
	if err != nil {
		return nil
	}
	seen, writer := s, Writer{UID: detail.UID, GID: detail.UID}
	if process.ContainerID != "" {
		seen = s.Inside(process.PID)
		seen.secrets[unit] = redact.SecretsIn(detail.Environment).With(s.Secrets(unit))
	}
	var readable []string
	for _, name := range files {
		// A link in the last part is not followed, since the owner of the directory may have planted it.
		directory, base := path.Split(name)
		resolved, err := seen.machine.RealPath(directory)
		file := Resolve(resolved, base)
		if err == nil && !isVolatile(file) && !seen.Withholds(file, writer) && !slices.Contains(readable, file) {
			readable = append(readable, file)
			seen.logWriters[file] = append(seen.logWriters[file], host.Process{Unit: unit}, process)
		}
	}
	return seen.FileLines(readable, since, s.Now().Add(time.Minute))
}
