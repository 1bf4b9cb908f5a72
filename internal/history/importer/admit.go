package importer

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// Lengths in characters.
const (
	longestText   = 20_000
	longestReport = 100_000
	longestName   = 300
)

// longestList is far above the length of any list that the engine writes.
const longestList = 2000

var uidShape = lazyregexp.New(`^[0-9A-Za-z_-]{8,64}$`)

// Admit makes a record from a file fit to be stored on a host: ended, marked as imported, and with its text cleaned and redacted.
// The engine calls it on every record, and cleans again whatever came over the socket.
func Admit(record api.ImportRecord, host string) error {
	i := record.Incident
	if !record.Cleaned {
		if err := clean(i); err != nil {
			return err
		}
	}
	// An id means something only on the host that gave it.
	i.Host = cmp.Or(i.Host, host)
	if i.Host != host {
		i.Imported.FormerID, i.ID = cmp.Or(i.Imported.FormerID, i.ID), ""
	}
	i.OpenedAt, i.Category = i.OpenedAt.UTC().Truncate(time.Second), cmp.Or(i.Category, unknownCategory)
	if i.Fixes == nil {
		i.Fixes = []incident.Fix{}
	}
	end(i)
	return nil
}

// clean is the slow part of Admit, which needs nothing of the host.
func clean(i *incident.Incident) error {
	if err := Clean(i); err != nil {
		return err
	}
	i.Imported = cmp.Or(i.Imported, &incident.Import{Format: incident.ArchiveFormat})
	return nil
}

// Clean checks a record that was written elsewhere, and cleans, redacts and shortens all of its text.
func Clean(i *incident.Incident) error {
	if err := check(i); err != nil {
		return err
	}
	origin := i.Imported
	i.Imported = nil
	cleanAll(reflect.ValueOf(i))
	if origin != nil {
		i.Imported = &incident.Import{
			Format: incident.ArchiveFormat, FormerID: redact.Clean(origin.FormerID, 40),
			Report: redact.CleanLines(strings.TrimSpace(origin.Report), longestReport),
		}
		if origin.Format == incident.CommanderFormat {
			i.Imported.Format = origin.Format
		}
	}
	for _, name := range []*string{&i.ID, &i.Host, &i.Subject, &i.Title, &i.Root, &i.Cause.Kind, &i.Cause.Culprit, (*string)(&i.Category)} {
		if strings.Contains(*name, "\n") || len(*name) > longestName {
			*name = redact.Clean(*name, longestName)
		}
	}
	if strings.Contains(i.Cause.Summary, "\n") || len(i.Cause.Summary) > incident.MaxSummary {
		i.Cause.Summary = redact.Clean(i.Cause.Summary, incident.MaxSummary)
	}
	return nil
}

func check(i *incident.Incident) error {
	switch {
	case i == nil:
		return errors.New("it is empty")
	case !uidShape.MatchString(i.UID):
		return fmt.Errorf("its uid must be 8 to 64 letters and digits, not %q", redact.Clean(i.UID, 80))
	case i.OpenedAt.Year() < 1970 || i.OpenedAt.Year() > 2200:
		return errors.New("its time of opening is missing, or not between 1970 and 2200")
	case !slices.Contains(incident.Severities(), i.Severity):
		return fmt.Errorf("its severity must be P0, P1, P2 or P3, not %q", redact.Clean(string(i.Severity), 40))
	case i.Status == incident.Resolved && i.ResolvedAt == nil:
		return errors.New("it is resolved, and has no resolved_at")
	}
	return nil
}

// end closes the incident, so that nothing in it can be approved, run or verified.
func end(i *incident.Incident) {
	last := i.OpenedAt
	if len(i.Timeline) > 0 && i.Timeline[len(i.Timeline)-1].At.After(last) {
		last = i.Timeline[len(i.Timeline)-1].At
	}
	for n := range i.Fixes {
		if fix := &i.Fixes[n]; fix.Outcome == incident.Waiting {
			fix.Outcome = incident.Expired
		} else if fix.Outcome == incident.Running {
			fix.Outcome = incident.UnknownOutcome
		}
	}
	i.Close(last, importedBy, "it had not ended when its record was written")
	if i.Status == incident.Closed {
		i.ResolvedAt = nil
		if i.Closed.At.IsZero() {
			i.Closed.At = last
		}
	}
	i.Next = ""
}

// cleanAll cleans every string by reflection, so that a field that is added later is not missed.
func cleanAll(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if value.Len() > 0 && value.CanSet() {
			value.SetString(redact.CleanLines(value.String(), longestText))
		}
	case reflect.Pointer:
		if !value.IsNil() && value.CanInterface() {
			cleanAll(value.Elem())
		}
	case reflect.Struct:
		for n := range value.NumField() {
			cleanAll(value.Field(n))
		}
	case reflect.Slice:
		if value.Len() > longestList && value.CanSet() {
			value.SetLen(longestList)
		}
		for n := range value.Len() {
			cleanAll(value.Index(n))
		}
	default:
	}
}
