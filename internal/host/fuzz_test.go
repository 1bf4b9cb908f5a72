package host_test

import (
	"strings"
	"testing"

	"hermes-sre/internal/host"
)

func FuzzContainerLog(f *testing.F) {
	f.Add("2026-01-05T03:12:09.5Z one\r\nthe log is gone\n2026-01-05T03:12:10Z")
	f.Fuzz(func(t *testing.T, log string) {
		entries, err := host.ReadStamped(strings.NewReader(log), func(line string) string { return line })
		if err != nil || len(entries) > strings.Count(log, "\n")+1 {
			t.Fatalf("read %d entries (%v)", len(entries), err)
		}
		for _, entry := range entries {
			if len(entry.Message) > host.MaxMessage || strings.Contains(entry.Message, "\n") {
				t.Errorf("read %q", entry.Message)
			}
		}
	})
}
