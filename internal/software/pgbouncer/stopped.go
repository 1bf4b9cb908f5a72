package pgbouncer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// Paused is a pooler that a person or a script has told to stop.
var Paused = cause.Kind{
	Name:    "pooler_paused",
	Meaning: "PgBouncer was given PAUSE or DISABLE, and keeps its clients waiting or turns them away.",
	Never:   "RESUME or a restart, since a failover or an upgrade may be under way",
	Tell:    "Clients wait at PgBouncer while PostgreSQL is idle. With an exhausted pool, its connections are in use.",
	Call:    cause.InspectService,
}

// logsPause matches the commands that stop and start all databases, and those for one.
var logsPause = lazyregexp.New(`\b(PAUSE|SUSPEND|KILL|RESUME)(?: '([^']*)')? command issued`)

func (l *look) paused(p pool) *diagnose.Fault {
	evidence := diagnose.Evidence{Source: "SHOW DATABASES", Text: p.String()}
	what, command := "database "+p.database, "RESUME with that database's name"
	switch {
	case p.target.Int("paused") != 0:
	case l.Paused:
		what, command, evidence = "all its databases", "RESUME", diagnose.Evidence{Source: "SHOW STATE", Text: "active: no"}
	case l.KnowsPause || len(p.served) > 0:
		return nil
	default:
		// With a console, the pause of one database would have shown above.
		lines := slices.DeleteFunc(l.Log(logsPause), func(line survey.Line) bool {
			return l.err == nil && logsPause.FindStringSubmatch(line.Text)[2] != ""
		})
		if len(lines) == 0 || logsPause.FindStringSubmatch(lines[len(lines)-1].Text)[1] == "RESUME" {
			return nil
		}
		what, command, evidence = "its pools", "RESUME", diagnose.EvidenceOf(lines[len(lines)-1])
	}
	return &diagnose.Fault{
		Kind: Paused, Confidence: incident.High, Evidence: []diagnose.Evidence{evidence},
		Summary: fmt.Sprintf("%s was told to PAUSE %s, and keeps clients waiting until it is told to RESUME", l.Label, what),
		Remedy:  "If the work that it was paused for is over, run " + command + " on its admin console. Have scripts resume it when they fail, too.",
	}
}

func (l *look) disabled() *diagnose.Fault {
	for _, row := range l.Databases {
		if row.Int("disabled") != 0 && l.ClientLogs(saysDisabled) {
			return &diagnose.Fault{
				Kind: Paused, Confidence: incident.High,
				Summary:  fmt.Sprintf("%s was told to DISABLE database %s, and turns its new clients away", l.Label, row["name"]),
				Evidence: []diagnose.Evidence{{Source: "SHOW DATABASES", Text: row["name"] + ": disabled 1"}},
				Remedy:   "If the work that it was disabled for is over, run ENABLE with that database's name on its admin console.",
			}
		}
	}
	return nil
}

var (
	// logsServer matches what PgBouncer logs of its connections to servers, and the reason why a login failed.
	logsServer = lazyregexp.New(`\bS-0x\w+: (\S+)/\S+@(\S+) (closing because: .+?|new connection.*?)(?: \(age=\S+\))?$|` + logsReason.String())
	logsReason = lazyregexp.New(`server login failed: (.+)|(cannot do SCRAM authentication: .+)`)
	logsFailed = lazyregexp.New(`^closing because: (connect (failed|timeout)|login failed|failed to answer authreq|server DNS lookup failed|` +
		`server refused SSL|.*TLS.*|server conn crashed)`)
	// rejectsLogin tells a server that will not have this login from one that takes none just now.
	rejectsLogin = lazyregexp.New(`authentication|pg_hba\.conf|does not exist|not permitted to log in|permission denied|authreq|SSL|TLS`)
)

// failureLasts covers the time between two attempts, which is server_login_retry, and the time that one may take.
const failureLasts = time.Minute

// serverFails explains a pool whose last attempt to connect has failed.
func (l *look) serverFails(p pool) *diagnose.Fault {
	var failure, reason, pending survey.Line
	for _, line := range l.Log(logsServer) {
		switch parts := logsServer.FindStringSubmatch(line.Text); {
		case parts[1] == "":
			pending = line
		case p.database != "" && parts[1] != p.database:
			pending = survey.Line{}
		case logsFailed.MatchString(parts[3]):
			failure, reason, pending = line, pending, survey.Line{}
		default:
			failure = survey.Line{}
		}
	}
	if failure.Text == "" || l.Now().Sub(failure.At) > failureLasts {
		return nil
	}
	parts := logsServer.FindStringSubmatch(failure.Text)
	address, why, evidence := parts[2], strings.TrimPrefix(parts[3], "closing because: "), []diagnose.Evidence{diagnose.EvidenceOf(failure)}
	if found := logsReason.FindStringSubmatch(reason.Text); found != nil {
		why, evidence = found[1]+found[2], append(evidence, diagnose.EvidenceOf(reason))
	}
	if rejectsLogin.MatchString(why) {
		return &diagnose.Fault{
			Kind: cause.LoginRefused, Confidence: incident.High, Evidence: evidence,
			Summary: fmt.Sprintf("%s cannot log in to database %s at %s: %s", l.Label, parts[1], address, why),
			Remedy:  "Make the password in its auth_file or its [databases] line agree with the role's, check pg_hba.conf, and RELOAD it.",
		}
	}
	fault := &diagnose.Fault{
		Kind: cause.DependencyDown, Confidence: incident.Medium, Evidence: evidence, Behind: survey.Endpoint(address),
		Summary: fmt.Sprintf("%s gets no connection to database %s at %s: %s", l.Label, parts[1], address, why),
		Remedy:  "Look at that server, and at the host and port in the [databases] line. PgBouncer connects again by itself.",
	}
	if fault.Behind.Port() == 0 || fault.Behind.Path() != "" || !fault.Behind.Addr().IsValid() {
		fault.Behind = ""
		if p.target != nil {
			fault.Behind = p.server()
		}
	}
	return fault
}
