package survey

import (
	"iter"
	"path"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
)

// OldLogs is what clean_logs would delete in a directory.
type OldLogs struct {
	Files []host.File
	Tally Tally
	// Spared counts the old log-named files that must stay, by reason.
	Spared  map[string]int
	Partial bool
}

// OldLogsIn finds the closed, log-named text files last written before a time, in a real directory and below it.
// It follows no link, enters no other mount, and takes no program.
func (s *Survey) OldLogsIn(directory string, before time.Time) OldLogs {
	return s.OldLogsAmong(host.Walk(s.machine, directory), before)
}

// OldLogsAmong is OldLogsIn for any files.
func (s *Survey) OldLogsAmong(files iter.Seq2[host.File, error], before time.Time) OldLogs {
	found := OldLogs{Spared: map[string]int{}}
	held := map[host.FileID]bool{}
	for _, file := range s.HeldFiles() {
		held[file.File.ID] = true
	}
	deadline := s.Now().Add(scanBudget)
	for file, err := range files {
		if s.Now().After(deadline) || s.ctx.Err() != nil {
			found.Partial = true
			break
		}
		switch {
		case err != nil:
			found.Partial = true
		case file.Kind != host.Regular || !file.Modified.Before(before) || !logs.IsLogName(path.Base(file.Path)):
		case IsExecutable(file):
			found.Spared["executable"]++
		case held[file.ID]:
			found.Spared["still open"]++
		case file.Links > 1:
			found.Spared["with several hard links"]++
		case !s.IsText(file):
			found.Spared["not text"]++
		default:
			found.Files = append(found.Files, file)
			found.Tally.Add(file)
		}
	}
	return found
}

// IsExecutable reports whether anybody may run the file. Some programs are named as logs are, such as aria_read_log.
func IsExecutable(file host.File) bool { return file.Mode&0o111 != 0 }

// IsText reports whether the file is text or compressed text.
func (s *Survey) IsText(file host.File) bool {
	content, err := s.machine.Open(file.Path)
	if err != nil {
		return false
	}
	defer content.Close()
	return content.File().ID == file.ID && logs.IsText(content)
}
