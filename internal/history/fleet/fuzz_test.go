package fleet

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
	"hermes-sre/internal/text/redact"
)

var seedTime = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// Any host writes its own rows. One that is read shows clean text, and cannot pass for another host's.
func FuzzStoredRecord(f *testing.F) {
	whole, _ := json.Marshal(incidenttest.Waiting(1, seedTime))
	f.Add(whole, true)
	f.Add([]byte(`{"id":"INC-1; ls","host":"b","status":"resolved","severity":"P1","title":"a\n\u001b[2J",`+
		`"opened_at":"2026-03-01T12:00:00Z","resolved_at":"2026-03-01T12:00:00+24:00"}`), false)
	f.Fuzz(func(t *testing.T, record []byte, ended bool) {
		row := storedRecord{Host: "web1", UID: "0123456789", Record: record}
		if ended {
			row.EndedAt = &seedTime
		}
		i, ok := row.decode()
		if !ok {
			return
		}
		if i.Host != row.Host || i.UID != row.UID || strings.Trim(i.ID, "0123456789") != "INC-" || (ended && !i.Ended()) {
			t.Errorf("read %s of %s, %s", i.ID, i.Host, i.Status)
		}
		for _, line := range []string{i.Title, i.Subject, i.Cause.Culprit, i.Cause.Summary, i.Outline().Cure} {
			if redact.Printable(line) != line {
				t.Errorf("it shows %q", line)
			}
		}
	})
}

// One row that the database refused would hold up all the others.
func FuzzRowFitsItsColumns(f *testing.F) {
	f.Add("a\x00\xffé İ", uint16(1000))
	f.Fuzz(func(t *testing.T, text string, times uint16) {
		text = strings.Repeat(text, min(int(times), maxRecord/(len(text)+1)))
		i := incidenttest.Ended(1, seedTime)
		i.Title, i.Root, i.Cause = text, text, incident.Cause{Kind: text, Summary: text}
		var batch pgx.Batch
		if _, err := Queue(&batch, "web1", "", i); err != nil {
			t.Fatal(err)
		}
		fits := func(text string, limit int) bool {
			return len(text) <= limit && utf8.ValidString(text) && !strings.Contains(text, "\x00")
		}
		for column, value := range batch.QueuedQueries[0].Arguments[0].(pgx.NamedArgs) {
			ok := true
			switch value := value.(type) {
			case string:
				ok = fits(value, maxLabel) || column == "words" && fits(value, maxWords)
			case []byte:
				ok = fits(string(value), maxRecord) && json.Valid(value)
			case []string:
				for _, token := range value {
					ok = ok && token != "" && fits(token, maxToken)
				}
			}
			if !ok {
				t.Errorf("%s does not fit", column)
			}
		}
	})
}
