package mariadb

import (
	"cmp"
	"fmt"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	saysStarting = `Starting (?:MariaDB|MySQL)|starting as process`
	saysReady    = `ready for connections`
)

var (
	// recoveryLine has the step or its progress in a group, unless it says that the server is ready.
	recoveryLine = lazyregexp.New(saysReady + `|((?:Starting crash recovery|Starting (?:final |a )?batch to recover|To recover:|` +
		`Read redo log up to|Doing recovery:|Applying a batch of|Starting table crash recovery|Starting XA crash recovery|` +
		`Aria engine: starting recovery|recovered pages:).*)`)

	// badOption has the option's name in one of its groups.
	badOption = lazyregexp.New(`unknown (?:variable|option) '-*([\w.-]+)|while setting value '.*' to '([\w.-]+)'|` +
		`Unknown suffix .* for variable '([\w.-]+)'|option '-*([\w.-]+)' (?:requires|cannot take) an argument`)
	badSyntax = lazyregexp.New(`(Found option without preceding group|Wrong [\w'! ]+?) in config file:? (\S+) at line:? (\d+)`)
	startLine = lazyregexp.New(strings.Join([]string{saysStarting, saysReady, badOption.String(), badSyntax.String()}, "|"))
)

// explainRecovery finds a server that takes no connections yet, because it replays its log.
func (l *look) explainRecovery() *diagnose.Fault {
	if l.conn != nil || len(l.Processes) == 0 {
		return nil
	}
	lines := l.Log(recoveryLine)
	if len(lines) == 0 {
		return nil
	}
	last := lines[len(lines)-1]
	progress := recoveryLine.FindStringSubmatch(last.Text)[1]
	if progress == "" {
		return nil
	}
	return &diagnose.Fault{
		Kind: cause.Recovering, Confidence: incident.High,
		Summary: fmt.Sprintf("%s has been in crash recovery for %s, and takes no connection until that ends. %s ago it logged “%s”",
			l.Label, human.Duration(l.Now().Sub(l.Processes[0].Started)), human.Duration(l.Now().Sub(last.At)), progress),
		Evidence: []diagnose.Evidence{diagnose.EvidenceOf(lines[0]), diagnose.EvidenceOf(last)}[max(2-len(lines), 0):],
		Remedy:   "Let it finish. A smaller innodb_log_file_size (innodb_redo_log_capacity in MySQL) shortens the next recovery.",
	}
}

// explainDown finds the line of the config at which the last start failed. The server itself names only the option.
func explainDown(server *diagnose.Server) *diagnose.Fault {
	last, logged := server.LastLogged(startLine)
	if !logged {
		return nil
	}
	var place, mistake string
	if words := badSyntax.FindStringSubmatch(last.Text); words != nil {
		place, mistake = words[2]+":"+words[3], strings.ToLower(words[1])
	} else if words := badOption.FindStringSubmatch(last.Text); words != nil {
		option := cmp.Or(words[1:]...)
		place, mistake = server.PlaceOfSetting(option), option+" has a value that it does not take"
		if words[1] != "" {
			mistake = "unknown variable " + option
		}
	} else {
		return nil
	}
	return &diagnose.Fault{
		Kind: cause.BadConfig, Confidence: incident.High,
		Summary:  fmt.Sprintf("%s cannot start: there is a mistake in %s: %s", server.Label, cmp.Or(place, "its config"), mistake),
		Evidence: []diagnose.Evidence{diagnose.EvidenceOf(last)},
		Remedy:   "Correct that line. Before a restart, check the config with `mariadbd --help --verbose`, or `mysqld --validate-config`.",
	}
}
