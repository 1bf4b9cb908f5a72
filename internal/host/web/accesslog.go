package web

import (
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

// AccessLog is a log with one line for each request. Several sites may share one.
type AccessLog struct {
	// Path is empty if the lines go to the server's own output: its unit's journal, or its container's log.
	Path string
	// Parts describe a line of text, from left to right. Keys describe a line of JSON instead: for each field,
	// the keys that lead to it. A value there may be a list, whose first element counts.
	Parts []Part
	Keys  map[Field][]string
	// TimeLayout is the layout of the field Time for time.Parse, or UnixTime. It is empty if it is not known.
	TimeLayout string
	// Writer is who can change the config that names the log. It may be read only with those rights.
	Writer survey.Writer
}

// Part is literal text, or else a field. A field reaches to the literal text that follows it.
type Part struct {
	Literal string
	Field   Field
}

// Field is something that a line says about a request.
type Field string

// The fields. A path may have a query.
const (
	Other     Field = "other"
	Request   Field = "request" // "GET /path HTTP/1.1"
	Method    Field = "method"
	Path      Field = "path"
	Status    Field = "status"
	UserAgent Field = "user_agent"
	Time      Field = "time"
	Host      Field = "host"
	Client    Field = "client"
)

// Layouts of a time.
const (
	UnixTime   = "unix" // seconds, perhaps with a fraction
	CommonTime = "02/Jan/2006:15:04:05 -0700"
)

// PartsOf splits a log format at its variables. fieldOf says what each stands for.
func PartsOf(format string, variable *lazyregexp.Regexp, fieldOf func(variable string) Field) []Part {
	var parts []Part
	end := 0
	for _, span := range variable.FindAllStringIndex(format, -1) {
		if span[0] > end {
			parts = append(parts, Part{Literal: format[end:span[0]]})
		}
		end = span[1]
		field := fieldOf(format[span[0]:end])
		if field == "" {
			field = Other
		}
		// Nothing tells where the first of two adjacent fields ends, so it takes in the second, as a path does its query.
		if len(parts) == 0 || parts[len(parts)-1].Field == "" {
			parts = append(parts, Part{Field: field})
		}
	}
	if end < len(format) {
		parts = append(parts, Part{Literal: format[end:]})
	}
	return parts
}
