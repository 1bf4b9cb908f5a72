package host

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"time"
)

// ReadStamped reads a container's log, in which the runtime has put the time before each line.
// It keeps the start of a long line, and passes each through clean.
func ReadStamped(source io.Reader, clean func(string) string) ([]JournalEntry, error) {
	var entries []JournalEntry
	reader := bufio.NewReaderSize(source, MaxMessage)
	for continued := false; ; {
		line, cut, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return entries, err
		}
		stamp, text, _ := strings.Cut(string(line), " ")
		// A line with no time is the runtime's own, such as its word that the log is gone.
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil && !continued {
			entries = append(entries, LogLine(at, clean(text)))
		}
		continued = cut
	}
}
