package daemon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// Log prints each event of an incident as data, and everything else as a notice, once. It is safe for concurrent use.
type Log struct {
	Events, Notices io.Writer
	JSON            bool

	mu          sync.Mutex
	lastTrouble string
	blind       map[string]bool
}

// Observe prints an incident's new events.
func (l *Log) Observe(i *incident.Incident, events []incident.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range events {
		if l.JSON {
			_ = json.NewEncoder(l.Events).Encode(struct { // a closed output must not stop the watchdog
				Host     string            `json:"host"`
				ID       string            `json:"id"`
				UID      string            `json:"uid"`
				Severity incident.Severity `json:"severity"`
				incident.Event
			}{i.Host, i.ID, i.UID, i.Severity, event})
			continue
		}
		by := ""
		if event.By != "" {
			by = " by " + event.By
		}
		fmt.Fprintf(l.Events, "%s  %s %s %s  %s%s: %s\n", human.Stamp(event.At), i.Host, cmp.Or(i.ID, "unrecorded"), i.Severity,
			strings.ReplaceAll(event.Kind, "_", " "), by, redact.Clean(event.Text, 1000))
	}
}

// Printf prints a notice.
func (l *Log) Printf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintf(l.Notices, format+"\n", args...)
}

// structured writes notices as key=value pairs. The journal adds the time.
func (l *Log) structured() *slog.Logger {
	return slog.New(slog.NewTextHandler(noticeWriter{l}, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}}))
}

type noticeWriter struct{ *Log }

func (w noticeWriter) Write(line []byte) (int, error) {
	w.Printf("%s", bytes.TrimSpace(line))
	return len(line), nil
}

// trouble prints the error of a round when it differs from the last one.
func (l *Log) trouble(err error) {
	text := ""
	if err != nil {
		text = redact.Clean(err.Error(), 500)
	}
	if text != l.lastTrouble {
		l.Printf("%s", cmp.Or(text, "polls work again"))
	}
	l.lastTrouble = text
}

func (l *Log) repaired(repair api.Repair) { l.Printf("%s", strings.TrimSpace(render.Repair(repair))) }

// round prints a slow diagnosis, and each source that can no longer be read, or can be read again.
func (l *Log) round(round *engine.Round) {
	if round.Diagnosing >= time.Second {
		l.Printf("the diagnosis took %s", round.Diagnosing.Round(100*time.Millisecond))
	}
	blind := map[string]bool{}
	for _, each := range round.Poll.Blind {
		blind[each.Source] = true
		if !l.blind[each.Source] {
			l.Printf("cannot read %s: %s", each.Source, each.Reason)
		}
	}
	for source := range l.blind {
		if !blind[source] {
			l.Printf("%s can be read again", source)
		}
	}
	l.blind = blind
}
