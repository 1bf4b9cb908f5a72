package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	saysCannotLoad = lazyregexp.New(`FATAL: +(configuration file "([^"]+)" contains errors|could not load \S*\.conf)`)
	saysBadValue   = lazyregexp.New(`(?:invalid value for|\S+(?: \w+)? is outside the valid range for|\bLOG: +) ?parameter "([\w.]+)".*`)
	saysPlace      = lazyregexp.New(`in file "([^"]+)" line (\d+)|line (\d+) of configuration file "([^"]+)"`)
	saysReason     = lazyregexp.New(`LOG: +(.*)`)
	// saysOtherStart shows that an earlier complaint is not about the last start.
	saysOtherStart = lazyregexp.New(`starting PostgreSQL|database system is ready to accept|^Error: `)
	// Debian's pg_ctlcluster reads the files itself, and may give up before the server is run.
	saysBadLine = lazyregexp.New(`invalid line (\d+) in (/\S+): `)
)

// explainDown explains a server that does not start because of its config.
func explainDown(server *diagnose.Server) *diagnose.Fault {
	lines := server.Log(diagnose.AnyLine)
	for n, line := range slices.Backward(lines) {
		if parts := saysBadLine.FindStringSubmatch(line.Text); parts != nil {
			return cannotStart(server, parts[2]+":"+parts[1], "invalid line", line)
		}
		if saysOtherStart.MatchString(line.Text) {
			break
		}
		if saysCannotLoad.MatchString(line.Text) {
			attempt := slices.DeleteFunc(lines[:n+1], func(earlier survey.Line) bool { return line.At.Sub(earlier.At) > time.Second })
			return refusedConfig(server, attempt)
		}
	}
	return nil
}

// refusedConfig reads the lines of one start, the last of which says that the server gives up.
func refusedConfig(server *diagnose.Server, attempt []survey.Line) *diagnose.Fault {
	place, reason := "", survey.Line{}
	for _, line := range attempt {
		if saysReason.MatchString(line.Text) {
			reason = line
		}
		if parts := saysPlace.FindStringSubmatch(line.Text); parts != nil {
			place = parts[1] + parts[4] + ":" + parts[2] + parts[3]
			break
		}
		// The server gives no line for a value that it does not accept.
		if value := saysBadValue.FindStringSubmatch(line.Text); value != nil {
			file := saysCannotLoad.FindStringSubmatch(attempt[len(attempt)-1].Text)[2]
			place = cmp.Or(server.PlaceOfSetting(value[1]), file)
			break
		}
	}
	words := saysReason.FindStringSubmatch(reason.Text)
	if place == "" || words == nil {
		return nil
	}
	return cannotStart(server, place, words[1], reason)
}

func cannotStart(server *diagnose.Server, place, reason string, line survey.Line) *diagnose.Fault {
	return &diagnose.Fault{
		Kind: cause.BadConfig, Confidence: incident.High, Remedy: configRemedy,
		Summary:  fmt.Sprintf("%s does not start: there is a mistake in %s: %s", server.Label, place, quoted(reason)),
		Evidence: []diagnose.Evidence{diagnose.EvidenceOf(line)},
	}
}
